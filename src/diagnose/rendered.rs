//! A second look, at what Helm really renders, for images that the values did not show.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::oci::{Location, Reference};
use crate::values;
use crate::values::Step;

/// Every image in `objects` that is not among `available`, or for a triple not in the site's `registry`.
pub fn outside_images(
    objects: &[Value],
    registry: &Location,
    available: &BTreeSet<Reference>,
) -> Vec<String> {
    let mut outside = BTreeSet::new();
    for object in objects
        .iter()
        .filter(|object| object["kind"] != "CustomResourceDefinition")
    {
        values::walk(object, &mut |key, node| {
            let in_container = matches!(&key.0[..], [.., Step::Name(list), Step::Index(_)] if list.to_lowercase().ends_with("containers"));
            let image = node["image"].as_str().unwrap_or_default();
            let wrong = match node["repository"]
                .as_str()
                .filter(|repository| !repository.is_empty())
            {
                _ if image.is_empty() => None,
                Some(repository) => (!format!("{repository}/")
                    .starts_with(&format!("{registry}/")))
                .then(|| format!("{repository}/{image}")),
                None if in_container => {
                    (!image.parse().is_ok_and(|image| available.contains(&image)))
                        .then(|| image.to_owned())
                }
                None => None,
            };
            let enabled = node["enabled"] != false;
            let place = || {
                format!(
                    "{} {}",
                    values::text(object, "kind"),
                    values::text(object, "metadata.name")
                )
            };
            outside.extend(
                wrong
                    .filter(|_| enabled)
                    .map(|image| format!("{image} (in {})", place())),
            );
            enabled
        });
    }
    outside.into_iter().collect()
}
