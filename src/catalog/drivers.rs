//! Driver branches, and the systems for which each version has an image.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{Dotted, Driver};
use crate::text::embedded;

#[derive(Deserialize)]
pub struct Table {
    /// In order.
    examined: Vec<Dotted>,
    branches: BTreeMap<Dotted, Branch>,
    images: BTreeMap<Dotted, String>,
    /// Tags, each with the report that it does not exist.
    pub missing: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Branch {
    pub kind: String,
    pub cuda: Dotted,
    pub end_of_life: Option<String>,
    #[serde(default)]
    pub ended: bool,
}

pub static DRIVERS: LazyLock<Table> =
    LazyLock::new(|| embedded(include_str!("../../vendor-manifests/drivers.toml")));

impl Table {
    pub fn examined_in(&self, branch: u32) -> &[Dotted] {
        let end = |branch: u32| {
            self.examined
                .partition_point(|version| version.major() < branch)
        };
        &self.examined[end(branch)..end(branch.saturating_add(1))]
    }

    pub fn branches(&self) -> impl DoubleEndedIterator<Item = (&Dotted, &Branch)> {
        self.branches.iter()
    }

    pub fn branch(&self, driver: &Dotted) -> Option<&Branch> {
        self.branches()
            .find(|(number, _)| number.major() == driver.major())
            .map(|(_, branch)| branch)
    }
}

/// The OS tags of each version of nvcr.io/nvidia/driver. A `?` after a tag marks weak evidence.
pub struct Images {
    pub tags: BTreeMap<Dotted, Vec<String>>,
    /// The registry that listed them, if one was asked.
    pub registry: Option<String>,
}

impl Images {
    pub fn known() -> Self {
        let words = |tags: &String| tags.split_whitespace().map(str::to_owned).collect();
        Self {
            tags: DRIVERS
                .images
                .iter()
                .map(|(version, tags)| (version.clone(), words(tags)))
                .collect(),
            registry: None,
        }
    }

    pub fn listed_by(registry: String, tags: &[String]) -> Self {
        let mut images = Self {
            tags: BTreeMap::new(),
            registry: Some(registry),
        };
        for Driver { version, os } in tags.iter().filter_map(|tag| tag.parse().ok()) {
            // A precompiled image's tag has the branch alone.
            if let Some((version, os)) = version
                .parse::<Dotted>()
                .ok()
                .filter(|version| !version.is_major_only())
                .zip(os)
            {
                images.tags.entry(version).or_default().push(os.to_string());
            }
        }
        images
    }

    pub fn of(&self, driver: &Dotted) -> &[String] {
        self.tags.get(driver).map_or(&[], Vec::as_slice)
    }
}
