//! Judges each round of waiting, and says what nodes need from us: a MIG layout, or room for a new driver.

use super::mig::{self, CORDON_LABEL};
use super::operator::GpuOperator;
use crate::component::gpu_operator::nodes;
use crate::component::gpu_operator::readiness::{Expected, assess, gpu_nodes};
use crate::component::{Context, Progress, Round};
use crate::error::Result;
use crate::facts::{Node, Pod, Snapshot, UPGRADE_LABEL};
use crate::format::mig::{CONFIG_LABEL, STATE_LABEL};
use crate::messages::t;
use crate::object::Labels;
use crate::plan::listing::ANY;
use crate::plan::{NodeAction, NodeStep, Possible, Trigger};

fn cordon(node: &str) -> NodeStep {
    NodeAction::Cordon {
        label: CORDON_LABEL,
        reason: "mig",
    }
    .on(node)
}

fn uncordon(node: &str) -> NodeStep {
    NodeAction::Uncordon {
        label: CORDON_LABEL,
    }
    .on(node)
}

fn evict(namespace: &str, pod: &str, node: &str) -> NodeStep {
    NodeAction::Evict {
        namespace: namespace.into(),
        pod: pod.into(),
    }
    .on(node)
}

fn ask_for_layout(node: &str, layout: &str) -> NodeStep {
    let action = NodeAction::Label {
        recorded: Labels::from([(CONFIG_LABEL.into(), layout.into())]),
        // Otherwise the state of the last layout would pass for this one's.
        unrecorded: Labels::from([(STATE_LABEL.into(), "pending".into())]),
    };
    NodeStep {
        note: Some(t!(install_asking_for_layout, node, layout)),
        ..action.on(node)
    }
}

fn retry_upgrade(node: &str) -> NodeStep {
    let unrecorded = Labels::from([(UPGRADE_LABEL.into(), "upgrade-required".into())]);
    NodeAction::Label {
        recorded: Labels::new(),
        unrecorded,
    }
    .on(node)
}

/// Lists every step that `judge` may ask for, as far as today's facts tell.
pub fn possible_steps(operator: &GpuOperator, context: &Context<'_>) -> Vec<Possible> {
    let all_nodes = &context.facts.snapshot.nodes;
    let mut possible = Vec::new();
    let mut add = |trigger, step| possible.push(Possible { step, trigger });

    for node in nodes::candidates(all_nodes) {
        let may_change = mig::may_become_due(node, operator);
        let is_cordoned_for_it =
            may_change && context.agreed.contains(&node.name) && !node.cordoned;
        if is_cordoned_for_it {
            add(Trigger::MigLayoutChanges, cordon(&node.name));
        }
        if may_change {
            add(Trigger::MigLayoutChanges, ask_for_layout(&node.name, ANY));
        }
        if is_cordoned_for_it {
            add(Trigger::MigLayoutChanges, uncordon(&node.name));
        }
    }
    // An earlier run may have left its cordon, on any node.
    for node in all_nodes {
        if node.label(CORDON_LABEL).is_some() {
            add(Trigger::MigLayoutChanges, uncordon(&node.name));
        }
    }
    for pod in &context.live.gpu_pods {
        if let Some(node) = &pod.node
            && context.agreed.contains(node)
            && pod.namespace != operator.namespace()
        {
            add(Trigger::PodHoldsGpu, evict(&pod.namespace, &pod.name, node));
        }
    }
    // The consent is for nodes, so it also covers a pod that starts there later.
    if !context.agreed.is_empty() {
        add(Trigger::PodHoldsGpu, evict(ANY, ANY, ANY));
    }
    if context.facts.deployed.is_some() {
        add(Trigger::DriverUpgradeFails, retry_upgrade(ANY));
    }
    possible
}

