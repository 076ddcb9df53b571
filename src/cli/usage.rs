//! The flags for the ways of using the GPUs.

use super::connection::{parse, parse_all};
use crate::catalog::gpus::Modules;
use crate::error::Result;
use crate::format::features::{GpuFeatures, Rdma};
use crate::format::mig::Strategy;

/// Those that need no other image, and so may be given to `install` too.
#[derive(clap::Args)]
#[command(next_help_heading = "Use")]
pub struct SharingArgs {
    /// Offer each GPU to this many pods at once; 1 turns it off
    #[arg(long, value_name = "N")]
    time_slicing: Option<u32>,
    /// Divide the GPUs: 1g.12gb, 3g.48gb:1,2g.24gb:2, '0-3=1g.12gb;4-7=none' or none
    #[arg(long, value_name = "LAYOUT")]
    mig: Option<String>,
    /// How MIG instances are offered [default: single, if the layout allows]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    mig_strategy: Option<Strategy>,
    /// Add a Grafana dashboard, and a ServiceMonitor where Prometheus Operator is
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    monitoring: Option<bool>,
}

impl SharingArgs {
    pub fn read(&self) -> Result<GpuFeatures> {
        let Self {
            time_slicing,
            mig_strategy,
            monitoring,
            ..
        } = *self;
        Ok(GpuFeatures {
            mig: parse("--mig", self.mig.as_ref())?,
            time_slicing,
            mig_strategy,
            monitoring,
            ..GpuFeatures::default()
        })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Use")]
pub struct UsageArgs {
    /// A GPU to check the selection against, such as H20 or 10de:2329 (repeatable)
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    gpu: Vec<String>,
    /// GPUDirect RDMA
    #[arg(long, value_name = "HOW", num_args = 0..=1, default_missing_value = "dma-buf", ignore_case = true)]
    rdma: Option<Rdma>,
    /// The network cards' drivers are on the hosts
    #[arg(long)]
    host_mofed: bool,
    /// GPUDirect Storage
    #[arg(long)]
    gds: bool,
    /// GDRCopy
    #[arg(long)]
    gdrcopy: bool,
    /// Which kernel modules the driver builds [default: the chart's choice]
    #[arg(long, value_name = "KIND", ignore_case = true)]
    kernel_modules: Option<Modules>,
    /// Carry this driver, Fabric Manager and the toolkit, to install on the hosts
    #[arg(long, value_name = "VERSION")]
    host_driver: Option<String>,
    #[command(flatten)]
    sharing: SharingArgs,
}

impl UsageArgs {
    pub fn read(&self) -> Result<GpuFeatures> {
        Ok(GpuFeatures {
            gpus: parse_all("--gpu", &self.gpu)?,
            rdma: self.rdma,
            host_mofed: self.host_mofed.then_some(true),
            gds: self.gds.then_some(true),
            gdrcopy: self.gdrcopy.then_some(true),
            kernel_modules: self.kernel_modules,
            host_driver: parse("--host-driver", self.host_driver.as_ref())?,
            ..self.sharing.read()?
        })
    }
}
