//! Where the chart, Helm and the hosts' driver are published.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::oci::{Digest, Host, Reference};
use crate::text::embedded;

#[derive(Deserialize)]
pub struct Sources {
    pub chart_repository: String,
    pub test_image: Reference,
    pub run_file: String,
    pub cuda_repository: String,
    pub cuda_key: Vec<CudaKey>,
    /// By architecture.
    pub helm: BTreeMap<String, Download>,
    pub mirrors: BTreeMap<Host, String>,
}

#[derive(Deserialize)]
pub struct Download {
    pub url: String,
    pub digest: Digest,
}

#[derive(Deserialize)]
pub struct CudaKey {
    pub folders: Vec<String>,
    pub file: String,
    pub fingerprint: String,
}

pub static SOURCES: LazyLock<Sources> =
    LazyLock::new(|| embedded(include_str!("../../vendor-manifests/sources.toml")));
