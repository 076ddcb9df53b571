//! `gpubundle push`

use std::path::PathBuf;

use serde_json::json;

use super::bundle_args::BundleArgs;
use super::connection::{Connection, Login};
use crate::error::{Error, Result};
use crate::oci::Location;
use crate::oci::naming::Naming;
use crate::ops::push;
use crate::registry::Registry;
use crate::{text, ui};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  gpubundle push bundle.tar --registry harbor.example/gpu --ca-file ca.crt"
)]
pub struct Args {
    /// The bundle
    bundle: PathBuf,
    /// The site's registry, and the project or folder in it
    #[arg(
        long,
        value_name = "HOST[/PATH]",
        env = "GPUBUNDLE_REGISTRY",
        hide_env_values = true
    )]
    registry: String,
    /// Show what would be pushed, and push nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    pushing: PushArgs,
}

/// The flags that `push` and `install` share.
#[derive(clap::Args)]
pub struct PushArgs {
    /// Move tags that already name other images
    #[arg(long)]
    overwrite: bool,
    /// Create the Harbor project if it is missing
    #[arg(long)]
    create_project: bool,
    /// Keep upstream's paths instead of only their last segment
    #[arg(long)]
    pub keep_paths: bool,
    #[command(flatten)]
    pub opening: BundleArgs,
    #[command(flatten)]
    pub connection: Connection,
    #[command(flatten)]
    pub login: Login,
}

impl PushArgs {
    pub fn permissions(&self) -> push::Permissions {
        push::Permissions {
            overwrite: self.overwrite,
            create_project: self.create_project,
        }
    }
}

pub fn registry_location(flag: &str, typed: &str) -> Result<Location> {
    let checked = typed
        .parse()
        .and_then(|location: Location| location.require_valid_path().map(|()| location));
    checked.map_err(|error: Error| error.context(format!("`{flag}`")))
}

pub async fn run(args: Args) -> Result<()> {
    let location = registry_location("--registry", &args.registry)?;
    let registry = Registry::new(
        &args.pushing.connection.open()?,
        &location,
        args.pushing.login.read()?,
    )?;
    let bundle = args.pushing.opening.open(&args.bundle)?;
    let naming = Naming {
        location,
        keep_paths: args.pushing.keep_paths || bundle.lock.keep_paths,
    };
    // Looking comes first: a wrong password should not cost the reading of a whole disk.
    let mut push = push::survey(&bundle, &registry, &naming, args.pushing.permissions()).await?;
    bundle.verify()?;
    if args.dry_run {
        ui::step(format!("Would push {}", push.summary()));
    } else {
        push.run().await?;
    }
    let lines = push
        .stored()
        .map(|item| format!("{}@{}", item.destination, item.digest));
    ui::result(
        json!({"dry_run": args.dry_run, "bytes": push.bytes(), "images": push.items}),
        text::join(lines, "\n"),
    )
}
