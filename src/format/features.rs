//! How the GPUs are used, as a profile, a lock and the cluster's state store it.
//!
//! `component::gpu_operator::features` turns these choices into values.

use serde::{Deserialize, Deserializer, Serialize};

use super::mig::{Layout, Strategy};
use crate::catalog::Dotted;
use crate::catalog::gpu_names::Family;
use crate::catalog::gpus::Modules;
use crate::messages::t;

/// These are the choices of how to use the GPUs. None leaves a choice to the layer below, and in the end to the chart.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GpuFeatures {
    /// The selection is checked against these GPUs.
    #[serde(deserialize_with = "stored_gpus")]
    pub gpus: Vec<Family>,
    /// This many pods may share one GPU.
    pub time_slicing: Option<u32>,
    pub mig: Option<Layout>,
    pub mig_strategy: Option<Strategy>,
    pub monitoring: Option<bool>,
    pub rdma: Option<Rdma>,
    /// The network cards' drivers are on the hosts.
    pub host_mofed: Option<bool>,
    /// This turns on GPUDirect Storage.
    pub gds: Option<bool>,
    pub gdrcopy: Option<bool>,
    pub kernel_modules: Option<Modules>,
    /// The bundle carries this driver, to install on the hosts.
    pub host_driver: Option<Dotted>,
}

/// This says how a network card reaches GPU memory, for GPUDirect RDMA.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Rdma {
    #[serde(alias = "dmabuf")]
    #[value(alias = "dmabuf", help = t!(help_features_rdma_dma_buf))]
    DmaBuf,
    #[value(help = t!(help_features_rdma_peermem))]
    Peermem,
    None,
}

/// Reads GPUs from a lock or the cluster's state, which must open whatever the table of GPUs says.
fn stored_gpus<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Family>, D::Error> {
    let names = Vec::<String>::deserialize(deserializer)?;
    Ok(names.into_iter().map(Family::stored).collect())
}

/// Reads the features from a file that someone typed, in which each GPU must be a known one.
pub(super) fn typed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<GpuFeatures, D::Error> {
    #[derive(Deserialize)]
    struct Typed {
        #[serde(default)]
        gpus: Vec<Family>,
        #[serde(flatten)]
        others: GpuFeatures,
    }
    let Typed { gpus, others } = Typed::deserialize(deserializer)?;
    Ok(GpuFeatures { gpus, ..others })
}

/// Returns the `given` list, or the `inherited` one if none is given. Lists replace each other whole.
pub(super) fn or_list<T>(given: Vec<T>, inherited: Vec<T>) -> Vec<T> {
    if given.is_empty() { inherited } else { given }
}

impl GpuFeatures {
    /// Overrides `base` with the choices that these features make.
    pub fn over(self, mut base: Self) -> Self {
        // The base's strategy belongs to the base's layout.
        if self.mig.is_some() {
            base.mig_strategy = None;
        }
        Self {
            gpus: or_list(self.gpus, base.gpus),
            time_slicing: self.time_slicing.or(base.time_slicing),
            mig_strategy: self.mig_strategy.or(base.mig_strategy),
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

    /// Says whether nothing is chosen.
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::format::state::SiteSettings;

    #[test]
    fn a_stored_gpu_that_the_table_lacks_opens_and_is_written_back_unchanged() {
        let names = json!(["Z9000 Ultra", "H20", "10de:ffff"]);
        let features: GpuFeatures = serde_json::from_value(json!({"gpus": names})).unwrap();
        let variants: Vec<_> = features
            .gpus
            .iter()
            .map(|family| family.gpus.len())
            .collect();
        assert_eq!(variants, [0, 1, 0]);
        assert_eq!(serde_json::to_value(features).unwrap()["gpus"], names);
    }

    #[test]
    fn a_state_with_such_a_gpu_opens_too() {
        let sample = std::fs::read("tests/data/formats/state-1.json").unwrap();
        let mut stored: Value = serde_json::from_slice(&sample).unwrap();
        stored["site"]["usage"]["gpus"] = json!(["Z9000 Ultra"]);
        let site: SiteSettings = serde_json::from_value(stored["site"].clone()).unwrap();
        assert_eq!(serde_json::to_value(site).unwrap(), stored["site"]);
    }
}
