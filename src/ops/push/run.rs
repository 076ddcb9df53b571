//! Carries out the plan of a push: first the blobs, and then the manifests and tags.

use super::{Action, Item, Push, Transfer};
use crate::error::{Error, Result};
use crate::format::lock::Role;
use crate::messages::t;
use crate::oci::referrer_entry;
use crate::ui::{self, Progress};
use crate::util::concurrent::each;

/// Below this, a blob costs more in round trips than in bytes.
const LARGE_BYTES: u64 = 4 << 20;

/// Returns how many large blobs to upload at a time. A blob is one stream, so the largest sets the pace: more
/// streams than it takes to finish the rest beside it would only slow it down.
fn jobs_for_large_blobs(sizes: &[u64], jobs: usize) -> usize {
    let largest = sizes.iter().copied().max().unwrap_or(1);
    let total: u64 = sizes.iter().sum();
    let streams = (total + largest / 2) / largest;
    (streams as usize).max(2).min(jobs)
}

impl Push<'_> {
    /// Pushes everything. Tags come last, so that an interrupted push leaves none that points at missing layers.
    pub async fn run(&mut self) -> Result<()> {
        self.create_project().await?;
        ui::step(t!(push_step, summary = self.summary()));
        self.upload_blobs().await?;
        let (referrers, subjects) =
            (0..self.items.len()).partition(|&index| self.items[index].locked.subject.is_some());
        self.tag_items(subjects, self.jobs()).await?;
        // A signature follows its subject, and the lists of referrers are edited one at a time.
        self.tag_items(referrers, 1).await?;
        ui::detail(t!(push_confirmed, count = self.stored().count()));
        Ok(())
    }

    /// Pushes the agent's image alone, for the probe. `run` then does the rest.
    pub async fn run_agent(&mut self) -> Result<()> {
        self.create_project().await?;
        let agent = self
            .items
            .iter()
            .position(|item| item.locked.role == Role::Agent && item.action != Action::Skip);
        let Some(agent) = agent else {
            return Ok(());
        };
        let repository = self.items[agent].destination.repository.clone();
        self.upload_blobs_of(&repository).await?;
        self.tag(&self.items[agent]).await?;
        self.items[agent].action = Action::Skip;
        Ok(())
    }

    async fn create_project(&mut self) -> Result<()> {
        let Some(harbor) = self.new_project.take() else {
            return Ok(());
        };
        ui::step(t!(push_creating_project));
        harbor.create_project().await
    }

    async fn upload_blobs(&self) -> Result<()> {
        let sizes: Vec<_> = self
            .transfers
            .iter()
            .map(|transfer| transfer.blob.size)
            .collect();
        let progress = Progress::new(sizes.iter().sum());
        let upload = async |transfer: &Transfer<'_>| self.upload(transfer, &progress).await;
        let large_count = sizes.partition_point(|size| *size >= LARGE_BYTES);
        let large_jobs = jobs_for_large_blobs(&sizes[..large_count], self.jobs());
        if large_jobs < self.jobs() {
            let (large, small) = self.transfers.split_at(large_count);
            tokio::try_join!(
                each(large_jobs, large, upload),
                each(self.jobs() - large_jobs, small, upload)
            )?;
        } else {
            each(self.jobs(), &self.transfers, upload).await?;
        }
        Ok(())
    }

    /// Uploads the blobs that one repository lacks, and takes them out of the plan.
    async fn upload_blobs_of(&mut self, repository: &str) -> Result<()> {
        for transfer in &self.transfers {
            if transfer
                .destinations
                .iter()
                .any(|other| other == repository)
            {
                let part = Transfer {
                    blob: transfer.blob,
                    mount_from: transfer.mount_from.clone(),
                    destinations: vec![repository.to_owned()],
                };
                self.upload(&part, &Progress::new(part.blob.size)).await?;
            }
        }
        for transfer in &mut self.transfers {
            if let Some(index) = transfer
                .destinations
                .iter()
                .position(|other| other == repository)
            {
                transfer.mount_from = Some(transfer.destinations.remove(index));
            }
        }
        self.transfers
            .retain(|transfer| !transfer.destinations.is_empty());
        Ok(())
    }

    async fn upload(&self, transfer: &Transfer<'_>, progress: &Progress) -> Result<()> {
        let Some(first_destination) = transfer.destinations.first() else {
            return Ok(());
        };
        let row = progress.row(first_destination, transfer.blob.size);
        let digest = transfer.blob.digest;
        let mut mount_from = transfer.mount_from.as_deref();
        if let Some(source) = mount_from
            && self.bundle.lacks(digest)
        {
            return self.copy_within_registry(transfer, source, &row).await;
        }
        let content = self.bundle.blob(digest)?;
        for repository in &transfer.destinations {
            self.registry
                .put_blob(repository, digest, &content, mount_from, &row)
                .await
                .map_err(|error| error.context(t!(push_blob_failed, repository)))?;
            mount_from.get_or_insert(repository);
        }
        row.reach(content.length);
        Ok(())
    }

    /// Tags the items with these indexes, `jobs` at a time, and records what became of each.
    async fn tag_items(&mut self, indexes: Vec<usize>, jobs: usize) -> Result<()> {
        let outcomes = each(jobs, indexes, async |index| {
            let item = &self.items[index];
            match self.tag(item).await {
                Ok(action) => Ok((index, action)),
                Err(error) => Err(error.context(&item.destination)),
            }
        })
        .await?;
        for (index, action) in outcomes {
            self.items[index].action = action;
        }
        Ok(())
    }

    /// Stores an item's manifests and its tag, checks what the registry then serves, and returns what was done.
    async fn tag(&self, item: &Item<'_>) -> Result<Action> {
        if item.action != Action::Skip {
            let action = self.put_manifests(item).await?;
            if action == Action::Refused {
                return Ok(action);
            }
        }
        if item.locked.role == Role::Referrer
            && let Some(subject) = item.locked.subject
        {
            let manifest = item.locked.top();
            let entry = referrer_entry(manifest, &self.manifest_bytes(manifest).await?)?;
            self.registry
                .add_referrer(&item.destination.repository, subject, entry)
                .await?;
        }
        self.require_served(item).await?;
        Ok(item.action)
    }

    /// Returns the item's action, or `Refused` if it is a chart that the registry does not take.
    async fn put_manifests(&self, item: &Item<'_>) -> Result<Action> {
        for manifest in item.locked.manifests() {
            let name = if manifest == item.locked.top() {
                item.destination.selector()
            } else {
                manifest.digest.to_string()
            };
            let bytes = self.manifest_bytes(manifest).await?;
            let outcome = self
                .registry
                .put_manifest(&item.destination.repository, &name, manifest, &bytes)
                .await;
            let Err(error) = outcome else {
                continue;
            };
            // No pod pulls the chart, so this must not strand an install inside the air gap.
            if item.locked.role == Role::Chart && item.action == Action::Push {
                ui::warn(t!(push_chart_refused, error = error.message));
                return Ok(Action::Refused);
            }
            return Err(error);
        }
        Ok(item.action)
    }

    async fn require_served(&self, item: &Item<'_>) -> Result<()> {
        let Item {
            destination,
            digest,
            ..
        } = item;
        let found = self
            .registry
            .digest_of(&destination.repository, &destination.selector())
            .await?;
        let message = match found {
            Some(found) if found == *digest => return Ok(()),
            Some(found) => t!(push_serves_other, digest, found),
            None => t!(push_serves_nothing, digest),
        };
        Err(Error::failed(message).hint(t!(push_serves_other_hint)))
    }
}

#[cfg(test)]
mod tests {
    use super::jobs_for_large_blobs;

    #[test]
    fn the_largest_blob_gets_as_much_of_the_link_as_it_can_use() {
        assert_eq!(jobs_for_large_blobs(&[700, 200, 60], 16), 2);
        assert_eq!(jobs_for_large_blobs(&[80; 8], 16), 8);
        assert_eq!(jobs_for_large_blobs(&[80; 8], 1), 1);
    }
}
