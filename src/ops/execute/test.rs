//! Runs the test step: one pod asks for a GPU, and computes on it.

use crate::component::gpu_operator::readiness::gpu_nodes;
use crate::error::{Error, Result};
use crate::facts::{Node, NotReady};
use crate::messages::t;
use crate::object::own::TEST_POD;
use crate::ops::cluster::test_pod::{self, PASSED};
use crate::ops::cluster::wait::{Seen, Waiter};
use crate::plan::GpuTest;
use crate::ui;

/// How the test pod has fared. Any other failure is an error.
pub enum TestResult {
    Passed {
        node: String,
        resource: String,
    },
    NoFreeGpu,
    /// The pod failed in the way that the step's remedy mends.
    LacksDeviceNodes(Error),
}

/// Runs the pod on the first of these nodes that has a GPU free.
pub async fn run(test: &GpuTest, nodes: &[Node], waiter: &Waiter<'_>) -> Result<TestResult> {
    // A killed run may have left one.
    test_pod::remove(TEST_POD, waiter).await?;
    for node in gpu_nodes(nodes) {
        let observe = async || {
            test_pod::free_resource(waiter.cluster, node)
                .await
                .map(Seen::Done)
        };
        let Some(resource) = waiter.until(observe).await? else {
            continue;
        };
        ui::step(t!(test_running, node = node.name));
        let pod = test.pods.test(
            &test.image,
            &resource,
            test.runtime_class.as_deref(),
            Some(&node.name),
        )?;
        waiter.cluster.apply(&pod).await?;
        let result = judge(node, resource, waiter).await;
        let removal = test_pod::remove(TEST_POD, waiter).await;
        let result = result?;
        removal?;
        return Ok(result);
    }
    Ok(TestResult::NoFreeGpu)
}

async fn judge(node: &Node, resource: String, waiter: &Waiter<'_>) -> Result<TestResult> {
    let ended = test_pod::await_end(TEST_POD, waiter).await?;
    if ended.has_passed() {
        return Ok(TestResult::Passed {
            node: node.name.clone(),
            resource,
        });
    }
    let error = waiter.explain(&NotReady::on_pod(&ended.pod)).await;
    let error = error.context(t!(test_failed, passed = PASSED));
    if ended.lacks_device_nodes() {
        return Ok(TestResult::LacksDeviceNodes(error));
    }
    Err(error)
}
