//! Finds the short-lived pods, Secrets and namespaces of runs that were killed.
//!
//! Each run labels what it makes, and keeps changing a ConfigMap. As with the Lease, no clocks are compared.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::Cluster;
use super::lease::{RENEWAL, SILENCE};
use crate::error::Result;
use crate::messages::t;
use crate::object::own::{OURS, RUN_LABEL};
use crate::object::{Object, ObjectRef, kinds};
use crate::ui;

/// Shows that a run is alive, until it is dropped.
pub struct Heartbeat(JoinHandle<()>);

impl Heartbeat {
    pub fn start(cluster: Cluster, config_map: ObjectRef) -> Self {
        Self(tokio::spawn(async move {
            loop {
                tokio::time::sleep(RENEWAL).await;
                let patch = json!({"data": {"heartbeat": rand::random::<u32>().to_string()}});
                drop(
                    tokio::time::timeout(RENEWAL * 2, cluster.patch_once(&config_map, &patch))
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

fn run_of(object: &Object) -> &str {
    object.label(RUN_LABEL).unwrap_or_default()
}

impl Cluster {
    /// Lists the short-lived objects that match `selector`, in `namespace` or in one of their own.
    pub(super) async fn short_lived(&self, namespace: &str, selector: &str) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        for kind in [
            kinds::POD,
            kinds::SECRET,
            kinds::CONFIG_MAP,
            kinds::NAMESPACE,
        ] {
            objects.extend(self.list(&kind, Some(namespace), selector).await?);
        }
        Ok(objects)
    }

    /// Returns the last heartbeat of each run.
    async fn heartbeats(&self, selector: &str) -> Result<BTreeMap<String, Value>> {
        let mut heartbeats = BTreeMap::new();
        for config_map in self.list(&kinds::CONFIG_MAP, None, selector).await? {
            heartbeats.insert(
                run_of(&config_map).to_owned(),
                config_map.body["data"].clone(),
            );
        }
        Ok(heartbeats)
    }

    /// Lists what killed runs have left. It takes no time unless another run has objects here.
    pub async fn abandoned(&self, namespace: &str) -> Result<Vec<Object>> {
        let selector = format!("{}={},{RUN_LABEL}", OURS.0, OURS.1);
        let mut silent = self.short_lived(namespace, &selector).await?;
        silent.retain(|object| !object.is_terminating());
        if silent.is_empty() {
            return Ok(silent);
        }
        ui::detail(t!(kube_other_run));
        let before = self.heartbeats(&selector).await?;
        for _ in 0..SILENCE.as_secs() {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let now = self.heartbeats(&selector).await?;
            silent.retain(|object| now.get(run_of(object)) == before.get(run_of(object)));
            if silent.is_empty() {
                break;
            }
        }
        Ok(silent)
    }

    /// Works like `abandoned`, for a command that has other work to do. A failure only warns.
    pub async fn abandoned_or_warn(&self, namespace: &str) -> Vec<ObjectRef> {
        match self.abandoned(namespace).await {
            Ok(objects) => objects.iter().map(Object::reference).collect(),
            Err(error) => {
                ui::warn(t!(kube_cannot_sweep, reason = error.message));
                Vec::new()
            }
        }
    }

    /// Deletes an object that a killed run has left. A failure only warns.
    pub async fn sweep(&self, object: &ObjectRef) {
        ui::detail(t!(kube_sweeping, object));
        if let Err(error) = self.delete(object).await {
            ui::warn(t!(kube_cannot_sweep, reason = error.message));
        }
    }
}
