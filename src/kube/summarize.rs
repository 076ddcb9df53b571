//! Reduces the API's objects to the small structs in `facts`.
//!
//! A pod's state is in Kubernetes' own words. The support archive stores it and the diagnosis matches against it,
//! so it is not in the message catalogue.

use k8s_openapi::api::apps::v1::{DaemonSet, Deployment};
use k8s_openapi::api::core::v1 as api;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use kube::api::DynamicObject;
use serde_json::Value;

use crate::facts::{Node, Owner, Pod, Policy, Resources, Taint, Workload};
use crate::object::own::OURS;
use crate::text::{excerpt, flatten};

/// NVIDIA's network cards are offered under the same prefix as its GPUs, with one of these words in their names.
const NETWORK_WORDS: [&str; 5] = ["rdma", "hostdev", "mlnx", "sriov", "roce"];
/// A container that waits or has ended for one of these reasons has not gone wrong.
const HARMLESS_REASONS: [&str; 3] = ["PodInitializing", "ContainerCreating", "Completed"];

fn is_gpu(resource: &str) -> bool {
    resource.starts_with("nvidia.com/") && !NETWORK_WORDS.iter().any(|word| resource.contains(word))
}

/// Adds up the GPUs among `resources`, by the resource's name.
fn count_gpus(resources: impl IntoIterator<Item = (String, Quantity)>) -> Resources {
    let mut gpus = Resources::new();
    for (name, Quantity(amount)) in resources {
        if !is_gpu(&name) {
            continue;
        }
        // The API writes 1000 as `1k`.
        let count = amount.replace('k', "000").parse().unwrap_or(0);
        if count > 0 {
            *gpus.entry(name).or_default() += count;
        }
    }
    gpus
}

/// Returns the facts about a node.
pub fn node(node: api::Node) -> Node {
    let spec = node.spec.unwrap_or_default();
    let status = node.status.unwrap_or_default();
    let info = status.node_info.unwrap_or_default();
    let conditions = status.conditions.unwrap_or_default();
    let allocatable = status.allocatable.unwrap_or_default();
    let other_resources = allocatable
        .iter()
        .filter(|(name, Quantity(amount))| name.contains('/') && !is_gpu(name) && amount != "0")
        .map(|(name, _)| name.clone())
        .collect();
    Node {
        name: node.metadata.name.unwrap_or_default(),
        labels: node.metadata.labels.unwrap_or_default(),
        arch: info.architecture,
        os_image: info.os_image,
        kernel: info.kernel_version,
        kubelet: info.kubelet_version,
        runtime: info.container_runtime_version,
        ready: conditions
            .iter()
            .any(|condition| condition.type_ == "Ready" && condition.status == "True"),
        cordoned: spec.unschedulable == Some(true),
        gpus: count_gpus(allocatable),
        other_resources,
        taints: hard_taints(spec.taints.unwrap_or_default()),
        host: None,
    }
}

/// Returns the taints that keep pods away.
fn hard_taints(taints: Vec<api::Taint>) -> Vec<Taint> {
    taints
        .into_iter()
        .filter(|taint| taint.effect != "PreferNoSchedule")
        .map(|taint| Taint {
            key: taint.key,
            value: taint.value.unwrap_or_default(),
            effect: taint.effect,
        })
        .collect()
}

/// Returns the facts about a pod.
pub fn pod(pod: api::Pod) -> Pod {
    let spec = pod.spec.unwrap_or_default();
    let mut facts = Pod {
        namespace: pod.metadata.namespace.unwrap_or_default(),
        name: pod.metadata.name.unwrap_or_default(),
        uid: pod.metadata.uid.unwrap_or_default(),
        labels: pod.metadata.labels.unwrap_or_default(),
        containers: container_names(&spec),
        config_maps: mounted_config_maps(&spec),
        node: spec.node_name.or_else(|| node_in_affinity(spec.affinity?)),
        gpus: gpu_limits(spec.containers),
        ..Pod::default()
    };
    add_pod_status(&mut facts, pod.status.unwrap_or_default());
    if pod.metadata.deletion_timestamp.is_some() {
        facts.terminating = true;
        facts.ready = false;
        facts.state = "Terminating".into();
    }
    facts
}

fn container_names(spec: &api::PodSpec) -> Vec<String> {
    let init_containers = spec.init_containers.as_deref().unwrap_or_default();
    init_containers
        .iter()
        .chain(&spec.containers)
        .map(|container| container.name.clone())
        .collect()
}

fn mounted_config_maps(spec: &api::PodSpec) -> Vec<String> {
    let volumes = spec.volumes.as_deref().unwrap_or_default();
    volumes
        .iter()
        .filter_map(|volume| volume.config_map.as_ref())
        .map(|config_map| config_map.name.clone())
        .collect()
}

