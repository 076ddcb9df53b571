//! An RPM header: a table of tags, and a store that they point into.

use super::{full_version, is_noise};
use crate::error::Result;
use crate::packages::{Package, malformed};

const NAME: u32 = 1000;
const VERSION: u32 = 1001;
const RELEASE: u32 = 1002;
const EPOCH: u32 = 1003;
const ARCH: u32 = 1022;
const DIRECTORY_INDEXES: u32 = 1116;
const BASE_NAMES: u32 = 1117;
const DIRECTORY_NAMES: u32 = 1118;

/// The tags of a relation's names, flags and versions.
pub type Relation = [u32; 3];
pub const PROVIDES: Relation = [1047, 1112, 1113];
pub const REQUIRES: Relation = [1049, 1048, 1050];
pub const CONFLICTS: Relation = [1054, 1053, 1055];
pub const OBSOLETES: Relation = [1090, 1114, 1115];

pub struct Entry<'a> {
    pub name: &'a str,
    pub operator: &'static str,
    pub version: &'a str,
    /// A script needs it, so it must be installed first.
    pub early: bool,
}

pub struct Header<'a> {
    table: &'a [u8],
    store: &'a [u8],
}

fn number(bytes: &[u8], position: usize) -> Option<usize> {
    Some(u32::from_be_bytes(*bytes.get(position..)?.first_chunk()?) as usize)
}

impl<'a> Header<'a> {
    /// The length of the header whose two counts start `bytes`.
    pub fn length(bytes: &[u8]) -> Option<usize> {
        Some(8 + number(bytes, 0)? * 16 + number(bytes, 4)?)
    }

    /// `bytes` start at the counts, as in the database. In a file, eight bytes of magic come first.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let parts = || {
            bytes
                .get(8..Self::length(bytes)?)?
                .split_at_checked(number(bytes, 0)? * 16)
        };
        parts()
            .map(|(table, store)| Self { table, store })
            .ok_or_else(|| malformed("RPM header"))
    }

    /// The store from the tag's offset on, and its count.
    fn find(&self, tag: u32) -> Option<(&'a [u8], usize)> {
        let row = self
            .table
            .chunks_exact(16)
            .find(|row| number(row, 0) == Some(tag as usize))?;
        Some((self.store.get(number(row, 8)?..)?, number(row, 12)?))
    }

    pub fn bytes(&self, tag: u32) -> Option<&'a [u8]> {
        self.find(tag).and_then(|(data, count)| data.get(..count))
    }

    fn strings(&self, tag: u32) -> Vec<&'a str> {
        let (data, count) = self.find(tag).unwrap_or_default();
        data.split(|byte| *byte == 0)
            .take(count)
            .map(|text| str::from_utf8(text).unwrap_or_default())
            .collect()
    }

    pub fn string(&self, tag: u32) -> &'a str {
        self.strings(tag).first().unwrap_or(&"")
    }

    pub fn numbers(&self, tag: u32) -> Vec<usize> {
        let (data, count) = self.find(tag).unwrap_or_default();
        data.chunks_exact(4)
            .take(count)
            .filter_map(|bytes| number(bytes, 0))
            .collect()
    }

    pub fn relation(&self, [names, flags, versions]: Relation) -> Vec<Entry<'a>> {
        let rows = self
            .strings(names)
            .into_iter()
            .zip(self.numbers(flags))
            .zip(self.strings(versions));
        let entry = |((name, flags), version): ((&'a str, usize), &'a str)| {
            let operator = ["", "<", ">", "", "=", "<=", ">=", ""][flags >> 1 & 7];
            Entry {
                name,
                operator,
                version,
                early: flags & (1 << 6 | 1 << 9 | 1 << 10) != 0,
            }
        };
        rows.map(entry)
            .filter(|entry| !is_noise(entry.name))
            .collect()
    }

    pub fn files(&self) -> impl Iterator<Item = String> + use<'a> {
        let folders = self.strings(DIRECTORY_NAMES);
        let names = self
            .numbers(DIRECTORY_INDEXES)
            .into_iter()
            .zip(self.strings(BASE_NAMES));
        names.filter_map(move |(folder, name)| Some(format!("{}{name}", folders.get(folder)?)))
    }

    pub fn package(&self) -> Package {
        let lines = |relation| {
            self.relation(relation).into_iter().map(|entry| {
                format!("{} {} {}", entry.name, entry.operator, entry.version)
                    .trim_end()
                    .to_owned()
                    + "\n"
            })
        };
        let epoch = self
            .numbers(EPOCH)
            .first()
            .map(usize::to_string)
            .unwrap_or_default();
        // Programs and libraries are what dependencies name; a kernel's source tree would only cost memory.
        let files = self.files().filter(|path| {
            !path.starts_with("/usr/src/") && !path.contains("/doc/") && !path.contains("/locale/")
        });
        Package {
            name: self.string(NAME).into(),
            version: full_version(&epoch, self.string(VERSION), self.string(RELEASE)).into(),
            arch: self.string(ARCH).into(),
            provides: lines(PROVIDES)
                .chain(files.map(|path| path + "\n"))
                .collect(),
            requires: lines(REQUIRES).collect(),
            conflicts: lines(CONFLICTS).collect(),
            ..Package::default()
        }
    }
}
