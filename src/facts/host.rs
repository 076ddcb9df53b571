//! What the probe sees on a node's host, and which of those things stand in the operator's way.
//!
//! The probe sends a [`Host`] as JSON, and the support archive stores it, so its fields keep their names.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::catalog::Os;
use crate::finding::{Finding, finding};
use crate::text::size;

/// Images take about this many times their packed size on a node.
const UNPACKED_FACTOR: u64 = 3;

/// Holds all that the probe reports about one host.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    pub os: Option<Os>,
    pub kernel: String,
    /// Lists the kernels that are installed and not yet booted.
    pub newer_kernels: Vec<String>,
    /// Gives the PCI device id of each card.
    pub gpus: Vec<String>,
    /// Names the kernel drivers that hold the cards.
    pub gpu_drivers: Vec<String>,
    pub nvswitch: bool,
    /// Names the loaded kernel modules that matter to us.
    pub modules: Vec<String>,
    /// This is None where the firmware's answer could not be read.
    pub secure_boot: Option<bool>,
    pub selinux_enforcing: bool,
    /// Gives the version of the NVIDIA kernel module that is loaded.
    pub loaded_driver: Option<String>,
    pub driver_is_open: bool,
    /// Gives the version of the NVIDIA libraries that the host itself has.
    pub installed_driver: Option<String>,
    pub has_toolkit: bool,
    pub fabric_manager_runs: bool,
    pub has_subscription: bool,
    pub upgrades_unattended: bool,
    /// Gives the free space where the container runtime keeps its images.
    pub free_bytes: Option<u64>,
    /// Tells whether each port, such as `mlx5_0/1`, is active.
    pub rdma_ports: BTreeMap<String, bool>,
}

/// Says what the operator is to do on a node.
#[derive(Clone, Copy, Default)]
pub struct NodeRole {
    /// The operator runs the driver.
    pub driver: bool,
    /// The driver is built on the node, and does not come precompiled.
    pub builds_driver: bool,
    /// The operator runs the container toolkit.
    pub toolkit: bool,
    /// The driver's pod mounts the host's Red Hat subscription.
    pub mounts_subscription: bool,
    /// The node pulls images of this packed size.
    pub image_bytes: u64,
}

impl Host {
    /// Tells whether the probe found an NVIDIA card.
    pub fn has_gpu(&self) -> bool {
        !self.gpus.is_empty()
    }

    /// Tells whether this kernel module is loaded.
    pub fn has_module(&self, name: &str) -> bool {
        self.modules.iter().any(|module| module == name)
    }

    /// Returns what on this host would keep the operator from doing what `role` says.
    pub fn obstacles(&self, role: NodeRole) -> Vec<Finding> {
        let mut findings = self.kernel_obstacles(role);
        findings.extend(self.nvidia_software_obstacles(role));
        findings.extend(self.system_obstacles(role));
        findings
    }

    /// Returns the version of the host's own driver, or an empty string if it has none.
    fn installed_version(&self) -> &str {
        self.installed_driver.as_deref().unwrap_or_default()
    }

    /// Finds what may keep NVIDIA's kernel module from loading, or from taking the cards.
    fn kernel_obstacles(&self, role: NodeRole) -> Vec<Finding> {
        let mut findings = Vec::new();
        if self.has_module("nouveau") {
            findings.push(finding!(host_nouveau));
        }
        let other_drivers: Vec<_> = self
            .gpu_drivers
            .iter()
            .filter(|name| *name != "nvidia" && *name != "nouveau")
            .collect();
        if !other_drivers.is_empty() {
            let driver = other_drivers.iter().join(", ");
            findings.push(finding!(host_gpu_held, driver));
        }
        let has_own_driver = !self.installed_version().is_empty();
        if role.builds_driver && !has_own_driver && self.secure_boot == Some(true) {
            findings.push(finding!(host_secure_boot));
        }
        if self.selinux_enforcing {
            findings.push(finding!(host_selinux));
        }
        findings
    }

    /// Finds NVIDIA software that both the host and the operator bring, or that neither does.
    fn nvidia_software_obstacles(&self, role: NodeRole) -> Vec<Finding> {
        let mut findings = Vec::new();
        if let (Some(installed), Some(loaded)) = (&self.installed_driver, &self.loaded_driver)
            && installed != loaded
        {
            findings.push(finding!(host_driver_differs, installed, loaded));
        }
        let installed = self.installed_version();
        let has_own_driver = !installed.is_empty();
        if role.driver && has_own_driver {
            findings.push(finding!(host_has_driver, installed));
        }
        if !role.driver && self.has_gpu() && !has_own_driver && self.loaded_driver.is_none() {
            findings.push(finding!(host_lacks_driver));
        }
        if role.toolkit && self.has_toolkit {
            findings.push(finding!(host_has_toolkit));
        }
        if !role.toolkit && self.has_gpu() && !self.has_toolkit {
            findings.push(finding!(host_lacks_toolkit));
        }
        if self.nvswitch && has_own_driver && !self.fabric_manager_runs {
            findings.push(finding!(host_fabric_manager, installed));
        }
        findings
    }

    /// Finds trouble with the host's subscription, its automatic upgrades and its disk.
    fn system_obstacles(&self, role: NodeRole) -> Vec<Finding> {
        let mut findings = Vec::new();
        if role.mounts_subscription && !self.has_subscription {
            findings.push(finding!(host_subscription));
        }
        if self.upgrades_unattended {
            findings.push(finding!(host_upgrades_itself));
        }
        let needed = role.image_bytes * UNPACKED_FACTOR;
        if let Some(free) = self.free_bytes
            && free < needed
        {
            findings.push(finding!(
                host_disk,
                free = size(free),
                needed = size(needed)
            ));
        }
        findings
    }
}
