//! Reduces API objects to facts.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::{DaemonSet, Deployment};
use k8s_openapi::api::core::v1 as api;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use kube::api::DynamicObject;

use crate::facts::{Node, Owner, Pod, Policy, Taint, Workload};
use crate::object::own::OURS;
use crate::text::{excerpt, flatten};

/// NVIDIA's network cards are offered under the same prefix.
fn is_gpu(resource: &str) -> bool {
    resource.starts_with("nvidia.com/")
        && !["rdma", "hostdev", "mlnx", "sriov", "roce"]
            .iter()
            .any(|word| resource.contains(word))
}

fn gpus(resources: impl IntoIterator<Item = (String, Quantity)>) -> BTreeMap<String, u64> {
    let mut gpus = BTreeMap::new();
    for (name, Quantity(amount)) in resources.into_iter().filter(|(name, _)| is_gpu(name)) {
        // The API writes 1000 as `1k`.
        let count = amount.replace('k', "000").parse().unwrap_or(0);
        if count > 0 {
            *gpus.entry(name).or_default() += count;
        }
    }
    gpus
}

pub fn node(node: api::Node) -> Node {
    let (spec, status) = (
        node.spec.unwrap_or_default(),
        node.status.unwrap_or_default(),
    );
    let taint = |taint: api::Taint| Taint {
        key: taint.key,
        value: taint.value.unwrap_or_default(),
        effect: taint.effect,
    };
    let info = status.node_info.unwrap_or_default();
    Node {
        name: node.metadata.name.unwrap_or_default(),
        labels: node.metadata.labels.unwrap_or_default(),
        arch: info.architecture,
        os_image: info.os_image,
        kernel: info.kernel_version,
        kubelet: info.kubelet_version,
        runtime: info.container_runtime_version,
        ready: status
            .conditions
            .iter()
            .flatten()
            .any(|condition| condition.type_ == "Ready" && condition.status == "True"),
        cordoned: spec.unschedulable == Some(true),
        taints: spec
            .taints
            .into_iter()
            .flatten()
            .filter(|taint| taint.effect != "PreferNoSchedule")
            .map(taint)
            .collect(),
        other_resources: status
            .allocatable
            .iter()
            .flatten()
            .filter(|(name, amount)| name.contains('/') && !is_gpu(name) && amount.0 != "0")
            .map(|(name, _)| name.clone())
            .collect(),
        host: None,
        gpus: gpus(status.allocatable.unwrap_or_default()),
    }
}

pub fn pod(pod: api::Pod) -> Pod {
    let (spec, status) = (pod.spec.unwrap_or_default(), pod.status.unwrap_or_default());
    let condition = |name: &str| {
        status
            .conditions
            .iter()
            .flatten()
            .find(|condition| condition.type_ == name)
    };
    let phase = status.phase.clone().unwrap_or_else(|| "Pending".into());
    let terminating = pod.metadata.deletion_timestamp.is_some();
    let mut facts = Pod {
        namespace: pod.metadata.namespace.unwrap_or_default(),
        name: pod.metadata.name.unwrap_or_default(),
        containers: spec
            .init_containers
            .iter()
            .flatten()
            .chain(&spec.containers)
            .map(|container| container.name.clone())
            .collect(),
        config_maps: spec
            .volumes
            .iter()
            .flatten()
            .filter_map(|volume| Some(volume.config_map.as_ref()?.name.clone()))
            .collect(),
        report: status
            .container_statuses
            .iter()
            .flatten()
            .find_map(|container| {
                container
                    .state
                    .as_ref()?
                    .terminated
                    .as_ref()
                    .filter(|end| end.exit_code == 0)?
                    .message
                    .clone()
            }),
        uid: pod.metadata.uid.unwrap_or_default(),
        labels: pod.metadata.labels.unwrap_or_default(),
        // A DaemonSet's pod names its node in its affinity until it is scheduled.
        node: spec.node_name.or_else(|| {
            let terms = spec
                .affinity?
                .node_affinity?
                .required_during_scheduling_ignored_during_execution?
                .node_selector_terms;
            terms
                .into_iter()
                .find_map(|term| term.match_fields?.pop()?.values?.pop())
        }),
        ready: !terminating && condition("Ready").is_some_and(|ready| ready.status == "True"),
        finished: ["Succeeded", "Failed"].contains(&phase.as_str()),
        terminating,
        faulty: phase == "Failed",
        state: status.reason.clone().unwrap_or(phase),
        message: status
            .message
            .clone()
            .or_else(|| condition("PodScheduled")?.message.clone())
            .unwrap_or_default(),
        gpus: gpus(
            spec.containers
                .into_iter()
                .filter_map(|container| container.resources?.limits)
                .flatten(),
        ),
        ..Pod::default()
    };
    let init = status
        .init_container_statuses
        .iter()
        .flatten()
        .map(|container| ("Init:", container));
    let mut containers = init.chain(
        status
            .container_statuses
            .iter()
            .flatten()
            .map(|container| ("", container)),
    );
    if let Some((stage, container)) = containers.find(|(_, container)| !container.ready) {
        hold_up(&mut facts, stage, container);
    }
    if terminating {
        facts.state = "Terminating".into();
    }
    facts
}

