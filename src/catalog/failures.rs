//! The words of known failures; vendor-manifests/failures.toml explains the fields.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::text::embedded;

#[derive(Deserialize)]
struct Table {
    failure: Vec<Failure>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Failure {
    pub finding: String,
    pub link: String,
    pub patterns: Vec<String>,
    pub requires: Vec<String>,
    pub unless: Vec<String>,
    pub explains: Vec<String>,
    pub symptom: bool,
    pub examples: Vec<String>,
}

/// In order of precedence.
pub static FAILURES: LazyLock<Vec<Failure>> = LazyLock::new(|| {
    embedded::<Table>(include_str!("../../vendor-manifests/failures.toml")).failure
});

pub fn find(finding: &str) -> Option<(usize, &'static Failure)> {
    FAILURES
        .iter()
        .enumerate()
        .find(|(_, failure)| failure.finding == finding)
}
