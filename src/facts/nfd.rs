//! How to tell what Node Feature Discovery has put in a cluster. It follows pkg/nfd-master of NFD v0.16.6.

use serde_json::Value;

use crate::values::text;

/// The start of the annotations in which NFD keeps its notes on a node.
pub const NOTES: &str = "nfd.node.kubernetes.io/";
const FEATURES: &str = "feature.node.kubernetes.io/";

/// The labels that NFD has set on this node. Its list leaves out the usual prefix.
pub fn listed_labels(node: &Value) -> Vec<String> {
    let list = node["metadata"]["annotations"][format!("{NOTES}feature-labels")]
        .as_str()
        .unwrap_or_default();
    let names = list.split(',').filter(|name| !name.is_empty());
    names
        .map(|name| {
            if name.contains('/') {
                name.into()
            } else {
                format!("{FEATURES}{name}")
            }
        })
        .collect()
}

/// Whether this is the DaemonSet of NFD's workers.
pub fn is_worker(object: &Value) -> bool {
    let containers = object["spec"]["template"]["spec"]["containers"]
        .as_array()
        .into_iter()
        .flatten();
    let mut names = containers
        .map(|container| text(container, "image"))
        .chain([text(object, "metadata.name")]);
    object["kind"] == "DaemonSet" && names.any(is_name)
}

/// Whether a DaemonSet or an image with this name is NFD's.
pub fn is_name(name: &str) -> bool {
    name.contains("node-feature-discovery") || name.contains("nfd-worker")
}
