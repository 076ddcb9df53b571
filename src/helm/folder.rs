//! Owns the temporary folder that holds Helm and the chart. A later run removes one that a killed run has left.

use std::fs::{DirEntry, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use tempfile::TempDir;

use crate::error::Result;

const PREFIX: &str = "gpubundle-helm-";
/// This file is written once the folder is locked, so a folder that is only being made never looks abandoned.
const MARKER: &str = "gpubundle-was-here";

/// This folder is locked while it is in use, and removed when it is dropped.
pub struct HelmFolder {
    folder: TempDir,
    /// The kernel lifts this lock when the process ends, however it ends.
    _lock: File,
}

impl HelmFolder {
    /// Makes a new folder, after it has removed those of killed runs.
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

/// Removes the folders of killed runs. A folder that stays does no harm, so errors are ignored.
fn remove_abandoned(temporary: &Path) {
    let Ok(entries) = temporary.read_dir() else {
        return;
    };
    for entry in entries.flatten() {
        if is_ours(&entry) && is_unlocked(&entry.path()) {
            drop(fs_err::remove_dir_all(entry.path()));
        }
    }
}

/// Tells whether a gpubundle of this user made the folder, and had locked it.
fn is_ours(entry: &DirEntry) -> bool {
    if !entry.file_name().to_string_lossy().starts_with(PREFIX) {
        return false;
    }
    let Ok(metadata) = entry.metadata() else {
        return false;
    };
    let user = rustix::process::geteuid().as_raw();
    metadata.is_dir() && metadata.uid() == user && entry.path().join(MARKER).exists()
}

fn is_unlocked(folder: &Path) -> bool {
    File::open(folder).is_ok_and(|folder| folder.try_lock().is_ok())
}
