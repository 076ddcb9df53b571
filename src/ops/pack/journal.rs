//! Remembers how far each range of a download got, in a small file beside the partial bundle.
//!
//! It is only a hint: every blob is hashed from the disk before it counts.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::FileExt;
use fs_err::{File, OpenOptions};

use crate::error::Result;
use crate::files;
use crate::oci::Digest;

/// A record is a key, which names the bytes and their place, and then a count.
const KEY_BYTES: usize = 24;
const RECORD_BYTES: usize = KEY_BYTES + 8;

pub struct Journal {
    file: File,
    next_record: Cell<u64>,
    has_progress: Cell<bool>,
}

pub struct Record<'a> {
    journal: &'a Journal,
    position: u64,
}

impl Journal {
    pub fn path_for(partial: &Path) -> PathBuf {
        files::with_suffix(partial, ".journal")
    }

    /// Whether this file has records. No count reaches 2^48, so each record ends in two zeros, as no text does.
    pub fn is_at(path: &Path) -> bool {
        let start = files::start_of(path, 64 * RECORD_BYTES as u64);
        let (records, _) = start.as_chunks::<RECORD_BYTES>();
        !records.is_empty() && records.iter().all(|record| record.ends_with(&[0, 0]))
    }

    pub fn open(path: &Path) -> Result<Self> {
        let file = OpenOptions::new()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        let has_progress = Cell::new(file.metadata()?.len() > 0);
        Ok(Self {
            file,
            next_record: Cell::new(0),
            has_progress,
        })
    }

    /// The next record, and its count if an earlier run kept it for the same bytes at the same place.
    pub fn claim(&self, digest: Digest, offset: u64, length: u64) -> Result<(Record<'_>, u64)> {
        let position = self.next_record.replace(self.next_record.get() + 1) * RECORD_BYTES as u64;
        let key = Digest::of(format!("1 {digest} {offset} {length}")).0;
        let mut record = [0; RECORD_BYTES];
        if self.file.read_exact_at(&mut record, position).is_err()
            || record[..KEY_BYTES] != key[..KEY_BYTES]
        {
            record = [0; RECORD_BYTES];
            record[..KEY_BYTES].copy_from_slice(&key[..KEY_BYTES]);
            // Written in full now, so that a disk that fills later cannot refuse the counts.
            self.file.write_all_at(&record, position)?;
        }
        let count = record.last_chunk().copied().map_or(0, u64::from_le_bytes);
        Ok((
            Record {
                journal: self,
                position,
            },
            count.min(length),
        ))
    }

    /// Whether the partial bundle holds anything worth keeping.
    pub fn has_progress(&self) -> bool {
        self.has_progress.get()
    }

    pub fn remove(self) {
        drop(fs_err::remove_file(self.file.path()));
    }
}

impl Record<'_> {
    pub fn write(&self, count: u64) -> Result<()> {
        self.journal.has_progress.set(true);
        Ok(self
            .journal
            .file
            .write_all_at(&count.to_le_bytes(), self.position + KEY_BYTES as u64)?)
    }
}