/// A DaemonSet's pod names its node in its affinity until it is scheduled.
fn node_in_affinity(affinity: api::Affinity) -> Option<String> {
    let required = affinity
        .node_affinity?
        .required_during_scheduling_ignored_during_execution?;
    required.node_selector_terms.into_iter().find_map(|term| {
        let field = term.match_fields?.pop()?;
        field.values?.pop()
    })
}

fn gpu_limits(containers: Vec<api::Container>) -> Resources {
    let limits = containers
        .into_iter()
        .filter_map(|container| container.resources?.limits);
    count_gpus(limits.flatten())
}

/// Fills in how the pod is doing.
fn add_pod_status(pod: &mut Pod, status: api::PodStatus) {
    let phase = status.phase.unwrap_or_else(|| "Pending".into());
    pod.finished = phase == "Succeeded" || phase == "Failed";
    pod.faulty = phase == "Failed";
    pod.state = status.reason.unwrap_or(phase);

    let conditions = status.conditions.unwrap_or_default();
    pod.ready = find_condition(&conditions, "Ready").is_some_and(|ready| ready.status == "True");
    pod.message = status
        .message
        .or_else(|| find_condition(&conditions, "PodScheduled")?.message.clone())
        .unwrap_or_default();

    let init_containers = status.init_container_statuses.unwrap_or_default();
    let containers = status.container_statuses.unwrap_or_default();
    pod.report = containers.iter().find_map(message_of_success);
    if let Some(container) = first_not_ready(init_containers) {
        add_container_status(pod, container, ContainerKind::Init);
    } else if let Some(container) = first_not_ready(containers) {
        add_container_status(pod, container, ContainerKind::Main);
    }
}

fn find_condition<'a>(
    conditions: &'a [api::PodCondition],
    name: &str,
) -> Option<&'a api::PodCondition> {
    conditions.iter().find(|condition| condition.type_ == name)
}

fn first_not_ready(containers: Vec<api::ContainerStatus>) -> Option<api::ContainerStatus> {
    containers.into_iter().find(|container| !container.ready)
}

/// Returns the termination message of a container that ended well.
fn message_of_success(container: &api::ContainerStatus) -> Option<String> {
    let end = container.state.as_ref()?.terminated.as_ref()?;
    if end.exit_code != 0 {
        return None;
    }
    end.message.clone()
}

#[derive(Clone, Copy)]
enum ContainerKind {
    Init,
    Main,
}

/// Gives the pod the state of the container that holds it up, as `kubectl get pods` does.
fn add_container_status(pod: &mut Pod, container: api::ContainerStatus, kind: ContainerKind) {
    let state = container.state.unwrap_or_default();
    let has_failed = state
        .terminated
        .as_ref()
        .is_some_and(|end| end.exit_code != 0);
    let (reason, message) = match (state.waiting, state.terminated) {
        (Some(waiting), _) => (waiting.reason, waiting.message),
        (None, Some(end)) => (end.reason, end.message),
        (None, None) => (None, None),
    };
    let has_bad_reason = reason
        .as_deref()
        .is_some_and(|reason| !HARMLESS_REASONS.contains(&reason));
    pod.restarted = container.restart_count > 0;
    if has_failed || has_bad_reason || pod.restarted {
        pod.faulty = true;
    }
    pod.state = match (kind, reason) {
        (ContainerKind::Init, Some(reason)) => format!("Init:{reason}"),
        (ContainerKind::Init, None) => format!("Init:{}", container.name),
        (ContainerKind::Main, Some(reason)) => reason,
        (ContainerKind::Main, None) => "Running, not ready".into(),
    };
    // A container that could not start says why in its last state; the present one says only that it backs off.
    let last_message = container
        .last_state
        .and_then(|last| last.terminated?.message);
    if let Some(message) = last_message.or(message) {
        pod.message = flatten(&message);
    }
    pod.container = Some(container.name);
}

/// Returns the name and namespace of the Helm release that made an object.
pub fn release(metadata: &ObjectMeta) -> Option<(String, String)> {
    let annotations = metadata.annotations.as_ref()?;
    let name = annotations.get("meta.helm.sh/release-name")?;
    let namespace = annotations.get("meta.helm.sh/release-namespace")?;
    Some((name.clone(), namespace.clone()))
}

/// Returns the images of a template's containers, but not those of its init containers.
pub fn images(template: &api::PodTemplateSpec) -> Vec<String> {
    let Some(spec) = &template.spec else {
        return Vec::new();
    };
    spec.containers
        .iter()
        .filter_map(|container| container.image.clone())
        .collect()
}

