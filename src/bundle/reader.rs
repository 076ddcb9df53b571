//! Opens a bundle: finds its entries, checks their framing against the lock, and reads no content.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::layout;
use super::layout::{BLOCK, TRAILER};
use super::parts;
use super::parts::Parts;
use super::signature::PublicKey;
use crate::error::{Error, Result};
use crate::files;
use crate::files::range::FileRange;
use crate::format::lock;
use crate::format::lock::{Content, Lock};
use crate::oci::Digest;
use crate::text;
use crate::text::excerpt;

const MAX_ENTRIES: usize = 100_000;
const COPY_AGAIN: &str =
    "copy it again from the machine that packed it, and run `gpubundle verify` on both sides";

pub struct Bundle {
    /// Of a split bundle, the name that its parts share.
    pub path: PathBuf,
    pub size: u64,
    pub lock: Lock,
    pub lock_bytes: Vec<u8>,
    pub signature: Option<Vec<u8>>,
    /// Where the lock's entry ends, and a signature starts.
    pub(super) lock_end: u64,
    pub(super) parts: Option<Parts>,
    pub(super) entries: BTreeMap<String, Entry>,
    /// What a delta left out, as far as it was found elsewhere.
    supplied: BTreeMap<Digest, FileRange>,
}

pub(super) struct Entry {
    pub section: FileRange,
    pub digest: Digest,
    /// What it belongs to, for messages.
    pub owner: String,
}

/// A lock, read from its own file or from a bundle.
pub struct LockSource {
    /// The bundle's file name.
    pub name: String,
    pub lock: Lock,
    pub digest: Digest,
    pub bundle: Option<Bundle>,
}

pub(super) fn damaged(path: &Path, what: impl std::fmt::Display) -> Error {
    Error::failed(format!(
        "{} is damaged or was altered: {what}",
        path.display()
    ))
    .hint(COPY_AGAIN)
}

impl LockSource {
    pub fn open(path: &Path) -> Result<Self> {
        let has_lock_name = path
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("lock"));
        let start = fs_err::File::open(path)
            .and_then(FileRange::whole)
            .and_then(|file| file.slice(0, 64).to_vec());
        let is_json = start
            .ok()
            .and_then(|start| text::decode(&start).ok())
            .is_some_and(|start| start.trim_start().starts_with('{'));
        if !has_lock_name && (!is_json || parts::stem_of(path).is_some()) {
            let bundle = Bundle::open(path, None)?;
            let (name, digest) = (files::name_of(&bundle.path), Digest::of(&bundle.lock_bytes));
            return Ok(Self {
                name,
                lock: bundle.lock.clone(),
                digest,
                bundle: Some(bundle),
            });
        }
        let parsed = text::decode(&files::read(path, lock::MAX_BYTES)?)
            .and_then(|text| Ok((Lock::parse(text.as_bytes())?, Digest::of(text))));
        let (lock, digest) = parsed.map_err(|error| {
            error
                .context(path.display())
                .or_hint("give the FILE.lock that `pack` left beside a bundle")
        })?;
        let name = files::name_of(&if has_lock_name {
            path.with_extension("")
        } else {
            path.into()
        });
        Ok(Self {
            name,
            lock,
            digest,
            bundle: None,
        })
    }
}

impl Bundle {
    /// With `key`, a lock that it did not sign is refused unread.
    pub fn open(path: &Path, key: Option<&PublicKey>) -> Result<Self> {
        // A whole bundle may have a name like a part's.
        let stem = parts::stem_of(path).filter(|stem| {
            !Self::resembles(path) || crate::files::split::part_path(stem, 0).exists()
        });
        let mut suspect = 0..0;
        let Some(stem) = stem else {
            return Self::read(
                &FileRange::whole(fs_err::File::open(path)?)?,
                path,
                key,
                &mut suspect,
            );
        };
        let parts = Parts::find(stem)?;
        match Self::read(&parts.open(false)?, &parts.stem, key, &mut suspect) {
            Ok(bundle) => Ok(Self {
                parts: Some(parts),
                ..bundle
            }),
            Err(error) => Err(parts.blame(error, &[suspect][..])),
        }
    }

