//! The file that `--log` names. It is only ever appended to, and only if that harms nothing.

use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use super::PROGRAM;
use crate::error::{Error, Result};
use crate::messages::t;
use crate::ui;

/// These devices are not terminals, but they store nothing.
const EMPTY_DEVICES: [&str; 2] = ["/dev/null", "/dev/full"];
const OWNER_ONLY: u32 = 0o600;

/// A log file takes lines until a write fails.
pub struct LogFile {
    path: PathBuf,
    file: File,
    has_failed: AtomicBool,
}

impl LogFile {
    /// Opens or creates the file. If the disk has no room for it, this warns and returns None.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let mut options = OpenOptions::new();
        options.append(true).create(true).mode(OWNER_ONLY);
        let file = match options.open(path) {
            Ok(file) => file,
            Err(error) if is_disk_full(&error) => {
                ui::warn(t!(ui_log_stopped, path = path.display(), error));
                return Ok(None);
            }
            Err(error) => {
                return Err(Error::from(error).context(format!("`--log {}`", path.display())));
            }
        };
        if !may_append(&file, path)? {
            return Err(Error::usage(t!(ui_log_not_ours, path = path.display()))
                .hint(t!(ui_log_not_ours_hint)));
        }
        if file.metadata()?.is_file() {
            // The file may be older than this run. A disk that has no modes, such as FAT, may still take the log.
            drop(file.set_permissions(Permissions::from_mode(OWNER_ONLY)));
        }
        Ok(Some(Self {
            path: path.to_owned(),
            file,
            has_failed: AtomicBool::new(false),
        }))
    }

    /// Appends lines. A failure ends the log with one warning, and does not fail the command.
    pub fn append(&self, lines: &str) {
        if self.has_failed.load(Ordering::Relaxed) {
            return;
        }
        // One unbuffered write keeps the lines of two threads apart, and loses nothing when the program is killed.
        let Err(error) = (&self.file).write_all(format!("{lines}\n").as_bytes()) else {
            return;
        };
        let has_warned = self.has_failed.swap(true, Ordering::Relaxed);
        if !has_warned {
            ui::warn(t!(ui_log_stopped, path = self.path.display(), error));
        }
    }
}

fn is_disk_full(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
    )
}

fn may_append(file: &File, path: &Path) -> Result<bool> {
    let metadata = file.metadata()?;
    if metadata.is_file() {
        return Ok(metadata.len() == 0 || starts_like_our_log(path));
    }
    let is_empty_device = EMPTY_DEVICES.iter().any(|device| path == Path::new(device));
    Ok(metadata.file_type().is_fifo() || file.is_terminal() || is_empty_device)
}

/// Returns whether the file starts with a time and the program's name.
fn starts_like_our_log(path: &Path) -> bool {
    let mut start = Vec::new();
    let outcome = File::open(path).and_then(|file| file.take(64).read_to_end(&mut start));
    if outcome.is_err() {
        return false;
    }
    match String::from_utf8_lossy(&start).split_once(' ') {
        Some((time, rest)) => humantime::parse_rfc3339(time).is_ok() && rest.starts_with(PROGRAM),
        None => false,
    }
}
