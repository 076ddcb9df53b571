//! Follows a pod that asks for a GPU and computes on it. `install` runs one, and `check` one on each node.

use super::wait::{Seen, Waiter};
use crate::error::{Error, Result};
use crate::facts::{Node, NotReady, Pod};
use crate::kube::Cluster;
use crate::messages::t;
use crate::object::kinds;

/// The test image prints this when its computation was right.
pub const PASSED: &str = "Test PASSED";
const LOG_LINES: i64 = 200;

/// A test pod that has ended, or that cannot start for want of device nodes.
pub struct Ended {
    pub pod: Pod,
    log: Vec<String>,
}

impl Ended {
    pub fn has_passed(&self) -> bool {
        !self.pod.faulty && self.log.iter().any(|line| line.contains(PASSED))
    }

    /// Tells whether it failed in the way that the device links mend.
    pub fn lacks_device_nodes(&self) -> bool {
        names_device_node(&self.pod.message) || self.log.iter().any(|line| names_device_node(line))
    }
}

fn names_device_node(text: &str) -> bool {
    text.contains("/dev/nvidia")
}

/// Names a resource of which the node has one free, so that the test preempts nothing.
pub async fn free_resource(cluster: &Cluster, node: &Node) -> Result<Option<String>> {
    if node.cordoned || !node.ready || node.deploy_label("sandbox-device-plugin") == Some("true") {
        return Ok(None);
    }
    let pods = cluster.gpu_pods(Some(&node.name)).await?;
    for (resource, allocatable) in &node.gpus {
        let used: u64 = pods.iter().filter_map(|pod| pod.gpus.get(resource)).sum();
        if used < *allocatable {
            return Ok(Some(resource.clone()));
        }
    }
    Ok(None)
}

/// Waits until the pod with this name has ended.
pub async fn await_end(name: &str, waiter: &Waiter<'_>) -> Result<Ended> {
    waiter
        .until(async || {
            let Some((pod, _)) = waiter.cluster.pod(waiter.namespace, name).await? else {
                return Err(Error::failed(t!(test_pod_deleted, name)).hint(t!(kube_again_hint)));
            };
            if !pod.finished && !names_device_node(&pod.message) {
                return Ok(Seen::waiting(NotReady::on_pod(&pod)));
            }
            let log = match waiter.cluster.log(&pod, LOG_LINES).await {
                Ok(log) => log,
                // A pod that never started has no log.
                Err(_) if pod.faulty => Vec::new(),
                Err(error) => return Err(error),
            };
            Ok(Seen::Done(Ended { pod, log }))
        })
        .await
}

/// Deletes the pod with this name, and waits until it has gone.
pub async fn remove(name: &str, waiter: &Waiter<'_>) -> Result<()> {
    let Waiter {
        cluster, namespace, ..
    } = waiter;
    cluster
        .delete(&kinds::POD.named_in(namespace, name))
        .await?;
    waiter
        .until(async || {
            let found = cluster.pod(namespace, name).await?;
            Ok(Seen::done_unless(
                found.map(|(pod, _)| NotReady::on_pod(&pod)),
            ))
        })
        .await
}
