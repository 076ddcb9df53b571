//! Copies a bundle's images into a registry. `survey` only looks; `Push::run` writes.

pub mod delta;

use std::collections::BTreeMap;

use serde::Serialize;

use crate::bundle::Bundle;
use crate::error::{Error, Kind, Result};
use crate::format::lock::{LockedImage, Role};
use crate::oci::naming;
use crate::oci::naming::Naming;
use crate::oci::{Descriptor, Digest, Reference, referrer_entry};
use crate::registry::{Harbor, Registry};
use crate::text::{count, join, size};
use crate::ui;
use crate::ui::Progress;
use crate::util::concurrent::each;

/// Below this, a blob costs more in round trips than in bytes.
const LARGE_BYTES: u64 = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// The tag already has this digest.
    Skip,
    Push,
    Overwrite,
    /// The registry takes no Helm charts.
    Refused,
}

#[derive(Serialize)]
pub struct Item<'a> {
    pub source: &'a Reference,
    pub destination: Reference,
    pub digest: Digest,
    pub action: Action,
    #[serde(skip)]
    locked: &'a LockedImage,
    #[serde(skip)]
    found: Option<Digest>,
}

/// A blob that some repository lacks.
struct Transfer<'a> {
    blob: &'a Descriptor,
    holder: Option<String>,
    lacking: Vec<String>,
}

pub struct Push<'a> {
    bundle: &'a Bundle,
    registry: &'a Registry,
    naming: &'a Naming,
    pub items: Vec<Item<'a>>,
    transfers: Vec<Transfer<'a>>,
    /// A Harbor whose project is to be created first.
    new_project: Option<Harbor<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub struct Permissions {
    pub overwrite: bool,
    pub create_project: bool,
}

/// How many large blobs to upload at a time. A blob is one stream, so the largest sets the pace: more
/// lanes than it takes to finish the rest beside it would only slow it down.
fn lanes(sizes: &[u64], jobs: usize) -> usize {
    let largest = sizes.iter().copied().max().unwrap_or(1);
    (((sizes.iter().sum::<u64>() + largest / 2) / largest) as usize)
        .max(2)
        .min(jobs)
}

pub async fn survey<'a>(
    bundle: &'a Bundle,
    registry: &'a Registry,
    naming: &'a Naming,
    may: Permissions,
) -> Result<Push<'a>> {
    let (images, jobs) = (&bundle.lock.images, registry.net.settings.jobs);
    naming::refuse_collisions(
        images.iter().map(|locked| &locked.reference),
        naming.keep_paths,
    )?;
    let harbor = registry.harbor(&naming.location).await.map_err(|error| match error.kind {
        Kind::Unreachable => {
            error.hint("check `--registry`, and that this machine can reach it; behind a proxy, list it in NO_PROXY")
        }
        _ => error,
    })?;
    let is_empty = match &harbor {
        Some(harbor) => harbor.lacks_project(may.create_project).await?,
        None => false,
    };
    let items = each(jobs, images, async |locked| {
        let (destination, digest) = (locked.destination(naming), locked.top().digest);
        let found = if is_empty {
            None
        } else {
            registry
                .digest_of(&destination.repository, &destination.selector())
                .await?
        };
        let action = found.map_or(Action::Push, |found| {
            if found == digest {
                Action::Skip
            } else {
                Action::Overwrite
            }
        });
        Ok(Item {
            source: &locked.reference,
            destination,
            digest,
            action,
            locked,
            found,
        })
    })
    .await?;
    let moved = items
        .iter()
        .filter(|item| item.action == Action::Overwrite && !may.overwrite);
    let moved = join(
        moved.map(|item| {
            format!(
                "\n  {} is {}, and the bundle's is {}",
                item.destination,
                join(item.found.map(|found| found.short()), ""),
                item.digest.short()
            )
        }),
        "",
    );
    if !moved.is_empty() {
        return Err(Error::failed(format!("these tags already name other images, so nothing was pushed:{moved}"))
            .hint(
                "add `--overwrite` to move them, or push to another path; nodes that have the old image keep using it",
            ));
    }

    let places = items.iter().flat_map(|item| {
        item.locked
            .blobs()
            .map(|blob| ((blob.digest, item.destination.repository.clone()), blob))
    });
    let places = each(
        jobs,
        places.collect::<BTreeMap<_, _>>(),
        async |((_, repository), blob)| {
            Ok((
                !is_empty
                    && registry
                        .has_blob(&repository, blob.digest, blob.size)
                        .await?,
                repository,
                blob,
            ))
        },
    )
    .await?;
    let mut transfers = BTreeMap::new();
    for (present, repository, blob) in places {
        let transfer = transfers.entry(blob.digest).or_insert(Transfer {
            blob,
            holder: None,
            lacking: Vec::new(),
        });
        if present {
            transfer.holder = Some(repository)
        } else {
            transfer.lacking.push(repository)
        }
    }
    let mut transfers: Vec<_> = transfers
        .into_values()
        .filter(|transfer| !transfer.lacking.is_empty())
        .collect();
    transfers.sort_by_key(|transfer| std::cmp::Reverse(transfer.blob.size));
    let mut push = Push {
        bundle,
        registry,
        naming,
        items,
        transfers,
        new_project: None,
    };
    push.find_omitted(is_empty).await?;
    match harbor {
        Some(harbor) if !is_empty => harbor.require_quota(push.bytes()).await?,
        harbor => push.new_project = harbor,
    }
    Ok(push)
}

