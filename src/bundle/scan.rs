//! Finds the entries of a bundle's tar, and checks every byte between their contents.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::damaged;
use super::layout::{self, BLOCK, TRAILER};
use crate::error::{Error, Result};
use crate::files::range::FileRange;
use crate::messages::t;
use crate::text::excerpt;

const MAX_ENTRIES: usize = 100_000;
const TRAILER_BYTES: u64 = TRAILER.len() as u64;
/// A tar header has the word `ustar` here.
const TAR_MAGIC: Range<usize> = 257..262;

/// Returns the content of each entry, by name. After an error, `suspect` is the range in which the fault lies.
pub fn scan(
    whole: &FileRange,
    path: &Path,
    suspect: &mut Range<u64>,
) -> Result<BTreeMap<String, FileRange>> {
    *suspect = 0..BLOCK;
    require_bundle_start(&whole.slice(0, BLOCK).to_vec()?, path)?;
    let mut entries = BTreeMap::new();
    let mut position = 0;
    let mut previous = 0;
    loop {
        // A header from another bundle shows only in where it says that the next one is.
        *suspect = previous..position + TRAILER_BYTES;
        previous = position;
        let block = whole.slice(position, BLOCK).to_vec()?;
        if whole.length < position + TRAILER_BYTES {
            return Err(truncated(path, whole, position + TRAILER_BYTES));
        }
        if is_zero(&block) {
            if whole.slice(position, TRAILER_BYTES + 1).to_vec()? != TRAILER {
                return Err(damaged(path, t!(bundle_trailing_bytes, position)));
            }
            return Ok(entries);
        }

        let (name, size) = parse_header(&block, path, position)?;
        let start = position + BLOCK;
        if size > whole.length || position + layout::entry_span(size) > whole.length {
            suspect.end = u64::MAX;
            return Err(truncated(path, whole, start.saturating_add(size)));
        }
        let end = start + size;
        position += layout::entry_span(size);
        *suspect = end..position;
        if !is_zero(&whole.slice(end, position - end).to_vec()?) {
            return Err(damaged(path, t!(bundle_padding, name = excerpt(&name))));
        }
        if entries.len() == MAX_ENTRIES {
            return Err(damaged(
                path,
                t!(bundle_too_many_entries, limit = MAX_ENTRIES),
            ));
        }
        if entries.contains_key(&name) {
            return Err(damaged(path, t!(bundle_entry_twice, name = excerpt(&name))));
        }
        entries.insert(name, whole.slice(start, size));
    }
}

/// Returns an entry's name and size, if its header is exactly as `pack` writes it.
fn parse_header(block: &[u8], path: &Path, position: u64) -> Result<(String, u64)> {
    let header = tar::Header::from_byte_slice(block);
    let name = String::from_utf8_lossy(&header.path_bytes()).into_owned();
    match header.entry_size() {
        Ok(size) if layout::is_entry_header(block, &name, size) => Ok((name, size)),
        _ => Err(damaged(
            path,
            t!(bundle_foreign_header, name = excerpt(&name), position),
        )),
    }
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| *byte == 0)
}

fn truncated(path: &Path, whole: &FileRange, needed: u64) -> Error {
    let message = t!(
        bundle_truncated,
        path = path.display(),
        length = whole.length,
        needed
    );
    Error::failed(message).hint(t!(bundle_truncated_hint))
}

/// Fails unless the file starts as a tar does. The hint says what it seems to be instead.
fn require_bundle_start(start: &[u8], path: &Path) -> Result<()> {
    let is_unfinished = path.extension().is_some_and(|end| end == "partial");
    let is_tar =
        start.starts_with(layout::INSTALLER.as_bytes()) || start.get(TAR_MAGIC) == Some(b"ustar");
    let hint = if is_unfinished {
        t!(bundle_unfinished_hint)
    } else if is_tar {
        return Ok(());
    } else if start.is_empty() {
        t!(bundle_copy_again_hint)
    } else if is_compressed(start) {
        t!(bundle_compressed_hint)
    } else {
        t!(bundle_not_a_bundle_hint)
    };
    Err(Error::failed(t!(bundle_not_a_bundle, path = path.display())).hint(hint))
}

/// Recognizes gzip, zstd, xz and zip.
fn is_compressed(start: &[u8]) -> bool {
    matches!(
        start,
        [0x1f, 0x8b, ..] | [0x28, 0xb5, ..] | [0xfd, b'7', ..] | [b'P', b'K', ..]
    )
}
