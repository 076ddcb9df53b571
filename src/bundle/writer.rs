//! Writes a bundle as `FILE.partial`, and gives it its name only when it is whole.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fs_err::{File, OpenOptions};

use super::layout;
use super::layout::{BLOCK, TRAILER};
use super::signature::PrivateKey;
use super::{existing, parts};
use crate::error::{Error, Result};
use crate::files;
use crate::files::range::FileRange;
use crate::files::split::{MAX_PARTS, SplitFile, part_path};
use crate::format::lock::{Content, Lock};
use crate::oci::{Digest, Hasher};

pub struct Writer {
    path: PathBuf,
    pub volume: Arc<SplitFile>,
    is_split: bool,
    end: u64,
    /// The blobs that a delta leaves out.
    omitted: BTreeSet<Digest>,
    blobs: BTreeMap<Digest, FileRange>,
    files: BTreeMap<String, Content>,
}

impl Writer {
    /// Of a split bundle, this is the first part, and the others are named after it.
    pub fn partial_path(path: &Path) -> PathBuf {
        files::with_suffix(path, ".partial")
    }

    /// What an unfinished run has left for `path`.
    pub fn leftovers(path: &Path) -> Vec<PathBuf> {
        let partial = Self::partial_path(path);
        let more = (1..MAX_PARTS).map(|index| part_path(&partial, index));
        more.take_while(|part| part.exists())
            .chain([partial.clone()])
            .collect()
    }

    /// Keeps what an earlier run left in the partial file, and locks it against other runs.
    pub fn open(path: &Path, part_bytes: Option<u64>, omitted: BTreeSet<Digest>) -> Result<Self> {
        let partial = Self::partial_path(path);
        let file = OpenOptions::new()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&partial)?;
        let busy = matches!(
            file.file().try_lock(),
            Err(std::fs::TryLockError::WouldBlock)
        );
        // The holder may have renamed the file between our opening and our locking it.
        let opened = file.metadata()?.ino();
        if busy || !fs_err::metadata(&partial).is_ok_and(|now| now.ino() == opened) {
            return Err(Error::failed(format!(
                "another `gpubundle pack` is writing {}",
                path.display()
            ))
            .hint("wait for it to finish, or choose another name with `-o`"));
        }
        let volume = Arc::new(match part_bytes {
            Some(bytes) => SplitFile::split(vec![file], bytes, Some(&partial)),
            None => SplitFile::single(file),
        });
        Ok(Self {
            path: path.into(),
            volume,
            is_split: part_bytes.is_some(),
            end: 0,
            omitted,
            blobs: BTreeMap::new(),
            files: BTreeMap::new(),
        })
    }

    /// Frames an entry, whose content is then written through the section.
    fn reserve(&mut self, name: &str, length: u64) -> Result<FileRange> {
        let (offset, next) = (self.end + BLOCK, self.end + layout::entry_span(length));
        self.volume.write_all_at(
            layout::header(name, length, name == layout::INSTALLER)?.as_bytes(),
            self.end,
        )?;
        self.volume.write_all_at(
            &TRAILER[..(next - offset - length) as usize],
            offset + length,
        )?;
        self.end = next;
        Ok(FileRange {
            volume: self.volume.clone(),
            offset,
            length,
        })
    }

    /// None when the blob has a place already, or needs none.
    pub fn reserve_blob(&mut self, blob: Content) -> Result<Option<FileRange>> {
        if self.omitted.contains(&blob.digest) {
            return Ok(None);
        }
        if let Some(placed) = self.blobs.get(&blob.digest) {
            let conflict = || {
                Error::failed(format!(
                    "two manifests give different sizes for {}",
                    blob.digest
                ))
                .hint("try another mirror")
            };
            return if placed.length == blob.size {
                Ok(None)
            } else {
                Err(conflict())
            };
        }
        let section = self.reserve(&layout::blob_name(blob.digest), blob.size)?;
        self.blobs.insert(blob.digest, section.clone());
        Ok(Some(section))
    }

    /// Frames a blob whose digest is known only once it is filled; `name_blob` completes it.
    pub fn reserve_unnamed(&mut self, size: u64) -> Result<FileRange> {
        self.reserve("unnamed", size)
    }

    pub fn name_blob(&mut self, section: FileRange) -> Result<Digest> {
        let (digest, size) = Digest::of_reader(section.clone())?;
        self.volume.write_all_at(
            layout::header(&layout::blob_name(digest), size, false)?.as_bytes(),
            section.offset - BLOCK,
        )?;
        self.blobs.insert(digest, section);
        Ok(digest)
    }

    pub fn blob(&self, digest: Digest) -> Result<FileRange> {
        self.blobs.get(&digest).cloned().ok_or_else(|| {
            Error::failed(format!(
                "internal error: {digest} has no place in the bundle"
            ))
        })
    }

    pub fn add_blob(&mut self, blob: Content, source: impl Read) -> Result<()> {
        self.reserve_blob(blob)?
            .map_or(Ok(()), |section| fill(&section, blob, source))
    }

    pub fn add_bytes_blob(&mut self, bytes: &[u8]) -> Result<()> {
        self.add_blob(Content::of(bytes), bytes)
    }

    pub fn add_file(&mut self, name: &str, content: Content, source: impl Read) -> Result<()> {
        fill(&self.reserve(name, content.size)?, content, source)?;
        self.files.insert(name.into(), content);
        Ok(())
    }

    /// Frames a file whose digest may be known only once it is filled; `list_file` completes it.
    pub fn reserve_file(&mut self, name: &str, size: u64) -> Result<FileRange> {
        self.reserve(name, size)
    }

    pub fn list_file(&mut self, name: &str, content: Content) {
        self.files.insert(name.into(), content);
    }

    pub fn add_bytes_file(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.add_file(name, Content::of(bytes), bytes)
    }

    /// Adds the OCI layout's own files, and lists all files in `lock`.
    pub fn complete(&mut self, lock: &mut Lock) -> Result<()> {
        self.add_bytes_file(layout::OCI_LAYOUT, br#"{"imageLayoutVersion":"1.0.0"}"#)?;
        self.add_bytes_file(layout::INDEX, &lock.index()?)?;
        lock.files = self.files.clone();
        Ok(())
    }

    /// Gives the bundle the name `path`, once the `obsolete` files are removed. Returns its size, and its file or parts.
    pub fn finish(
        &mut self,
        lock: &Lock,
        key: Option<&PrivateKey>,
        path: &Path,
        obsolete: &[PathBuf],
    ) -> Result<(u64, Vec<PathBuf>)> {
        let bytes = lock.to_bytes()?;
        let entries = layout::self_checked(layout::LOCK, &bytes)?;
        self.volume.write_all_at(&entries, self.end)?;
        let signature = key.map(|key| key.sign(&bytes)).transpose()?;
        let size = write_end(
            &self.volume,
            self.end + entries.len() as u64,
            signature.as_deref(),
        )?;
        let partials = self.volume.files();
        // Hashing is slow, so it is done while the earlier bundle is still untouched.
        let sums = if self.is_split {
            Some(parts::sums(path, &partials)?)
        } else {
            None
        };
        write_beside(path, &bytes, signature.as_deref())?;
        for file in obsolete {
            files::remove_if_present(file)?;
        }
        let mut names = vec![path.to_owned()];
        if let Some(sums) = sums {
            files::write(&parts::sums_path(path), sums)?;
            names = (0..partials.len())
                .map(|index| part_path(path, index))
                .collect();
        }
        // The first goes last, as it holds the lock against other runs.
        let spare = Self::leftovers(&self.path)
            .into_iter()
            .filter(|path| partials.iter().all(|part| part.path() != path));
        spare.into_iter().try_for_each(fs_err::remove_file)?;
        partials
            .iter()
            .zip(&names)
            .rev()
            .try_for_each(|(part, name)| fs_err::rename(part.path(), name))?;
        // The disk may be pulled next. Not every file system can sync a folder.
        drop(File::open(files::folder_of(&self.path)).and_then(|folder| folder.sync_all()));
        Ok((size, names))
    }
}

