//! Tests of readiness, and a healthy cluster that other modules' tests break.

use super::*;
use crate::component::gpu_operator::resolve::tests::resolved_chart;
use crate::facts::{Pod, Policy, UPGRADE_LABEL};

const DRIVER: &str = "nvidia-driver-daemonset";
const TOOLKIT: &str = "nvidia-container-toolkit-daemonset";
const PLUGIN: &str = "nvidia-device-plugin-daemonset";
const VALIDATOR: &str = "nvidia-operator-validator";

fn ready_pod(app: &str) -> Pod {
    Pod {
        name: app.into(),
        uid: app.into(),
        labels: [("app".into(), app.into())].into(),
        node: Some("a".into()),
        ready: true,
        ..Pod::default()
    }
}

/// Returns a cluster whose one node is ready. Its first pod is the driver's.
pub fn healthy() -> Snapshot {
    let labels = "nvidia.com/gpu.present=true deploy/driver=true deploy/container-toolkit=true \
                  deploy/device-plugin=true deploy/operator-validator=true";
    Snapshot {
        nodes: vec![Node {
            gpus: [("nvidia.com/gpu".into(), 8)].into(),
            ..Node::sample("a", labels)
        }],
        pods: [DRIVER, TOOLKIT, PLUGIN, VALIDATOR].map(ready_pod).into(),
        workloads: vec![Workload {
            name: DRIVER.into(),
            uid: String::new(),
            owner: Owner::ClusterPolicy,
            selector: ready_pod(DRIVER).labels,
            images: vec!["nvcr.io/nvidia/driver:550.127.05-ubuntu22.04".into()],
            rolled_out: true,
        }],
        policy: Some(Policy {
            ready: true,
            ..Policy::default()
        }),
    }
}

/// Makes `pod` wait in `state`.
pub fn hold(pod: &mut Pod, state: &str) {
    pod.ready = false;
    pod.state = state.into();
}

/// Makes `pod` fail in `state`.
pub fn fail(pod: &mut Pod, state: &str) {
    hold(pod, state);
    pod.faulty = true;
}

fn pod_of<'a>(cluster: &'a mut Snapshot, app: &str) -> &'a mut Pod {
    cluster.pods.iter_mut().find(|pod| pod.name == app).unwrap()
}

/// Changes a healthy cluster, and returns its nodes' stages and then what holds it up.
fn assess_after(change: impl FnOnce(&mut Snapshot)) -> Vec<String> {
    let mut cluster = healthy();
    change(&mut cluster);
    let assessment = assess(
        &cluster,
        &Expected::of_chart(&resolved_chart("v24.9.0", "")),
    );
    let mut lines: Vec<_> = assessment
        .nodes
        .into_iter()
        .map(|node| node.stage)
        .collect();
    if let Some(not_ready) = assessment.not_ready {
        lines.push(not_ready.what);
    }
    lines
}

#[test]
fn a_healthy_cluster_is_ready() {
    assert_eq!(assess_after(|_| {}), ["ready, 8 nvidia.com/gpu"]);
}

#[test]
fn a_ready_cluster_policy_does_not_make_a_node_ready() {
    assert_eq!(
        assess_after(|cluster| cluster.nodes[0] = Node::sample("a", "nfd/cpu-model.id=1")),
        [
            "there is no GPU node: NFD found no NVIDIA device on any node that is open to the operator"
        ]
    );
    assert_eq!(
        assess_after(|cluster| cluster.nodes[0].gpus.clear()),
        ["no allocatable GPU yet", "node a has no allocatable GPU"]
    );
    assert_eq!(
        assess_after(|cluster| cluster.pods.retain(|pod| pod.name != VALIDATOR)),
        [
            "operator-validator (no pod yet)",
            "node a has no operator-validator pod"
        ]
    );
    assert_eq!(
        assess_after(|cluster| cluster.pods.retain(|pod| pod.name != DRIVER)),
        [
            "driver (no pod yet)",
            "node a has no driver pod, although DaemonSet nvidia-driver-daemonset exists"
        ]
    );
    assert_eq!(
        assess_after(|cluster| {
            let labels = &mut cluster.nodes[0].labels;
            labels.insert(UPGRADE_LABEL.into(), "drain-required".into());
        }),
        [
            "driver (drain-required)",
            "node a is labelled nvidia.com/gpu-driver-upgrade-state=drain-required"
        ]
    );
}

#[test]
fn ready_pods_do_not_make_a_workload_ready() {
    assert_eq!(
        assess_after(|cluster| cluster.workloads[0].rolled_out = false),
        [
            "ready, 8 nvidia.com/gpu",
            "nvidia-driver-daemonset has not rolled out to all its pods"
        ]
    );
    let old_image = "nvcr.io/nvidia/driver:535-ubuntu22.04";
    assert_eq!(
        assess_after(|cluster| cluster.workloads[0].images = vec![old_image.into()]),
        [
            "ready, 8 nvidia.com/gpu",
            "the operator has not moved nvidia-driver-daemonset to nvcr.io/nvidia/driver:550.127.05"
        ]
    );
}

#[test]
fn a_dead_node_without_a_gpu_holds_nothing_up() {
    let lines = assess_after(|cluster| {
        cluster.nodes.push(Node {
            ready: false,
            ..Node::sample("dead", "")
        });
        cluster.pods.push(Pod {
            node: Some("dead".into()),
            ready: false,
            ..ready_pod(DRIVER)
        });
        cluster.workloads[0].rolled_out = false;
    });
    assert_eq!(lines, ["ready, 8 nvidia.com/gpu"]);
}

#[test]
fn the_cause_is_named_and_not_those_that_wait_for_it() {
    let building = assess_after(|cluster| {
        hold(pod_of(cluster, DRIVER), "Running, not ready");
        fail(pod_of(cluster, VALIDATOR), "Init:CrashLoopBackOff");
    });
    assert_eq!(
        building,
        [
            "driver (Running, not ready)",
            "pod nvidia-driver-daemonset on a is Running, not ready"
        ]
    );
    let validation_fails = assess_after(|cluster| {
        hold(pod_of(cluster, PLUGIN), "Init:toolkit-validation");
        fail(pod_of(cluster, VALIDATOR), "Init:CrashLoopBackOff");
    });
    assert_eq!(
        validation_fails,
        [
            "operator-validator (Init:CrashLoopBackOff)",
            "pod nvidia-operator-validator on a is Init:CrashLoopBackOff"
        ]
    );
}
