//! `gpubundle add-release`, for maintainers; see docs/development.md.

use std::path::PathBuf;

use crate::component::gpu_operator::resolve::release_entry;
use crate::error::Result;
use crate::helm::chart;
use crate::helm::chart::Archive;
use crate::{files, ui};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  gpubundle add-release gpu-operator-v26.7.1.tgz >> vendor-manifests/operator-releases.toml"
)]
pub struct Args {
    /// A released chart
    chart: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    ui::data(release_entry::write(
        &Archive::parse(files::read(&args.chart, chart::MAX_BYTES)?)?.chart,
    )?)
}
