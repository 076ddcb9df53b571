//! A pod: where it runs, how it is doing, and which GPUs it asks for.

use serde::{Deserialize, Serialize};

use super::resources::Resources;
use crate::object::Labels;

/// Holds what we know of one pod.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub labels: Labels,
    /// Names the node that the pod runs on, or that its DaemonSet made it for.
    pub node: Option<String>,
    pub ready: bool,
    /// The pod has succeeded or failed.
    pub finished: bool,
    pub terminating: bool,
    /// Gives the pod's status as `kubectl get pods` would.
    pub state: String,
    /// Gives Kubernetes' own words on why the pod is in that state.
    pub message: String,
    /// Names the first container that is not ready.
    pub container: Option<String>,
    /// Something has gone wrong; the pod is not merely waiting.
    pub faulty: bool,
    /// The first container that is not ready has been restarted, so it has a previous log.
    pub restarted: bool,
    /// Names all its containers, the init containers first.
    pub containers: Vec<String>,
    /// Names the ConfigMaps that it mounts.
    pub config_maps: Vec<String>,
    /// Holds the termination message of a container that ended well.
    #[serde(skip)]
    pub report: Option<String>,
    /// Counts the `nvidia.com/*` resources that its containers ask for.
    pub gpus: Resources,
}

impl Pod {
    /// Returns `namespace/name`.
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}
