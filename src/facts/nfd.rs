//! How to tell what Node Feature Discovery has put in a cluster. It follows pkg/nfd-master of NFD v0.16.6.

use crate::object::{Object, kinds};
use crate::values::text;

/// The start of the annotations in which NFD keeps its notes on a node.
pub const NOTES: &str = "nfd.node.kubernetes.io/";
const FEATURES: &str = "feature.node.kubernetes.io/";

/// Returns the labels that NFD has set on this node. Its list leaves out the usual prefix.
pub fn listed_labels(node: &Object) -> Vec<String> {
    let list = node
        .annotation(&format!("{NOTES}feature-labels"))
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

/// Tells whether this is the DaemonSet of NFD's workers.
pub fn is_worker(object: &Object) -> bool {
    if object.kind != kinds::DAEMON_SET {
        return false;
    }
    let containers = object.body["spec"]["template"]["spec"]["containers"].as_array();
    let containers = containers.map(Vec::as_slice).unwrap_or_default();
    is_name(object.name())
        || containers
            .iter()
            .any(|container| is_name(text(container, "image")))
}

/// Tells whether a DaemonSet or an image with this name is NFD's.
pub fn is_name(name: &str) -> bool {
    name.contains("node-feature-discovery") || name.contains("nfd-worker")
}
