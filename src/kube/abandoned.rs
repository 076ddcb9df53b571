//! Finds the short-lived pods, Secrets and namespaces of runs that were killed.
//!
//! Each run labels what it makes, and keeps changing a ConfigMap. As with the Lease, no clocks are compared.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::lease::{RENEWAL, SILENCE};
use super::{Cluster, describe, named};
use crate::error::Result;
use crate::object::own::OURS;
use crate::ui;

/// Its value tells one run's objects from another's.
pub const RUN_LABEL: &str = "gpubundle-run";

/// Shows that a run is alive, until it is dropped.
pub struct Heartbeat(JoinHandle<()>);

impl Heartbeat {
    pub fn start(cluster: Cluster, config_map: Value) -> Self {
        Self(tokio::spawn(async move {
            loop {
                tokio::time::sleep(RENEWAL).await;
                let change = json!({"data": {"heartbeat": rand::random::<u32>().to_string()}});
                drop(
                    tokio::time::timeout(RENEWAL * 2, cluster.merge_once(&config_map, &change))
                        .await,
                );
            }
        }))
    }
}

impl Drop for Heartbeat {
    fn drop(&mut self) {
        self.0.abort();
    }
}

fn run_of(object: &Value) -> String {
    object["metadata"]["labels"][RUN_LABEL]
        .as_str()
        .unwrap_or_default()
        .into()
}

impl Cluster {
    /// The short-lived objects with these labels, in our namespace or in one of their own.
    pub(super) async fn short_lived(&self, labels: &str) -> Result<Vec<Value>> {
        let mut objects = Vec::new();
        for kind in ["Pod", "Secret", "ConfigMap"] {
            objects.extend(
                self.find_all(&named("v1", kind, Some(self.namespace()), ""), labels)
                    .await?,
            );
        }
        objects.extend(
            self.find_all(&named("v1", "Namespace", None, ""), labels)
                .await?,
        );
        Ok(objects)
    }

    async fn heartbeats(&self, labels: &str) -> Result<BTreeMap<String, Value>> {
        let config_maps = self
            .find_all(&named("v1", "ConfigMap", None, ""), labels)
            .await?;
        Ok(config_maps
            .iter()
            .map(|config_map| (run_of(config_map), config_map["data"].clone()))
            .collect())
    }

    /// It takes no time unless another run has objects here.
    pub async fn abandoned(&self) -> Result<Vec<Value>> {
        let labels = format!("{}={},{RUN_LABEL}", OURS.0, OURS.1);
        let mut silent = self.short_lived(&labels).await?;
        silent.retain(|object| object["metadata"]["deletionTimestamp"].is_null());
        if silent.is_empty() {
            return Ok(silent);
        }
        ui::detail("another run has short-lived objects here: waiting to see whether it is alive");
        let before = self.heartbeats(&labels).await?;
        for _ in 0..SILENCE.as_secs() {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let now = self.heartbeats(&labels).await?;
            silent.retain(|object| now.get(&run_of(object)) == before.get(&run_of(object)));
            if silent.is_empty() {
                break;
            }
        }
        Ok(silent)
    }

    /// The command has other work to do, so a failure here only warns.
    pub async fn sweep_abandoned(&self) {
        let sweep = async || -> Result<()> {
            for object in self.abandoned().await? {
                ui::detail(format!(
                    "removing {}, which a killed run left",
                    describe(&object)
                ));
                self.delete(&object).await?;
            }
            Ok(())
        };
        if let Err(error) = sweep().await {
            ui::warn(format!(
                "cannot remove what a killed run may have left: {}",
                error.message
            ));
        }
    }
}
