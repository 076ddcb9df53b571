//! The ways of using the GPUs, as a profile, a lock and the cluster's state store them.

use serde::{Deserialize, Serialize};

use super::mig::{Layout, Strategy};
use crate::catalog::Dotted;
use crate::catalog::gpu_names::Family;
use crate::catalog::gpus::Modules;

/// None leaves a choice to the layer below, and in the end to the chart.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GpuFeatures {
    pub gpus: Vec<Family>,
    pub time_slicing: Option<u32>,
    pub mig: Option<Layout>,
    pub mig_strategy: Option<Strategy>,
    pub monitoring: Option<bool>,
    pub rdma: Option<Rdma>,
    pub host_mofed: Option<bool>,
    pub gds: Option<bool>,
    pub gdrcopy: Option<bool>,
    pub kernel_modules: Option<Modules>,
    pub host_driver: Option<Dotted>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Rdma {
    /// Needs the open modules and Linux 5.12
    #[serde(alias = "dmabuf")]
    #[value(alias = "dmabuf")]
    DmaBuf,
    /// The nvidia-peermem module, which needs MOFED
    Peermem,
    None,
}

/// A list that is given replaces the one below it.
pub fn or_list<T>(given: Vec<T>, inherited: Vec<T>) -> Vec<T> {
    if given.is_empty() { inherited } else { given }
}

impl GpuFeatures {
    pub fn over(self, base: Self) -> Self {
        Self {
            gpus: or_list(self.gpus, base.gpus),
            time_slicing: self.time_slicing.or(base.time_slicing),
            mig_strategy: self
                .mig_strategy
                .or(base.mig_strategy.filter(|_| self.mig.is_none())),
            mig: self.mig.or(base.mig),
            monitoring: self.monitoring.or(base.monitoring),
            rdma: self.rdma.or(base.rdma),
            host_mofed: self.host_mofed.or(base.host_mofed),
            gds: self.gds.or(base.gds),
            gdrcopy: self.gdrcopy.or(base.gdrcopy),
            kernel_modules: self.kernel_modules.or(base.kernel_modules),
            host_driver: self.host_driver.or(base.host_driver),
        }
    }

    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}
