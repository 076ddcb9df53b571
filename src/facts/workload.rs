//! A Deployment or DaemonSet that belongs to the install, and who made it.

use serde::{Deserialize, Serialize};

use super::pod::Pod;
use crate::object::Labels;

/// Says who made a workload.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Owner {
    /// Our Helm release made it.
    Release,
    /// The operator made it for the ClusterPolicy.
    ClusterPolicy,
    /// The operator made it for another of its resources, such as an NVIDIADriver.
    Operator,
    /// We applied it ourselves, without Helm.
    Gpubundle,
}

/// Holds what we know of a Deployment or DaemonSet that the install brings about.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Workload {
    pub name: String,
    pub uid: String,
    pub owner: Owner,
    pub selector: Labels,
    pub images: Vec<String>,
    /// Every pod that it wants exists, from its current template.
    pub rolled_out: bool,
}

impl Workload {
    /// Tells whether the workload's selector matches `pod`. An empty selector matches none.
    pub fn owns(&self, pod: &Pod) -> bool {
        !self.selector.is_empty()
            && self
                .selector
                .iter()
                .all(|(key, value)| pod.labels.get(key) == Some(value))
    }
}
