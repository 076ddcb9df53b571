//! Judges whether the install is really ready and, if it is not, names the first thing that holds it up.
//!
//! The ClusterPolicy says `ready` with no GPU nodes, and while the driver is still building, so the
//! answer comes from the pods and the nodes. An operand is one of the operator's pods on a node, such as
//! the driver or the device plugin.

mod expected;
mod node;
mod operator;
#[cfg(test)]
pub mod tests;
mod workload;

pub use expected::Expected;
use operator::waiting_for_operator;
pub use operator::{OPERATOR_APP, is_operand};

use crate::facts::{Node, NotReady, Owner, Snapshot, Workload};
use crate::messages::t;

/// Says how far the install has come.
pub struct Assessment {
    /// Has an entry for each GPU node, in the order of [`gpu_nodes`].
    pub nodes: Vec<NodeStage>,
    /// Gives the first thing that holds the install up, or None when everything is ready.
    pub not_ready: Option<NotReady>,
}

/// Says how far one GPU node has come.
pub struct NodeStage {
    pub name: String,
    /// Sums it up in a few words, for a table or a line of progress.
    pub stage: String,
    /// Gives what holds the node up, or None when it is ready.
    pub not_ready: Option<NotReady>,
}

/// Returns the nodes that have a GPU and are open to the operator.
pub fn gpu_nodes(nodes: &[Node]) -> impl Iterator<Item = &Node> {
    nodes
        .iter()
        .filter(|node| node.has_gpu() && !node.opted_out())
}

/// Judges each GPU node, and the install as a whole.
pub fn assess(snapshot: &Snapshot, expected: &Expected) -> Assessment {
    let pods_by_node = snapshot.pods_by_node();
    let mut stages = Vec::new();
    for node in gpu_nodes(&snapshot.nodes) {
        let pods = pods_by_node.get(node.name.as_str());
        let pods = pods.map(Vec::as_slice).unwrap_or_default();
        let status = node::status(node, pods, snapshot, expected);
        stages.push(NodeStage {
            name: node.name.clone(),
            stage: status.stage,
            not_ready: status.not_ready,
        });
    }
    let not_ready = first_not_ready(&stages, snapshot, expected);
    Assessment {
        nodes: stages,
        not_ready,
    }
}

/// Follows the order in which an install comes up: Helm's workloads, the nodes, the other workloads, the ClusterPolicy.
fn first_not_ready(
    stages: &[NodeStage],
    snapshot: &Snapshot,
    expected: &Expected,
) -> Option<NotReady> {
    let (of_release, others): (Vec<_>, Vec<_>) = snapshot
        .workloads
        .iter()
        .partition(|workload| workload.owner == Owner::Release);
    if let Some(not_ready) = worst_workload(&of_release, snapshot, expected) {
        return Some(not_ready);
    }
    if stages.is_empty() {
        return Some(no_gpu_nodes(&snapshot.nodes));
    }
    let worst_node = stages
        .iter()
        .filter_map(|node| node.not_ready.as_ref())
        .min_by_key(|not_ready| faults_first(not_ready));
    if let Some(not_ready) = worst_node {
        return Some(not_ready.clone());
    }
    if let Some(not_ready) = worst_workload(&others, snapshot, expected) {
        return Some(not_ready);
    }
    let policy_is_ready = snapshot.policy.as_ref().is_some_and(|policy| policy.ready);
    if expected.has_policy && !policy_is_ready {
        return Some(waiting_for_operator(
            t!(readiness_policy_not_ready),
            snapshot,
        ));
    }
    None
}

fn worst_workload(
    workloads: &[&Workload],
    snapshot: &Snapshot,
    expected: &Expected,
) -> Option<NotReady> {
    workloads
        .iter()
        .filter_map(|workload| workload::not_ready(workload, snapshot, expected))
        .min_by_key(faults_first)
}

/// Sorts a pod that has gone wrong before one that merely waits, because it says more.
fn faults_first(not_ready: &NotReady) -> bool {
    !not_ready.has_faulty_pod()
}

/// Returns what holds up the workload called `name`, or None if it is ready.
pub fn awaited(name: &str, snapshot: &Snapshot) -> Option<NotReady> {
    match snapshot.workload(name) {
        Some(found) => workload::not_ready(found, snapshot, &Expected::of_cluster(snapshot)),
        None => Some(NotReady::new(t!(
            readiness_workload_absent,
            workload = name
        ))),
    }
}

fn no_gpu_nodes(nodes: &[Node]) -> NotReady {
    if nodes.is_empty() || nodes.iter().any(|node| node.ready && !node.is_discovered()) {
        return NotReady::new(t!(readiness_no_gpu_node_known));
    }
    NotReady {
        no_gpus: true,
        ..NotReady::new(t!(readiness_no_gpu_node))
    }
}