/// Writes all that follows the lock, and returns the bundle's size.
pub(super) fn write_end(
    volume: &SplitFile,
    lock_end: u64,
    signature: Option<&[u8]>,
) -> Result<u64> {
    let signed = signature
        .map(|signature| layout::self_checked(layout::SIGNATURE, signature))
        .transpose()?;
    let end = [signed.unwrap_or_default(), TRAILER.into()].concat();
    let size = lock_end + end.len() as u64;
    volume.write_all_at(&end, lock_end)?;
    volume.truncate_and_sync(size)?;
    Ok(size)
}

/// Leaves copies of the lock and its signature beside the bundle.
pub(super) fn write_beside(bundle: &Path, lock: &[u8], signature: Option<&[u8]>) -> Result<()> {
    files::write(&existing::lock_path(bundle), lock)?;
    let path = existing::signature_path(bundle);
    match signature {
        Some(signature) => files::write(&path, signature),
        None => files::remove_if_present(&path),
    }
}

/// Writes `source` into its place, checking it on the way.
pub fn fill(section: &FileRange, expected: Content, source: impl Read) -> Result<()> {
    let mut source = io::BufReader::with_capacity(256 << 10, source.take(section.length));
    let (mut hasher, mut written) = (Hasher::default(), 0);
    loop {
        let piece = io::BufRead::fill_buf(&mut source)?;
        if piece.is_empty() {
            break;
        }
        section.write_at(piece, written)?;
        hasher.update(piece);
        let count = piece.len();
        written += count as u64;
        io::BufRead::consume(&mut source, count);
    }
    if hasher.finish() != expected.digest {
        return Err(
            Error::failed("a local file changed while it was being packed")
                .hint("run the same command again"),
        );
    }
    Ok(())
}
