//! A chart, as far as its values go.

use serde_json::{Value, json};

use super::Key;
use crate::catalog::{Version, releases};

/// What the resolver needs of a chart.
#[derive(Debug, Clone)]
pub struct Chart {
    pub version: String,
    pub app_version: String,
    /// Its values.yaml, over those of its subcharts.
    pub defaults: Value,
    /// False for the excerpt in vendor-manifests/, which has only the keys that decide images.
    pub complete: bool,
}

impl Chart {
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
