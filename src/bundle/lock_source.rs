//! Reads a lock for the commands that take either a bundle or the `FILE.lock` beside it.

use std::path::Path;

use super::parts;
use super::reader::Bundle;
use crate::error::Result;
use crate::format::lock::{self, Lock};
use crate::messages::t;
use crate::oci::Digest;
use crate::text::decode_lossy;
use crate::{files, text};

/// A lock, read from its own file or from a bundle.
pub struct LockSource {
    /// This is the bundle's file name.
    pub name: String,
    pub lock: Lock,
    pub digest: Digest,
    /// It is None if the lock came from its own file.
    pub bundle: Option<Bundle>,
}

impl LockSource {
    /// Opens a lock file, which is known by its name or by starting as JSON does, or else a bundle.
    pub fn open(path: &Path) -> Result<Self> {
        if path
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("lock"))
        {
            return Self::from_lock_file(path, files::name_of(&path.with_extension("")));
        }
        if starts_as_json(path) && parts::stem_of(path).is_none() {
            return Self::from_lock_file(path, files::name_of(path));
        }
        let bundle = Bundle::open(path, None)?;
        Ok(Self {
            name: files::name_of(&bundle.path),
            lock: bundle.lock.clone(),
            digest: Digest::of(&bundle.lock_bytes),
            bundle: Some(bundle),
        })
    }

    fn from_lock_file(path: &Path, name: String) -> Result<Self> {
        let bytes = files::read(path, lock::MAX_BYTES)?;
        Self::from_bytes(&bytes, name).map_err(|error| {
            error
                .context(path.display())
                .or_hint(t!(bundle_lock_file_hint))
        })
    }

    /// The digest is that of the decoded text, so a lock that an editor saved with other line ends is still the same.
    fn from_bytes(bytes: &[u8], name: String) -> Result<Self> {
        let text = text::decode_unicode(bytes)?;
        Ok(Self {
            name,
            lock: Lock::parse(text.as_bytes())?,
            digest: Digest::of(text),
            bundle: None,
        })
    }
}

fn starts_as_json(path: &Path) -> bool {
    let start = files::start_of(path, 64);
    // The cut may fall inside a character, so malformed bytes say nothing here.
    let text = decode_lossy(&start);
    text.trim_start().starts_with('{') && !text.contains('\0')
}
