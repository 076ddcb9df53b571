//! What each component's pods may do on a node and in the cluster, from vendor-manifests/privileges.toml.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::text::embedded;

/// The table covers all releases that were known on the day `as_of`.
#[derive(Deserialize)]
pub struct Table {
    pub as_of: String,
    pub workload: Vec<Workload>,
}

/// A workload is the pods of one component.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Workload {
    /// This is the values key of the component's image.
    pub key: String,
    pub name: String,
    pub rights: Vec<String>,
    pub host_paths: Vec<String>,
}

/// The table is parsed on first use.
pub static PRIVILEGES: LazyLock<Table> =
    LazyLock::new(|| embedded(include_str!("../../vendor-manifests/privileges.toml")));
