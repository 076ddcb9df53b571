//! A kind of GPU node that a bundle is made for.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Arch, Kernel, Os};

/// A target is one OS on one architecture, with the kernels that such nodes run.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    /// The OS is absent when no image depends on it, as with a driver on the hosts.
    pub os: Option<Os>,
    pub kernels: Vec<Kernel>,
    pub arch: Arch,
}

impl Target {
    /// Returns the one of `others` that has the same OS and architecture.
    pub fn among<'a>(&self, others: &'a [Self]) -> Option<&'a Self> {
        others
            .iter()
            .find(|other| other.os == self.os && other.arch == self.arch)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(os) = &self.os {
            write!(f, "{os}/")?;
        }
        f.write_str(self.arch.as_str())
    }
}

/// Returns each architecture of the targets once, in their order.
pub fn arches<'a>(targets: impl IntoIterator<Item = &'a Target>) -> Vec<Arch> {
    targets
        .into_iter()
        .map(|target| target.arch)
        .unique()
        .collect()
}
