//! Whether the bundle will fit where it is going.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::FallocateFlags;
use rustix::io::Errno;

use super::Output;
use crate::bundle::Writer;
use crate::error::{Error, Result};
use crate::files;
use crate::files::split::{MAX_PARTS, SplitFile};
use crate::text::size;

const FAT_MAGIC: u32 = 0x4d44;

/// The bytes that `output` can take, counting what an earlier run has left for it.
pub fn room(output: &Path) -> Result<u64> {
    let folder = files::folder_of(output);
    let disk = rustix::fs::statvfs(folder).map_err(|error| {
        Error::from(std::io::Error::from(error))
            .context(format!("cannot write to {}", folder.display()))
    })?;
    let kept = Writer::leftovers(output)
        .iter()
        .flat_map(fs_err::metadata)
        .map(|partial| partial.blocks() * 512)
        .sum();
    Ok(disk
        .f_bavail
        .saturating_mul(disk.f_frsize)
        .saturating_add(kept))
}

pub fn require_room(
    Output {
        path: output,
        split,
        ..
    }: &Output,
    needed: u64,
) -> Result<()> {
    if split.is_some_and(|part| needed.div_ceil(part) > MAX_PARTS as u64) {
        return Err(Error::usage(format!(
            "{} would be more than {MAX_PARTS} parts",
            size(needed)
        ))
        .hint("give `--split` a larger size"));
    }
    if needed.min(split.unwrap_or(needed)) > u64::from(u32::MAX)
        && rustix::fs::statfs(files::folder_of(output))
            .is_ok_and(|disk| disk.f_type as u32 == FAT_MAGIC)
    {
        return Err(Error::failed(format!(
            "{} needs {}, and FAT32 holds no file over 4 GiB",
            output.display(),
            size(needed)
        ))
        .hint("add `--split 4G`, or use a disk formatted as exFAT or ext4"));
    }
    match room(output)? {
        room if room >= needed => Ok(()),
        room => Err(Error::failed(format!(
            "not enough disk space for {}: it needs {}, and {} is free",
            output.display(),
            size(needed),
            size(room)
        ))
        .hint(format!(
            "free {} more, or choose another disk with `-o`",
            size(needed - room)
        ))),
    }
}

/// Claims the space now where the file system can, which also keeps parallel writes from fragmenting the file.
pub fn claim(volume: &SplitFile, bytes: u64) -> Result<()> {
    Ok(volume.each_piece(
        0,
        bytes,
        |file, offset, length| match rustix::fs::fallocate(
            file.file(),
            FallocateFlags::empty(),
            offset,
            length,
        ) {
            Err(error @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) => Err(std::io::Error::other(
                Error::from(std::io::Error::from(error)).context(file.path().display()),
            )),
            _ => Ok(()),
        },
    )?)
}