/// For a registry that was filled by other means: each image that a pod may pull must be there as it is in the bundle.
pub async fn confirm(
    lock: &crate::format::Lock,
    registry: &Registry,
    naming: &Naming,
) -> Result<()> {
    let pulled = lock
        .images
        .iter()
        .filter(|locked| matches!(locked.role, Role::Upstream | Role::Agent | Role::Packages));
    let faults = each(registry.net.settings.jobs, pulled, async |locked| {
        let destination = locked.destination(naming);
        let found = registry
            .digest_of(&destination.repository, &destination.selector())
            .await?;
        // Another tool may have copied upstream's whole index.
        Ok(match found {
            Some(found)
                if locked
                    .index
                    .iter()
                    .chain([locked.top()])
                    .any(|known| known.digest == found) =>
            {
                None
            }
            Some(found) => Some(format!(
                "\n  {destination} is {}, and the bundle's is {}",
                found.short(),
                locked.top().digest.short()
            )),
            None => Some(format!("\n  {destination} is missing")),
        })
    })
    .await?;
    let (checked, faults) = (faults.len(), join(faults.into_iter().flatten(), ""));
    if faults.is_empty() {
        ui::step(format!(
            "{} has all {}",
            registry.host,
            count(checked, "image")
        ));
        return Ok(());
    }
    Err(Error::new(
        Kind::Blocked,
        format!("the registry lacks images of the bundle:{faults}"),
    )
    .hint("fill it with `gpubundle push`, or run `gpubundle serve` on this bundle"))
}

