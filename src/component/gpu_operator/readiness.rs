//! Whether the install is really ready, and if not, the first thing that holds it up.
//!
//! The ClusterPolicy says `ready` with no GPU nodes, and while the driver is still building, so the
//! answer comes from the pods and the nodes.

use super::resolve::ResolvedChart;
use crate::catalog::rules::{Component, Operand, RULES};
use crate::facts::{Node, NotReady, Owner, Pod, Snapshot, UPGRADE_LABEL, Workload};
use crate::format::mig;
use crate::text::join;

pub struct Assessment {
    /// Each GPU node's name and stage, and what holds it up.
    pub stages: Vec<(String, String, Option<NotReady>)>,
    /// None when everything is ready.
    pub stuck: Option<NotReady>,
}

pub fn gpu_nodes(nodes: &[Node]) -> impl Iterator<Item = &Node> {
    nodes
        .iter()
        .filter(|node| node.has_gpu() && !node.opted_out())
}

/// What should run.
pub struct Expected {
    /// Each with its image, where that is known.
    operands: Vec<(&'static Operand, Option<String>)>,
    has_policy: bool,
}

impl Expected {
    /// `plan` is resolved from the rewritten values, so that its images are the site's.
    pub fn of_plan(plan: &ResolvedChart) -> Self {
        let operand = |rule: &'static Component| {
            Some((
                rule.operand.as_ref()?,
                Some(plan.active(&rule.key)?.named.to_string()),
            ))
        };
        Self {
            operands: RULES.component.iter().filter_map(operand).collect(),
            has_policy: plan.effective["clusterPolicy"]["deployCR"] != false,
        }
    }

    /// For an install that may not be ours.
    pub fn of_cluster(snapshot: &Snapshot) -> Self {
        let is_on = |rule: &&Component| {
            snapshot
                .policy
                .as_ref()
                .is_none_or(|policy| !policy.disabled.contains(&rule.key))
        };
        let operands = RULES
            .component
            .iter()
            .filter(is_on)
            .filter_map(|rule| Some((rule.operand.as_ref()?, None)));
        Self {
            operands: operands.collect(),
            has_policy: snapshot.policy.is_some(),
        }
    }
}

pub fn assess(snapshot: &Snapshot, expected: &Expected) -> Assessment {
    let pods = snapshot.pods_by_node();
    let stage = |node: &Node| {
        node_stage(
            node,
            pods.get(&*node.name).map_or(&[], Vec::as_slice),
            snapshot,
            expected,
        )
    };
    let nodes: Vec<_> = gpu_nodes(&snapshot.nodes)
        .map(|node| (node, stage(node)))
        .collect();
    let workloads = |first: bool| {
        let chosen = snapshot
            .workloads
            .iter()
            .filter(|workload| (workload.owner == Owner::Release) == first);
        let mut stuck: Vec<_> = chosen
            .filter_map(|workload| workload_stuck(workload, snapshot, expected))
            .collect();
        stuck.sort_by_key(|stuck| !stuck.pod.as_ref().is_some_and(|pod| pod.faulty));
        stuck.into_iter().next()
    };
    let stuck = workloads(true)
        .or_else(|| nodes.is_empty().then(|| no_gpu_nodes(&snapshot.nodes)))
        .or_else(|| {
            nodes
                .iter()
                .filter_map(|(_, (_, stuck))| stuck.clone())
                .min_by_key(|stuck| !stuck.pod.as_ref().is_some_and(|pod| pod.faulty))
        })
        .or_else(|| workloads(false))
        .or_else(|| {
            (expected.has_policy && !snapshot.policy.as_ref().is_some_and(|policy| policy.ready))
                .then(|| on_operator("the ClusterPolicy is not ready", snapshot))
        });
    Assessment {
        stages: nodes
            .into_iter()
            .map(|(node, (stage, stuck))| (node.name.clone(), stage, stuck))
            .collect(),
        stuck,
    }
}

/// What holds up the workload called `name`.
pub fn awaited(name: &str, snapshot: &Snapshot) -> Option<NotReady> {
    match snapshot
        .workloads
        .iter()
        .find(|workload| workload.name == name)
    {
        Some(workload) => workload_stuck(workload, snapshot, &Expected::of_cluster(snapshot)),
        None => Some(NotReady::new(format!("{name} does not exist"))),
    }
}

fn no_gpu_nodes(nodes: &[Node]) -> NotReady {
    if nodes.is_empty() || nodes.iter().any(|node| node.ready && !node.is_discovered()) {
        return NotReady::new("no GPU node is known: NFD has not labelled every node");
    }
    NotReady {
        no_gpus: true,
        ..NotReady::new(
            "there is no GPU node: NFD found no NVIDIA device on any node that is open to the operator",
        )
    }
}

