//! Which nodes must be told to divide their GPUs, and when. No I/O.

use super::plan::InstallPlan;
use crate::component::gpu_operator::readiness::{gpu_nodes, is_operand};
use crate::error::{Error, Result};
use crate::facts::NotReady;
use crate::facts::{Node, Snapshot};
use crate::format::mig::{CONFIG_LABEL, DISABLED, Layout, NAME_PREFIX, STATE_LABEL};

const CAPABLE: &str = "nvidia.com/mig.capable";
/// On a node that we cordoned.
pub const HELD_LABEL: &str = "gpubundle-cordon";

/// Each with its new label. A layout of ours that is no longer wanted is undone; anyone else's is left alone.
pub fn due<'a>(nodes: &'a [Node], design: &InstallPlan) -> Vec<(&'a Node, String)> {
    let wanted = |node: &'a Node| {
        let now = node.label(CONFIG_LABEL).unwrap_or(DISABLED);
        let label = design
            .usage
            .mig
            .as_ref()
            .map(Layout::label)
            .or(now.starts_with(NAME_PREFIX).then(|| DISABLED.into()))?;
        (node.label(CAPABLE) == Some("true") && label != now).then_some((node, label))
    };
    gpu_nodes(nodes)
        .filter(|_| design.plan.active("migManager").is_some())
        .filter_map(wanted)
        .collect()
}

/// Whether the node's MIG manager knows the layout yet. An older one would report a failure.
pub fn can_take(node: &Node, snapshot: &Snapshot, design: &InstallPlan) -> bool {
    let mut managers = snapshot.pods.iter().filter(|pod| {
        pod.ready && pod.node.as_ref() == Some(&node.name) && is_operand(pod, "nvidia-mig-manager")
    });
    managers.any(|pod| {
        design
            .usage
            .mig
            .as_ref()
            .is_none_or(|layout| pod.config_maps.contains(&layout.name()))
    })
}

/// Whether our cordon has done its job.
pub fn can_release(node: &Node, design: &InstallPlan) -> bool {
    node.label(HELD_LABEL).is_some()
        && node.label(STATE_LABEL) != Some("pending")
        && due(std::slice::from_ref(node), design).is_empty()
}

/// For a cluster that is otherwise ready.
pub fn outstanding(snapshot: &Snapshot, design: &InstallPlan) -> Result<Option<NotReady>> {
    if let Some((node, _)) = due(&snapshot.nodes, design).first() {
        return Ok(Some(NotReady::new(format!(
            "node {} waits for its MIG manager, or for its GPU pods to end",
            node.name
        ))));
    }
    if design.usage.mig.as_ref().is_none_or(Layout::is_off) {
        return Ok(None);
    }
    if let Some(node) = gpu_nodes(&snapshot.nodes).find(|node| node.label(CAPABLE).is_none()) {
        return Ok(Some(NotReady::new(format!(
            "node {} has no label {CAPABLE}, which GPU feature discovery sets",
            node.name
        ))));
    }
    if !gpu_nodes(&snapshot.nodes).any(|node| node.label(CAPABLE) == Some("true")) {
        return Err(Error::failed(
            "a MIG layout was asked for, and no node has a GPU that can be divided",
        )
        .hint("run `gpubundle install --mig none`"));
    }
    Ok(None)
}
