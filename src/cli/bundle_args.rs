//! The flags for opening a bundle: whose signature it must bear, and what a delta builds on.

use std::path::{Path, PathBuf};

use crate::bundle::Bundle;
use crate::bundle::signature::PublicKey;
use crate::error::Result;
use crate::{files, ui};

#[derive(clap::Args)]
pub struct BundleArgs {
    /// Refuse the bundle unless this public key's owner signed it
    #[arg(long = "key", id = "public_key", value_name = "FILE")]
    key: Option<PathBuf>,
    /// An earlier bundle that has what this delta leaves out (repeatable)
    #[arg(long, value_name = "BUNDLE")]
    base: Vec<PathBuf>,
}

impl BundleArgs {
    /// The files that these flags name.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.key.iter().chain(&self.base).cloned().collect()
    }

    pub fn is_checking_signature(&self) -> bool {
        self.key.is_some()
    }

    /// The signature covers the lock. `Bundle::verify` carries that on to the contents.
    pub fn open(&self, path: &Path) -> Result<Bundle> {
        let key = self
            .key
            .as_deref()
            .map(|path| files::parse_unicode(path, PublicKey::parse))
            .transpose()?;
        let mut bundle = Bundle::open(path, key.as_ref())?;
        key.iter().for_each(|key| {
            ui::step(format!(
                "{} is signed by key {}",
                bundle.path.display(),
                key.fingerprint.short()
            ))
        });
        if let Some(other) = bundle.other_form()
            && other.lock_bytes != bundle.lock_bytes
        {
            ui::warn(format!(
                "using {}, but {} is a different bundle under the same name: move one of them away",
                bundle.first_file().display(),
                other.first_file().display()
            ));
        }
        // A base needs no signature of its own: a blob is taken from it only if its bytes have the digest that this lock names.
        self.base
            .iter()
            .try_for_each(|earlier| bundle.supply_from(&Bundle::open(earlier, None)?))?;
        Ok(bundle)
    }
}
