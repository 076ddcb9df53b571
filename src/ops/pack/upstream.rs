//! Resolves every image at its source before any layer moves, and reports all failures together.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::StreamExt;

use super::download::Source;
use super::{Request, delta};
use crate::component::gpu_operator::resolve::{ResolvedChart, ResolvedRelease};
use crate::error::{Error, Kind, Result};
use crate::format::lock::{LockedImage, Role};
use crate::net::Net;
use crate::oci::{Digest, Host, Location, Reference};
use crate::registry::{Credentials, Registry, Resolved};
use crate::text::{count, join, nearest};
use crate::ui;

/// The ends of the tags under which cosign keeps signatures, attestations and bills of materials.
const COSIGN_TAGS: [&str; 3] = ["sig", "att", "sbom"];
const MAX_ATTACHMENTS: usize = 500;

/// Images for the lock, and the bytes of their indexes, manifests and configs.
type Found = (Vec<LockedImage>, Vec<Vec<u8>>);

fn add(
    found: &mut Found,
    reference: Reference,
    role: Role,
    subject: Option<Digest>,
    resolved: Resolved,
) {
    let Resolved {
        image,
        others,
        index,
        list,
        documents,
    } = resolved;
    found.0.push(LockedImage {
        reference,
        role,
        used_by: BTreeSet::new(),
        index,
        image,
        list,
        others,
        subject,
    });
    found.1.extend(documents);
}

/// The digest that a tag named upstream.
fn pinned(locked: &LockedImage) -> String {
    locked
        .index
        .as_ref()
        .unwrap_or(&locked.image.manifest)
        .digest
        .to_string()
}

/// `--username` and its password, and the one host that may see them.
pub struct Login {
    pub credentials: Credentials,
    /// By default, the one that serves the operator's image.
    pub host: Option<Host>,
}

pub struct Upstream {
    /// By upstream host: its registry or mirror, and the folder in that.
    registries: BTreeMap<Host, (Arc<Registry>, Location)>,
    net: Arc<Net>,
    login_host: Option<Host>,
}

