//! A bundle that is split into `FILE.001`, `FILE.002`, …, with `FILE.sha256` beside them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fs_err::{File, OpenOptions};

use super::layout::checksum_line;
use crate::error::{Error, Result};
use crate::files::digest_of;
use crate::files::range::FileRange;
use crate::files::split::{MAX_PARTS, SplitFile, part_path};
use crate::oci::Digest;
use crate::{files, text, ui};

pub struct Parts {
    /// `FILE`, which need not exist.
    pub stem: PathBuf,
    sizes: Vec<u64>,
    /// From `FILE.sha256`, if that came along.
    sums: Option<Vec<Digest>>,
}

pub(super) fn sums_path(stem: &Path) -> PathBuf {
    files::with_suffix(stem, ".sha256")
}

fn index_of(path: &Path) -> Option<usize> {
    let digits = path
        .extension()?
        .to_str()
        .filter(|end| end.len() == 3 && end.bytes().all(|byte| byte.is_ascii_digit()))?;
    digits.parse::<usize>().ok()?.checked_sub(1)
}

/// `FILE`, given any part, the checksums, or that name itself.
pub fn stem_of(path: &Path) -> Option<PathBuf> {
    if index_of(path).is_some()
        || path
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("sha256"))
    {
        return Some(path.with_extension(""));
    }
    (!path.exists() && (part_path(path, 0).exists() || sums_path(path).exists()))
        .then(|| path.to_owned())
}

/// Lines go by the part's number, so that a set may be renamed.
fn parse_sums(text: &str) -> Result<Vec<Digest>> {
    let entry = |line: &str| {
        let (hex, name) = line.trim().split_once(char::is_whitespace)?;
        Some((index_of(Path::new(name))?, Digest::from_hex(hex).ok()?))
    };
    let lines = text
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
    let sums: Option<BTreeMap<_, _>> = lines.map(entry).collect();
    let whole = sums.filter(|sums| !sums.is_empty() && sums.keys().copied().eq(0..sums.len()));
    whole
        .map(|sums| sums.into_values().collect())
        .ok_or_else(|| Error::failed("it does not list each part"))
}

/// How many parts `FILE.sha256` lists. None if it is missing, or is not a list of parts.
pub(super) fn listed_count(stem: &Path) -> Option<usize> {
    let path = sums_path(stem);
    if !path.is_file() {
        return None;
    }
    Some(files::parse(&path, parse_sums).ok()?.len())
}

/// Hashes `parts`, which are or will become those of `stem`, and gives the text of `FILE.sha256`.
pub(super) fn sums(stem: &Path, parts: &[Arc<File>]) -> Result<String> {
    let mut lines = String::new();
    for (index, part) in parts.iter().enumerate() {
        lines += &checksum_line(
            digest_of(part.path())?,
            &files::name_of(&part_path(stem, index)),
        );
    }
    Ok(lines)
}

impl Parts {
    pub fn find(stem: PathBuf) -> Result<Self> {
        let listed = sums_path(&stem);
        // The parts can do without it.
        let sums = listed
            .exists()
            .then(|| files::parse(&listed, parse_sums))
            .and_then(|parsed| {
                parsed
                    .inspect_err(|error| ui::warn(format!("ignoring {}", error.message)))
                    .ok()
            });
        let size = |index| {
            part_path(&stem, index)
                .metadata()
                .ok()
                .map(|file| file.len())
        };
        let mut found: Vec<Option<u64>> = (0..MAX_PARTS).map(size).collect();
        let present = found
            .iter()
            .rposition(Option::is_some)
            .map_or(0, |last| last + 1);
        found.truncate(present.max(sums.as_ref().map_or(1, Vec::len)));
        let parts = Self {
            stem,
            sizes: found.iter().flatten().copied().collect(),
            sums,
        };
        let expected = parts.sums.as_ref().map_or(found.len(), Vec::len);
        let missing: Vec<_> = (0..expected)
            .filter(|index| found[*index].is_none())
            .collect();
        if !missing.is_empty() {
            return Err(parts.carry_again(&missing, "missing"));
        }
        let foreign: Vec<_> = (expected..found.len())
            .filter(|index| found[*index].is_some())
            .collect();
        if !foreign.is_empty() {
            let message = format!(
                "{} does not list {}",
                listed.display(),
                parts.names(&foreign)
            );
            return Err(Error::failed(message)
                .hint("what it does not list is from another bundle: move that away"));
        }
        Ok(parts)
    }

