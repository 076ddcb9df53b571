//! Operator releases, and the chart defaults that decide their images.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::Version;
use crate::error::Error;
use crate::text::{embedded, excerpt, nearest};

#[derive(Deserialize)]
struct Table {
    release: Vec<Release>,
}

/// What changed since the release before, by dotted key.
#[derive(Deserialize)]
struct Release {
    version: Version,
    #[serde(default)]
    removed: Vec<String>,
    #[serde(default)]
    values: BTreeMap<String, Value>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    embedded(include_str!(
        "../../vendor-manifests/operator-releases.toml"
    ))
});

pub fn versions() -> impl Iterator<Item = Version> {
    TABLE.release.iter().map(|release| release.version)
}

pub fn oldest() -> Version {
    versions().min().unwrap_or(Version(0, 0, 0))
}

pub fn newest() -> Version {
    versions().max().unwrap_or(Version(0, 0, 0))
}

/// The chart's image-related defaults, by dotted key.
pub fn defaults(version: Version) -> Option<BTreeMap<&'static str, &'static Value>> {
    let mut defaults = BTreeMap::new();
    for release in &TABLE.release {
        defaults.retain(|key: &&str, _| !release.removed.iter().any(|removed| removed == key));
        defaults.extend(
            release
                .values
                .iter()
                .map(|(key, value)| (key.as_str(), value)),
        );
        if release.version == version {
            return Some(defaults);
        }
    }
    None
}

/// The error for a release that is not among `known`.
pub fn unknown(typed: &str, known: impl Iterator<Item = Version>) -> Error {
    let known: Vec<Version> = known.collect();
    let names: Vec<String> = known.iter().map(Version::to_string).collect();
    let suggestion = match typed.parse::<Version>() {
        Ok(wanted) => {
            let distance = |other: &&Version| {
                (
                    wanted.0.abs_diff(other.0),
                    wanted.1.abs_diff(other.1),
                    wanted.2.abs_diff(other.2),
                )
            };
            known.iter().min_by_key(distance).map(Version::to_string)
        }
        Err(_) => nearest(
            &format!("v{}", typed.trim_start_matches(['v', 'V'])),
            names.iter().map(String::as_str),
        )
        .map(str::to_owned),
    };
    Error::usage(format!("unknown operator release `{}`", excerpt(typed))).hint(format!(
        "did you mean `{}`? For a release that is not listed, give its chart with `--chart`",
        suggestion.unwrap_or_default()
    ))
}

/// Every key that some release's entry has.
pub fn keys() -> impl Iterator<Item = &'static str> {
    TABLE
        .release
        .iter()
        .flat_map(|release| release.values.keys())
        .map(String::as_str)
}

/// Such as 24.9, oldest first.
pub fn lines() -> Vec<(u32, u32)> {
    crate::text::unique(versions().map(|version| (version.0, version.1)))
}

pub fn parse(typed: &str) -> crate::error::Result<Version> {
    typed.parse().map_err(|_| unknown(typed, versions()))
}
