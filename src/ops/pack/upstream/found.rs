//! The result of resolving images.

use std::collections::BTreeSet;

use crate::format::lock::{LockedImage, Role};
use crate::oci::{Digest, Reference};
use crate::registry::Resolved;

/// Holds images for the lock, and the bytes of their indexes, manifests and configs.
#[derive(Default)]
pub struct Found {
    pub images: Vec<LockedImage>,
    pub documents: Vec<Vec<u8>>,
}

impl Found {
    /// Adds an image. `subject` is the manifest that a signature or referrer is about.
    pub fn add(
        &mut self,
        reference: Reference,
        role: Role,
        subject: Option<Digest>,
        resolved: Resolved,
    ) {
        self.images.push(LockedImage {
            reference,
            role,
            used_by: BTreeSet::new(),
            index: resolved.index,
            image: resolved.image,
            list: resolved.list,
            others: resolved.others,
            subject,
        });
        self.documents.extend(resolved.documents);
    }

    /// Adds the images of `other` that are not here yet. Two tags of one image have the same signatures.
    pub fn merge(&mut self, other: Self) {
        for image in other.images {
            if self
                .images
                .iter()
                .all(|known| known.reference != image.reference)
            {
                self.images.push(image);
            }
        }
        self.documents.extend(other.documents);
    }
}