    /// After an error, `suspect` is the stretch in which the fault lies, if that is known.
    pub(super) fn read(
        whole: &FileRange,
        path: &Path,
        key: Option<&PublicKey>,
        suspect: &mut Range<u64>,
    ) -> Result<Self> {
        let mut found = scan(whole, path, suspect)?;
        let lock_end = found.get(layout::LOCK).map_or(0, |lock| {
            lock.offset - BLOCK + layout::entry_span(lock.length)
        });
        let mut self_checked = |name: &str| {
            let (content, checksum) = match (
                found.remove(name),
                found.remove(&layout::checksum_name(name)),
            ) {
                (None, None) => return Ok(None),
                (Some(content), Some(checksum)) => (content, checksum),
                _ => return Err(damaged(path, format!("{name} or its checksum is missing"))),
            };
            *suspect = checksum.offset..content.offset + content.length;
            if content.length.max(checksum.length) > lock::MAX_BYTES {
                return Err(damaged(
                    path,
                    format!(
                        "{name} is larger than the limit of {}",
                        text::size(lock::MAX_BYTES)
                    ),
                ));
            }
            let bytes = content.to_vec()?;
            if checksum.to_vec()? != layout::checksum_line(Digest::of(&bytes), name).as_bytes() {
                return Err(damaged(path, format!("{name} does not match its checksum")));
            }
            Ok(Some(bytes))
        };
        let lock_bytes = self_checked(layout::LOCK)?
            .ok_or_else(|| damaged(path, format!("{} is missing", layout::LOCK)))?;
        let signature = self_checked(layout::SIGNATURE)?;
        *suspect = 0..0;
        key.iter()
            .try_for_each(|key| key.require_signed(&lock_bytes, signature.as_deref()))
            .map_err(|error| error.context(path.display()))?;
        let lock = Lock::parse(&lock_bytes)
            .map_err(|error| error.context(path.display()).or_hint(COPY_AGAIN))?;

        let files = lock
            .files
            .iter()
            .map(|(name, content)| (name.clone(), *content, name.clone()));
        let blobs = lock
            .blobs()
            .into_iter()
            .filter(|(digest, _)| !lock.omits(*digest))
            .map(|(digest, (size, image))| {
                (
                    layout::blob_name(digest),
                    Content { digest, size },
                    format!("{digest} of {image}"),
                )
            });
        let mut entries = BTreeMap::new();
        for (name, content, owner) in files.chain(blobs) {
            let section = found
                .remove(&name)
                .filter(|section| section.length == content.size);
            let section = section.ok_or_else(|| {
                damaged(path, format!("{owner} is missing, or has the wrong size"))
            })?;
            entries.insert(
                name,
                Entry {
                    section,
                    digest: content.digest,
                    owner,
                },
            );
        }
        if let Some(name) = found.keys().next() {
            return Err(damaged(
                path,
                format!("the lock does not list the entry `{}`", excerpt(name)),
            ));
        }
        if entries
            .values()
            .any(|entry| entry.section.offset > lock_end)
        {
            return Err(damaged(path, "the lock is not at its end"));
        }
        Ok(Self {
            path: path.into(),
            size: whole.length,
            lock,
            lock_bytes,
            signature,
            lock_end,
            parts: None,
            entries,
            supplied: BTreeMap::new(),
        })
    }

    /// Whether the file starts as a bundle does, damaged further on or not.
    pub fn resembles(path: &Path) -> bool {
        let start = fs_err::File::open(path)
            .and_then(FileRange::whole)
            .and_then(|file| file.slice(0, BLOCK).to_vec());
        let starts_with =
            |start: &[u8], name: &str| start.starts_with(format!("{name}\0").as_bytes());
        start.is_ok_and(|start| {
            starts_with(&start, layout::INSTALLER) || starts_with(&start, layout::DELTA_NOTE)
        })
    }

    pub(super) fn entry(&self, name: &str) -> Result<&Entry> {
        self.entries
            .get(name)
            .ok_or_else(|| damaged(&self.path, format!("{name} is missing")))
    }

    /// The blob, if this file holds it. A name proves nothing: what counts is the digest that `verify` checks.
    fn own_blob(&self, digest: Digest) -> Option<FileRange> {
        let entry = self.entries.get(&layout::blob_name(digest))?;
        (entry.digest == digest).then(|| entry.section.clone())
    }

    pub fn blob(&self, digest: Digest) -> Result<FileRange> {
        match (
            self.supplied.get(&digest),
            self.lock.base.as_ref().filter(|_| self.lock.omits(digest)),
        ) {
            (Some(section), _) => Ok(section.clone()),
            (None, Some(base)) => Err(Error::failed(format!(
                "{} is a delta, and leaves out what {} had",
                self.path.display(),
                base.name
            ))
            .hint(format!(
                "add `--base {}`, and one for each bundle before that",
                files::for_shell(&base.name)
            ))),
            (None, None) => self
                .own_blob(digest)
                .ok_or_else(|| damaged(&self.path, format!("{digest} is missing"))),
        }
    }

