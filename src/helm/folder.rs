//! The temporary folder that holds Helm and the chart. A later run removes one that a killed run has left.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use tempfile::TempDir;

use crate::error::Result;

const PREFIX: &str = "gpubundle-helm-";
/// It is written once the folder is locked, so a folder that is only being made never looks abandoned.
const MARKER: &str = "gpubundle-was-here";

pub struct HelmFolder {
    folder: TempDir,
    /// The kernel lifts this lock when the process ends, however it ends.
    _lock: File,
}

impl HelmFolder {
    pub fn new() -> Result<Self> {
        remove_abandoned(&std::env::temp_dir());
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
        let lock = File::open(folder.path())?;
        // Not every file system has locks. There, no folder is ever taken for abandoned.
        if lock.try_lock().is_ok() {
            fs_err::write(folder.path().join(MARKER), "")?;
        }
        Ok(Self {
            folder,
            _lock: lock,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// A folder that stays does no harm, so errors are ignored.
fn remove_abandoned(temporary: &Path) {
    let Ok(entries) = temporary.read_dir() else {
        return;
    };
    let user = rustix::process::geteuid().as_raw();
    for entry in entries.flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry
                .metadata()
                .is_ok_and(|metadata| metadata.is_dir() && metadata.uid() == user)
            && entry.path().join(MARKER).exists();
        if is_ours && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
            drop(fs_err::remove_dir_all(entry.path()));
        }
    }
}
