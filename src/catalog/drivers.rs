//! Driver branches, and the systems for which each version has an image, from vendor-manifests/drivers.toml.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{Dotted, Driver, Os};
use crate::text::embedded;

/// The table holds what is known of NVIDIA's drivers.
#[derive(Deserialize)]
pub struct Table {
    /// The table of products of each of these versions was read for gpus.toml. They are sorted.
    examined: Vec<Dotted>,
    branches: BTreeMap<Dotted, Branch>,
    images: BTreeMap<Dotted, String>,
    /// Users have reported that these tags do not exist. Each tag maps to its report.
    pub missing: BTreeMap<String, String>,
}

/// A branch is all the versions that share a first number, such as R580.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Branch {
    pub kind: String,
    /// This is the newest CUDA that the branch runs.
    pub cuda: Dotted,
    pub end_of_life: Option<String>,
    #[serde(default)]
    pub ended: bool,
}

/// The table is parsed on first use.
pub static DRIVERS: LazyLock<Table> =
    LazyLock::new(|| embedded(include_str!("../../vendor-manifests/drivers.toml")));

impl Table {
    /// Returns the versions of a branch whose table of products was read, oldest first.
    pub fn examined_in(&self, branch: u32) -> &[Dotted] {
        let start = self
            .examined
            .partition_point(|version| version.major() < branch);
        let end = self
            .examined
            .partition_point(|version| version.major() <= branch);
        &self.examined[start..end]
    }

    /// Returns each branch with its number, oldest first.
    pub fn branches(&self) -> impl DoubleEndedIterator<Item = (&Dotted, &Branch)> {
        self.branches.iter()
    }

    /// Returns the branch that a driver is in.
    pub fn branch(&self, driver: &Dotted) -> Option<&Branch> {
        self.branches()
            .find(|(number, _)| number.major() == driver.major())
            .map(|(_, branch)| branch)
    }
}

/// This says for which systems nvcr.io/nvidia/driver has an image.
pub struct Images {
    /// Each driver version has these OS tags. A `?` after a tag marks weak evidence.
    pub tags: BTreeMap<Dotted, Vec<String>>,
    /// This registry listed the tags, if one was asked.
    pub registry: Option<String>,
}

impl Images {
    /// Returns the images that the table knows of.
    pub fn known() -> Self {
        let mut tags = BTreeMap::new();
        for (version, listed) in &DRIVERS.images {
            let systems = listed.split_whitespace().map(str::to_owned).collect();
            tags.insert(version.clone(), systems);
        }
        Self {
            tags,
            registry: None,
        }
    }

    /// Returns the images that a registry's list of tags shows.
    pub fn listed_by(registry: String, listed: &[String]) -> Self {
        let mut tags = BTreeMap::<_, Vec<_>>::new();
        for tag in listed {
            // A precompiled image's tag has the branch alone.
            if let Ok(driver) = tag.parse::<Driver>()
                && let Some(os) = driver.os
                && let Ok(version) = driver.version.parse::<Dotted>()
                && !version.is_major_only()
            {
                tags.entry(version).or_default().push(os.to_string());
            }
        }
        Self {
            tags,
            registry: Some(registry),
        }
    }

    /// Returns the OS tags of one driver version.
    pub fn of(&self, driver: &Dotted) -> &[String] {
        self.tags.get(driver).map_or(&[], Vec::as_slice)
    }

    /// Says whether any driver has an image for any version of this system.
    pub fn has_any_for(&self, os: &Os) -> bool {
        self.tags.values().flatten().any(|tag| {
            tag.strip_prefix(&os.id)
                .is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()))
        })
    }
}
