//! Stand-in for the driver's init container. It stops the node's other operands, unloads an earlier driver,
//! and lets the operands start again.
//!
//! Follows `uninstall_driver` in NVIDIA/k8s-driver-manager v0.7.0, driver-manager. Every running GPU pod counts
//! as using the driver. It looks for no driver on the host, and evicts no pod when `autoUpgrade` is off.

use std::time::Duration;
use std::{env, fs};

use serde_json::{Map, Value};

use crate::api::Api;
use crate::object::{is_gpu_pod, label, list, text};
use crate::{Result, log};

const PAUSED: &str = "paused-for-driver-upgrade";
/// The stand-in driver makes this file in place of loading a kernel module.
const MODULE: &str = "/run/nvidia/module-loaded";

/// These labels are always written, with an empty value if the node lacks them.
const CLIENTS: [&str; 10] = [
    "operator-validator",
    "container-toolkit",
    "device-plugin",
    "gpu-feature-discovery",
    "dcgm-exporter",
    "dcgm",
    "nvsm",
    "sandbox-device-plugin",
    "sandbox-validator",
    "vgpu-device-manager",
];

pub async fn run() -> Result {
    let api = Api::new()?;
    let node_name = env::var("NODE_NAME")?;
    let node = api.node(&node_name).await?;

    log::plain(
        "Shutting down all GPU clients on the current node by disabling their component-specific nodeSelector labels",
    );
    let paused_labels = client_labels(&node, paused);
    api.label_node(&node_name, paused_labels.clone().into())
        .await?;
    let outcome = unload_driver(&api, &node_name, &paused_labels).await;

    log::plain(
        "Rescheduling all GPU clients on the current node by enabling their component-specific nodeSelector labels",
    );
    api.label_node(&node_name, client_labels(&node, resumed).into())
        .await?;
    outcome
}

async fn unload_driver(api: &Api, node_name: &str, paused_labels: &Map<String, Value>) -> Result {
    let mut pods = api.pods_on(node_name).await?;
    while pods
        .iter()
        .any(|pod| is_operand_to_stop(pod, &api.namespace, paused_labels))
    {
        tokio::time::sleep(Duration::from_secs(1)).await;
        pods = api.pods_on(node_name).await?;
    }
    if !fs::exists(MODULE)? {
        return Ok(());
    }
    log::plain("Unloading NVIDIA driver kernel modules...");
    if pods
        .iter()
        .any(|pod| is_gpu_pod(pod) && pod["status"]["phase"] == "Running")
    {
        log::plain("Could not unload NVIDIA driver kernel modules, driver is in use");
        return Err("Failed to uninstall nvidia driver components".into());
    }
    fs::remove_file(MODULE)?;
    Ok(())
}

fn is_operand_to_stop(pod: &Value, namespace: &str, paused_labels: &Map<String, Value>) -> bool {
    let Some(selector) = pod["spec"]["nodeSelector"].as_object() else {
        return false;
    };
    let has_daemon_set = list(&pod["metadata"]["ownerReferences"])
        .iter()
        .any(|owner| owner["kind"] == "DaemonSet");
    let is_paused = selector.keys().any(|key| paused_labels.contains_key(key));
    text(&pod["metadata"]["namespace"]) == namespace && has_daemon_set && is_paused
}

fn client_labels(node: &Value, change: fn(&str) -> String) -> Map<String, Value> {
    let mut labels = Map::new();
    for client in CLIENTS {
        let key = format!("nvidia.com/gpu.deploy.{client}");
        let value = change(label(node, &key).unwrap_or_default());
        labels.insert(key, value.into());
    }
    let key = "nvidia.com/gpu.deploy.mig-manager";
    if let Some(value) = label(node, key) {
        labels.insert(key.into(), change(value).into());
    }
    labels
}

fn paused(value: &str) -> String {
    if value == "true" {
        return PAUSED.into();
    }
    if value.is_empty() || value == "false" || value.contains(PAUSED) {
        return value.into();
    }
    format!("{value}_{PAUSED}")
}

fn resumed(value: &str) -> String {
    if value == PAUSED {
        return "true".into();
    }
    value.replace(PAUSED, "").replace('_', "")
}
