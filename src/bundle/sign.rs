//! Signs a bundle that is packed already, in place.

use std::path::PathBuf;

use fs_err::OpenOptions;

use super::existing;
use super::existing::starts_as_bundle;
use super::writer::{write_beside, write_end};
use super::{Bundle, LockSource, parts};
use crate::error::{Error, Result};
use crate::files;
use crate::files::Guard;
use crate::files::range::FileRange;
use crate::files::split::part_path;
use crate::oci::Digest;

impl Bundle {
    /// The whole file, or the first part.
    pub fn first_file(&self) -> PathBuf {
        if self.parts.is_some() {
            part_path(&self.path, 0)
        } else {
            self.path.clone()
        }
    }

    /// The parts beside a whole bundle, or the whole bundle beside parts, if that opens.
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

    /// Fails if `sign` would replace a file that does not belong to this bundle.
    pub fn check_signable(&self, guard: &Guard) -> Result<()> {
        existing::check_beside(&self.path, guard)?;
        if self.parts.is_some() {
            let lists_parts = parts::listed_count(&self.path).is_some();
            guard.check(&parts::sums_path(&self.path), "a list of parts", |_| {
                lists_parts
            })?;
        }
        // It may be the only copy, and deltas are made from it.
        let lock = existing::lock_path(&self.path);
        if LockSource::open(&lock).is_ok_and(|beside| beside.digest != Digest::of(&self.lock_bytes))
        {
            let message = format!(
                "will not replace {}: it is the lock of another bundle",
                lock.display()
            );
            return Err(Error::usage(message).hint("give that lock, or this bundle, another name"));
        }
        Ok(())
    }

    /// Adds a signature over the lock, or replaces the one that is there.
    pub fn sign(&self, signature: &[u8]) -> Result<()> {
        match &self.parts {
            Some(parts) => self.sign_parts(&parts.open(true)?, signature)?,
            None => {
                let file = OpenOptions::new().read(true).write(true).open(&self.path)?;
                self.end_with(&FileRange::whole(file)?, signature)?;
            }
        }
        write_beside(&self.path, &self.lock_bytes, Some(signature))
    }

    /// The checksums go first. The parts can do without them, but stale ones would call a good part damaged.
    fn sign_parts(&self, whole: &FileRange, signature: &[u8]) -> Result<()> {
        let sums = parts::sums_path(&self.path);
        files::remove_if_present(&sums)?;
        let signed = self.end_with(whole, signature);
        let summed = parts::sums(&self.path, &whole.volume.files())
            .and_then(|lines| files::write(&sums, lines));
        signed.and(summed)
    }

    /// After a failure, the bundle ends as it did before.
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
