//! Reads all that `uninstall` decides on. It changes nothing.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::error::Result;
use crate::facts::nfd;
use crate::kube::{Cluster, crd, describe, named};
use crate::object::own::is_ours;
use crate::ops::install::found::Found;
use crate::text::{unique, yaml};
use crate::values::text;

const OPERATOR_CRDS: [&str; 2] = ["clusterpolicies.nvidia.com", "nvidiadrivers.nvidia.com"];

pub struct Facts {
    pub release: String,
    pub namespace: String,
    /// Without a state, no release here is ours: we never installed or adopted it.
    pub has_state: bool,
    /// The last revision of the release had an NFD of its own.
    pub has_nfd: bool,
    /// The objects with our label, but for the CRDs.
    pub labelled: Vec<Value>,
    /// What killed runs have left.
    pub abandoned: Vec<Value>,
    /// The live objects that have the name of one in some revision of the release.
    pub rendered: Vec<Value>,
    pub helm_records: Vec<Value>,
    /// The ClusterPolicies and operator Deployments of the whole cluster.
    pub operators: Vec<Value>,
    /// Ours and others'.
    pub nvidia_drivers: Vec<Value>,
    /// Those of the whole cluster.
    pub daemon_sets: Vec<Value>,
    pub nodes: Vec<Value>,
    /// The Namespace object.
    pub home: Option<Value>,
    /// All that is in the namespace, or why that cannot be known.
    pub contents: Result<Vec<Value>>,
    /// Each with the objects of its kind. None without `--crds`.
    pub crds: Option<Vec<(Value, Vec<Value>)>>,
}

impl Facts {
    pub async fn read(found: &Found<'_>, with_crds: bool) -> Result<Self> {
        let cluster = found.cluster;
        let namespace = cluster.namespace();
        let mut labelled = cluster.labelled_ours().await?;
        let crds = labelled
            .extract_if(.., |object| object["kind"] == "CustomResourceDefinition")
            .collect();
        let mut operators = cluster
            .find_all(&named("nvidia.com/v1", "ClusterPolicy", None, ""), "")
            .await?;
        let deployments = named("apps/v1", "Deployment", None, "");
        operators.extend(
            cluster
                .find_all(&deployments, "app.kubernetes.io/component=gpu-operator")
                .await?,
        );
        let mut facts = Self {
            release: cluster.access.release.clone(),
            namespace: namespace.into(),
            has_state: found.state.is_some(),
            has_nfd: false,
            labelled,
            abandoned: cluster.abandoned().await?,
            rendered: Vec::new(),
            helm_records: Vec::new(),
            operators,
            nvidia_drivers: cluster
                .find_all(&named("nvidia.com/v1alpha1", "NVIDIADriver", None, ""), "")
                .await?,
            daemon_sets: cluster
                .find_all(&named("apps/v1", "DaemonSet", None, ""), "")
                .await?,
            nodes: cluster.find_all(&named("v1", "Node", None, ""), "").await?,
            home: cluster
                .find(&named("v1", "Namespace", None, namespace))
                .await?,
            contents: cluster.everything().await,
            crds: if with_crds {
                Some(with_their_objects(crds, cluster).await?)
            } else {
                None
            },
        };
        if facts.has_state {
            facts.read_release(cluster).await?;
        }
        Ok(facts)
    }

    async fn read_release(&mut self, cluster: &Cluster) -> Result<()> {
        let mut records = cluster.records("version").await?;
        let deployed = records
            .iter()
            .position(|record| record.is_deployed)
            .unwrap_or_default();
        // A failed revision may have made an NFD, or not yet removed one.
        for record in &records[deployed..] {
            for manifest in &record.manifests {
                self.has_nfd |= yaml::parse_all(manifest)?.iter().any(nfd::is_worker);
            }
        }
        let mut rendered = BTreeMap::new();
        for manifest in unique(records.drain(..).flat_map(|record| record.manifests)) {
            for object in yaml::parse_all(&manifest)? {
                let namespace = object["metadata"]["namespace"]
                    .as_str()
                    .unwrap_or(&self.namespace)
                    .to_owned();
                rendered.insert((describe(&object), namespace), object);
            }
        }
        for object in rendered.values() {
            self.rendered.extend(cluster.find_rendered(object).await?);
        }
        let secrets = named("v1", "Secret", Some(&self.namespace), "");
        self.helm_records = cluster.find_all(&secrets, &cluster.record_labels()).await?;
        // A rerun finds the newest revision for as long as any is left.
        self.helm_records
            .sort_by_key(|record| text(record, "metadata.labels.version").parse::<u32>().ok());
        Ok(())
    }
}

/// Adds the operator's CRDs that are not ours, so that the plan can say why they stay.
async fn with_their_objects(
    mut crds: Vec<Value>,
    cluster: &Cluster,
) -> Result<Vec<(Value, Vec<Value>)>> {
    for name in OPERATOR_CRDS {
        crds.extend(
            cluster
                .find(&crd(name))
                .await?
                .filter(|live| !is_ours(live)),
        );
    }
    let mut pairs = Vec::new();
    for crd in crds {
        let objects = cluster.custom_resources(&crd).await?;
        pairs.push((crd, objects));
    }
    Ok(pairs)
}
