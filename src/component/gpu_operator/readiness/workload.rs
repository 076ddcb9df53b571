//! Judges one Deployment or DaemonSet.
//!
//! A workload is ready when its pods are, when it has rolled out, and when it has the image that we expect.

use std::collections::HashSet;

use super::expected::Expected;
use super::operator::{is_name_of, waiting_for_operator};
use crate::facts::{NotReady, Owner, Snapshot, Workload};
use crate::messages::t;

/// Returns what holds up `workload`, or None if it is ready.
pub fn not_ready(
    workload: &Workload,
    snapshot: &Snapshot,
    expected: &Expected,
) -> Option<NotReady> {
    // A dead node without a GPU keeps its NFD pod unready for ever, and does not matter.
    let dead_nodes: HashSet<&String> = snapshot
        .nodes
        .iter()
        .filter(|node| !node.ready && !node.has_gpu())
        .map(|node| &node.name)
        .collect();
    let mut has_pod_on_dead_node = false;
    for pod in &snapshot.pods {
        if pod.finished || !workload.owns(pod) {
            continue;
        }
        if pod
            .node
            .as_ref()
            .is_some_and(|node| dead_nodes.contains(node))
        {
            has_pod_on_dead_node = true;
        } else if !pod.ready {
            return Some(NotReady::on_pod(pod));
        }
    }
    if !workload.rolled_out && !has_pod_on_dead_node {
        return Some(NotReady {
            uid: Some(workload.uid.clone()),
            ..NotReady::new(t!(readiness_not_rolled_out, workload = workload.name))
        });
    }
    // Just after an upgrade the old pods are all still ready.
    let image = expected_image(workload, expected)?;
    if workload.images.iter().any(|found| found.starts_with(image)) {
        return None;
    }
    let reason = t!(readiness_old_image, workload = workload.name, image);
    Some(waiting_for_operator(reason, snapshot))
}

/// Returns the image that the operator should give to `workload`, where that is known.
fn expected_image<'a>(workload: &Workload, expected: &'a Expected) -> Option<&'a str> {
    if workload.owner != Owner::ClusterPolicy {
        return None;
    }
    let found = expected
        .operands
        .iter()
        .find(|found| is_name_of(&found.operand.app, &workload.name))?;
    found.image.as_deref()
}