/// Returns who made a workload, or None if it is no part of the install.
fn owner(metadata: &ObjectMeta, our_release: &str) -> Option<Owner> {
    let references = metadata.owner_references.as_deref().unwrap_or_default();
    let nvidia_owner = references
        .iter()
        .find(|owner| owner.api_version.starts_with("nvidia.com/"));
    if let Some(owner) = nvidia_owner {
        return match owner.kind.as_str() {
            "ClusterPolicy" => Some(Owner::ClusterPolicy),
            _ => Some(Owner::Operator),
        };
    }
    if release(metadata).is_some_and(|(name, _)| name == our_release) {
        return Some(Owner::Release);
    }
    let (managed_by, us) = OURS;
    if metadata.labels.as_ref()?.get(managed_by)? == us {
        return Some(Owner::Gpubundle);
    }
    None
}

/// Holds what a controller reports about the rollout of a workload.
struct Rollout {
    /// The report is about this generation of the workload, which may be an old one.
    observed_generation: Option<i64>,
    is_complete: bool,
}

fn workload(
    metadata: ObjectMeta,
    selector: LabelSelector,
    template: &api::PodTemplateSpec,
    rollout: Rollout,
    our_release: &str,
) -> Option<Workload> {
    Some(Workload {
        owner: owner(&metadata, our_release)?,
        rolled_out: rollout.is_complete && rollout.observed_generation >= metadata.generation,
        name: metadata.name?,
        uid: metadata.uid?,
        selector: selector.match_labels.unwrap_or_default(),
        images: images(template),
    })
}

/// Returns the facts about a DaemonSet, if it is part of the install whose Helm release is `release`.
pub fn daemon_set(set: DaemonSet, release: &str) -> Option<Workload> {
    let spec = set.spec?;
    let status = set.status.unwrap_or_default();
    let updated = status.updated_number_scheduled.unwrap_or(0);
    let rollout = Rollout {
        observed_generation: status.observed_generation,
        is_complete: updated >= status.desired_number_scheduled,
    };
    workload(
        set.metadata,
        spec.selector,
        &spec.template,
        rollout,
        release,
    )
}

/// Returns the facts about a Deployment, if it is part of the install whose Helm release is `release`.
pub fn deployment(deployment: Deployment, release: &str) -> Option<Workload> {
    let spec = deployment.spec?;
    let status = deployment.status.unwrap_or_default();
    let wanted = spec.replicas.unwrap_or(1);
    let rollout = Rollout {
        observed_generation: status.observed_generation,
        is_complete: status.replicas.unwrap_or(0) == wanted
            && status.updated_replicas.unwrap_or(0) == wanted
            && status.ready_replicas.unwrap_or(0) == wanted,
    };
    workload(
        deployment.metadata,
        spec.selector,
        &spec.template,
        rollout,
        release,
    )
}

/// Returns the facts about a ClusterPolicy.
pub fn policy(policy: DynamicObject) -> Policy {
    let spec = &policy.data["spec"];
    let status = &policy.data["status"];
    Policy {
        ready: status["state"] == "ready",
        error: reported_error(status).map(excerpt),
        release: release(&policy.metadata),
        disabled: disabled_components(spec),
        precompiled: spec["driver"]["usePrecompiled"] == true,
    }
}

fn reported_error(status: &Value) -> Option<&str> {
    let conditions = status["conditions"].as_array()?;
    let error = conditions
        .iter()
        .find(|condition| condition["type"] == "Error" && condition["status"] == "True")?;
    error["message"].as_str()
}

fn disabled_components(spec: &Value) -> Vec<String> {
    let Some(components) = spec.as_object() else {
        return Vec::new();
    };
    components
        .iter()
        .filter(|(_, component)| component["enabled"] == false)
        .map(|(name, _)| name.clone())
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn container(name: &str, state: Value) -> Value {
        json!({"name": name, "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": state})
    }

    fn pod_with(status: Value) -> Pod {
        pod(serde_json::from_value(json!({"metadata": {}, "status": status})).unwrap())
    }

    #[test]
    fn a_running_init_container_holds_a_pod_up_and_is_no_fault() {
        let pod = pod_with(json!({
            "initContainerStatuses": [container("validation", json!({"running": {}}))],
            "containerStatuses": [container("main", json!({"waiting": {"reason": "PodInitializing"}}))],
        }));
        assert_eq!(pod.state, "Init:validation");
        assert_eq!(pod.container.as_deref(), Some("validation"));
        assert!(!pod.faulty);
    }

    #[test]
    fn a_container_that_backs_off_is_explained_by_its_last_state() {
        let waiting = json!({"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 10s"}});
        let mut main = container("main", waiting);
        main["lastState"] = json!({"terminated": {"exitCode": 128, "message": "no such\nfile"}});
        let pod = pod_with(json!({"containerStatuses": [main]}));
        assert_eq!(pod.state, "CrashLoopBackOff");
        assert_eq!(pod.message, "no such file");
        assert!(pod.faulty);
    }
}
