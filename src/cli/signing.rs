//! `gpubundle keygen` makes a key pair, and `gpubundle sign` signs a bundle with it.

use std::path::PathBuf;

use serde_json::json;

use crate::bundle::keys::KeyFiles;
pub use crate::bundle::keys::read_private as read_key;
use crate::bundle::{self, keys};
use crate::error::Result;
use crate::messages::t;
use crate::ui;

#[derive(clap::Args)]
#[command(after_help = t!(help_keygen_examples))]
pub struct KeygenArgs {
    #[arg(long, short, value_name = "NAME", default_value = "gpubundle", help = t!(help_keygen_output))]
    output: PathBuf,
}

#[derive(clap::Args)]
#[command(after_help = t!(help_sign_examples))]
pub struct SignArgs {
    #[arg(help = t!(help_sign_bundle))]
    bundle: PathBuf,
    #[arg(long, visible_alias = "key", value_name = "FILE", help = t!(help_sign_key))]
    sign_key: PathBuf,
}

/// Makes a key pair, and prints the paths of its files.
pub fn keygen(args: &KeygenArgs) -> Result<()> {
    let KeyFiles {
        private,
        public,
        fingerprint,
    } = keys::generate(&args.output)?;
    ui::step(t!(bundle_key_made, key = fingerprint.short()));
    ui::result(
        json!({"private_key": private, "public_key": public, "fingerprint": fingerprint}),
        format!("{}\n{}", private.display(), public.display()),
    )
}

/// Signs a bundle in place, and prints the key's fingerprint.
pub fn sign(args: &SignArgs) -> Result<()> {
    let signed = bundle::sign(&args.bundle, &args.sign_key)?;
    ui::result(
        json!({"bundle": signed.path, "fingerprint": signed.fingerprint}),
        t!(
            bundle_signed_by,
            path = signed.path.display(),
            key = signed.fingerprint.short()
        ),
    )
}