    /// Whether a delta left this blob out, and nothing has made up for it.
    pub fn lacks(&self, digest: Digest) -> bool {
        self.lock.omits(digest) && !self.supplied.contains_key(&digest)
    }

    pub fn needs_base(&self) -> bool {
        self.lock
            .base
            .iter()
            .flat_map(|base| base.omitted.keys())
            .any(|digest| self.lacks(*digest))
    }

    /// Makes up for a blob that a delta left out. The caller has checked it.
    pub fn supply(&mut self, digest: Digest, content: FileRange) {
        self.supplied.insert(digest, content);
    }

    /// Takes from an earlier bundle all that it has of what this one left out.
    pub fn supply_from(&mut self, earlier: &Self) -> Result<()> {
        earlier.verify()?;
        for digest in self.lock.base.iter().flat_map(|base| base.omitted.keys()) {
            if let Some(content) = earlier.own_blob(*digest) {
                self.supplied.insert(*digest, content);
            }
        }
        Ok(())
    }
}

fn scan(
    whole: &FileRange,
    path: &Path,
    suspect: &mut Range<u64>,
) -> Result<BTreeMap<String, FileRange>> {
    let truncated = |needed: u64| {
        let message = format!(
            "{} is truncated: it ends at byte {}, and needs at least {needed}",
            path.display(),
            whole.length
        );
        Error::failed(message).hint(format!(
            "{COPY_AGAIN}; a FAT32 disk holds no file over 4 GiB"
        ))
    };
    *suspect = 0..BLOCK;
    require_bundle_start(&whole.slice(0, BLOCK).to_vec()?, path)?;
    let mut entries = BTreeMap::new();
    let (mut position, mut previous) = (0, 0);
    loop {
        // A header from another bundle shows only in where it says that the next one is.
        *suspect = previous..position + TRAILER.len() as u64;
        previous = position;
        let block = whole.slice(position, BLOCK).to_vec()?;
        if whole.length < position + TRAILER.len() as u64 {
            return Err(truncated(position + TRAILER.len() as u64));
        }
        if block == TRAILER[..block.len()] {
            let rest = whole.slice(position, TRAILER.len() as u64 + 1).to_vec()?;
            return if rest == TRAILER {
                Ok(entries)
            } else {
                Err(damaged(
                    path,
                    format!("the archive ends at byte {position}, but the file goes on"),
                ))
            };
        }
        let header = tar::Header::from_byte_slice(&block);
        let name = String::from_utf8_lossy(&header.path_bytes()).into_owned();
        let as_written = |size: &u64| {
            layout::header(&name, *size, name == layout::INSTALLER)
                .is_ok_and(|ours| ours.as_bytes()[..] == block)
        };
        let size = header.entry_size().ok().filter(as_written);
        let size = size.ok_or_else(|| {
            damaged(
                path,
                format!(
                    "the header of `{}` at byte {position} is not as `pack` writes it",
                    excerpt(&name)
                ),
            )
        })?;
        let start = position + BLOCK;
        if size > whole.length || position + layout::entry_span(size) > whole.length {
            suspect.end = u64::MAX;
            return Err(truncated(start.saturating_add(size)));
        }
        position += layout::entry_span(size);
        *suspect = start + size..position;
        if whole
            .slice(start + size, position - start - size)
            .to_vec()?
            .iter()
            .any(|byte| *byte != 0)
        {
            return Err(damaged(
                path,
                format!("the padding after `{}` is not empty", excerpt(&name)),
            ));
        }
        if entries.len() == MAX_ENTRIES {
            return Err(damaged(
                path,
                format!("it has more than {MAX_ENTRIES} entries"),
            ));
        }
        if entries
            .insert(name.clone(), whole.slice(start, size))
            .is_some()
        {
            return Err(damaged(
                path,
                format!("`{}` is in it twice", excerpt(&name)),
            ));
        }
    }
}

fn require_bundle_start(start: &[u8], path: &Path) -> Result<()> {
    let hint = match start {
        _ if path
            .extension()
            .is_some_and(|extension| extension == "partial") =>
        {
            "`pack` did not finish it: run the same `pack` command again"
        }
        _ if start.starts_with(layout::INSTALLER.as_bytes())
            || start.get(257..262) == Some(b"ustar") =>
        {
            return Ok(());
        }
        [] => COPY_AGAIN,
        [0x1f, 0x8b, ..] | [0x28, 0xb5, ..] | [0xfd, b'7', ..] | [b'P', b'K', ..] => {
            "it is compressed: unpack it to the plain .tar that `pack` wrote"
        }
        _ => "name the .tar file that `gpubundle pack` wrote",
    };
    Err(Error::failed(format!("{} is not a bundle", path.display())).hint(hint))
}
