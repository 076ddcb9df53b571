//! One file, or a row of equal parts that is read and written as one.

use std::io;
use std::os::unix::fs::FileExt as _;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use fs_err::os::unix::fs::FileExt;
use fs_err::{File, OpenOptions};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::files;

pub const MAX_PARTS: usize = 999;

pub struct SplitFile {
    parts: Mutex<Vec<Arc<File>>>,
    part_bytes: u64,
    /// What further parts are named after, if they may be made.
    stem: Option<PathBuf>,
}

/// Counted from 0: the first is `FILE.001`.
pub fn part_path(stem: &Path, index: usize) -> PathBuf {
    files::with_suffix(stem, &format!(".{:03}", index + 1))
}

impl SplitFile {
    pub fn single(file: File) -> Self {
        Self {
            parts: Mutex::new(vec![Arc::new(file)]),
            part_bytes: u64::MAX,
            stem: None,
        }
    }

    pub fn split(parts: Vec<File>, part_bytes: u64, stem: Option<&Path>) -> Self {
        // Every part stays open, and the usual limit is 1024 files.
        let maximum = getrlimit(Resource::Nofile).maximum;
        setrlimit(
            Resource::Nofile,
            Rlimit {
                current: maximum,
                maximum,
            },
        )
        .ok();
        let parts = Mutex::new(parts.into_iter().map(Arc::new).collect());
        Self {
            parts,
            part_bytes: part_bytes.max(1),
            stem: stem.map(Path::to_owned),
        }
    }

    pub fn files(&self) -> Vec<Arc<File>> {
        self.parts
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// The part that holds `offset`, the offset in it, and how many of `length` bytes lie there.
    fn locate(&self, offset: u64, length: u64) -> io::Result<(Arc<File>, u64, u64)> {
        let (index, within) = (
            (offset / self.part_bytes) as usize,
            offset % self.part_bytes,
        );
        let mut parts = self.parts.lock().unwrap_or_else(PoisonError::into_inner);
        while parts.len() <= index {
            let stem = self.stem.as_ref().filter(|_| index < MAX_PARTS);
            let stem = stem
                .ok_or_else(|| io::Error::other(format!("there can be no part {}", index + 1)))?;
            let path = part_path(stem, parts.len());
            parts.push(Arc::new(
                OpenOptions::new()
                    .read(true)
                    .write(true)
                    .create(true)
                    .truncate(false)
                    .open(path)?,
            ));
        }
        Ok((
            parts[index].clone(),
            within,
            length.min(self.part_bytes - within),
        ))
    }

    /// Calls `act` with each part's share of a stretch: the file, the offset in it, and the length.
    pub fn each_piece(
        &self,
        mut offset: u64,
        length: u64,
        mut act: impl FnMut(&File, u64, u64) -> io::Result<()>,
    ) -> io::Result<()> {
        let end = offset + length;
        while offset < end {
            let (file, within, count) = self.locate(offset, end - offset)?;
            act(&file, within, count)?;
            offset += count;
        }
        Ok(())
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        let (file, within, count) = self.locate(offset, buffer.len() as u64)?;
        let read = file.file().read_at(&mut buffer[..count as usize], within);
        read.map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("cannot read {}: {error}", file.path().display()),
            )
        })
    }

    pub fn write_all_at(&self, mut bytes: &[u8], offset: u64) -> io::Result<()> {
        self.each_piece(offset, bytes.len() as u64, |file, within, count| {
            let piece;
            (piece, bytes) = bytes.split_at(count as usize);
            file.write_all_at(piece, within)
        })
    }

    /// Ends it at `length`, drops the parts past that, and waits for the disk.
    pub fn settle(&self, length: u64) -> io::Result<()> {
        self.each_piece(0, length, |file, _, count| {
            file.set_len(count).and_then(|()| file.sync_all())
        })?;
        let mut parts = self.parts.lock().unwrap_or_else(PoisonError::into_inner);
        let needed = (length.div_ceil(self.part_bytes) as usize).min(parts.len());
        parts
            .drain(needed..)
            .try_for_each(|spare| fs_err::remove_file(spare.path()))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;
    use crate::files::range::FileRange;

    #[test]
    fn parts_behave_as_one_file() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..20 {
            let folder = tempfile::tempdir().unwrap();
            let (stem, part_bytes) = (folder.path().join("a"), random.u64(10..60));
            let volume = Arc::new(SplitFile::split(Vec::new(), part_bytes, Some(&stem)));
            let mut model = vec![0; 200];
            for _ in 0..10 {
                let start = random.usize(..200);
                let end = random.usize(start..=200);
                random.fill(&mut model[start..end]);
                volume
                    .write_all_at(&model[start..end], start as u64)
                    .unwrap();
            }
            model.truncate(random.usize(1..=200));
            volume.settle(model.len() as u64).unwrap();
            let mut read = Vec::new();
            FileRange {
                volume,
                offset: 0,
                length: model.len() as u64,
            }
            .read_to_end(&mut read)
            .unwrap();
            let on_disk: Vec<_> = (0..)
                .map_while(|index| std::fs::read(part_path(&stem, index)).ok())
                .collect();
            assert_eq!(
                on_disk,
                model.chunks(part_bytes as usize).collect::<Vec<_>>()
            );
            assert_eq!(read, model);
        }
    }
}