/// When the operator has not done its part, its own log and the ClusterPolicy say why.
fn on_operator(what: &str, snapshot: &Snapshot) -> NotReady {
    let error = snapshot
        .policy
        .as_ref()
        .and_then(|policy| policy.error.as_ref())
        .map(|error| format!(" ({error})"))
        .unwrap_or_default();
    let operator = snapshot.pods.iter().find(|pod| {
        pod.labels
            .get("app")
            .is_some_and(|app| app == "gpu-operator")
            && !pod.finished
    });
    NotReady {
        pod: operator.cloned(),
        ..NotReady::new(format!("{what}{error}"))
    }
}

/// A driver's `app` label varies with its kernel and pool; its component label does not.
pub fn is_operand(pod: &Pod, app: &str) -> bool {
    ["app", "app.kubernetes.io/component"].iter().any(|key| {
        pod.labels
            .get(*key)
            .is_some_and(|value| value == app || *value == format!("{app}-daemonset"))
    })
}

fn node_stage(
    node: &Node,
    pods: &[&Pod],
    snapshot: &Snapshot,
    expected: &Expected,
) -> (String, Option<NotReady>) {
    if !node.ready {
        return (
            "node not Ready".into(),
            Some(NotReady::new(format!("node {} is not Ready", node.name))),
        );
    }
    let expected: Vec<_> = expected
        .operands
        .iter()
        .map(|(operand, _)| *operand)
        .filter(|operand| node.deploy_label(&operand.deploy) == Some("true"))
        .collect();
    if expected.is_empty() {
        return (
            "waiting for the operator".into(),
            Some(on_operator(
                &format!("the operator has not labelled node {}", node.name),
                snapshot,
            )),
        );
    }
    let pod_of = |operand: &Operand| {
        let here = pods
            .iter()
            .copied()
            .filter(|pod| is_operand(pod, &operand.app));
        here.min_by_key(|pod| pod.terminating || pod.finished)
    };
    let waiting: Vec<_> = expected
        .iter()
        .map(|operand| (operand, pod_of(operand)))
        .filter(|(_, pod)| !pod.is_some_and(|pod| pod.ready))
        .collect();
    // A pod that sits in an init container is waiting for another, so a later one that has failed is the cause.
    let merely_waits = |pod: &Pod| !pod.faulty && pod.state.starts_with("Init");
    let failed_later = || {
        waiting
            .iter()
            .find(|(_, pod)| pod.is_some_and(|pod| pod.faulty))
    };
    match waiting.first().map(|first| {
        if first.1.is_some_and(merely_waits) {
            failed_later().unwrap_or(first)
        } else {
            first
        }
    }) {
        Some((operand, Some(pod))) => {
            return (
                format!("{} ({})", operand.deploy, pod.state),
                Some(NotReady::on_pod(pod)),
            );
        }
        Some((operand, None)) => {
            let what = format!("node {} has no {} pod", node.name, operand.deploy);
            let stuck = match snapshot
                .workloads
                .iter()
                .find(|workload| workload.name.starts_with(&operand.app))
            {
                Some(workload) => NotReady {
                    uid: Some(workload.uid.clone()),
                    ..NotReady::new(format!(
                        "{what}, although DaemonSet {} exists",
                        workload.name
                    ))
                },
                None => on_operator(&what, snapshot),
            };
            return (format!("{} (no pod yet)", operand.deploy), Some(stuck));
        }
        None => {}
    }
    if let Some(state) = node.upgrade_state() {
        return (
            format!("driver ({state})"),
            Some(NotReady::new(format!(
                "node {} is labelled {UPGRADE_LABEL}={state}",
                node.name
            ))),
        );
    }
    let manager = expected
        .iter()
        .find(|operand| operand.deploy == "mig-manager");
    if let Some((manager, state)) = manager.zip(
        node.label(mig::STATE_LABEL)
            .filter(|state| *state != "success"),
    ) {
        let what = format!(
            "node {} is labelled {}={state}",
            node.name,
            mig::STATE_LABEL
        );
        return (
            format!("MIG {state}"),
            Some(NotReady {
                pod: pod_of(manager).cloned(),
                ..NotReady::new(what)
            }),
        );
    }
    let plugin = expected
        .iter()
        .find(|operand| operand.deploy.ends_with("device-plugin"));
    match plugin.filter(|_| node.gpus.is_empty()) {
        Some(plugin) => {
            let stuck = NotReady {
                pod: pod_of(plugin).cloned(),
                ..NotReady::new(format!("node {} has no allocatable GPU", node.name))
            };
            ("no allocatable GPU yet".into(), Some(stuck))
        }
        None => (
            join(
                ["ready".to_owned()].into_iter().chain(
                    node.gpus
                        .iter()
                        .map(|(name, count)| format!("{count} {name}")),
                ),
                ", ",
            ),
            None,
        ),
    }
}

