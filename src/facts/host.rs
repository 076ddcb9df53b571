//! What the probe sees on a node, and what of that stands in the operator's way.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::catalog::Os;
use crate::finding::Finding;
use crate::text::{join, size};

/// Images take about this many times their packed size on a node.
const UNPACKED_FACTOR: u64 = 3;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    pub os: Option<Os>,
    pub kernel: String,
    /// Installed, and not yet booted.
    pub newer_kernels: Vec<String>,
    /// The PCI device id of each card.
    pub gpus: Vec<String>,
    /// The kernel drivers that hold them.
    pub gpu_drivers: Vec<String>,
    pub nvswitch: bool,
    /// Those of interest that are loaded.
    pub modules: Vec<String>,
    /// None where the firmware's answer could not be read.
    pub secure_boot: Option<bool>,
    pub selinux_enforcing: bool,
    pub loaded_driver: Option<String>,
    pub driver_is_open: bool,
    /// The version of the NVIDIA libraries that the host itself has.
    pub installed_driver: Option<String>,
    pub has_toolkit: bool,
    pub fabric_manager_runs: bool,
    pub has_subscription: bool,
    pub upgrades_unattended: bool,
    /// Where the runtime keeps its images.
    pub free_bytes: Option<u64>,
    /// Whether each port, such as `mlx5_0/1`, is active.
    pub rdma_ports: BTreeMap<String, bool>,
}

/// What the operator is to do on the node.
#[derive(Clone, Copy, Default)]
pub struct NodeRole {
    pub driver: bool,
    pub builds_driver: bool,
    pub toolkit: bool,
    /// Its driver pod mounts the host's Red Hat subscription.
    pub mounts_subscription: bool,
    pub image_bytes: u64,
}

impl Host {
    pub fn has_module(&self, name: &str) -> bool {
        self.modules.iter().any(|module| module == name)
    }

    pub fn obstacles(&self, duties: NodeRole) -> Vec<Finding> {
        let (has_gpus, installed) = (!self.gpus.is_empty(), join(&self.installed_driver, ""));
        let holders = || {
            self.gpu_drivers
                .iter()
                .filter(|name| !["nvidia", "nouveau"].contains(&name.as_str()))
        };
        let differs = self.installed_driver.is_some()
            && self.loaded_driver.is_some()
            && self.installed_driver != self.loaded_driver;
        let needed = duties.image_bytes * UNPACKED_FACTOR;
        let rules = [
            (self.has_module("nouveau"), Finding::of("host-nouveau")),
            (
                holders().next().is_some(),
                Finding::of("host-gpu-held").with("driver", join(holders(), ", ")),
            ),
            (
                duties.builds_driver && installed.is_empty() && self.secure_boot == Some(true),
                Finding::of("host-secure-boot"),
            ),
            (self.selinux_enforcing, Finding::of("host-selinux")),
            (
                differs,
                Finding::of("host-driver-differs")
                    .with("installed", &installed)
                    .with("loaded", join(&self.loaded_driver, "")),
            ),
            (
                duties.driver && !installed.is_empty(),
                Finding::of("host-has-driver").with("installed", &installed),
            ),
            (
                !duties.driver && has_gpus && installed.is_empty() && self.loaded_driver.is_none(),
                Finding::of("host-lacks-driver"),
            ),
            (
                duties.toolkit && self.has_toolkit,
                Finding::of("host-has-toolkit"),
            ),
            (
                !duties.toolkit && has_gpus && !self.has_toolkit,
                Finding::of("host-lacks-toolkit"),
            ),
            (
                self.nvswitch && !installed.is_empty() && !self.fabric_manager_runs,
                Finding::of("host-fabric-manager").with("installed", &installed),
            ),
            (
                duties.mounts_subscription && !self.has_subscription,
                Finding::of("host-subscription"),
            ),
            (
                self.upgrades_unattended,
                Finding::of("host-upgrades-itself"),
            ),
            (
                self.free_bytes.is_some_and(|free| free < needed),
                Finding::of("host-disk")
                    .with("free", size(self.free_bytes.unwrap_or(0)))
                    .with("needed", size(needed)),
            ),
        ];
        rules
            .into_iter()
            .filter_map(|(applies, finding)| applies.then_some(finding))
            .collect()
    }
}
