//! What we know of a cluster, as small plain structs: its nodes, their hosts, its pods and its workloads.
//!
//! `kube::summarize` makes these facts from API objects, and the code that judges a cluster reads only them.
//! The support archive stores them as JSON, so the names of their fields must not change.

pub mod cluster;
pub mod host;
pub mod nfd;
mod node;
mod not_ready;
mod pod;
mod snapshot;
mod workload;

use std::collections::BTreeMap;

use itertools::Itertools;

pub use node::{Node, Taint, UPGRADE_LABEL, add_hosts};
pub use not_ready::NotReady;
pub use pod::Pod;
pub use snapshot::{Policy, Snapshot};
pub use workload::{Owner, Workload};

/// Holds an object's labels, or a selector's.
pub type Labels = BTreeMap<String, String>;

/// Holds the amount of each extended resource, such as `nvidia.com/gpu`.
pub type Resources = BTreeMap<String, u64>;

/// Writes resources as a list, such as `8 nvidia.com/gpu, 2 nvidia.com/mig-3g.48gb`.
pub fn list_resources(resources: &Resources) -> String {
    resources
        .iter()
        .map(|(name, count)| format!("{count} {name}"))
        .join(", ")
}
