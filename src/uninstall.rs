//! Removes what gpubundle and its release made. Every step is safe to repeat, and the state goes last.
//!
//! Helm is not run: it and its hooks would need the registry, and one hook deletes CRDs unasked.

use std::ops::ControlFlow::{Break, Continue};

use serde_json::{Value, json};

use crate::cluster::abandoned::RUN_LABEL;
use crate::cluster::{Cluster, crd, describe, named, state};
use crate::diagnose::readiness::Stuck;
use crate::error::Result;
use crate::install::wait::Waiter;
use crate::plan::mig;
use crate::plan::objects::{OURS, is_ours};
use crate::plan::values::text;
use crate::text::yaml;
use crate::ui;

const OWN_KINDS: [(&str, &str); 6] = [
    ("apps/v1", "DaemonSet"),
    ("apps/v1", "Deployment"),
    ("v1", "Pod"),
    ("v1", "Service"),
    ("v1", "ConfigMap"),
    ("v1", "Secret"),
];
/// What Kubernetes, or a pod that has gone, leaves in a namespace.
const DEBRIS: [&str; 8] = [
    "Event ",
    "Lease ",
    "Endpoint",
    "NodeFeature ",
    "ConfigMap kube-root-ca.crt",
    "ServiceAccount default",
    "Secret default-token-",
    "Pod nvidia-",
];
const NFD: &str = "nfd.node.kubernetes.io/";

pub struct Removal {
    /// The operator's custom resources. It must still run when they go.
    resources: Vec<Value>,
    objects: Vec<Value>,
    /// What a rerun needs to find the rest.
    records: Vec<Value>,
    crds: Vec<Value>,
    has_release: bool,
    has_nfd: bool,
}

fn is_custom(object: &Value) -> bool {
    text(object, "apiVersion").starts_with("nvidia.com/")
}

/// Changes nothing.
pub async fn survey(cluster: &Cluster, has_state: bool, with_crds: bool) -> Result<Removal> {
    let (ours, namespace) = (format!("{}={}", OURS.0, OURS.1), Some(cluster.namespace()));
    let mut objects = cluster.find_all(&named("nvidia.com/v1alpha1", "NVIDIADriver", None, ""), &ours).await?;
    objects.extend(cluster.find_all(&named("v1", "Namespace", None, ""), &format!("{ours},{RUN_LABEL}")).await?);
    for (version, kind) in OWN_KINDS {
        objects.extend(cluster.find_all(&named(version, kind, namespace, ""), &ours).await?);
    }
    let (mut records, mut has_nfd) = (Vec::new(), false);
    // A release that we never installed or adopted is not ours to remove.
    if has_state {
        let manifests: Vec<String> =
            cluster.records("version").await?.into_iter().flat_map(|record| record.manifests).collect();
        let rendered = crate::text::unique(manifests)
            .iter()
            .map(|manifest| yaml::parse_all(manifest))
            .collect::<Result<Vec<_>>>()?
            .concat();
        has_nfd = rendered.iter().any(|object| text(object, "metadata.name").contains("node-feature-discovery"));
        let rendered: std::collections::BTreeMap<_, _> =
            rendered.into_iter().map(|object| (describe(&object), object)).collect();
        for object in rendered.values() {
            let belongs = |live: &Value| {
                let notes = &live["metadata"]["annotations"];
                (notes["meta.helm.sh/release-name"] == cluster.access.release || !notes["helm.sh/hook"].is_null())
                    && (notes["helm.sh/resource-policy"] != "keep" || is_custom(live))
            };
            objects.extend(cluster.find_rendered(object).await?.filter(belongs));
        }
        records = cluster.find_all(&named("v1", "Secret", namespace, ""), &cluster.record_labels()).await?;
    }
    records.extend(objects.extract_if(.., |object| text(object, "metadata.name") == state::NAME));
    let crds = if with_crds { cluster.find_all(&crd(""), &ours).await? } else { Vec::new() };
    let resources = objects.extract_if(.., |object| is_custom(object)).collect();
    Ok(Removal { resources, objects, records, crds, has_release: has_state, has_nfd })
}

