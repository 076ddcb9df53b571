//! `gpubundle extract` writes a bundle's charts, programs and packages as plain files.

use std::path::PathBuf;

use itertools::Itertools;
use serde_json::json;

use super::bundle_args::BundleArgs;
use super::package_args::RepoKey;
use crate::bundle::extract::{Extraction, Options};
use crate::error::Result;
use crate::files::Guard;
use crate::messages::t;
use crate::ui;

#[derive(clap::Args)]
#[command(after_help = t!(help_extract_examples))]
pub struct Args {
    #[arg(help = t!(help_extract_bundle))]
    bundle: PathBuf,
    #[arg(help = t!(help_extract_dir))]
    dir: PathBuf,
    #[arg(long, value_name = "URL", help = t!(help_extract_packages_url))]
    packages_url: Option<String>,
    #[command(flatten)]
    repo_key: RepoKey,
    #[command(flatten)]
    bundle_args: BundleArgs,
}

/// Extracts the bundle, and prints the paths that were written.
pub fn run(args: &Args) -> Result<()> {
    let bundle = args.bundle_args.open(&args.bundle)?;
    let repo_key = if bundle.lock.has_packages() {
        Some(args.repo_key.read_or_generate()?)
    } else {
        None
    };
    let mut inputs = args.bundle_args.inputs();
    inputs.push(args.bundle.clone());
    let options = Options {
        folder: &args.dir,
        packages_url: args.packages_url.as_deref(),
        repo_key: repo_key.as_ref(),
        guard: Guard::new(inputs).with_key(args.repo_key.path()),
    };

    let extraction = Extraction::prepare(&bundle, &options)?;
    if let Some(key) = &repo_key {
        args.repo_key.save(key)?;
    }
    let written = extraction.write()?;
    let text = written.iter().map(|path| path.display()).join("\n");
    ui::result(json!({"files": written}), text)
}
