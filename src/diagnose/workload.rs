//! Why one of the user's pods gets no GPU, or fails on it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::support_bundle::SupportBundle;
use super::{acceptance, chain, signatures};
use crate::facts::{Node, Pod, Taint};
use crate::finding::Finding;
use crate::text::{excerpt, join, redact, unique};
use crate::values;

const QGPU_POLICY: &str = "namespace label tke.cloud.tencent.com/qgpu-schedule-policy";
const VARIABLES: [&str; 4] = ["NVIDIA_", "CUDA_", "NCCL_", "LD_"];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Subject {
    pub pod: Pod,
    /// Whatever could make it differ from a pod that works.
    pub traits: BTreeMap<String, String>,
    pub tolerations: Vec<Value>,
    pub oom_killed: bool,
    /// The pods that hold GPUs, in any namespace.
    pub holders: Vec<Pod>,
}

impl Subject {
    /// `object` and `namespace` are as the API gives them.
    pub fn new(pod: Pod, object: &Value, namespace: &Value, nodes: &[Node]) -> Self {
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let (spec, mut traits) = (&object["spec"], BTreeMap::new());
        let mut add = |name: &str, tree: &Value| {
            values::walk(tree, &mut |key, leaf| {
                if !leaf.is_object() && !leaf.is_null() {
                    traits.insert(
                        format!("{name} {key}").trim().to_owned(),
                        leaf.as_str().map_or(leaf.to_string(), str::to_owned),
                    );
                }
                leaf.is_object()
            });
        };
        for key in [
            "runtimeClassName",
            "schedulerName",
            "nodeSelector",
            "hostNetwork",
            "hostIPC",
            "securityContext",
            "priorityClassName",
        ] {
            add(key, &spec[key]);
        }
        add(
            "tolerations",
            &list(&spec["tolerations"])
                .iter()
                .map(|toleration| toleration["key"].clone())
                .collect(),
        );
        add("namespace label", &namespace["metadata"]["labels"]);
        for (number, container) in list(&spec["containers"]).iter().enumerate() {
            let prefix = if number == 0 {
                String::new()
            } else {
                format!("container {} ", number + 1)
            };
            ["image", "resources", "securityContext"]
                .iter()
                .for_each(|key| add(&format!("{prefix}{key}"), &container[key]));
            for variable in list(&container["env"]).iter().filter(|variable| {
                VARIABLES
                    .iter()
                    .any(|start| values::text(variable, "name").starts_with(start))
            }) {
                add(
                    &format!("{prefix}env {}", values::text(variable, "name")),
                    &variable["value"],
                );
            }
        }
        if let Some(node) = nodes
            .iter()
            .find(|node| Some(&node.name) == pod.node.as_ref())
        {
            let (gpu, driver) = (
                node.label("nvidia.com/gpu.product"),
                node.label("nvidia.com/cuda.driver-version.full"),
            );
            add(
                "node",
                &serde_json::json!({"name": node.name, "kernel": node.kernel, "runtime": node.runtime, "gpu": gpu, "driver": driver}),
            );
        }
        traits.remove("namespace label kubernetes.io/metadata.name");
        let was_killed = |status: &Value| {
            ["state", "lastState"]
                .iter()
                .any(|when| status[when]["terminated"]["reason"] == "OOMKilled")
        };
        let oom_killed = list(&object["status"]["containerStatuses"])
            .iter()
            .any(was_killed);
        Self {
            pod,
            traits,
            tolerations: list(&spec["tolerations"]),
            oom_killed,
            holders: Vec::new(),
        }
    }

    fn tolerates(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|toleration| {
            let field = |name: &str| values::text(toleration, name);
            ["", &taint.key].contains(&field("key"))
                && ["", &taint.effect].contains(&field("effect"))
                && (field("operator") == "Exists" || field("value") == taint.value)
        })
    }

    /// Each trait that differs: its name, this pod's value and the other's.
    pub fn differences(&self, other: &Self) -> Vec<[String; 3]> {
        let names: BTreeSet<_> = self.traits.keys().chain(other.traits.keys()).collect();
        let mut rows = Vec::new();
        for name in names {
            if self.traits.get(name) != other.traits.get(name) {
                rows.push([name.clone(), self.shown(name), other.shown(name)]);
            }
        }
        rows
    }

    /// A trait's value, unless its name or its shape says that it is secret.
    fn shown(&self, name: &str) -> String {
        let mut entry = serde_json::json!({name: self.traits.get(name)});
        redact::tree(&mut entry);
        entry[name].as_str().unwrap_or("-").to_owned()
    }
}

