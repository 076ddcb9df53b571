//! OS packages: indexes, dependency closure, signatures, and the repository that we serve.
//! Only `upstream` uses the network.

pub mod deb;
#[cfg(test)]
mod fuzz;
pub mod kernels;
mod need;
pub mod openpgp;
pub mod repository;
pub mod rpm;
mod solver;
#[cfg(test)]
mod tests;
pub mod upstream;

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::io::Read;
use std::sync::Arc;

use url::Url;

pub use crate::catalog::systems::PackageManager;
use crate::error::{Error, Result};
use crate::files::range::FileRange;
use crate::oci::Digest;
use crate::text;
pub use need::Dependency;
pub use solver::closure;

const MAX_APT_INDEX_BYTES: u64 = 512 << 20;
/// RHEL's indexes keep every version ever released.
const MAX_DNF_INDEX_BYTES: u64 = 4 << 30;

/// A package, installed or on offer. Relations stay text until they are needed, since few ever are.
#[derive(Clone, Default)]
pub struct Package {
    pub name: Box<str>,
    pub version: Box<str>,
    pub arch: Box<str>,
    /// Among the providers of a name, the lowest is preferred.
    pub rank: u8,
    /// These three are lists in the package manager's own syntax.
    pub provides: Box<str>,
    pub requires: Box<str>,
    pub conflicts: Box<str>,
    /// None when it is installed.
    pub file: Option<Box<File>>,
}

#[derive(Clone)]
pub struct File {
    pub digest: Digest,
    pub size: u64,
    pub place: Place,
}

#[derive(Clone)]
pub enum Place {
    Remote {
        root: Arc<Url>,
        path: Box<str>,
    },
    /// With the name of the user's file.
    Local(FileRange, String),
}

impl Package {
    /// Its name in our pool. No text from an index can make it more than one plain path segment.
    pub fn file_name(&self, manager: PackageManager) -> String {
        let version = self
            .version
            .split_once(':')
            .map_or(&*self.version, |(_, rest)| rest);
        let name = match manager {
            PackageManager::Apt => format!("{}_{version}_{}.deb", self.name, self.arch),
            PackageManager::Dnf => format!("{}-{version}.{}.rpm", self.name, self.arch),
        };
        name.replace(
            |c: char| !c.is_ascii_alphanumeric() && !"._+~-".contains(c),
            "_",
        )
        .trim_start_matches('.')
        .to_owned()
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

/// Packages, found by what they are called or provide.
pub struct Index {
    pub manager: PackageManager,
    pub packages: Vec<Package>,
    /// Keyed by a name's hash, which saves a copy of every name; callers compare the real one.
    by_name: HashMap<u64, Vec<u32>>,
    hasher: RandomState,
}

impl Index {
    pub fn new(manager: PackageManager, packages: Vec<Package>) -> Self {
        let (hasher, mut by_name) = (RandomState::new(), HashMap::<_, Vec<_>>::new());
        for (position, package) in (0..).zip(&packages) {
            for name in need::provided(package, manager).map(|atom| atom.name) {
                let holders = by_name.entry(hasher.hash_one(name)).or_default();
                if holders.last() != Some(&position) {
                    holders.push(position);
                }
            }
        }
        Self {
            manager,
            packages,
            by_name,
            hasher,
        }
    }

    fn offering(&self, name: &str) -> impl Iterator<Item = &Package> + use<'_> {
        self.by_name
            .get(&self.hasher.hash_one(name))
            .into_iter()
            .flatten()
            .map(|position| &self.packages[*position as usize])
    }

    /// Every version of exactly this name, newest first. The user's own files come before all others.
    pub fn versions(&self, name: &str) -> Vec<&Package> {
        let mut found: Vec<_> = self
            .offering(name)
            .filter(|package| *package.name == *name)
            .collect();
        found.sort_by(|a, b| self.preference(a, b));
        found
    }

    fn preference(&self, a: &Package, b: &Package) -> std::cmp::Ordering {
        let is_remote = |package: &Package| {
            !matches!(
                package.file.as_deref(),
                Some(File {
                    place: Place::Local(..),
                    ..
                })
            )
        };
        let is_modular = |package: &Package| package.rank == rpm::MODULAR_RANK;
        (is_remote(a), is_modular(a))
            .cmp(&(is_remote(b), is_modular(b)))
            .then_with(|| need::compare(self.manager, &b.version, &a.version))
    }
}

struct Capped<R> {
    source: R,
    room: u64,
    limit: u64,
}

impl<R: Read> Read for Capped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.source.read(buffer)?;
        let excess = || {
            std::io::Error::other(format!(
                "it unpacks to more than the limit of {}",
                text::size(self.limit)
            ))
        };
        self.room = self.room.checked_sub(count as u64).ok_or_else(excess)?;
        Ok(count)
    }
}

/// Unpacks an index as it is read, and fails once that passes the limit.
pub fn unpacked<'a>(
    packed: impl Read + 'a,
    manager: PackageManager,
) -> Result<impl std::io::BufRead + 'a> {
    let limit = if manager == PackageManager::Apt {
        MAX_APT_INDEX_BYTES
    } else {
        MAX_DNF_INDEX_BYTES
    };
    Ok(std::io::BufReader::with_capacity(
        128 << 10,
        Capped {
            source: crate::files::compression::decompress(packed)?,
            room: limit,
            limit,
        },
    ))
}

/// The version of gcc that a kernel's `.config` names, such as `12.3.0`.
pub fn compiler_in_config(config: &str) -> Option<String> {
    let number: u32 = config
        .lines()
        .find_map(|line| line.strip_prefix("CONFIG_GCC_VERSION="))?
        .trim()
        .parse()
        .ok()?;
    (number > 0).then(|| {
        format!(
            "{}.{}.{}",
            number / 10_000,
            number / 100 % 100,
            number % 100
        )
    })
}

fn malformed(what: &str) -> Error {
    Error::failed(format!("it is not a valid {what}"))
        .hint("get a fresh copy, or use another mirror")
}