impl Upstream {
    pub fn new<'a>(
        images: impl Iterator<Item = &'a Reference>,
        plan: &ResolvedChart,
        net: &Arc<Net>,
        login: Option<Login>,
    ) -> Result<Self> {
        let location = |host: &Host| net.source_of(host);
        let operator_host = plan.active("operator").map(|slot| slot.named.host.clone());
        let login_host = login
            .as_ref()
            .and_then(|login| login.host.clone().or(operator_host))
            .map(|host| location(&host).host);
        let mut registries = BTreeMap::new();
        for image in images {
            if !registries.contains_key(&image.host) {
                let location = location(&image.host);
                let given = login
                    .as_ref()
                    .filter(|_| login_host.as_ref() == Some(&location.host))
                    .map(|login| login.credentials.clone());
                registries.insert(
                    image.host.clone(),
                    (Arc::new(Registry::new(net, &location, given)?), location),
                );
            }
        }
        Ok(Self {
            registries,
            net: net.clone(),
            login_host,
        })
    }

    pub fn place(&self, image: &Reference) -> (&Arc<Registry>, String) {
        let (registry, location) = &self.registries[&image.host];
        (registry, location.repository(&image.repository))
    }

    pub fn source(&self, image: &Reference) -> Source {
        let (registry, repository) = self.place(image);
        Source::Registry {
            registry: registry.clone(),
            repository,
            upstream: image.host.clone(),
        }
    }

    /// `wanted` has each image with what asks for it.
    pub async fn resolve(
        &self,
        wanted: BTreeMap<Reference, BTreeSet<String>>,
        plans: &ResolvedRelease,
        request: &Request,
    ) -> Result<Found> {
        let resolve = async |(image, used_by): (&Reference, &BTreeSet<String>)| {
            let mut found = self
                .resolve_one(image, plans, request)
                .await
                .map_err(|error| (image.clone(), error))?;
            found.0[0].used_by.clone_from(used_by);
            Ok(found)
        };
        let outcomes: Vec<_> = futures::stream::iter(&wanted)
            .map(resolve)
            .buffered(self.net.settings.jobs)
            .collect()
            .await;
        let failures: Vec<_> = outcomes
            .iter()
            .filter_map(|outcome| outcome.as_ref().err())
            .collect();
        if !failures.is_empty() {
            return Err(together(&failures, wanted.len()));
        }
        let (families, documents): (Vec<_>, Vec<_>) = outcomes.into_iter().flatten().unzip();
        let bare = families
            .iter()
            .filter(|family| request.keeping.signatures && family.len() == 1);
        bare.for_each(|family| {
            ui::detail(format!(
                "{} has no signature or referrer",
                family[0].reference
            ))
        });
        // Two tags of one image have the same signatures.
        let mut seen = BTreeSet::new();
        Ok((
            families
                .into_iter()
                .flatten()
                .filter(|locked| seen.insert(locked.reference.clone()))
                .collect(),
            documents.concat(),
        ))
    }

    async fn resolve_one(
        &self,
        image: &Reference,
        plans: &ResolvedRelease,
        request: &Request,
    ) -> Result<Found> {
        let (arches, keeping) = (plans.arches(), request.keeping);
        let family = request
            .earlier()
            .map(|lock| delta::family(lock, image))
            .unwrap_or_default();
        let is_at_site = match (&request.since, &request.locked) {
            (Some(since), _) => since.lock.arches() == arches && since.lock.upstream == keeping,
            (_, Some(lock)) => family
                .iter()
                .flat_map(|old| old.blobs().chain(old.manifests()))
                .all(|blob| lock.omits(blob.digest)),
            _ => false,
        };
        if is_at_site && !family.is_empty() {
            return Ok((family.into_iter().cloned().collect(), Vec::new()));
        }

        let (registry, repository) = self.place(image);
        let selector = family
            .first()
            .map_or_else(|| image.selector(), |old| pinned(old));
        let repeated = family.first().filter(|_| request.locked.is_some());
        let whole = repeated.map_or(keeping.all_platforms, |old| {
            old.list.is_some() && old.list == old.index
        });
        let mut resolved = match registry
            .resolve(&repository, &selector, &arches, whole)
            .await
        {
            Err(error) if error.kind == Kind::NotFound && selector != image.selector() => {
                let now = registry
                    .digest_of(&repository, &image.selector())
                    .await
                    .ok()
                    .flatten();
                let now = now.map_or("its tag is gone too".into(), |digest| {
                    format!("its tag now names {digest}")
                });
                let error = Error::failed(format!(
                    "{} no longer has the locked {selector}; {now}",
                    registry.host
                ));
                return Err(error
                    .hint("use a mirror that kept it, or pack without `--locked` or `--since`"));
            }
            Err(error) => return Err(self.explain(error, image, plans).await),
            Ok(resolved) => resolved,
        };
        let mut found = Found::default();
        if repeated.is_some() {
            add(&mut found, image.clone(), Role::Upstream, None, resolved);
            for old in &family[1..] {
                add(
                    &mut found,
                    old.reference.clone(),
                    old.role,
                    old.subject,
                    registry
                        .resolve(&repository, &pinned(old), &[], true)
                        .await?,
                );
            }
            return Ok(found);
        }
        // A signature is over the index's digest, which holds only for the whole index.
        if let Some(index) = resolved
            .index
            .clone()
            .filter(|_| keeping.signatures && !whole)
            && !self.attached(image, index.digest).await?.is_empty()
        {
            resolved = registry
                .resolve(&repository, &index.digest.to_string(), &arches, true)
                .await?;
        }
        add(&mut found, image.clone(), Role::Upstream, None, resolved);
        if keeping.signatures {
            self.add_attachments(image, &mut found)
                .await
                .map_err(|error| error.context("its signatures"))?;
        }
        Ok(found)
    }

    /// What is attached to the manifest `subject` of `image`.
    async fn attached(&self, image: &Reference, subject: Digest) -> Result<Vec<(Reference, Role)>> {
        let (registry, repository) = self.place(image);
        let mut attached = Vec::new();
        for tag in COSIGN_TAGS.map(|end| format!("{}.{end}", subject.tag())) {
            if registry.digest_of(&repository, &tag).await?.is_some() {
                attached.push((
                    Reference {
                        tag: Some(tag),
                        digest: None,
                        ..image.clone()
                    },
                    Role::Signature,
                ));
            }
        }
        let referrers = registry.referrers(&repository, subject).await?.into_iter();
        attached.extend(referrers.map(|digest| {
            (
                Reference {
                    tag: None,
                    digest: Some(digest),
                    ..image.clone()
                },
                Role::Referrer,
            )
        }));
        Ok(attached)
    }

    /// For every manifest in `found`, those that this adds included: a bill of materials may be signed too.
    async fn add_attachments(&self, image: &Reference, found: &mut Found) -> Result<()> {
        let (registry, repository) = self.place(image);
        let mut next = 0;
        while let Some(member) = found.0.get(next) {
            for subject in member
                .manifests()
                .map(|manifest| manifest.digest)
                .collect::<Vec<_>>()
            {
                for (reference, role) in self.attached(image, subject).await? {
                    if found.0.len() > MAX_ATTACHMENTS {
                        return Err(Error::failed(format!(
                            "there are more than {MAX_ATTACHMENTS}"
                        ))
                        .hint("pack without `--with-signatures`"));
                    }
                    let resolved = registry
                        .resolve(&repository, &reference.selector(), &[], true)
                        .await?;
                    add(found, reference, role, Some(subject), resolved);
                }
            }
            next += 1;
        }
        Ok(())
    }

    async fn explain(&self, error: Error, image: &Reference, plans: &ResolvedRelease) -> Error {
        let (registry, repository) = self.place(image);
        match error.kind {
            Kind::NotFound => {
                let tags = registry.tags(&repository).await.unwrap_or_default();
                let suffixed = plans
                    .iter()
                    .flat_map(|plan| &plan.slots)
                    .find(|slot| slot.pulls.contains(image) && slot.named != *image);
                let stem = suffixed.and_then(|slot| slot.named.tag.as_deref());
                Error::new(Kind::NotFound, format!("not found on {}", registry.host))
                    .hint(alternatives(image, stem, &tags))
            }
            Kind::Denied if registry.credentials.is_none() && self.login_host.is_some() => error.hint(format!(
                "`--username` goes to one host only: add `--login-host {0}`, or run `docker login {0}`",
                registry.host
            )),
            _ => self.net.suggest_mirror(error, &image.host),
        }
    }
}

