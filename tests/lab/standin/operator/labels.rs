//! The labels that the operator puts on a node. No I/O.
//!
//! Follows `labelGPUNodes` and `applyDriverAutoUpgradeAnnotation` in NVIDIA/gpu-operator v24.9.0,
//! controllers/state_manager.go, for container workloads.

use serde_json::{Map, Value, json};

use super::upgrade::STATE;
use crate::object::{annotation, label};

const PRESENT: &str = "nvidia.com/gpu.present";
const MIG_CONFIG: &str = "nvidia.com/mig.config";
const AUTO_UPGRADE: &str = "nvidia.com/gpu-driver-upgrade-enabled";

const FOR_CONTAINERS: [&str; 8] = [
    "driver",
    "gpu-feature-discovery",
    "container-toolkit",
    "device-plugin",
    "dcgm",
    "dcgm-exporter",
    "node-status-exporter",
    "operator-validator",
];
const FOR_VIRTUAL_MACHINES: [&str; 7] = [
    "sandbox-device-plugin",
    "sandbox-validator",
    "vfio-manager",
    "kata-manager",
    "cc-manager",
    "vgpu-manager",
    "vgpu-device-manager",
];

pub fn deploy_label(operand: &str) -> String {
    format!("nvidia.com/gpu.deploy.{operand}")
}

fn has_gpu(node: &Value) -> bool {
    label(node, "feature.node.kubernetes.io/pci-10de.present") == Some("true")
}

/// The ending of the driver's tag, such as `ubuntu22.04`. The first GPU node decides it for all.
pub fn os_tag(nodes: &[Value]) -> Option<String> {
    let first = nodes.iter().find(|node| has_gpu(node))?;
    let id = label(first, "feature.node.kubernetes.io/system-os_release.ID")?;
    let version = label(
        first,
        "feature.node.kubernetes.io/system-os_release.VERSION_ID",
    )?;
    Some(format!("{id}{version}"))
}

/// Gives `None` if the node is as it should be. `spec` is the ClusterPolicy's.
pub fn patch(node: &Value, spec: &Value) -> Option<Value> {
    let auto_upgrade = spec["driver"]["upgradePolicy"]["autoUpgrade"] == true;
    let mut labels = wanted_labels(node, spec);
    if !auto_upgrade {
        labels.insert(STATE.into(), Value::Null);
    }
    labels.retain(|key, value| label(node, key) != value.as_str());

    let mut annotations = Map::new();
    let marker = if auto_upgrade { Some("true") } else { None };
    if has_gpu(node) && annotation(node, AUTO_UPGRADE) != marker {
        annotations.insert(AUTO_UPGRADE.into(), marker.into());
    }
    if labels.is_empty() && annotations.is_empty() {
        return None;
    }
    // The version keeps this from overwriting a label that was set a moment ago.
    let version = &node["metadata"]["resourceVersion"];
    Some(
        json!({"metadata": {"resourceVersion": version, "labels": labels, "annotations": annotations}}),
    )
}

/// A null stands for a label that must be absent.
fn wanted_labels(node: &Value, spec: &Value) -> Map<String, Value> {
    let mut labels = Map::new();
    if !has_gpu(node) && label(node, PRESENT) != Some("true") {
        return labels;
    }
    labels.insert(PRESENT.into(), has_gpu(node).to_string().into());
    for operand in FOR_VIRTUAL_MACHINES {
        labels.insert(deploy_label(operand), Value::Null);
    }

    let is_mig_capable = label(node, "nvidia.com/mig.capable") == Some("true");
    let takes_operands = has_gpu(node) && label(node, &deploy_label("operands")) != Some("false");
    for operand in FOR_CONTAINERS.into_iter().chain(["mig-manager"]) {
        let key = deploy_label(operand);
        if !takes_operands {
            labels.insert(key, Value::Null);
        } else if label(node, &key).is_none() && (operand != "mig-manager" || is_mig_capable) {
            // A label that exists is kept, whatever its value.
            labels.insert(key, "true".into());
        }
    }

    let manager = &spec["migManager"];
    let has_layout = !label(node, MIG_CONFIG).unwrap_or_default().is_empty();
    if is_mig_capable
        && !has_layout
        && manager["enabled"] != false
        && manager["config"]["default"] == "all-disabled"
    {
        labels.insert(MIG_CONFIG.into(), "all-disabled".into());
    }
    labels
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deploy_label_that_exists_is_kept() {
        let node = json!({"metadata": {"labels": {
            "feature.node.kubernetes.io/pci-10de.present": "true",
            "nvidia.com/gpu.deploy.device-plugin": "paused-for-driver-upgrade",
        }}});
        let patch = patch(&node, &json!({})).unwrap_or_default();
        assert_eq!(label(&patch, "nvidia.com/gpu.deploy.driver"), Some("true"));
        assert_eq!(
            patch["metadata"]["labels"].get("nvidia.com/gpu.deploy.device-plugin"),
            None
        );
    }

    #[test]
    fn a_node_that_loses_its_gpu_label_loses_its_operands() {
        let node = json!({"metadata": {"labels": {PRESENT: "true", "nvidia.com/gpu.deploy.driver": "false"}}});
        let patch = patch(&node, &json!({})).unwrap_or_default();
        assert_eq!(
            patch["metadata"]["labels"],
            json!({PRESENT: "false", "nvidia.com/gpu.deploy.driver": null})
        );
    }
}
