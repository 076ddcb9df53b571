//! What we need to know of nodes, pods and workloads.

pub mod cluster;
pub mod host;
pub mod nfd;
mod not_ready;

pub use not_ready::NotReady;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::catalog::gpu_names::Family;
use crate::catalog::{Os, systems};
use crate::text::unique;
use host::Host;

const NFD: &str = "feature.node.kubernetes.io/";
const GPU_FEATURES: [&str; 3] = [
    "pci-10de.present",
    "pci-0300_10de.present",
    "pci-0302_10de.present",
];

/// Where the operator keeps its progress in replacing a node's driver.
pub const UPGRADE_LABEL: &str = "nvidia.com/gpu-driver-upgrade-state";

pub type Labels = BTreeMap<String, String>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
    pub name: String,
    pub labels: Labels,
    pub arch: String,
    pub os_image: String,
    pub kernel: String,
    pub kubelet: String,
    /// Such as `containerd://1.7.23`.
    pub runtime: String,
    pub ready: bool,
    pub cordoned: bool,
    /// The allocatable `nvidia.com/*` resources of which it has any.
    pub gpus: BTreeMap<String, u64>,
    /// The allocatable resources of other vendors, such as `rdma/ib`.
    pub other_resources: Vec<String>,
    /// Those that keep pods away.
    pub taints: Vec<Taint>,
    /// What the probe saw there.
    pub host: Option<Host>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Taint {
    pub key: String,
    pub value: String,
    pub effect: String,
}

/// Adds what probes saw. If they found GPUs anywhere, a node where they found none is known to have none.
pub fn add_hosts(nodes: &mut [Node], mut hosts: BTreeMap<String, Host>) {
    let found_gpus = hosts.values().any(|host| !host.gpus.is_empty());
    for node in nodes {
        node.host = hosts.remove(&node.name);
        if let Some(host) = node.host.as_ref().filter(|_| found_gpus) {
            node.labels
                .entry(format!("{NFD}{}", GPU_FEATURES[0]))
                .or_insert((!host.gpus.is_empty()).to_string());
        }
    }
}

impl Node {
    /// By PCI id where the probe ran, else by the label of GPU feature discovery.
    pub fn models(&self) -> Vec<Family> {
        match self.host.as_ref().filter(|host| !host.gpus.is_empty()) {
            Some(host) => unique(&host.gpus)
                .into_iter()
                .map(|id| Family::of_id(id))
                .collect(),
            None => {
                let product = self
                    .label("nvidia.com/gpu.product")
                    .and_then(|product| product.split("-MIG-").next());
                product
                    .and_then(|product| {
                        Family::of_product(product.trim_end_matches("-SHARED")).ok()
                    })
                    .into_iter()
                    .collect()
            }
        }
    }

    /// Such as `1.7.23`.
    pub fn containerd(&self) -> Option<crate::catalog::Dotted> {
        self.runtime.strip_prefix("containerd://")?.parse().ok()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    fn feature(&self, name: &str) -> Option<&str> {
        self.label(&format!("{NFD}{name}"))
    }

    /// NFD has looked at it, so it is known whether it has a GPU.
    pub fn is_discovered(&self) -> bool {
        self.has_gpu() || self.labels.keys().any(|key| key.starts_with(NFD))
    }

    pub fn has_gpu(&self) -> bool {
        GPU_FEATURES
            .iter()
            .any(|name| self.feature(name) == Some("true"))
            || self.label("nvidia.com/gpu.present") == Some("true")
    }

    pub fn deploy_label(&self, operand: &str) -> Option<&str> {
        self.label(&format!("nvidia.com/gpu.deploy.{operand}"))
    }

    /// None unless its driver is being replaced.
    pub fn upgrade_state(&self) -> Option<&str> {
        self.label(UPGRADE_LABEL)
            .filter(|state| !["", "upgrade-done"].contains(state))
    }

    pub fn has_failed_upgrade(&self) -> bool {
        self.upgrade_state() == Some("upgrade-failed")
    }

    pub fn opted_out(&self) -> bool {
        self.deploy_label("operands") == Some("false")
    }

    /// As the operator will see it.
    pub fn os(&self) -> Option<Os> {
        let labelled = self
            .feature("system-os_release.ID")
            .zip(self.feature("system-os_release.VERSION_ID"));
        labelled
            .map(|(id, version)| Os {
                id: id.into(),
                version: version.into(),
            })
            .or_else(|| self.host.as_ref()?.os.clone())
            .or_else(|| systems::from_os_image(&self.os_image))
    }

    pub fn kernel_label(&self) -> &str {
        self.feature("kernel-version.full").unwrap_or(&self.kernel)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub labels: Labels,
    pub node: Option<String>,
    pub ready: bool,
    /// Succeeded or failed.
    pub finished: bool,
    pub terminating: bool,
    /// As `kubectl get pods` would put it.
    pub state: String,
    pub message: String,
    /// The container that holds it up.
    pub container: Option<String>,
    /// Something has gone wrong; it is not merely waiting.
    pub faulty: bool,
    pub restarted: bool,
    /// Init containers first.
    pub containers: Vec<String>,
    /// Those that it mounts.
    pub config_maps: Vec<String>,
    /// What a container that ended well left in its termination log.
    #[serde(skip)]
    pub report: Option<String>,
    pub gpus: BTreeMap<String, u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Owner {
    /// Our Helm release.
    Release,
    ClusterPolicy,
    /// Another of the operator's resources, such as an NVIDIADriver.
    Operator,
    Gpubundle,
}

/// A Deployment or DaemonSet that the install brings about.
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
    pub fn owns(&self, pod: &Pod) -> bool {
        !self.selector.is_empty()
            && self
                .selector
                .iter()
                .all(|(key, value)| pod.labels.get(key) == Some(value))
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub ready: bool,
    pub error: Option<String>,
    /// The name and namespace of the Helm release that made it.
    pub release: Option<(String, String)>,
    /// The components that it switches off.
    pub disabled: Vec<String>,
    pub precompiled: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    pub nodes: Vec<Node>,
    pub pods: Vec<Pod>,
    pub workloads: Vec<Workload>,
    pub policy: Option<Policy>,
}

impl Snapshot {
    /// So that judging all nodes takes linear time.
    pub fn pods_by_node(&self) -> BTreeMap<&str, Vec<&Pod>> {
        let mut pods = BTreeMap::<_, Vec<_>>::new();
        self.pods.iter().for_each(|pod| {
            pods.entry(pod.node.as_deref().unwrap_or_default())
                .or_default()
                .push(pod)
        });
        pods
    }
}

#[cfg(test)]
impl Node {
    /// A node that the h20 profile covers, with `labels` as `key=value` words.
    pub fn sample(name: &str, labels: &str) -> Self {
        let pairs = labels
            .split_whitespace()
            .map(|pair| pair.split_once('=').unwrap());
        Self {
            name: name.into(),
            labels: pairs
                .map(|(key, value)| {
                    (
                        key.replace("nfd/", NFD)
                            .replace("deploy/", "nvidia.com/gpu.deploy."),
                        value.into(),
                    )
                })
                .collect(),
            arch: "amd64".into(),
            os_image: "Ubuntu 22.04.4 LTS".into(),
            kernel: "6.8.0-40-generic".into(),
            kubelet: "v1.31.2".into(),
            runtime: "containerd://1.7.23".into(),
            ready: true,
            ..Self::default()
        }
    }
}
