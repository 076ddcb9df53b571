//! Finds the places where the install is not ready, so that only their logs and events need be read.

use crate::component::gpu_operator::readiness::{self, Expected, OPERATOR_APP, is_operand};
use crate::facts::{Node, NotReady, Pod, Snapshot};
use crate::messages::t;
use crate::object::own::PACKAGES;

/// Says where the install stops, on one node or for the whole cluster.
pub struct Suspect<'a> {
    /// This is None for the whole cluster.
    pub node: Option<&'a Node>,
    /// Gives the first thing there that is not ready.
    pub stuck: NotReady,
    /// Lists the node's other pods that have failed. They may only be waiting on the first.
    pub others: Vec<&'a Pod>,
    /// The thing that is not ready is the server from which the drivers get their packages.
    pub is_package_server: bool,
}

/// Returns the suspects, with the whole cluster first if it is one. With `only`, other nodes are left out.
pub fn suspects<'a>(snapshot: &'a Snapshot, only: Option<&str>) -> Vec<Suspect<'a>> {
    let assessment = readiness::assess(snapshot, &Expected::of_cluster(snapshot));
    let pods_by_node = snapshot.pods_by_node();
    let mut suspects = Vec::new();
    for (node, (_, _, not_ready)) in readiness::gpu_nodes(&snapshot.nodes).zip(assessment.stages) {
        if let Some(not_ready) = not_ready
            && only.is_none_or(|name| name == node.name)
        {
            let pods = pods_by_node.get(node.name.as_str());
            let pods = pods.map(Vec::as_slice).unwrap_or_default();
            suspects.push(node_suspect(node, not_ready, pods));
        }
    }

    // An operator that is down, or the drivers' package server, explains every node.
    // Other trouble of the whole cluster matters only if no node has any.
    let operator_is_down = assessment.stuck.as_ref().is_some_and(is_operator_down);
    if !operator_is_down && is_package_server_down(snapshot) {
        suspects.insert(0, package_server_suspect(snapshot));
    } else if let Some(not_ready) = assessment.stuck
        && (operator_is_down || (suspects.is_empty() && only.is_none()))
    {
        suspects.insert(0, cluster_suspect(not_ready, snapshot));
    }
    suspects
}

fn node_suspect<'a>(node: &'a Node, not_ready: NotReady, pods: &[&'a Pod]) -> Suspect<'a> {
    let first = not_ready.pod.as_ref().map(|pod| &pod.uid);
    let others = pods
        .iter()
        .copied()
        .filter(|pod| pod.faulty && !pod.ready && Some(&pod.uid) != first)
        .collect();
    Suspect {
        node: Some(node),
        stuck: not_ready,
        others,
        is_package_server: false,
    }
}

fn cluster_suspect(not_ready: NotReady, snapshot: &Snapshot) -> Suspect<'static> {
    let is_package_server = snapshot
        .workload(PACKAGES)
        .is_some_and(|server| not_ready.uid.as_ref() == Some(&server.uid));
    Suspect {
        node: None,
        stuck: not_ready,
        others: Vec::new(),
        is_package_server,
    }
}

fn package_server_suspect(snapshot: &Snapshot) -> Suspect<'static> {
    let not_ready = readiness::awaited(PACKAGES, snapshot)
        .unwrap_or_else(|| NotReady::new(t!(diagnose_workload_has_no_pod, workload = PACKAGES)));
    Suspect {
        node: None,
        stuck: not_ready,
        others: Vec::new(),
        is_package_server: true,
    }
}

fn is_operator_down(not_ready: &NotReady) -> bool {
    let pod = not_ready.pod.as_ref();
    pod.is_some_and(|pod| !pod.ready && is_operand(pod, OPERATOR_APP))
}

fn is_package_server_down(snapshot: &Snapshot) -> bool {
    let has_ready_pod = snapshot
        .pods
        .iter()
        .any(|pod| pod.ready && is_operand(pod, PACKAGES));
    snapshot.workload(PACKAGES).is_some() && !has_ready_pod
}
