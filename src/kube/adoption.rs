//! The way back from taking over a release that was installed by hand. It is kept until an install is seen to work.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Cluster, describe, named};
use crate::error::{Error, Result};
use crate::object::own;
use crate::object::own::OURS;

const NAME: &str = "gpubundle-adoption";
const KEY: &str = "adoption.json";
/// The kinds that we make in the namespace.
const OWN_KINDS: [(&str, &str); 6] = [
    ("apps/v1", "DaemonSet"),
    ("apps/v1", "Deployment"),
    ("v1", "Pod"),
    ("v1", "Service"),
    ("v1", "ConfigMap"),
    ("v1", "Secret"),
];

#[derive(Serialize, Deserialize)]
pub struct Adoption {
    /// The revision that was deployed.
    pub revision: u32,
    /// The objects that had our label already, such as those from `install --render`.
    pub found: Vec<String>,
}

impl Adoption {
    pub fn is_record(object: &Value) -> bool {
        object["kind"] == "ConfigMap" && object["metadata"]["name"] == NAME
    }
}

impl Cluster {
    /// The objects with our label: those in the namespace, and then the NVIDIADrivers and CRDs.
    pub async fn labelled_ours(&self) -> Result<Vec<Value>> {
        let mut kinds = Vec::from(
            OWN_KINDS.map(|(version, kind)| named(version, kind, Some(self.namespace()), "")),
        );
        kinds.extend([
            named("nvidia.com/v1alpha1", "NVIDIADriver", None, ""),
            super::crd(""),
        ]);
        let labels = format!("{}={},!{}", OURS.0, OURS.1, super::abandoned::RUN_LABEL);
        let mut objects = Vec::new();
        for kind in &kinds {
            objects.extend(self.find_all(kind, &labels).await?);
        }
        Ok(objects)
    }

    pub async fn adoption(&self) -> Result<Option<Adoption>> {
        let Some(record) = self.find(&self.adoption_record()).await? else {
            return Ok(None);
        };
        let parsed = serde_json::from_str(record["data"][KEY].as_str().unwrap_or_default());
        parsed.map_err(|error| {
            Error::from(error)
                .context(describe(&record))
                .hint("delete it")
        })
    }

    pub async fn begin_adoption(&self, revision: u32) -> Result<()> {
        let found = self.labelled_ours().await?.iter().map(describe).collect();
        let data = [(
            KEY.into(),
            serde_json::to_string(&Adoption { revision, found })?,
        )];
        self.apply(&own::config_map(
            Some(self.namespace()),
            NAME,
            &data.into(),
        )?)
        .await
        .map(drop)
    }

    pub async fn end_adoption(&self) -> Result<()> {
        self.delete(&self.adoption_record()).await
    }

    fn adoption_record(&self) -> Value {
        named("v1", "ConfigMap", Some(self.namespace()), NAME)
    }
}
