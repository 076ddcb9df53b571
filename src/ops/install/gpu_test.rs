//! The proof: a pod asks for a GPU and computes on it.

use std::ops::ControlFlow::{Break, Continue};

use super::report::Outcome;
use super::wait::Waiter;
use crate::component::gpu_operator::install::plan::InstallPlan;
use crate::component::gpu_operator::readiness::gpu_nodes;
use crate::error::{Error, Result};
use crate::facts::NotReady;
use crate::facts::{Node, Pod};
use crate::kube::{Cluster, named};
use crate::object::own::TEST_POD;
use crate::ui;

pub const PASSED: &str = "Test PASSED";

pub enum Verdict {
    Done(Outcome),
    /// The pod failed in the way that the device links mend.
    LacksDeviceNodes(Error),
}

fn not_run(reason: &str) -> Verdict {
    Verdict::Done(Outcome::new("GPU pod", false, "not run").seen(false, reason))
}

/// A resource of which the node has one free, so that the test preempts nothing.
pub async fn free_resource(cluster: &Cluster, node: &Node) -> Result<Option<String>> {
    if node.cordoned || !node.ready || node.deploy_label("sandbox-device-plugin") == Some("true") {
        return Ok(None);
    }
    let pods = cluster.gpu_holders(Some(&node.name)).await?;
    let used = |resource: &str| {
        pods.iter()
            .filter_map(|pod| pod.gpus.get(resource))
            .sum::<u64>()
    };
    Ok(node
        .gpus
        .iter()
        .find(|(resource, count)| used(resource) < **count)
        .map(|(resource, _)| resource.clone()))
}

async fn free_gpu(cluster: &Cluster, nodes: &[Node]) -> Result<Option<(String, String)>> {
    for node in gpu_nodes(nodes) {
        if let Some(resource) = free_resource(cluster, node).await? {
            return Ok(Some((node.name.clone(), resource)));
        }
    }
    Ok(None)
}

pub async fn remove(name: &str, waiter: &Waiter<'_>) -> Result<()> {
    let cluster = waiter.cluster;
    cluster
        .delete(&named("v1", "Pod", Some(cluster.namespace()), name))
        .await?;
    waiter
        .until(async || {
            Ok(cluster
                .pod(name)
                .await?
                .map_or(Break(()), |(pod, _)| Continue(Some(NotReady::on_pod(&pod)))))
        })
        .await
}

/// The pod and its log, once it has ended or cannot start for want of device nodes.
pub async fn await_end(name: &str, waiter: &Waiter<'_>) -> Result<(Pod, Vec<String>)> {
    let look = async || {
        let deleted = || {
            Error::failed(format!("pod {name} was deleted while it ran"))
                .hint("run the same command again")
        };
        let (pod, _) = waiter.cluster.pod(name).await?.ok_or_else(deleted)?;
        if !pod.finished && !lacks_device_nodes(&pod, &[]) {
            return Ok(Continue(Some(NotReady::on_pod(&pod))));
        }
        // A pod that never started has no log.
        let log = waiter.cluster.log(&pod, 200).await.or_else(|error| {
            if pod.faulty {
                Ok(Vec::new())
            } else {
                Err(error)
            }
        })?;
        Ok(Break((pod, log)))
    };
    waiter.until(look).await
}

pub fn has_passed(pod: &Pod, log: &[String]) -> bool {
    !pod.faulty && log.iter().any(|line| line.contains(PASSED))
}

pub async fn run(design: &InstallPlan, nodes: &[Node], waiter: &Waiter<'_>) -> Result<Verdict> {
    let Some(image) = &design.test_image else {
        return Ok(not_run(
            "the bundle has no test image, so no pod was seen to get a GPU",
        ));
    };
    if design.plan.active("devicePlugin").is_none() {
        return Ok(not_run(
            "the device plugin is off, and the test pod asks it for a GPU",
        ));
    }
    let cluster = waiter.cluster;
    remove(TEST_POD, waiter).await?;
    let Some((node, resource)) = waiter
        .until(async || free_gpu(cluster, nodes).await.map(Break))
        .await?
    else {
        return Ok(not_run(
            "no GPU is free for a container: each is busy, cordoned or set aside for virtual machines",
        ));
    };
    ui::step(format!("Running the test pod on {node}"));
    cluster
        .apply(&design.pods.test(
            image,
            &resource,
            design.needed_class.as_deref(),
            Some(&node),
        )?)
        .await?;
    let verdict = match await_end(TEST_POD, waiter).await {
        Ok((pod, log)) if has_passed(&pod, &log) => {
            let action = format!("asked for 1 {resource} on {node}");
            Ok(Verdict::Done(
                Outcome::new("GPU pod", true, action).seen(true, format!("it printed `{PASSED}`")),
            ))
        }
        Ok((pod, log)) => {
            let error = waiter
                .explain(&NotReady::on_pod(&pod))
                .await
                .context(format!("the test pod did not end with `{PASSED}`"));
            if lacks_device_nodes(&pod, &log) {
                Ok(Verdict::LacksDeviceNodes(error))
            } else {
                Err(error)
            }
        }
        Err(error) => Err(error),
    };
    let removed = remove(TEST_POD, waiter).await;
    verdict.and_then(|verdict| removed.map(|()| verdict))
}

fn lacks_device_nodes(pod: &Pod, log: &[String]) -> bool {
    log.iter()
        .chain([&pod.message])
        .any(|line| line.contains("/dev/nvidia"))
}
