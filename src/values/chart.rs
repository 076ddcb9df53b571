//! Describes a chart by its versions and default values, whether they come from its archive or from the catalog.

use serde_json::{Value, json};

use super::Key;
use crate::catalog::{Version, releases};

/// What the resolver needs of a chart.
#[derive(Debug, Clone)]
pub struct Chart {
    pub version: String,
    pub app_version: String,
    /// This is its values.yaml, merged over those of its subcharts.
    pub defaults: Value,
    /// It is false for the excerpt in vendor-manifests/, which has only the keys that decide images.
    pub complete: bool,
}

impl Chart {
    /// Returns the excerpt of a GPU Operator release's chart, if the catalog has that release.
    pub fn from_catalog(version: Version) -> Option<Self> {
        let mut defaults = json!({});
        for (key, value) in releases::defaults(version)? {
            super::set(&mut defaults, &Key::dotted(key), value.clone());
        }
        Some(Self {
            version: version.to_string(),
            app_version: version.to_string(),
            defaults,
            complete: false,
        })
    }
}
