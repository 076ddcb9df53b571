//! Signs a bundle that is packed already, in place.

use std::path::{Path, PathBuf};

use fs_err::OpenOptions;

use super::existing;
use super::existing::starts_as_bundle;
use super::parts::Access;
use super::writer::{write_beside, write_end};
use super::{Bundle, LockSource, keys, parts};
use crate::error::{Error, Result};
use crate::files;
use crate::files::Guard;
use crate::files::range::FileRange;
use crate::files::split::part_path;
use crate::messages::t;
use crate::oci::Digest;
use crate::ui;

/// Says which bundle was signed, and by which key.
pub struct Signed {
    pub path: PathBuf,
    pub fingerprint: Digest,
}

/// Verifies the bundle at `path`, and signs it with the private key in `key_file`.
pub fn sign(path: &Path, key_file: &Path) -> Result<Signed> {
    let key = keys::read_private(key_file)?;
    let bundle = Bundle::open(path, None)?;
    // The whole file and the parts share one lock and signature beside them, so both are signed.
    let twin = twin_of(&bundle);
    let guard = Guard::new(vec![key_file.to_owned()]);
    bundle.check_signable(&guard)?;
    if let Some(twin) = &twin {
        twin.check_signable(&guard)?;
    }
    bundle.verify()?;

    let signature = key.sign(&bundle.lock_bytes)?;
    bundle.write_signature(&signature)?;
    if let Some(twin) = &twin {
        twin.write_signature(&signature)?;
        ui::detail(t!(bundle_twin_signed, path = twin.first_file().display()));
    }
    Ok(Signed {
        path: bundle.path,
        fingerprint: key.public()?.fingerprint,
    })
}

/// Returns the same bundle in its other form, whole or split. It warns if another bundle has that name.
fn twin_of(bundle: &Bundle) -> Option<Bundle> {
    let other = bundle.other_form()?;
    if other.lock_bytes != bundle.lock_bytes {
        ui::warn(t!(
            bundle_namesake_not_signed,
            path = other.first_file().display()
        ));
        return None;
    }
    Some(other)
}

impl Bundle {
    /// Returns the whole file, or the first part.
    pub fn first_file(&self) -> PathBuf {
        if self.parts.is_some() {
            part_path(&self.path, 0)
        } else {
            self.path.clone()
        }
    }

    /// Returns the parts beside a whole bundle, or the whole bundle beside parts, if that opens.
    pub fn other_form(&self) -> Option<Self> {
        let path = if self.parts.is_some() {
            self.path.clone()
        } else {
            part_path(&self.path, 0)
        };
        if !starts_as_bundle(&path) {
            return None;
        }
        Self::open(&path, None).ok()
    }

    /// Fails if signing would replace a file that does not belong to this bundle.
    fn check_signable(&self, guard: &Guard) -> Result<()> {
        existing::check_beside(&self.path, guard)?;
        if self.parts.is_some() {
            let lists_parts = parts::listed_count(&self.path).is_some();
            guard.check(
                &parts::sums_path(&self.path),
                &t!(bundle_kind_part_list),
                |_| lists_parts,
            )?;
        }
        // It may be the only copy, and deltas are made from it.
        let lock = existing::lock_path(&self.path);
        if LockSource::open(&lock).is_ok_and(|beside| beside.digest != Digest::of(&self.lock_bytes))
        {
            let message = t!(bundle_foreign_lock, path = lock.display());
            return Err(Error::usage(message).hint(t!(bundle_foreign_lock_hint)));
        }
        Ok(())
    }

    /// Adds a signature over the lock, or replaces the one that is there.
    fn write_signature(&self, signature: &[u8]) -> Result<()> {
        match &self.parts {
            Some(parts) => self.sign_parts(&parts.open(Access::Write)?, signature)?,
            None => {
                let file = OpenOptions::new().read(true).write(true).open(&self.path)?;
                self.end_with(&FileRange::whole(file)?, signature)?;
            }
        }
        write_beside(&self.path, &self.lock_bytes, Some(signature))
    }

    /// Removes the checksums first. The parts can do without them, but stale ones would call a good part damaged.
    fn sign_parts(&self, whole: &FileRange, signature: &[u8]) -> Result<()> {
        let sums = parts::sums_path(&self.path);
        files::remove_if_present(&sums)?;
        let signed = self.end_with(whole, signature);
        let summed = parts::sums(&self.path, &whole.volume.files())
            .and_then(|lines| files::write(&sums, lines));
        signed.and(summed)
    }

    /// Writes the signature's entries. After a failure, the bundle ends as it did before.
    fn end_with(&self, whole: &FileRange, signature: &[u8]) -> Result<()> {
        if let Err(error) = write_end(&whole.volume, self.lock_end, Some(signature)) {
            drop(write_end(
                &whole.volume,
                self.lock_end,
                self.signature.as_deref(),
            ));
            return Err(error);
        }
        Ok(())
    }
}
