//! What images are called in the site's registry.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Location, Reference};
use crate::error::{Error, Result};

/// The made-up host of the images that `pack` assembles. `.invalid` can never resolve.
pub const OWN_HOST: &str = "gpubundle.invalid";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Naming {
    pub location: Location,
    /// Keep upstream's paths instead of only their last segment.
    pub keep_paths: bool,
}

pub fn name(upstream: &Reference, keep_paths: bool) -> &str {
    if keep_paths {
        &upstream.repository
    } else {
        upstream.last_segment()
    }
}

/// An image known only by digest gets a tag all the same: registries collect untagged manifests.
pub fn tag(upstream: &Reference) -> String {
    upstream
        .tag
        .clone()
        .or_else(|| {
            upstream
                .digest
                .map(|digest| format!("digest-{}", digest.short()))
        })
        .unwrap_or_default()
}

impl Naming {
    /// The same tag and digest, in this registry.
    pub fn relocate(&self, upstream: &Reference) -> Reference {
        let repository = self.location.repository(name(upstream, self.keep_paths));
        Reference {
            host: self.location.host.clone(),
            repository,
            ..upstream.clone()
        }
    }

    /// The tag under which `upstream` is pushed.
    pub fn destination(&self, upstream: &Reference) -> Reference {
        Reference {
            tag: Some(tag(upstream)),
            digest: None,
            ..self.relocate(upstream)
        }
    }
}

pub fn refuse_collisions<'a>(
    images: impl IntoIterator<Item = &'a Reference>,
    keep_paths: bool,
) -> Result<()> {
    let mut taken = BTreeMap::new();
    for image in images {
        let place = format!("{}:{}", name(image, keep_paths), tag(image));
        if let Some(other) = taken
            .insert(place.clone(), image)
            .filter(|other| *other != image)
        {
            let paths_differ = other.repository != image.repository;
            return Err(Error::failed(format!(
                "{other} and {image} would both be pushed as `{place}`"
            ))
            .hint(if paths_differ {
                "leave one out, or add `--keep-paths`"
            } else {
                "leave one out, or give it another tag"
            }));
        }
    }
    Ok(())
}
