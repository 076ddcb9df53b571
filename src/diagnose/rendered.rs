//! Finds the images that the cluster could not pull, in the objects that Helm really renders.
//!
//! Images are first found in the chart's values. This second look catches those that the values did not show.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::messages::t;
use crate::oci::{Location, Reference};
use crate::values::{self, Key, Step};

/// Names each image in `objects` that the site does not have, with the object that uses it.
///
/// A container's image must be among `available`. A custom resource gives an image as `repository`, `image` and
/// `version`, from which the operator makes the tag, so that one need only be in the site's `registry`.
pub fn outside_images(
    objects: &[Value],
    registry: &Location,
    available: &BTreeSet<Reference>,
) -> Vec<String> {
    let mut outside = BTreeSet::new();
    for object in objects {
        if object["kind"] == "CustomResourceDefinition" {
            continue;
        }
        values::walk(object, &mut |key, part| {
            // Nothing below a part that is switched off will run.
            if part["enabled"] == false {
                return false;
            }
            if let Some(image) = outside_image(key, part, registry, available) {
                let kind = values::text(object, "kind");
                let name = values::text(object, "metadata.name");
                outside.insert(t!(diagnose_image_in_object, image, kind, name));
            }
            true
        });
    }
    outside.into_iter().collect()
}

/// Returns the image that this part of an object names, if the site does not have it.
fn outside_image(
    key: &Key,
    part: &Value,
    registry: &Location,
    available: &BTreeSet<Reference>,
) -> Option<String> {
    let image = part["image"].as_str().filter(|image| !image.is_empty())?;
    let repository = part["repository"].as_str().unwrap_or_default();
    if !repository.is_empty() {
        if format!("{repository}/").starts_with(&format!("{registry}/")) {
            return None;
        }
        return Some(format!("{repository}/{image}"));
    }
    if is_container(key) && !image.parse().is_ok_and(|image| available.contains(&image)) {
        return Some(image.to_owned());
    }
    None
}

/// Tells whether `key` leads to an item of a list such as `containers` or `initContainers`.
fn is_container(key: &Key) -> bool {
    let Key(steps) = key;
    match steps.as_slice() {
        [.., Step::Name(list), Step::Index(_)] => list.to_lowercase().ends_with("containers"),
        _ => false,
    }
}
