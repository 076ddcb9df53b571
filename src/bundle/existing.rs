//! Finds what has a bundle's name already: `FILE` or its parts, with `FILE.lock` and `FILE.lock.sig`.

use std::path::{Path, PathBuf};

use super::layout;
use super::layout::BLOCK;
use super::{LockSource, parts};
use crate::error::{Error, Result};
use crate::files;
use crate::files::Guard;
use crate::files::split::{MAX_PARTS, part_path};
use crate::messages::t;

/// The longest signature on P-256, in DER.
const MAX_SIGNATURE_BYTES: u64 = 72;

/// Describes the files that a new bundle of some name would replace.
pub struct Existing {
    /// A bundle may be there whole, split, or both.
    pub forms: Vec<Form>,
    /// This is `FILE.lock`, if it can be read.
    pub lock: Option<LockSource>,
    /// This is `FILE.lock.sig`, if it is a signature.
    pub signature: Option<Vec<u8>>,
}

/// A bundle as one file, or in parts.
pub struct Form {
    pub is_split: bool,
    /// They are in an order in which they can be removed: what is left at each step is still known to be ours.
    pub files: Vec<PathBuf>,
    /// It is None if the bundle is damaged, or if parts are missing.
    pub source: Option<LockSource>,
}

impl Form {
    /// Returns the signature inside the bundle.
    pub fn signature(&self) -> Option<&Vec<u8>> {
        self.source.as_ref()?.bundle.as_ref()?.signature.as_ref()
    }
}

impl Existing {
    /// Looks at what is there. Fails if a bundle written as `name` would replace an input, or a file that is not
    /// ours. With `part_bytes`, that bundle will be in parts.
    pub fn at(name: &Path, part_bytes: Option<u64>, guard: &Guard) -> Result<Self> {
        refuse_name_of_part(name)?;
        guard.check(name, &t!(bundle_kind_bundle), starts_as_bundle)?;
        check_beside(name, guard)?;
        let lock = LockSource::open(&lock_path(name)).ok();
        let mut forms = Vec::new();
        if name.is_file() {
            forms.push(Form {
                is_split: false,
                files: vec![name.into()],
                source: LockSource::open(name).ok(),
            });
        }

        let our_parts = own_parts(name, lock.as_ref());
        let mut in_the_way = our_parts.clone();
        if part_bytes.is_some() {
            // Any other part would be taken for one of the new bundle's.
            in_the_way = present_parts(name);
            in_the_way.push(parts::sums_path(name));
        }
        let kind = t!(bundle_kind_part);
        for path in &in_the_way {
            guard.check(path, &kind, |_| our_parts.contains(path))?;
        }
        in_the_way.retain(|path| path.exists());
        if !in_the_way.is_empty() {
            forms.push(Form {
                is_split: true,
                files: in_the_way,
                source: LockSource::open(&part_path(name, 0)).ok(),
            });
        }
        Ok(Self {
            forms,
            lock,
            signature: read_signature(&signature_path(name)),
        })
    }

    /// Returns the lock of each form that can be read, and the one beside them.
    pub fn locks(&self) -> impl Iterator<Item = &LockSource> {
        self.forms
            .iter()
            .filter_map(|form| form.source.as_ref())
            .chain(&self.lock)
    }
}

/// Returns the path of the lock beside a bundle.
pub fn lock_path(bundle: &Path) -> PathBuf {
    files::with_suffix(bundle, ".lock")
}

pub(super) fn signature_path(bundle: &Path) -> PathBuf {
    files::with_suffix(bundle, ".lock.sig")
}

/// Fails unless the lock and the signature beside a bundle may be replaced.
pub(super) fn check_beside(bundle: &Path, guard: &Guard) -> Result<()> {
    guard.check(&lock_path(bundle), &t!(bundle_kind_lock), is_lock)?;
    guard.check(
        &signature_path(bundle),
        &t!(bundle_kind_signature),
        is_signature,
    )
}

/// Tells whether the first tar header is exactly one that `pack` writes. A user's own archive of gpubundle differs
/// there.
pub fn starts_as_bundle(path: &Path) -> bool {
    let start = files::start_of(path, BLOCK);
    if start.len() as u64 != BLOCK {
        return false;
    }
    let Ok(size) = tar::Header::from_byte_slice(&start).entry_size() else {
        return false;
    };
    layout::FIRST_ENTRIES
        .iter()
        .any(|name| layout::is_entry_header(&start, name, size))
}

pub(super) fn is_lock(path: &Path) -> bool {
    LockSource::open(path).is_ok()
}

pub(super) fn is_signature(path: &Path) -> bool {
    read_signature(path).is_some()
}

/// Reads a file if it is a signature, which is a short DER sequence that starts with an integer.
fn read_signature(path: &Path) -> Option<Vec<u8>> {
    let bytes = files::start_of(path, MAX_SIGNATURE_BYTES + 1);
    match bytes[..] {
        [0x30, length, 0x02, ..] if usize::from(length) + 2 == bytes.len() => Some(bytes),
        _ => None,
    }
}

/// The first part starts as a whole bundle does, but replacing it would spoil the other parts. And beside a whole
/// bundle, a file with the name of a part would pass for its split form.
fn refuse_name_of_part(name: &Path) -> Result<()> {
    let Some(stem) = parts::stem_of(name) else {
        return Ok(());
    };
    let has_more = part_path(&stem, 1).exists() || parts::listed_count(&stem).is_some();
    let is_split = has_more && starts_as_bundle(&part_path(&stem, 0));
    if stem != name && (is_split || starts_as_bundle(&stem)) {
        let message = t!(
            bundle_name_of_part,
            name = name.display(),
            bundle = stem.display()
        );
        return Err(Error::usage(message).hint(t!(bundle_name_of_part_hint)));
    }
    Ok(())
}

/// Returns the files that have the name of a part, from the last to the first.
fn present_parts(name: &Path) -> Vec<PathBuf> {
    (0..MAX_PARTS)
        .rev()
        .map(|index| part_path(name, index))
        .filter(|part| part.exists())
        .collect()
}

/// Returns the parts of `name`, from the last to the first, and then their checksums. Only the first part can be
/// told by its content, so it and the checksums speak for the rest.
fn own_parts(name: &Path, lock: Option<&LockSource>) -> Vec<PathBuf> {
    let first = part_path(name, 0);
    let listed = parts::listed_count(name);
    let is_ours = if first.exists() {
        // With a lock of its own, it is a whole bundle whose name happens to end in `.001`.
        starts_as_bundle(&first) && !lock_path(&first).exists()
    } else {
        // The parts are being carried away, or a run was killed while it named them.
        lock.is_some() || present_parts(name).is_empty()
    };
    if !is_ours {
        return Vec::new();
    }
    let in_a_row = (0..MAX_PARTS)
        .take_while(|index| part_path(name, *index).exists())
        .count();
    let mut own: Vec<_> = (0..listed.unwrap_or(in_a_row))
        .rev()
        .map(|index| part_path(name, index))
        .collect();
    if listed.is_some() {
        own.push(parts::sums_path(name));
    }
    own
}
