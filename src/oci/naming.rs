//! Decides what images are called in the site's registry.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Location, Reference};
use crate::error::{Error, Result};
use crate::messages::t;

/// This is the made-up host of the images that `pack` assembles. `.invalid` can never resolve.
pub const OWN_HOST: &str = "gpubundle.invalid";

/// A naming maps upstream's image names to those in the site's registry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Naming {
    pub location: Location,
    /// Keep upstream's paths instead of only their last segment.
    pub keep_paths: bool,
}

/// Says how much of upstream's path an image's name keeps.
#[derive(Clone, Copy)]
pub enum Paths {
    Whole,
    LastSegment,
}

/// Locks and states store this choice as the boolean `keep_paths`.
impl From<bool> for Paths {
    fn from(keep_paths: bool) -> Self {
        if keep_paths {
            Self::Whole
        } else {
            Self::LastSegment
        }
    }
}

/// Returns an image's name below the site's folder.
pub fn name(upstream: &Reference, paths: Paths) -> &str {
    match paths {
        Paths::Whole => &upstream.repository,
        Paths::LastSegment => upstream.last_segment(),
    }
}

/// Returns an image's tag. One that is known only by digest gets a tag too: registries collect untagged manifests.
pub fn tag(upstream: &Reference) -> String {
    match (&upstream.tag, upstream.digest) {
        (Some(tag), _) => tag.clone(),
        (None, Some(digest)) => format!("digest-{}", digest.short()),
        (None, None) => String::new(),
    }
}

impl Naming {
    /// Returns the same tag and digest, in this registry.
    pub fn relocate(&self, upstream: &Reference) -> Reference {
        let repository = self
            .location
            .repository(name(upstream, Paths::from(self.keep_paths)));
        Reference {
            host: self.location.host.clone(),
            repository,
            ..upstream.clone()
        }
    }

    /// Returns the tag under which `upstream` is pushed.
    pub fn destination(&self, upstream: &Reference) -> Reference {
        Reference {
            tag: Some(tag(upstream)),
            digest: None,
            ..self.relocate(upstream)
        }
    }
}

/// Fails if two different images would be pushed under one name and tag.
pub fn refuse_collisions<'a>(
    images: impl IntoIterator<Item = &'a Reference>,
    paths: Paths,
) -> Result<()> {
    let mut taken = BTreeMap::new();
    for image in images {
        let name = format!("{}:{}", name(image, paths), tag(image));
        let other = *taken.entry(name.clone()).or_insert(image);
        if other == image {
            continue;
        }
        let hint = if other.repository == image.repository {
            t!(oci_collision_tag_hint)
        } else {
            t!(oci_collision_paths_hint)
        };
        return Err(Error::failed(t!(oci_collision, other, image, name)).hint(hint));
    }
    Ok(())
}
