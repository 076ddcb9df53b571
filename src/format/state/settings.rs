//! Holds the settings of a site, which the cluster remembers from one install to the next.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::format::apt;
use crate::format::features::GpuFeatures;
use crate::format::profile::DevLinks;
use crate::oci::Location;
use crate::oci::naming::Naming;

/// Holds the choices made at `install`, which the next one starts from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SiteSettings {
    pub registry: Location,
    pub plain_http: bool,
    pub pull_registry: Option<Location>,
    pub keep_paths: bool,
    /// Names a Secret of the user's own, which is used in place of ours.
    pub pull_secret: Option<String>,
    pub runtime: Option<String>,
    pub apt_sources: Vec<apt::Source>,
    /// Says where the site itself serves the bundle's packages.
    pub packages_url: Option<String>,
    /// Holds the values from `install -f` and `--set`.
    pub values: Value,
    #[serde(rename = "usage")]
    pub features: GpuFeatures,
    pub dev_links: Option<DevLinks>,
}

impl SiteSettings {
    /// Returns the registry as the nodes know it.
    pub fn pull_naming(&self) -> Naming {
        let registry = self.pull_registry.as_ref().unwrap_or(&self.registry);
        Naming {
            location: registry.clone(),
            keep_paths: self.keep_paths,
        }
    }

    /// Returns the registry as this machine knows it.
    pub fn naming(&self) -> Naming {
        Naming {
            location: Location {
                plain_http: self.plain_http,
                ..self.registry.clone()
            },
            keep_paths: self.keep_paths,
        }
    }
}
