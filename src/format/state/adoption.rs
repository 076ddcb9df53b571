//! Records the way back from taking over a release that was installed by hand.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::messages::t;
use crate::object::{Object, own};

/// Says what was there before an adoption. It is kept until an install is seen to work.
#[derive(Serialize, Deserialize)]
pub struct Adoption {
    /// This Helm revision was deployed.
    pub revision: u32,
    /// Names the objects that had our label already, such as those from `install --render`, as `Kind name`.
    pub found: Vec<String>,
}

impl Adoption {
    /// This is the name of the ConfigMap.
    pub const NAME: &str = "gpubundle-adoption";
    const KEY: &str = "adoption.json";

    /// Reads the record from its ConfigMap.
    pub fn from_config_map(config_map: &Object) -> Result<Self> {
        let text = config_map.body["data"][Self::KEY]
            .as_str()
            .unwrap_or_default();
        serde_json::from_str(text).map_err(|error| {
            Error::from(error)
                .context(config_map)
                .hint(t!(state_adoption_damaged_hint))
        })
    }

    /// Returns the ConfigMap that stores the record.
    pub fn to_config_map(&self, namespace: &str) -> Result<Object> {
        let data = BTreeMap::from([(Self::KEY.into(), serde_json::to_string(self)?)]);
        own::config_map(Some(namespace), Self::NAME, &data)
    }
}
