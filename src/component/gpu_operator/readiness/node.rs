//! Judges one GPU node.
//!
//! A node is ready when the operator has labelled it, each of its operands is ready, no change of its driver or
//! its MIG layout is under way, and it offers GPUs.

use super::expected::Expected;
use super::operator::{is_operand, waiting_for_operator};
use crate::catalog::rules::Operand;
use crate::facts::{Node, NotReady, Pod, Snapshot, UPGRADE_LABEL, list_resources};
use crate::format::mig;
use crate::messages::t;

/// Says how far one node has come.
pub struct Status {
    /// Sums it up in a few words, for a table or a line of progress.
    pub stage: String,
    /// This is None when the node is ready.
    pub not_ready: Option<NotReady>,
}

impl Status {
    fn waiting(stage: String, not_ready: NotReady) -> Self {
        Self {
            stage,
            not_ready: Some(not_ready),
        }
    }

    fn ready(node: &Node) -> Self {
        let stage = if node.gpus.is_empty() {
            t!(readiness_stage_ready)
        } else {
            t!(
                readiness_stage_ready_with_gpus,
                gpus = list_resources(&node.gpus)
            )
        };
        Self {
            stage,
            not_ready: None,
        }
    }
}

/// Pairs an operand that should run on the node with its pod there.
struct NodeOperand<'a> {
    operand: &'static Operand,
    pod: Option<&'a Pod>,
}

impl NodeOperand<'_> {
    fn is_ready(&self) -> bool {
        self.pod.is_some_and(|pod| pod.ready)
    }

    fn is_faulty(&self) -> bool {
        self.pod.is_some_and(|pod| pod.faulty)
    }

    fn waits_in_init_container(&self) -> bool {
        self.pod
            .is_some_and(|pod| !pod.faulty && pod.state.starts_with("Init"))
    }

    /// Makes a reason that points to this operand's pod, whose log may say more.
    fn blamed_for(&self, reason: String) -> NotReady {
        NotReady {
            pod: self.pod.cloned(),
            ..NotReady::new(reason)
        }
    }
}

/// Returns the status of `node`. `pods` are the pods on it.
pub fn status(node: &Node, pods: &[&Pod], snapshot: &Snapshot, expected: &Expected) -> Status {
    if !node.ready {
        let reason = t!(readiness_node_not_ready, node = node.name);
        return Status::waiting(t!(readiness_stage_node_not_ready), NotReady::new(reason));
    }
    let operands = operands_on(node, pods, expected);
    if operands.is_empty() {
        let reason = t!(readiness_node_not_labelled, node = node.name);
        let not_ready = waiting_for_operator(reason, snapshot);
        return Status::waiting(t!(readiness_stage_waiting_for_operator), not_ready);
    }
    waiting_for_operand(node, &operands, snapshot)
        .or_else(|| waiting_for_upgrade(node))
        .or_else(|| waiting_for_mig(node, &operands))
        .or_else(|| waiting_for_gpus(node, &operands))
        .unwrap_or_else(|| Status::ready(node))
}

/// Returns the operands for which the operator has labelled `node`, in the order in which they start.
fn operands_on<'a>(node: &Node, pods: &[&'a Pod], expected: &Expected) -> Vec<NodeOperand<'a>> {
    let mut operands = Vec::new();
    for operand in expected.operands.iter().map(|expected| expected.operand) {
        if node.deploy_label(&operand.deploy) != Some("true") {
            continue;
        }
        // A pod on its way out counts only if there is no other.
        let pod = pods
            .iter()
            .copied()
            .filter(|pod| is_operand(pod, &operand.app))
            .min_by_key(|pod| pod.terminating || pod.finished);
        operands.push(NodeOperand { operand, pod });
    }
    operands
}

fn waiting_for_operand(
    node: &Node,
    operands: &[NodeOperand],
    snapshot: &Snapshot,
) -> Option<Status> {
    let mut not_ready = operands.iter().filter(|operand| !operand.is_ready());
    let mut cause = not_ready.next()?;
    // A pod that sits in an init container is waiting for another, so a later one that has failed is the cause.
    if cause.waits_in_init_container()
        && let Some(faulty) = not_ready.find(|operand| operand.is_faulty())
    {
        cause = faulty;
    }
    let operand = &cause.operand.deploy;
    let status = match cause.pod {
        Some(pod) => Status::waiting(
            t!(readiness_stage_operand, operand, state = pod.state),
            NotReady::on_pod(pod),
        ),
        None => Status::waiting(
            t!(readiness_stage_no_pod, operand),
            missing_pod(node, cause.operand, snapshot),
        ),
    };
    Some(status)
}

/// If the operand's DaemonSet exists, its events say why there is no pod. If not, the operator's log does.
fn missing_pod(node: &Node, operand: &Operand, snapshot: &Snapshot) -> NotReady {
    let daemon_set = snapshot
        .workloads
        .iter()
        .find(|workload| workload.name.starts_with(&operand.app));
    let Some(daemon_set) = daemon_set else {
        let reason = t!(readiness_no_pod, node = node.name, operand = operand.deploy);
        return waiting_for_operator(reason, snapshot);
    };
    let reason = t!(
        readiness_no_pod_of_daemon_set,
        node = node.name,
        operand = operand.deploy,
        daemon_set = daemon_set.name
    );
    NotReady {
        uid: Some(daemon_set.uid.clone()),
        ..NotReady::new(reason)
    }
}

fn waiting_for_upgrade(node: &Node) -> Option<Status> {
    let state = node.upgrade_state()?;
    let reason = t!(
        readiness_node_labelled,
        node = node.name,
        label = UPGRADE_LABEL,
        value = state
    );
    let stage = t!(readiness_stage_upgrade, state);
    Some(Status::waiting(stage, NotReady::new(reason)))
}

fn waiting_for_mig(node: &Node, operands: &[NodeOperand]) -> Option<Status> {
    let manager = operands
        .iter()
        .find(|found| found.operand.deploy == "mig-manager")?;
    let state = node.label(mig::STATE_LABEL)?;
    if state == "success" {
        return None;
    }
    let reason = t!(
        readiness_node_labelled,
        node = node.name,
        label = mig::STATE_LABEL,
        value = state
    );
    let stage = t!(readiness_stage_mig, state);
    Some(Status::waiting(stage, manager.blamed_for(reason)))
}

fn waiting_for_gpus(node: &Node, operands: &[NodeOperand]) -> Option<Status> {
    if !node.gpus.is_empty() {
        return None;
    }
    let plugin = operands
        .iter()
        .find(|found| found.operand.deploy.ends_with("device-plugin"))?;
    let reason = t!(readiness_no_allocatable_gpu, node = node.name);
    let stage = t!(readiness_stage_no_allocatable_gpu);
    Some(Status::waiting(stage, plugin.blamed_for(reason)))
}