async fn delete_all(objects: &[Value], waiter: &Waiter<'_>) -> Result<()> {
    for object in objects {
        waiter.cluster.delete(object).await?;
    }
    for object in objects {
        let stuck =
            || Continue(Some(Stuck::new(format!("{} has not gone; it may have a finalizer", describe(object)))));
        waiter.until(async || Ok(waiter.cluster.find(object).await?.map_or(Break(()), |_| stuck()))).await?;
    }
    Ok(())
}

/// The labels that the operator, our MIG layout and our NFD put on a node. Those that opt it out are the user's.
fn unlabelled(node: &Value, has_nfd: bool) -> Option<Value> {
    let (labels, notes) = (node["metadata"]["labels"].as_object()?, &node["metadata"]["annotations"]);
    let listed = notes[format!("{NFD}feature-labels")].as_str().unwrap_or_default().split(',').collect::<Vec<_>>();
    let layout = labels.get(mig::CONFIG_LABEL).and_then(Value::as_str).unwrap_or_default();
    let is_made = |(key, value): &(&String, &Value)| match key.strip_prefix("nvidia.com/") {
        _ if has_nfd && (key.starts_with("feature.node.kubernetes.io/") || listed.contains(&key.as_str())) => true,
        Some(name) if name.starts_with("mig.config") => layout.starts_with(mig::NAME_PREFIX) || layout == mig::DISABLED,
        Some(name) => {
            (name.starts_with("gpu.deploy.") && **value != "false")
                || ["gpu.present", "gpu-driver-upgrade-state"].contains(&name)
        }
        None => false,
    };
    let gone =
        |keys: Vec<&String>| keys.into_iter().map(|key| (key.clone(), Value::Null)).collect::<serde_json::Map<_, _>>();
    let is_note = |key: &&String| (has_nfd && key.starts_with(NFD)) || key.starts_with("nvidia.com/gpu-driver-upgrade");
    let notes = gone(notes.as_object().into_iter().flat_map(|notes| notes.keys()).filter(is_note).collect());
    let labels = gone(labels.iter().filter(is_made).map(|(key, _)| key).collect());
    (!labels.is_empty() || !notes.is_empty()).then(|| json!({"metadata": {"labels": labels, "annotations": notes}}))
}

impl Removal {
    pub fn names(&self) -> Vec<String> {
        [&self.resources, &self.objects, &self.crds, &self.records].into_iter().flatten().map(describe).collect()
    }

    /// Gives what keeps the namespace from going, if it stays.
    pub async fn run(&self, waiter: &Waiter<'_>) -> Result<Option<String>> {
        let cluster = waiter.cluster;
        let before = cluster.snapshot().await?;
        ui::step(format!("Removing {}", crate::text::count(self.names().len(), "object")));
        delete_all(&self.resources, waiter).await?;
        delete_all(&self.objects, waiter).await?;
        if self.has_release {
            // A pod that has lost its owner is known by what it was, or by being on its way out.
            let look = async || {
                let now = cluster.snapshot().await?;
                let is_alive = |name: &String| now.nodes.iter().any(|node| node.name == *name && node.ready);
                let mut left = now.pods.iter().filter(|pod| pod.node.as_ref().is_some_and(is_alive));
                let left =
                    left.find(|pod| pod.terminating || before.workloads.iter().any(|workload| workload.owns(pod)));
                Ok(left.map_or(Break(()), |pod| Continue(Some(Stuck::on_pod(pod)))))
            };
            waiter.until(look).await?;
            for node in cluster.find_all(&named("v1", "Node", None, ""), "").await? {
                if let Some(change) = unlabelled(&node, self.has_nfd) {
                    cluster.merge(&node, &change).await?;
                }
            }
        }
        delete_all(&self.crds, waiter).await?;
        delete_all(&self.records, waiter).await?;

        let Some(home) = cluster.find(&named("v1", "Namespace", None, cluster.namespace())).await? else {
            return Ok(None);
        };
        if !is_ours(&home) {
            return Ok(Some("gpubundle did not make it".into()));
        }
        let is_users = |object: &&Value| {
            object["metadata"]["ownerReferences"].is_null()
                && !DEBRIS.iter().any(|start| describe(object).starts_with(start))
        };
        match cluster.everything().await.map(|objects| objects.iter().find(is_users).map(describe)) {
            Ok(None) => delete_all(&[home], waiter).await.map(|()| None),
            Ok(Some(other)) => Ok(Some(format!("it has {other}, which gpubundle did not make"))),
            Err(error) => Ok(Some(error.message)),
        }
    }
}