/// `stem` is the version to which the operator appends the OS, for an image that it treats so.
fn alternatives(image: &Reference, stem: Option<&str>, tags: &[String]) -> String {
    let Some(wanted) = image.tag.as_deref().filter(|_| image.digest.is_none()) else {
        return "check the digest".into();
    };
    let tags = || {
        tags.iter()
            .map(String::as_str)
            .filter(|tag| !tag.starts_with("sha256-"))
    };
    let mut suffixes: Vec<&str> = stem
        .into_iter()
        .flat_map(|stem| tags().filter_map(move |tag| tag.strip_prefix(stem)?.strip_prefix('-')))
        .collect();
    suffixes.sort_by(|a, b| {
        strsim::jaro_winkler(wanted, b).total_cmp(&strsim::jaro_winkler(wanted, a))
    });
    suffixes.truncate(40);
    suffixes.sort_unstable();
    match (stem, nearest(wanted, tags())) {
        (Some(stem), _) if !suffixes.is_empty() => {
            format!(
                "{stem} exists for {}; choose another OS or version",
                suffixes.join(", ")
            )
        }
        (_, Some(tag)) => format!("the nearest tag there is `{tag}`"),
        (_, None) => "check the name, or use a mirror that has it".into(),
    }
}

fn together(failures: &[&(Reference, Error)], total: usize) -> Error {
    let mut causes: Vec<(&Error, Vec<&Reference>)> = Vec::new();
    for (image, error) in failures {
        match causes
            .iter_mut()
            .find(|(other, _)| other.message == error.message && other.hint == error.hint)
        {
            Some((_, images)) => images.push(image),
            None => causes.push((error, vec![image])),
        }
    }
    let describe = |(error, images): &(&Error, Vec<&Reference>)| {
        let hint = error
            .hint
            .as_ref()
            .map(|hint| format!("\n    hint: {hint}"))
            .unwrap_or_default();
        format!("  {}\n    {}{hint}", join(images, "\n  "), error.message)
    };
    Error::failed(format!(
        "{} of {} cannot be fetched, so nothing was downloaded:\n{}",
        failures.len(),
        count(total, "image"),
        join(causes.iter().map(describe), "\n")
    ))
}
