//! Notes what is ours when it is made, and what others' objects were like before we changed them.

use serde_json::{Value, json};

use super::found::Found;
use crate::component::gpu_operator::install::plan::InstallPlan;
use crate::error::Result;
use crate::facts::Labels;
use crate::finding::Finding;
use crate::kube::original::{Original, labels_of};
use crate::kube::{AT_ONCE, Cluster, describe, named};
use crate::object::own;
use crate::object::own::ENFORCE;
use crate::util::concurrent::each;

/// The operator and NFD set labels with these starts, and so do people.
const SHARED_PREFIXES: [&str; 2] = ["nvidia.com/", "feature.node.kubernetes.io/"];

/// With `psa.enabled`, the operator would set all three itself, and keep no note of their old values.
fn namespace_labels(design: &InstallPlan) -> Labels {
    let mut keys = vec![ENFORCE];
    if design.plan.is_on("psa.enabled") {
        keys.extend([
            "pod-security.kubernetes.io/audit",
            "pod-security.kubernetes.io/warn",
        ]);
    }
    keys.into_iter()
        .map(|key| (key.into(), "privileged".into()))
        .collect()
}

/// What the install would take from others: the name of an object, or the Pod Security level of a namespace.
pub async fn findings(objects: &[Value], cluster: &Cluster) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for wanted in objects {
        let Some(live) = cluster.find(wanted).await? else {
            continue;
        };
        if own::is_ours(&live) {
            continue;
        }
        let level = live["metadata"]["labels"][ENFORCE]
            .as_str()
            .unwrap_or("not set");
        if wanted["kind"] != "Namespace" {
            findings.push(Finding::of("name-taken").with("object", describe(wanted)));
        } else if level != "privileged" {
            let finding = Finding::of("namespace-made-privileged");
            findings.push(
                finding
                    .with("namespace", cluster.namespace())
                    .with("level", level),
            );
        }
    }
    Ok(findings)
}

/// Makes the namespace, or lets the operator's pods into one that is there.
pub async fn prepare_namespace(design: &InstallPlan, found: &Found<'_>) -> Result<()> {
    let cluster = found.cluster;
    let mut wanted = own::namespace(cluster.namespace())?;
    let live = match cluster.find(&wanted).await? {
        Some(live) => live,
        None => {
            own::mark_ours(&mut wanted);
            cluster.apply(&wanted).await?
        }
    };
    let labels = namespace_labels(design);
    let mut original = Original::of(&live).unwrap_or_default();
    if found.state.is_none() {
        // Where an operator has run already, its labels cannot be told from those of the site.
        original.nodes_recorded = found.record.is_none() && found.snapshot.policy.is_none();
        if original.nodes_recorded {
            record_nodes(cluster).await?;
        }
    } else if labels
        .iter()
        .all(|(key, value)| live["metadata"]["labels"][key] == **value)
    {
        return Ok(());
    }
    cluster.merge(&live, &original.patch(&live, &labels)).await
}

async fn record_nodes(cluster: &Cluster) -> Result<()> {
    let nodes = cluster.find_all(&named("v1", "Node", None, ""), "").await?;
    let record = async |node: &Value| {
        let mut found = labels_of(node);
        found.retain(|key, _| SHARED_PREFIXES.iter().any(|prefix| key.starts_with(prefix)));
        // What another NFD has set is listed on the node already.
        for key in crate::facts::nfd::listed_labels(node) {
            found.remove(&key);
        }
        let mut original = Original::of(node).unwrap_or_default();
        if original.found == found {
            return Ok(());
        }
        original.found = found;
        cluster
            .merge(node, &original.patch(node, &Labels::new()))
            .await
    };
    each(AT_ONCE, &nodes, record).await.map(drop)
}

/// Sets `key`, and notes its old value. The labels in `also` are the operands' own, and get no note.
pub async fn label_node(
    cluster: &Cluster,
    name: &str,
    key: &str,
    value: &str,
    also: Value,
) -> Result<()> {
    let Some(node) = cluster.find(&named("v1", "Node", None, name)).await? else {
        return Ok(());
    };
    let wanted = Labels::from([(key.into(), value.into())]);
    let mut patch = Original::of(&node)
        .unwrap_or_default()
        .patch(&node, &wanted);
    crate::values::merge(&mut patch, &json!({"metadata": {"labels": also}}));
    cluster.merge(&node, &patch).await
}
