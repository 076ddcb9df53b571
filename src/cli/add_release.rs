//! `gpubundle add-release` prints a chart's entry for the table of releases. It is for maintainers: see
//! docs/development.md.

use std::path::PathBuf;

use crate::component::gpu_operator::resolve::release_entry;
use crate::error::Result;
use crate::helm::chart;
use crate::helm::chart::Archive;
use crate::messages::t;
use crate::{files, ui};

#[derive(clap::Args)]
#[command(after_help = t!(help_add_release_examples))]
pub struct Args {
    #[arg(help = t!(help_add_release_chart))]
    chart: PathBuf,
}

/// Prints the entry.
pub fn run(args: &Args) -> Result<()> {
    let archive = Archive::parse(files::read(&args.chart, chart::MAX_BYTES)?)?;
    ui::data(release_entry::write(&archive.chart)?)
}
