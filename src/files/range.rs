//! A stretch of a volume, read and written in place. Clones are independent, so threads can share a bundle.

use std::io::{self, Read};
use std::sync::Arc;

use fs_err::File;

use super::split::SplitFile;

#[derive(Clone)]
pub struct FileRange {
    pub volume: Arc<SplitFile>,
    pub offset: u64,
    pub length: u64,
}

impl FileRange {
    pub fn whole(file: File) -> io::Result<Self> {
        Ok(Self {
            length: file.metadata()?.len(),
            volume: Arc::new(SplitFile::single(file)),
            offset: 0,
        })
    }

    /// A copy of `source` in a file that has no name.
    pub fn temporary(mut source: impl Read) -> io::Result<Self> {
        let mut file = File::from_parts(tempfile::tempfile()?, std::env::temp_dir());
        io::copy(&mut source, &mut file)?;
        Self::whole(file)
    }

    /// Up to `length` bytes from `start`.
    pub fn slice(&self, start: u64, length: u64) -> Self {
        let start = start.min(self.length);
        Self {
            volume: self.volume.clone(),
            offset: self.offset + start,
            length: length.min(self.length - start),
        }
    }

    pub fn to_vec(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(self.length).map_err(io::Error::other)?];
        self.clone().read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub fn write_at(&self, bytes: &[u8], position: u64) -> io::Result<()> {
        self.volume.write_all_at(bytes, self.offset + position)
    }
}

impl Read for FileRange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = buffer
            .len()
            .min(usize::try_from(self.length).unwrap_or(usize::MAX));
        let count = self.volume.read_at(&mut buffer[..wanted], self.offset)?;
        self.offset += count as u64;
        self.length -= count as u64;
        Ok(count)
    }
}
