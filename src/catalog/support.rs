//! What the documentation of each operator release lists.

use std::sync::LazyLock;

use serde::Deserialize;

use super::{Arch, Dotted, Os, Version};
use crate::text::embedded;

#[derive(Deserialize)]
pub struct Table {
    pub maintained_since: Version,
    pub release: Vec<Support>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Support {
    pub version: Version,
    pub containerd: Span,
    pub drivers: Vec<Dotted>,
    platforms: Vec<Platform>,
    #[serde(default)]
    amd64_only: String,
}

#[derive(Deserialize)]
struct Platform {
    kubernetes: Span,
    systems: String,
}

/// From one minor version to another, inclusive.
#[derive(PartialEq, serde::Serialize, Deserialize)]
pub struct Span(Dotted, Dotted);

impl Span {
    pub fn has(&self, version: &Dotted) -> bool {
        (self.0.series()..=self.1.series()).contains(&version.series())
    }
}

impl std::fmt::Display for Span {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-{}", self.0, self.1)
    }
}

pub static SUPPORT: LazyLock<Table> =
    LazyLock::new(|| embedded(include_str!("../../vendor-manifests/operator-support.toml")));

pub fn of(operator: Version) -> Option<&'static Support> {
    SUPPORT
        .release
        .iter()
        .find(|release| release.version == operator)
}

/// `rhel9` stands for any of its minor versions.
fn names(systems: &str, os: &Os) -> bool {
    let os = os.to_string();
    systems.split(' ').any(|listed| {
        listed
            .strip_prefix(&os)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    })
}

impl Support {
    pub fn lists(&self, os: &Os, arch: Arch) -> bool {
        self.platforms
            .iter()
            .any(|platform| names(&platform.systems, os))
            && (arch == Arch::Amd64 || !names(&self.amd64_only, os))
    }

    /// For an OS that is not listed, the range of most systems.
    pub fn kubernetes(&self, os: Option<&Os>) -> &Span {
        let own = self
            .platforms
            .iter()
            .find(|platform| os.is_some_and(|os| names(&platform.systems, os)));
        &own.unwrap_or(&self.platforms[0]).kubernetes
    }
}
