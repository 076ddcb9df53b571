//! Finds the nodes and the GPU pods that a change of the release would disturb.

use std::collections::BTreeSet;

use super::values::Change;
use crate::component::gpu_operator::install::mig;
use crate::component::gpu_operator::install::operator::GpuOperator;
use crate::component::gpu_operator::readiness::is_operand;
use crate::error::Result;
use crate::facts::cluster::{HelmRecord, LiveFacts};
use crate::facts::{Pod, Snapshot};

/// The values whose keys start like this end up in the driver's pod.
const DRIVER_KEYS: [&str; 6] = [
    "driver.",
    "gds.",
    "gdrcopy.",
    "daemonsets.",
    "hostPaths.",
    "operator.version",
];

fn reaches_driver(change: &Change) -> bool {
    DRIVER_KEYS
        .iter()
        .any(|start| change.key.starts_with(start))
        && !change.key.starts_with("driver.upgradePolicy")
}

/// Tells whether a ConfigMap of the drivers gains a key. That changes their mounts, and so restarts them.
fn gains_config_keys(operator: &GpuOperator, live: &LiveFacts) -> Result<bool> {
    for wanted in operator.repo_config_maps(None)? {
        if let Some(existing) = live.objects.get(&wanted.reference())
            && let Some(data) = wanted.body["data"].as_object()
            && data.keys().any(|key| existing.body["data"][key].is_null())
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Names the nodes whose driver will restart, in sorted order. An unfinished upgrade also restarts one.
pub fn driver_restarts(
    record: &HelmRecord,
    operator: &GpuOperator,
    changes: &[Change],
    snapshot: &Snapshot,
    live: &LiveFacts,
) -> Result<Vec<String>> {
    let all_restart = gains_config_keys(operator, live)?
        || record.chart != operator.bundle.chart.chart.version
        || changes.iter().any(reaches_driver);
    let mut nodes = BTreeSet::new();
    if all_restart {
        for pod in &snapshot.pods {
            if is_operand(pod, "nvidia-driver") {
                nodes.extend(pod.node.clone());
            }
        }
    }
    for node in &snapshot.nodes {
        if node.upgrade_state().is_some() {
            nodes.insert(node.name.clone());
        }
    }
    Ok(nodes.into_iter().collect())
}

/// Names the nodes whose MIG layout will change.
pub fn mig_changes(operator: &GpuOperator, snapshot: &Snapshot) -> Vec<String> {
    snapshot
        .nodes
        .iter()
        .filter(|node| mig::due_layout(node, operator).is_some())
        .map(|node| node.name.clone())
        .collect()
}

/// Names the pods that run on one of `nodes`, as `namespace/name`.
pub fn pods_on(nodes: &[&String], pods: &[Pod]) -> Vec<String> {
    let mut names = Vec::new();
    for pod in pods {
        if let Some(node) = &pod.node
            && nodes.contains(&node)
        {
            names.push(pod.full_name());
        }
    }
    names
}
