//! `gpubundle extract`

use std::path::PathBuf;

use serde_json::json;

use super::bundle_args::BundleArgs;
use super::package_args::RepoKey;
use crate::component::gpu_operator::install::package_source;
use crate::error::Result;
use crate::files;
use crate::files::Guard;
use crate::packages::repository::Files;
use crate::{text, ui};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  gpubundle extract bundle.tar files/")]
pub struct Args {
    /// The bundle
    bundle: PathBuf,
    /// The folder to write to; it is created if need be
    dir: PathBuf,
    /// Where the site will serve DIR/packages, for the ConfigMap
    #[arg(long, value_name = "URL")]
    packages_url: Option<String>,
    #[command(flatten)]
    key: RepoKey,
    #[command(flatten)]
    opening: BundleArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let bundle = args.opening.open(&args.bundle)?;
    let has_packages = bundle.lock.stocked().next().is_some();
    let key = if has_packages {
        Some(args.key.read_or_generate()?)
    } else {
        None
    };
    let mut index = Files::new();
    let mut config_maps = None;
    if let Some(key) = &key {
        index = bundle.lock.package_index(key)?;
        let url = match &args.packages_url {
            Some(url) => package_source::parse_url(url)?,
            None => package_source::service_url("gpu-operator", None)?,
        };
        let objects = package_source::config_maps(&bundle.lock, &index, &url, None)?;
        if !objects.is_empty() {
            config_maps = Some(text::yaml::write_all(&objects)?);
        }
    }
    let extraction = bundle.extraction(&args.dir, &index, config_maps)?;
    let mut inputs = args.opening.inputs();
    inputs.push(args.bundle.clone());
    extraction.check(&Guard::new(inputs).with_key(args.key.path()))?;
    bundle.verify()?;

    if let Some(key) = &key {
        args.key.save(key)?;
    }
    let written = extraction.write()?;
    if let Some(base) = &bundle.lock.base
        && bundle.needs_base()
    {
        ui::warn(format!(
            "this delta leaves out what {} had: extract that into the same folder first, or add `--base {}`",
            base.name,
            files::for_shell(&base.name)
        ));
    }
    ui::result(
        json!({"files": written}),
        text::join(written.iter().map(|path| path.display()), "\n"),
    )
}
