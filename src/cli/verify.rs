//! `gpubundle verify` checks every byte of a bundle.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;

use super::bundle_args::BundleArgs;
use crate::error::Result;
use crate::messages::t;
use crate::oci::Digest;
use crate::ui;

#[derive(clap::Args)]
#[command(after_help = t!(help_verify_examples))]
pub struct Args {
    #[arg(help = t!(help_verify_bundle))]
    bundle: PathBuf,
    #[command(flatten)]
    bundle_args: BundleArgs,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Signature {
    Valid,
    #[serde(rename = "not checked")]
    NotChecked,
    None,
}

impl Signature {
    fn text(self) -> String {
        match self {
            Self::Valid => t!(bundle_signature_valid),
            Self::NotChecked => t!(bundle_signature_not_checked),
            Self::None => t!(bundle_signature_none),
        }
    }
}

/// Verifies the bundle, and prints its lock's digest.
pub fn run(args: &Args) -> Result<()> {
    let bundle = args.bundle_args.open(&args.bundle)?;
    bundle.verify()?;

    let lock = Digest::of(&bundle.lock_bytes);
    let signature = if args.bundle_args.is_checking_signature() {
        Signature::Valid
    } else if bundle.signature.is_some() {
        Signature::NotChecked
    } else {
        Signature::None
    };
    let base = bundle.lock.base.as_ref().map(|base| &base.name);
    let mut lines = vec![
        t!(bundle_intact, path = bundle.path.display(), lock),
        signature.text(),
    ];
    if let Some(base) = base {
        lines.push(t!(bundle_is_delta, base));
    }
    let document = json!({
        "bundle": bundle.path,
        "size": bundle.size,
        "intact": true,
        "lock_digest": lock,
        "signature": signature,
        "base": base,
    });
    ui::result(document, lines.join("\n"))
}