fn hold_up(pod: &mut Pod, stage: &str, container: &api::ContainerStatus) {
    let state = container.state.clone().unwrap_or_default();
    let failed = state
        .terminated
        .as_ref()
        .is_some_and(|end| end.exit_code != 0);
    let (reason, message) = state
        .waiting
        .map(|waiting| (waiting.reason, waiting.message))
        .or(state.terminated.map(|end| (end.reason, end.message)))
        .unwrap_or_default();
    let starting = reason.as_deref().is_none_or(|reason| {
        ["PodInitializing", "ContainerCreating", "Completed"].contains(&reason)
    });
    pod.restarted = container.restart_count > 0;
    pod.faulty |= failed || !starting || pod.restarted;
    pod.state = match reason {
        Some(reason) => format!("{stage}{reason}"),
        None if stage.is_empty() => "Running, not ready".into(),
        None => format!("{stage}{}", container.name),
    };
    // A container that could not start says why in its last state; the present one says only that it backs off.
    let before = container
        .last_state
        .as_ref()
        .and_then(|last| last.terminated.as_ref()?.message.clone());
    pod.message = before
        .or(message)
        .as_deref()
        .map(flatten)
        .unwrap_or_else(|| pod.message.clone());
    pod.container = Some(container.name.clone());
}

/// The name and namespace of the Helm release that made an object.
pub fn release(metadata: &ObjectMeta) -> Option<(String, String)> {
    let annotation = |key: &str| metadata.annotations.as_ref()?.get(key).cloned();
    annotation("meta.helm.sh/release-name").zip(annotation("meta.helm.sh/release-namespace"))
}

pub fn images(template: &api::PodTemplateSpec) -> Vec<String> {
    template
        .spec
        .iter()
        .flat_map(|spec| &spec.containers)
        .filter_map(|container| container.image.clone())
        .collect()
}

fn workload(
    metadata: ObjectMeta,
    selector: LabelSelector,
    template: &api::PodTemplateSpec,
    observed: Option<i64>,
    complete: bool,
    ours: &str,
) -> Option<Workload> {
    let made_by_operator = metadata
        .owner_references
        .iter()
        .flatten()
        .find(|owner| owner.api_version.starts_with("nvidia.com/"));
    let managed_by = metadata
        .labels
        .as_ref()
        .and_then(|labels| labels.get(OURS.0));
    let owner = match made_by_operator {
        Some(owner) if owner.kind == "ClusterPolicy" => Owner::ClusterPolicy,
        Some(_) => Owner::Operator,
        None if release(&metadata).is_some_and(|(name, _)| name == ours) => Owner::Release,
        None if managed_by.is_some_and(|manager| manager == OURS.1) => Owner::Gpubundle,
        None => return None,
    };
    Some(Workload {
        rolled_out: complete && observed >= metadata.generation,
        name: metadata.name?,
        uid: metadata.uid?,
        owner,
        selector: selector.match_labels.unwrap_or_default(),
        images: images(template),
    })
}

pub fn daemon_set(set: DaemonSet, release: &str) -> Option<Workload> {
    let (spec, status) = (set.spec?, set.status.unwrap_or_default());
    let complete = status.updated_number_scheduled.unwrap_or(0) >= status.desired_number_scheduled;
    workload(
        set.metadata,
        spec.selector,
        &spec.template,
        status.observed_generation,
        complete,
        release,
    )
}

pub fn deployment(deployment: Deployment, release: &str) -> Option<Workload> {
    let (spec, status) = (deployment.spec?, deployment.status.unwrap_or_default());
    let complete = [
        status.replicas,
        status.updated_replicas,
        status.ready_replicas,
    ]
    .iter()
    .all(|count| count.unwrap_or(0) == spec.replicas.unwrap_or(1));
    workload(
        deployment.metadata,
        spec.selector,
        &spec.template,
        status.observed_generation,
        complete,
        release,
    )
}

pub fn policy(policy: DynamicObject) -> Policy {
    let (spec, status) = (&policy.data["spec"], &policy.data["status"]);
    let error = status["conditions"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|condition| condition["type"] == "Error" && condition["status"] == "True");
    Policy {
        ready: status["state"] == "ready",
        error: error
            .and_then(|error| error["message"].as_str())
            .map(excerpt),
        release: release(&policy.metadata),
        disabled: spec
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, component)| component["enabled"] == false)
            .map(|(key, _)| key.clone())
            .collect(),
        precompiled: spec["driver"]["usePrecompiled"] == true,
    }
}