    fn part_bytes(&self) -> u64 {
        let (_, full) = self.sizes.split_last().unwrap_or((&0, &[]));
        let commonest = full
            .iter()
            .max_by_key(|size| (full.iter().filter(|other| other == size).count(), **size));
        commonest.copied().unwrap_or(u64::MAX)
    }

    pub fn open(&self, writable: bool) -> Result<FileRange> {
        let (part_bytes, last) = (self.part_bytes(), self.sizes.len() - 1);
        let fits = |index: &usize| {
            self.sizes[*index] == part_bytes || (*index == last && self.sizes[last] < part_bytes)
        };
        let mut odd: Vec<_> = (0..=last).filter(|index| !fits(index)).collect();
        if !odd.is_empty() {
            // Of two, either may be the wrong one.
            odd = if last == 1 { vec![0, 1] } else { odd };
            return Err(self
                .blame_sums()
                .unwrap_or_else(|| self.carry_again(&odd, "of the wrong size")));
        }
        let mut volume = Vec::new();
        for index in 0..=last {
            volume.push(
                OpenOptions::new()
                    .read(true)
                    .write(writable)
                    .open(part_path(&self.stem, index))?,
            );
        }
        let volume = Arc::new(SplitFile::split(
            volume,
            part_bytes,
            writable.then_some(&self.stem),
        ));
        Ok(FileRange {
            volume,
            offset: 0,
            length: self.sizes.iter().sum(),
        })
    }

    fn names(&self, indexes: &[usize]) -> String {
        text::join(
            indexes
                .iter()
                .map(|index| part_path(&self.stem, *index).display().to_string()),
            ", ",
        )
    }

    fn carry_again(&self, indexes: &[usize], fault: &str) -> Error {
        let (verb, those) = if indexes.len() == 1 {
            ("is", "that part")
        } else {
            ("are", "those parts")
        };
        Error::failed(format!("{} {verb} {fault}", self.names(indexes)))
            .hint(format!("copy only {those} again, into the same folder"))
    }

    fn blame_sums(&self) -> Option<Error> {
        let differs = |(index, sum): &(usize, &Digest)| {
            digest_of(&part_path(&self.stem, *index)).ok() != Some(**sum)
        };
        let wrong: Vec<_> = self
            .sums
            .as_ref()?
            .iter()
            .enumerate()
            .filter(differs)
            .map(|(index, _)| index)
            .collect();
        (!wrong.is_empty()).then(|| self.carry_again(&wrong, "damaged, or from another bundle"))
    }

    /// Names the parts behind `error`, which was met in the stretches `suspects`.
    pub fn blame(&self, error: Error, suspects: &[Range<u64>]) -> Error {
        if self.sums.is_some() {
            return self.blame_sums().unwrap_or(error);
        }
        let (part_bytes, count, length) = (
            self.part_bytes(),
            self.sizes.len(),
            self.sizes.iter().sum::<u64>(),
        );
        let suspects: Vec<usize> = if suspects.iter().any(|span| span.end > length) {
            let last_is_full = count > 1 && self.sizes[count - 1] == part_bytes;
            if last_is_full {
                return self.carry_again(&[count], "missing");
            }
            (count - 1..count + usize::from(count == 1)).collect()
        } else {
            let touches = |index: &usize| {
                suspects.iter().any(|span| {
                    (span.start / part_bytes..=span.end.saturating_sub(1) / part_bytes)
                        .contains(&(*index as u64))
                })
            };
            (0..count).filter(touches).collect()
        };
        match suspects[..] {
            [] => error,
            [_] => self.carry_again(&suspects, "damaged, or from another bundle"),
            _ => error.hint(format!(
                "the fault is among {}; with {} beside them, the very part is named",
                self.names(&suspects),
                files::name_of(&sums_path(&self.stem))
            )),
        }
    }
}
