//! Finds what is attached to an image: cosign's signatures, attestations and SBOMs, and OCI referrers.

use super::found::Found;
use crate::error::{Error, Result};
use crate::format::lock::Role;
use crate::messages::t;
use crate::oci::{Digest, Reference};
use crate::registry::{Platforms, Registry};

/// cosign keeps signatures, attestations and SBOMs under tags with these ends.
const COSIGN_SUFFIXES: [&str; 3] = ["sig", "att", "sbom"];
const MAX_ATTACHMENTS: usize = 500;

/// Lists what is attached to the manifest `subject` of `image`.
pub async fn list(
    registry: &Registry,
    repository: &str,
    image: &Reference,
    subject: Digest,
) -> Result<Vec<(Reference, Role)>> {
    let mut attached = Vec::new();
    for suffix in COSIGN_SUFFIXES {
        let tag = format!("{}.{suffix}", subject.tag());
        if registry.digest_of(repository, &tag).await?.is_some() {
            let reference = Reference {
                tag: Some(tag),
                digest: None,
                ..image.clone()
            };
            attached.push((reference, Role::Signature));
        }
    }
    for digest in registry.referrers(repository, subject).await? {
        let reference = Reference {
            tag: None,
            digest: Some(digest),
            ..image.clone()
        };
        attached.push((reference, Role::Referrer));
    }
    Ok(attached)
}

/// Adds the attachments of every manifest in `found`, and theirs in turn: an SBOM may be signed too.
pub async fn add_all(
    registry: &Registry,
    repository: &str,
    image: &Reference,
    found: &mut Found,
) -> Result<()> {
    let mut next = 0;
    while let Some(member) = found.images.get(next) {
        let subjects: Vec<_> = member.manifests().map(|manifest| manifest.digest).collect();
        for subject in subjects {
            for (reference, role) in list(registry, repository, image, subject).await? {
                if found.images.len() > MAX_ATTACHMENTS {
                    let message = t!(pack_too_many_attachments, limit = MAX_ATTACHMENTS);
                    return Err(Error::failed(message).hint(t!(pack_too_many_attachments_hint)));
                }
                let resolved = registry
                    .resolve(repository, &reference.selector(), &[], Platforms::All)
                    .await?;
                found.add(reference, role, Some(subject), resolved);
            }
        }
        next += 1;
    }
    Ok(())
}