fn scheduling(subject: &Subject, nodes: &[Node]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (resource, asked) in &subject.pod.gpus {
        let offering: Vec<&Node> = nodes
            .iter()
            .filter(|node| {
                node.gpus
                    .get(resource)
                    .is_some_and(|offered| offered >= asked)
            })
            .collect();
        let untolerated = |node: &Node| {
            node.taints
                .iter()
                .filter(|taint| !subject.tolerates(taint))
                .map(|taint| format!("{}:{}", taint.key, taint.effect))
                .collect::<Vec<_>>()
        };
        let holders = |node: &Node| {
            subject
                .holders
                .iter()
                .filter(|pod| pod.node.as_ref() == Some(&node.name))
                .filter_map(|pod| Some((pod, *pod.gpus.get(resource)?)))
                .collect::<Vec<_>>()
        };
        let has_room = |node: &&&Node| {
            node.gpus[resource] >= asked + holders(node).iter().map(|(_, held)| held).sum::<u64>()
        };
        let free: Vec<_> = offering.iter().filter(has_room).collect();
        if offering.is_empty() {
            let offered = unique(
                nodes
                    .iter()
                    .flat_map(|node| &node.gpus)
                    .map(|(name, count)| format!("{count} {name}")),
            );
            findings.push(
                Finding::of("resource-not-offered")
                    .with("asked", format!("{asked} {resource}"))
                    .with("offered", format!("[{}]", offered.join(", "))),
            );
        } else if free.is_empty() {
            let held = offering
                .iter()
                .flat_map(|node| holders(node))
                .map(|(pod, held)| format!("{}/{} ({held})", pod.namespace, pod.name));
            findings.push(
                Finding::of("gpus-held")
                    .with("resource", resource)
                    .with("holders", join(held.take(20), ", ")),
            );
        } else if free.iter().all(|node| !untolerated(node).is_empty()) {
            findings.extend(free.iter().map(|node| {
                Finding::of("taint-untolerated")
                    .with("line", untolerated(node).join(", "))
                    .on(&node.name)
            }));
        }
    }
    findings
}

pub fn explain(subject: &Subject, nodes: &[Node], dossier: &SupportBundle) -> Vec<Finding> {
    let (pod, traits) = (&subject.pod, &subject.traits);
    let is_well = pod.ready || (pod.finished && !pod.faulty);
    let is_qgpu = traits
        .keys()
        .any(|name| name.contains("limits.tke.cloud.tencent.com/qgpu"));
    let unscheduled = if pod.node.is_none() {
        scheduling(subject, nodes)
    } else {
        Vec::new()
    };
    if !unscheduled.is_empty() {
        return unscheduled;
    }
    // A pod that has a node no longer suffers from what kept it waiting.
    let mut findings = chain::in_texts(dossier.about(&pod.uid));
    findings.retain(|finding| {
        pod.node.is_none()
            || crate::catalog::failures::find(finding.name)
                .is_none_or(|(_, failure)| failure.link != "scheduler")
    });
    findings.extend(subject.oom_killed.then(|| {
        Finding::of("oom-killed")
            .with("line", "OOMKilled")
            .from("status")
    }));
    findings.extend(
        (is_qgpu && !is_well && !traits.contains_key(QGPU_POLICY))
            .then(|| Finding::of("qgpu-policy-absent").with("namespace", &pod.namespace)),
    );

    let asked: u64 = pod.gpus.values().sum();
    let seen = dossier
        .about(&pod.uid)
        .filter_map(|text| acceptance::devices_listed(&text.body))
        .max();
    let sees_all = traits
        .get("env NVIDIA_VISIBLE_DEVICES")
        .is_some_and(|value| value == "all")
        || traits
            .get("securityContext privileged")
            .is_some_and(|value| value == "true");
    if let Some(seen) = seen.filter(|seen| *seen > asked && !is_qgpu) {
        findings.push(
            Finding::of("too-many-devices")
                .with("seen", seen)
                .with("asked", asked),
        );
    } else if sees_all {
        findings.push(Finding::of("isolation-off"));
    } else if asked == 0 && !is_qgpu && !pod.containers.is_empty() {
        findings.push(Finding::of("no-gpu-asked"));
    }
    let mut findings = signatures::ranked(findings);
    if !is_well && !findings.iter().any(Finding::blocks) {
        let is_failing = pod.faulty || pod.node.is_none();
        let finding = if is_failing {
            Finding::of("failure-unknown")
        } else {
            Finding::of("still-starting")
        };
        findings.insert(
            0,
            finding.with(
                "line",
                excerpt(&format!(
                    "pod {} is {} {}",
                    pod.name, pod.state, pod.message
                )),
            ),
        );
    }
    findings
        .into_iter()
        .map(|finding| {
            pod.node
                .as_ref()
                .map_or(finding.clone(), |node| finding.on(node))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_comparison_says_that_secrets_differ_without_showing_them() {
        let subject = |key: &str, debug: &str| {
            let env = json!([{"name": "NVIDIA_API_KEY", "value": key}, {"name": "NCCL_DEBUG", "value": debug}]);
            Subject::new(
                Pod::default(),
                &json!({"spec": {"containers": [{"env": env}]}}),
                &Value::Null,
                &[],
            )
        };
        assert_eq!(
            subject("hunter2", "INFO").differences(&subject("hunter3", "WARN")),
            [
                ["env NCCL_DEBUG", "INFO", "WARN"],
                ["env NVIDIA_API_KEY", "***", "***"]
            ]
        );
    }
}
