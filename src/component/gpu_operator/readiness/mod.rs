//! Judges whether the install is really ready and, if it is not, names the first thing that holds it up.
//!
//! The ClusterPolicy says `ready` with no GPU nodes, and while the driver is still building, so the
//! answer comes from the pods and the nodes. An operand is one of the operator's pods on a node, such as
//! the driver or the device plugin.

mod node;
#[cfg(test)]
pub mod tests;
mod workload;

use super::resolve::ResolvedChart;
use crate::catalog::rules::{Operand, RULES};
use crate::facts::{Node, NotReady, Owner, Pod, Snapshot, Workload};
use crate::messages::t;

/// The operator's own pod has this `app` label.
pub const OPERATOR_APP: &str = "gpu-operator";

/// Says how far the install has come.
pub struct Assessment {
    /// Gives each GPU node's name, its stage and what holds it up, in the order of [`gpu_nodes`].
    pub stages: Vec<(String, String, Option<NotReady>)>,
    /// Gives the first thing that holds the install up, or None when everything is ready.
    pub stuck: Option<NotReady>,
}

/// Says what should run.
pub struct Expected {
    /// Lists the operands in the order in which they start.
    operands: Vec<ExpectedOperand>,
    has_policy: bool,
}

struct ExpectedOperand {
    operand: &'static Operand,
    /// This is None where the install may not be ours.
    image: Option<String>,
}

impl Expected {
    /// Expects what `chart` switches on. It must be resolved from the rewritten values, so that its images are the site's.
    pub fn of_plan(chart: &ResolvedChart) -> Self {
        let mut operands = Vec::new();
        for component in &RULES.component {
            if let Some(operand) = &component.operand
                && let Some(slot) = chart.active(&component.key)
            {
                let image = Some(slot.named.to_string());
                operands.push(ExpectedOperand { operand, image });
            }
        }
        Self {
            operands,
            has_policy: chart.effective["clusterPolicy"]["deployCR"] != false,
        }
    }

    /// Expects what the ClusterPolicy switches on, with any image. This suits an install that may not be ours.
    pub fn of_cluster(snapshot: &Snapshot) -> Self {
        let policy = snapshot.policy.as_ref();
        let mut operands = Vec::new();
        for component in &RULES.component {
            if let Some(operand) = &component.operand
                && policy.is_none_or(|policy| policy.enables(&component.key))
            {
                operands.push(ExpectedOperand {
                    operand,
                    image: None,
                });
            }
        }
        Self {
            operands,
            has_policy: policy.is_some(),
        }
    }
}

/// Returns the nodes that have a GPU and are open to the operator.
pub fn gpu_nodes(nodes: &[Node]) -> impl Iterator<Item = &Node> {
    nodes
        .iter()
        .filter(|node| node.has_gpu() && !node.opted_out())
}

/// Tells whether `pod` is one of the pods of `app`.
///
/// A driver's `app` label varies with its kernel and pool; its component label does not.
pub fn is_operand(pod: &Pod, app: &str) -> bool {
    ["app", "app.kubernetes.io/component"]
        .into_iter()
        .filter_map(|key| pod.labels.get(key))
        .any(|name| is_name_of(app, name))
}

/// The operator adds `-daemonset` to some of its names.
fn is_name_of(app: &str, name: &str) -> bool {
    name == app || name.strip_suffix("-daemonset") == Some(app)
}

/// Judges each GPU node, and the install as a whole.
pub fn assess(snapshot: &Snapshot, expected: &Expected) -> Assessment {
    let pods_by_node = snapshot.pods_by_node();
    let mut stages = Vec::new();
    for node in gpu_nodes(&snapshot.nodes) {
        let pods = pods_by_node.get(node.name.as_str());
        let pods = pods.map(Vec::as_slice).unwrap_or_default();
        let status = node::status(node, pods, snapshot, expected);
        stages.push((node.name.clone(), status.stage, status.not_ready));
    }
    let stuck = first_not_ready(&stages, snapshot, expected);
    Assessment { stages, stuck }
}

/// Follows the order in which an install comes up: Helm's workloads, the nodes, the other workloads, the ClusterPolicy.
fn first_not_ready(
    stages: &[(String, String, Option<NotReady>)],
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
        .filter_map(|(_, _, not_ready)| not_ready.as_ref())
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

/// When the operator has not done its part, its own log and the ClusterPolicy say why.
fn waiting_for_operator(mut reason: String, snapshot: &Snapshot) -> NotReady {
    if let Some(policy) = &snapshot.policy
        && let Some(error) = &policy.error
    {
        reason = t!(readiness_with_policy_error, reason, error);
    }
    let operator = snapshot.pods.iter().find(|pod| {
        let app = pod.labels.get("app");
        !pod.finished && app.is_some_and(|app| app == OPERATOR_APP)
    });
    NotReady {
        pod: operator.cloned(),
        ..NotReady::new(reason)
    }
}
