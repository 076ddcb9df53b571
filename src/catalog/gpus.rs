//! GPUs and their architectures; vendor-manifests/gpus.toml explains the fields.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::drivers::DRIVERS;
use super::{Dotted, Version};
use crate::text::embedded;

#[derive(Deserialize)]
pub struct Table {
    pub as_of: String,
    pub architecture: Vec<Architecture>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Architecture {
    pub name: String,
    modules: Vec<Modules>,
    pub first_branch: Option<u32>,
    pub last_branch: Option<u32>,
    pub first_cuda: Option<Dotted>,
    pub dropped_by_cuda: Option<Dotted>,
    gpus: BTreeMap<String, Product>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Product {
    pub name: String,
    pub also: Vec<String>,
    pub capability: Option<String>,
    pub memory: Option<u32>,
    drivers: String,
    branches: Vec<u32>,
    operators: String,
    pub documented_from: Option<Dotted>,
    pub mig: Vec<String>,
    pub nvswitch: bool,
    open_only: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Modules {
    Open,
    Proprietary,
}

impl fmt::Display for Modules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Open {
            "open"
        } else {
            "proprietary"
        })
    }
}

/// One PCI device id.
#[derive(Debug, Clone, Copy)]
pub struct Gpu {
    pub id: &'static str,
    pub product: &'static Product,
    pub architecture: &'static Architecture,
}

/// What is known of one GPU under one driver.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Listing {
    Listed,
    /// This version was not examined, and its branch has the GPU.
    Inferred,
    Unknown,
    Unlisted,
    Impossible,
}

pub static GPUS: LazyLock<Table> =
    LazyLock::new(|| embedded(include_str!("../../vendor-manifests/gpus.toml")));

pub fn all() -> impl Iterator<Item = Gpu> {
    GPUS.architecture.iter().flat_map(|architecture| {
        architecture.gpus.iter().map(move |(id, product)| Gpu {
            id,
            product,
            architecture,
        })
    })
}

/// `ranges` is words such as `A`, `A..B` and `A..`.
fn covers<T: FromStr + Ord>(ranges: &str, version: &T) -> bool {
    ranges.split_whitespace().any(|range| {
        let (first, last) = range.split_once("..").unwrap_or((range, range));
        first.parse().is_ok_and(|first: T| first <= *version)
            && (last.is_empty() || last.parse().is_ok_and(|last: T| *version <= last))
    })
}

impl Gpu {
    pub fn names(&self) -> impl Iterator<Item = &'static String> + use<> {
        [&self.product.name].into_iter().chain(&self.product.also)
    }

    pub fn modules(&self) -> &'static [Modules] {
        if self.product.open_only {
            &[Modules::Open]
        } else {
            &self.architecture.modules
        }
    }

    pub fn is_documented_by(&self, operator: Version) -> bool {
        covers(&self.product.operators, &operator)
    }

    /// False for an id that no driver lists, or that only one ever did.
    pub fn was_sold(&self) -> bool {
        self.product.drivers.contains("..")
    }

    pub fn listing(&self, driver: &Dotted) -> Listing {
        let (
            branch,
            Architecture {
                first_branch,
                last_branch,
                ..
            },
        ) = (driver.major(), self.architecture);
        if first_branch.is_some_and(|first| branch < first)
            || last_branch.is_some_and(|last| branch > last)
        {
            return Listing::Impossible;
        }
        let examined = DRIVERS.examined_in(branch);
        let is_examined = examined.contains(driver);
        // Listing is not monotonic, so only the version just before, in the same branch, says anything.
        let nearest = examined
            .iter()
            .rfind(|other| driver.is_major_only() || *other <= driver);
        match nearest.map(|version| covers(&self.product.drivers, version)) {
            Some(true) if is_examined => Listing::Listed,
            Some(true) => Listing::Inferred,
            _ if self.product.branches.contains(&branch) => Listing::Inferred,
            Some(false) if is_examined && !self.product.drivers.is_empty() => Listing::Unlisted,
            _ => Listing::Unknown,
        }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (10de:{})", self.product.name, self.id)
    }
}