/// Names the nodes that must be free of GPU pods before they can go on.
pub fn nodes_to_clear(operator: &GpuOperator, snapshot: &Snapshot) -> Vec<String> {
    let mut names = Vec::new();
    for node in gpu_nodes(&snapshot.nodes) {
        let can_divide = mig::due_layout(node, operator).is_some()
            && mig::manager_knows_layout(node, snapshot, operator);
        if can_divide || node.has_failed_upgrade() {
            names.push(node.name.clone());
        }
    }
    names
}

/// Says how far the nodes have come, and which steps they need now.
pub fn judge(operator: &GpuOperator, round: &Round<'_>) -> Result<Progress> {
    let snapshot = round.snapshot;
    let mut progress = Progress {
        clearing: round.clearing.clone(),
        ..Progress::default()
    };
    // NFD may only now have told which nodes matter.
    if operator.nodes_were_checked {
        let known: Vec<Node> = snapshot
            .nodes
            .iter()
            .filter(|node| node.has_gpu())
            .cloned()
            .collect();
        progress.findings = nodes::check(&known, &operator.coverage);
    }
    divide_gpus(operator, round, &mut progress);
    retry_upgrades(operator, round, &mut progress);

    let assessment = assess(snapshot, &Expected::of_chart(&operator.resolved));
    progress.stages = assessment
        .nodes
        .into_iter()
        .map(|node| (node.name, node.stage))
        .collect();
    progress.not_ready = assessment.not_ready;
    if progress.not_ready.is_none() {
        progress.not_ready = mig::outstanding(snapshot, operator)?;
    }
    Ok(progress)
}

fn divide_gpus(operator: &GpuOperator, round: &Round<'_>, progress: &mut Progress) {
    for node in gpu_nodes(&round.snapshot.nodes) {
        let Some(layout) = mig::due_layout(node, operator) else {
            continue;
        };
        if !mig::manager_knows_layout(node, round.snapshot, operator) {
            continue;
        }
        // The MIG manager stops only the operands, and fails on a GPU that is in use.
        if round.agreed.contains(&node.name) && !node.cordoned {
            progress.steps.push(cordon(&node.name));
            continue;
        }
        let pods = users_gpu_pods(node, operator, round);
        clear(node, &pods, round, progress);
        if pods.is_empty() {
            progress.steps.push(ask_for_layout(&node.name, &layout));
        }
    }
    for node in &round.snapshot.nodes {
        if mig::can_uncordon(node, operator) {
            progress.steps.push(uncordon(&node.name));
        }
    }
}

/// The operator gives up on a pod that has no controller or has an emptyDir, and leaves the node cordoned.
fn retry_upgrades(operator: &GpuOperator, round: &Round<'_>, progress: &mut Progress) {
    for node in gpu_nodes(&round.snapshot.nodes).filter(|node| node.has_failed_upgrade()) {
        let pods = users_gpu_pods(node, operator, round);
        clear(node, &pods, round, progress);
        if !pods.is_empty() {
            progress.clearing.insert(node.name.clone());
        } else if round.clearing.contains(&node.name) {
            progress.clearing.remove(&node.name);
            progress.steps.push(retry_upgrade(&node.name));
        }
    }
}

fn users_gpu_pods<'a>(node: &Node, operator: &GpuOperator, round: &Round<'a>) -> Vec<&'a Pod> {
    let on_node = round
        .gpu_pods
        .iter()
        .filter(|pod| pod.node.as_ref() == Some(&node.name));
    on_node
        .filter(|pod| pod.namespace != operator.namespace())
        .collect()
}

/// Evicts these pods if the user has agreed, and otherwise says that they are in the way.
fn clear(node: &Node, pods: &[&Pod], round: &Round<'_>, progress: &mut Progress) {
    for pod in pods.iter().filter(|pod| !pod.terminating) {
        if round.agreed.contains(&node.name) {
            progress
                .steps
                .push(evict(&pod.namespace, &pod.name, &node.name));
        } else {
            let pod = pod.full_name();
            progress
                .obstacles
                .push(t!(install_eviction_not_agreed, node = node.name, pod));
        }
    }
}
