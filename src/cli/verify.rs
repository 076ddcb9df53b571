//! `gpubundle verify`

use std::path::PathBuf;

use serde_json::json;

use super::bundle_args::BundleArgs;
use crate::error::Result;
use crate::oci::Digest;
use crate::ui;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gpubundle verify /media/usb/bundle.tar\n  gpubundle verify bundle.tar.001 --key gpubundle.pub"
)]
pub struct Args {
    /// The bundle, or any of its parts
    bundle: PathBuf,
    #[command(flatten)]
    opening: BundleArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let bundle = args.opening.open(&args.bundle)?;
    bundle.verify()?;
    let lock = Digest::of(&bundle.lock_bytes);
    let signature = match bundle.signature {
        _ if args.opening.is_checking_signature() => "valid",
        Some(_) => "not checked",
        None => "none",
    };
    let base = bundle.lock.base.as_ref().map(|base| &base.name);
    let delta = base
        .map(|name| format!("\nit is a delta on {name}"))
        .unwrap_or_default();
    let text = format!(
        "{} is intact\nlock {lock}\nsignature: {signature}{delta}",
        bundle.path.display()
    );
    ui::result(
        json!({"bundle": bundle.path, "size": bundle.size, "intact": true, "lock_digest": lock, "signature": signature, "base": base}),
        text,
    )
}
