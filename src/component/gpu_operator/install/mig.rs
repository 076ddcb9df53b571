//! Decides which nodes must be told to divide their GPUs, and when.

use super::operator::GpuOperator;
use crate::component::gpu_operator::readiness::{gpu_nodes, is_operand};
use crate::error::{Error, Result};
use crate::facts::{Node, NotReady, Snapshot};
use crate::format::mig::{CONFIG_LABEL, DISABLED, Layout, NAME_PREFIX, STATE_LABEL};
use crate::messages::t;

const CAPABLE: &str = "nvidia.com/mig.capable";
/// This label is on a node that we cordoned.
pub const CORDON_LABEL: &str = "gpubundle-cordon";

/// Returns the layout that a node should have and has not, whether or not its GPUs can be divided.
///
/// A layout of ours that is no longer wanted is undone. Anyone else's is left alone.
fn other_layout(node: &Node, operator: &GpuOperator) -> Option<String> {
    if !operator.resolved.runs_mig_manager() {
        return None;
    }
    let present = node.label(CONFIG_LABEL).unwrap_or(DISABLED);
    let wanted = match &operator.features.mig {
        Some(layout) => layout.label(),
        None if present.starts_with(NAME_PREFIX) => DISABLED.into(),
        None => return None,
    };
    if wanted == present {
        None
    } else {
        Some(wanted)
    }
}

/// Returns the label that a GPU node must be given, if its layout is to change.
pub fn due_layout(node: &Node, operator: &GpuOperator) -> Option<String> {
    if !node.has_gpu() || node.opted_out() || !node.is_mig_capable() {
        return None;
    }
    other_layout(node, operator)
}

/// Tells whether a node's layout is to change, or will be once GPU feature discovery finds it capable.
pub fn may_become_due(node: &Node, operator: &GpuOperator) -> bool {
    node.label(CAPABLE) != Some("false") && other_layout(node, operator).is_some()
}

/// Tells whether the node's MIG manager knows the layout yet. An older one would report a failure.
pub fn manager_knows_layout(node: &Node, snapshot: &Snapshot, operator: &GpuOperator) -> bool {
    let on_node = snapshot
        .pods
        .iter()
        .filter(|pod| pod.node.as_ref() == Some(&node.name));
    let mut managers = on_node.filter(|pod| pod.ready && is_operand(pod, "nvidia-mig-manager"));
    match &operator.features.mig {
        Some(layout) => managers.any(|pod| pod.config_maps.contains(&layout.name())),
        None => managers.next().is_some(),
    }
}

/// Tells whether our cordon has done its job.
pub fn can_uncordon(node: &Node, operator: &GpuOperator) -> bool {
    node.label(CORDON_LABEL).is_some()
        && node.label(STATE_LABEL) != Some("pending")
        && due_layout(node, operator).is_none()
}

/// Says what MIG still waits for, in a cluster that is otherwise ready.
pub fn outstanding(snapshot: &Snapshot, operator: &GpuOperator) -> Result<Option<NotReady>> {
    let nodes = &snapshot.nodes;
    if let Some(node) = nodes
        .iter()
        .find(|node| due_layout(node, operator).is_some())
    {
        return Ok(Some(NotReady::new(t!(install_mig_waits, node = node.name))));
    }
    if operator.features.mig.as_ref().is_none_or(Layout::is_off) {
        return Ok(None);
    }
    if let Some(node) = gpu_nodes(nodes).find(|node| node.label(CAPABLE).is_none()) {
        return Ok(Some(NotReady::new(t!(
            install_mig_unlabelled,
            node = node.name,
            label = CAPABLE
        ))));
    }
    if !gpu_nodes(nodes).any(|node| node.is_mig_capable()) {
        return Err(Error::failed(t!(install_mig_impossible)).hint(t!(install_mig_impossible_hint)));
    }
    Ok(None)
}
