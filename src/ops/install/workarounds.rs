//! The three known faults: what is done about each, and the proof that it worked.

use std::time::Duration;

use serde_json::Value;

use super::report::Outcome;
use crate::component::gpu_operator::install::plan::InstallPlan;
use crate::component::gpu_operator::readiness::is_operand;
use crate::component::gpu_operator::repo_config;
use crate::component::gpu_operator::runtime::runtime_class;
use crate::error::{Error, Result};
use crate::facts::{Pod, Snapshot};
use crate::format::profile::DevLinks;
use crate::kube::{Cluster, named};
use crate::object::own::DEV_LINKS;
use crate::text::count;

/// What `apply` will do about each.
pub fn planned(design: &InstallPlan) -> [Outcome; 3] {
    let plan = &design.plan;
    let (operator, validator) = (
        plan.text("operator.version"),
        plan.text("validator.version"),
    );
    let pinned = if operator == validator {
        format!("operator and validator are pinned to {operator}")
    } else {
        format!("the operator is pinned to {operator}, the validator to {validator}")
    };
    let compared = if design.nodes_were_checked && !plan.target.kernels.is_empty() {
        "; the nodes' kernels were compared with the bundle's"
    } else {
        ""
    };
    let kernel = match repo_config::users_config_map(plan) {
        _ if plan.active("driver").is_none() => {
            (false, "not needed, as the driver is on the hosts".into())
        }
        _ if !plan.builds_driver() => (
            false,
            format!("a precompiled driver needs no packages{compared}"),
        ),
        _ if let Some(source) = &design.package_source => (
            true,
            format!(
                "ConfigMap {} points the driver at {} and turns the image's own sources off{compared}",
                repo_config::CONFIG_MAP,
                source.describe()
            ),
        ),
        Some(name) => (false, format!("left to your ConfigMap {name}{compared}")),
        None => (
            false,
            format!("not applied, as no package source was given{compared}"),
        ),
    };
    let links = match design.dev_links {
        DevLinks::Always => linking("dev_links is \"always\""),
        DevLinks::Auto => Outcome::new(
            "/dev/nvidiactl",
            false,
            "driverInstallDir keeps its default; links are made only if the test pod lacks them",
        ),
        DevLinks::Never if plan.active("driver").is_none() => Outcome::new(
            "/dev/nvidiactl",
            false,
            "not needed, as the driver is on the hosts",
        ),
        DevLinks::Never => Outcome::new(
            "/dev/nvidiactl",
            false,
            "driverInstallDir keeps its default; links are turned off",
        ),
    };
    [
        Outcome::new("RuntimeClass", true, pinned),
        Outcome::new("kernel", kernel.0, kernel.1),
        links,
    ]
}

pub fn linking(reason: &str) -> Outcome {
    Outcome::new(
        "/dev/nvidiactl",
        true,
        format!("DaemonSet {DEV_LINKS} links missing /dev/nvidia* entries, because {reason}"),
    )
}

pub async fn prove_runtime_class(
    outcome: Outcome,
    design: &InstallPlan,
    cluster: &Cluster,
) -> Result<Outcome> {
    let Some(class) = runtime_class(&design.plan) else {
        return Ok(outcome.seen(
            true,
            "the operator runs, and needs no RuntimeClass in this mode",
        ));
    };
    match cluster
        .find(&named("node.k8s.io/v1", "RuntimeClass", None, class))
        .await?
    {
        Some(_) => Ok(outcome.seen(true, format!("RuntimeClass {class} exists"))),
        None => Err(
            Error::failed(format!("the operator has not created RuntimeClass {class}")).hint(
                format!(
                    "read its log: `kubectl logs -n {} deploy/gpu-operator`",
                    cluster.namespace()
                ),
            ),
        ),
    }
}

pub fn prove_kernel(outcome: Outcome, design: &InstallPlan, snapshot: &Snapshot) -> Outcome {
    match snapshot
        .pods
        .iter()
        .filter(|pod| pod.ready && is_operand(pod, "nvidia-driver"))
        .count()
    {
        _ if design.plan.active("driver").is_none() => outcome,
        0 => outcome.seen(false, "no node runs a driver pod"),
        ready => outcome.seen(
            true,
            format!("the driver is ready on {}", count(ready, "node")),
        ),
    }
}

/// Each link pod logs its state when that changes; see `agent::dev_links`.
pub async fn prove_links(outcome: Outcome, cluster: &Cluster, snapshot: &Snapshot) -> Outcome {
    let pods: Vec<&Pod> = snapshot
        .pods
        .iter()
        .filter(|pod| is_operand(pod, DEV_LINKS) && pod.ready)
        .collect();
    let state = async |pod: &Pod| -> Option<Value> {
        for _ in 0..3 {
            let state: Value =
                serde_json::from_str(cluster.log(pod, 1).await.ok()?.last()?).unwrap_or_default();
            if state["nvidiactl"] == true {
                return Some(state);
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        None
    };
    let states: Vec<Option<Value>> =
        futures::future::join_all(pods.iter().map(|pod| state(pod))).await;
    let lacking = pods
        .iter()
        .zip(&states)
        .find(|(_, state)| state.is_none())
        .and_then(|(pod, _)| pod.node.as_ref());
    let links: u64 = states
        .iter()
        .flatten()
        .filter_map(|state| state["links"].as_u64())
        .sum();
    match lacking {
        _ if pods.is_empty() => outcome.seen(false, "no link pod is running"),
        Some(node) => outcome.seen(false, format!("no device nodes were seen on {node} yet")),
        None => outcome.seen(
            true,
            format!(
                "/dev/nvidiactl resolves on {} ({})",
                count(pods.len(), "node"),
                count(links as usize, "link")
            ),
        ),
    }
}
