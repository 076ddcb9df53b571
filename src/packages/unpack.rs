//! Decompresses a package list as it is read, up to a limit, so that a small file cannot fill the memory.

use std::io::{self, BufRead, BufReader, Read};

use super::PackageManager;
use crate::error::Result;
use crate::files::compression::decompress;
use crate::messages::t;
use crate::text;

const MAX_APT_LIST_BYTES: u64 = 512 << 20;
/// RHEL's lists keep every version ever released.
const MAX_DNF_LIST_BYTES: u64 = 4 << 30;

/// A reader that fails once it has given more than `limit` bytes.
struct Capped<R> {
    source: R,
    remaining: u64,
    limit: u64,
}

impl<R: Read> Read for Capped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        if count as u64 > self.remaining {
            let limit = text::size(self.limit);
            return Err(io::Error::other(t!(packages_list_too_large, limit)));
        }
        self.remaining -= count as u64;
        Ok(count)
    }
}

/// Returns a reader of the list's text, which fails once that passes the limit.
pub fn unpacked<'a>(packed: impl Read + 'a, manager: PackageManager) -> Result<impl BufRead + 'a> {
    let limit = match manager {
        PackageManager::Apt => MAX_APT_LIST_BYTES,
        PackageManager::Dnf => MAX_DNF_LIST_BYTES,
    };
    let capped = Capped {
        source: decompress(packed)?,
        remaining: limit,
        limit,
    };
    Ok(BufReader::with_capacity(128 << 10, capped))
}