impl Push<'_> {
    /// What has to be uploaded, if the registry mounts what it has elsewhere.
    pub fn bytes(&self) -> u64 {
        self.transfers
            .iter()
            .filter(|transfer| transfer.holder.is_none())
            .map(|transfer| transfer.blob.size)
            .sum()
    }

    pub fn summary(&self) -> String {
        let new = self
            .items
            .iter()
            .filter(|item| item.action != Action::Skip)
            .count();
        format!(
            "{} ({}) to {}; {} already there",
            count(new, "image"),
            size(self.bytes()),
            self.registry.host,
            self.items.len() - new
        )
    }

    async fn create_project(&mut self) -> Result<()> {
        let Some(harbor) = self.new_project.take() else {
            return Ok(());
        };
        ui::step("Creating the Harbor project");
        harbor.create_project().await
    }

    /// Pushes the agent's image alone, for the probe. `run` then does the rest.
    pub async fn run_agent(&mut self) -> Result<()> {
        self.create_project().await?;
        let Some(place) = self
            .items
            .iter()
            .position(|item| item.locked.role == Role::Agent && item.action != Action::Skip)
        else {
            return Ok(());
        };
        let repository = self.items[place].destination.repository.clone();
        for number in 0..self.transfers.len() {
            let Transfer {
                blob,
                holder,
                lacking,
            } = &self.transfers[number];
            if lacking.contains(&repository) {
                let own = Transfer {
                    blob,
                    holder: holder.clone(),
                    lacking: vec![repository.clone()],
                };
                self.transfer(&own, &Progress::new(blob.size)).await?;
                self.transfers[number]
                    .lacking
                    .retain(|other| *other != repository);
                self.transfers[number].holder = Some(repository.clone());
            }
        }
        self.transfers
            .retain(|transfer| !transfer.lacking.is_empty());
        self.tag(&self.items[place]).await?;
        self.items[place].action = Action::Skip;
        Ok(())
    }

    /// Tags come last, so that an interrupted push leaves none that points at missing layers.
    pub async fn run(&mut self) -> Result<()> {
        self.create_project().await?;
        ui::step(format!("Pushing {}", self.summary()));
        let progress = Progress::new(
            self.transfers
                .iter()
                .map(|transfer| transfer.blob.size)
                .sum(),
        );
        let (large, small) = self.transfers.split_at(
            self.transfers
                .partition_point(|transfer| transfer.blob.size >= LARGE_BYTES),
        );
        let transfer = async |transfer: &Transfer<'_>| self.transfer(transfer, &progress).await;
        let jobs = self.registry.net.settings.jobs;
        let lanes = lanes(
            &large
                .iter()
                .map(|transfer| transfer.blob.size)
                .collect::<Vec<_>>(),
            jobs,
        );
        if lanes < jobs {
            tokio::try_join!(
                each(lanes, large, transfer),
                each(jobs - lanes, small, transfer)
            )?;
        } else {
            each(jobs, &self.transfers, transfer).await?;
        }
        drop(progress);
        let tag = async |item: &Item<'_>| {
            self.tag(item)
                .await
                .map_err(|error| error.context(&item.destination))
        };
        // A signature follows its subject, and the lists of referrers are edited one at a time.
        let (attached, subjects): (Vec<_>, Vec<_>) = self
            .items
            .iter()
            .enumerate()
            .partition(|(_, item)| item.locked.subject.is_some());
        let mut actions = BTreeMap::new();
        for (jobs, items) in [(jobs, subjects), (1, attached)] {
            actions.extend(
                each(jobs, items, async |(position, item)| {
                    Ok((position, tag(item).await?))
                })
                .await?,
            );
        }
        self.items
            .iter_mut()
            .zip(actions.into_values())
            .for_each(|(item, action)| item.action = action);
        ui::detail(format!(
            "the registry confirmed all {}",
            count(self.stored().count(), "digest")
        ));
        Ok(())
    }

    pub fn stored(&self) -> impl Iterator<Item = &Item<'_>> {
        self.items
            .iter()
            .filter(|item| item.action != Action::Refused)
    }

    async fn transfer(&self, transfer: &Transfer<'_>, progress: &Progress) -> Result<()> {
        let row = progress.row(&transfer.lacking[0], transfer.blob.size);
        let mut holder = transfer.holder.as_deref();
        let content = match holder.filter(|_| self.bundle.lacks(transfer.blob.digest)) {
            Some(holder) => return self.copy_within(transfer, holder, &row).await,
            None => self.bundle.blob(transfer.blob.digest)?,
        };
        for repository in &transfer.lacking {
            let stored = self
                .registry
                .put_blob(repository, transfer.blob.digest, &content, holder, &row)
                .await;
            stored.map_err(|error| error.context(format!("cannot push to {repository}")))?;
            holder.get_or_insert(repository);
        }
        row.reach(content.length);
        Ok(())
    }

    async fn tag(&self, item: &Item<'_>) -> Result<Action> {
        let (repository, tag) = (&item.destination.repository, item.destination.selector());
        let top = item.locked.top();
        for manifest in item
            .locked
            .manifests()
            .filter(|_| item.action != Action::Skip)
        {
            let name = if manifest == top {
                tag.clone()
            } else {
                manifest.digest.to_string()
            };
            match self
                .registry
                .put_manifest(repository, &name, manifest, &self.manifest(manifest).await?)
                .await
            {
                // No pod pulls the chart, so this must not strand an install inside the air gap.
                Err(error) if item.locked.role == Role::Chart && item.action == Action::Push => {
                    ui::warn(format!(
                        "the chart was not pushed, so keep the bundle, which has it: {}",
                        error.message
                    ));
                    return Ok(Action::Refused);
                }
                outcome => outcome?,
            }
        }
        if let Some(subject) = item
            .locked
            .subject
            .filter(|_| item.locked.role == Role::Referrer)
        {
            self.registry
                .announce(
                    repository,
                    subject,
                    referrer_entry(top, &self.manifest(top).await?)?,
                )
                .await?;
        }
        match self.registry.digest_of(repository, &tag).await? {
            Some(found) if found == item.digest => Ok(item.action),
            found => Err(Error::failed(format!(
                "it was pushed as {}, but the registry serves {}",
                item.digest,
                found.map_or("nothing".into(), |found| found.to_string())
            ))
            .hint(
                "the registry rewrites manifests, or a cache stands in front of it: push to a plain hosted repository",
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_largest_blob_gets_as_much_of_the_link_as_it_can_use() {
        assert_eq!(super::lanes(&[700, 200, 60], 16), 2);
        assert_eq!(super::lanes(&[80; 8], 16), 8);
        assert_eq!(super::lanes(&[80; 8], 1), 1);
    }
}
