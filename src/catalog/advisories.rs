//! Known security faults of the operator's components.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::Version;
use crate::oci::Reference;
use crate::text::embedded;

#[derive(Deserialize)]
pub struct Table {
    pub as_of: String,
    advisory: Vec<Advisory>,
}

#[derive(Deserialize)]
pub struct Advisory {
    pub id: String,
    bulletin: u32,
    fixed_in: BTreeMap<String, Version>,
    pub summary: String,
}

pub static ADVISORIES: LazyLock<Table> =
    LazyLock::new(|| embedded(include_str!("../../vendor-manifests/advisories.toml")));

impl Advisory {
    pub fn url(&self) -> String {
        format!(
            "https://nvidia.custhelp.com/app/answers/detail/a_id/{}",
            self.bulletin
        )
    }
}

/// Those of the component at the values key `key`, each with the version that mends it.
pub fn affecting(key: &str, image: &Reference) -> Vec<(&'static Advisory, Version)> {
    let version = image.tag.as_deref().and_then(Version::leading);
    let fixed = ADVISORIES
        .advisory
        .iter()
        .filter_map(|advisory| Some((advisory, *advisory.fixed_in.get(key)?)));
    fixed
        .filter(|(_, fixed)| version.is_some_and(|version| version < *fixed))
        .collect()
}
