//! `pack --since`: what the site has from an earlier bundle, and so what a delta leaves out.

use std::collections::BTreeMap;

use crate::bundle::LockSource;
use crate::format::Lock;
use crate::format::lock::{Base, LockedImage, Role};
use crate::oci::Reference;

/// With every blob that the earlier lock names, those that it left out itself included.
pub fn base(earlier: &LockSource) -> Base {
    let omitted = earlier
        .lock
        .blobs()
        .into_iter()
        .map(|(digest, (_, image))| (digest, image.clone()))
        .collect();
    Base {
        name: earlier.name.clone(),
        lock: earlier.digest,
        omitted,
    }
}

/// Keeps in `omitted` only what the finished lock names.
pub fn narrow(lock: &mut Lock) {
    let named: BTreeMap<_, _> = lock
        .blobs()
        .into_iter()
        .map(|(digest, (size, _))| (digest, size))
        .collect();
    lock.base
        .iter_mut()
        .for_each(|base| base.omitted.retain(|digest, _| named.contains_key(digest)));
}

pub fn note(base: &Base) -> String {
    format!(
        "This bundle is a delta. It leaves out all that came with {} (lock {}), which must be pushed first.\n",
        base.name, base.lock
    )
}

/// An upstream image of a lock, followed by its signatures and referrers.
pub fn family<'a>(lock: &'a Lock, image: &Reference) -> Vec<&'a LockedImage> {
    let head = lock
        .images
        .iter()
        .find(|locked| locked.reference == *image && locked.role == Role::Upstream);
    let mut family: Vec<_> = head.into_iter().collect();
    for other in lock.images.iter().filter(|other| {
        other.reference.host == image.host && other.reference.repository == image.repository
    }) {
        if family
            .iter()
            .flat_map(|member| member.manifests())
            .any(|manifest| Some(manifest.digest) == other.subject)
        {
            family.push(other);
        }
    }
    family
}