fn workload_stuck(
    workload: &Workload,
    snapshot: &Snapshot,
    expected: &Expected,
) -> Option<NotReady> {
    // A dead node without a GPU keeps its NFD pod unready for ever, and does not matter.
    let dead = |pod: &Pod| {
        snapshot
            .nodes
            .iter()
            .any(|node| pod.node.as_ref() == Some(&node.name) && !node.ready && !node.has_gpu())
    };
    let pods = || {
        snapshot
            .pods
            .iter()
            .filter(|pod| workload.owns(pod) && !pod.finished)
    };
    if let Some(pod) = pods().find(|pod| !pod.ready && !dead(pod)) {
        return Some(NotReady::on_pod(pod));
    }
    if !workload.rolled_out && !pods().any(dead) {
        return Some(NotReady {
            uid: Some(workload.uid.clone()),
            ..NotReady::new(format!(
                "{} has not rolled out to all its pods",
                workload.name
            ))
        });
    }
    // Just after an upgrade the old pods are all still ready.
    let is_named = |operand: &Operand| {
        workload.name == operand.app || workload.name == format!("{}-daemonset", operand.app)
    };
    let (_, wanted) = expected
        .operands
        .iter()
        .find(|(operand, _)| workload.owner == Owner::ClusterPolicy && is_named(operand))?;
    let wanted = wanted.as_ref().filter(|wanted| {
        !workload
            .images
            .iter()
            .any(|image| image.starts_with(*wanted))
    })?;
    Some(on_operator(
        &format!("the operator has not moved {} to {wanted}", workload.name),
        snapshot,
    ))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::component::gpu_operator::resolve::tests::plan;
    use crate::facts::Policy;

    const APPS: [&str; 4] = [
        "nvidia-driver-daemonset",
        "nvidia-container-toolkit-daemonset",
        "nvidia-device-plugin-daemonset",
        "nvidia-operator-validator",
    ];

    pub fn healthy() -> Snapshot {
        let labels = "nvidia.com/gpu.present=true deploy/driver=true deploy/container-toolkit=true deploy/device-plugin=true deploy/operator-validator=true";
        let pod = |app: &str| Pod {
            name: app.into(),
            uid: app.into(),
            labels: [("app".into(), app.into())].into(),
            node: Some("a".into()),
            ready: true,
            ..Pod::default()
        };
        Snapshot {
            nodes: vec![Node {
                gpus: [("nvidia.com/gpu".into(), 8)].into(),
                ..Node::sample("a", labels)
            }],
            pods: APPS.map(pod).into(),
            workloads: vec![Workload {
                name: APPS[0].into(),
                uid: String::new(),
                owner: Owner::ClusterPolicy,
                selector: pod(APPS[0]).labels,
                images: vec!["nvcr.io/nvidia/driver:550.127.05-ubuntu22.04".into()],
                rolled_out: true,
            }],
            policy: Some(Policy {
                ready: true,
                ..Policy::default()
            }),
        }
    }

    fn stuck(change: impl FnOnce(&mut Snapshot)) -> String {
        let mut snapshot = healthy();
        change(&mut snapshot);
        assess(&snapshot, &Expected::of_plan(&plan("v24.9.0", "")))
            .stuck
            .map(|stuck| stuck.what)
            .unwrap_or_default()
    }

    pub fn hold(pod: &mut Pod, state: &str, faulty: bool) {
        (pod.ready, pod.state, pod.faulty) = (false, state.into(), faulty);
    }

    #[test]
    fn a_ready_cluster_policy_is_not_enough() {
        assert_eq!(stuck(|_| {}), "");
        assert!(
            stuck(|s| s.nodes[0] = Node::sample("a", "nfd/cpu-model.id=1"))
                .starts_with("there is no GPU node")
        );
        assert_eq!(
            stuck(|s| s.nodes[0].gpus.clear()),
            "node a has no allocatable GPU"
        );
        assert_eq!(
            stuck(|s| drop(s.pods.pop())),
            "node a has no operator-validator pod"
        );
        assert!(stuck(|s| s.workloads[0].rolled_out = false).contains("has not rolled out"));
        assert!(
            stuck(|s| s.workloads[0].images = vec!["nvcr.io/nvidia/driver:535-ubuntu22.04".into()])
                .contains("has not moved")
        );
    }

    #[test]
    fn the_cause_is_named_and_not_those_that_wait_for_it() {
        let building = stuck(|s| {
            hold(&mut s.pods[0], "Running, not ready", false);
            hold(&mut s.pods[3], "Init:CrashLoopBackOff", true);
        });
        assert_eq!(
            building,
            "pod nvidia-driver-daemonset on a is Running, not ready"
        );
        let validation_fails = stuck(|s| {
            hold(&mut s.pods[2], "Init:toolkit-validation", false);
            hold(&mut s.pods[3], "Init:CrashLoopBackOff", true);
        });
        assert_eq!(
            validation_fails,
            "pod nvidia-operator-validator on a is Init:CrashLoopBackOff"
        );
    }
}
