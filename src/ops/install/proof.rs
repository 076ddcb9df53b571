//! Gathers what was seen of the workarounds and of the test pod, once an install has ended well.

use std::time::Duration;

use serde::Deserialize;

use crate::component::Component;
use crate::component::gpu_operator::GpuOperator;
use crate::component::gpu_operator::install::workarounds::{NodeLinks, Proof, Workarounds};
use crate::component::gpu_operator::readiness::is_operand;
use crate::facts::cluster::LiveFacts;
use crate::facts::{Pod, Snapshot};
use crate::kube::Cluster;
use crate::messages::t;
use crate::object::own::DEV_LINKS;
use crate::ops::cluster::test_pod::PASSED;
use crate::ops::execute::{Outcome, TestResult};

const TEST: &str = "GPU pod";
const LOOKS_AT_A_LOG: u32 = 3;

/// What an install has proven, and what it has not.
pub struct Proofs {
    pub workarounds: Workarounds,
    pub test: Proof,
}

/// A link pod logs this line when its state changes; see `agent::dev_links`.
#[derive(Deserialize)]
struct LinkState {
    nvidiactl: bool,
    #[serde(default)]
    links: u64,
}

/// Reads the link pods' logs, and puts them together with what the executor has seen.
pub async fn gather(
    cluster: &Cluster,
    operator: &GpuOperator,
    live: &LiveFacts,
    outcome: &Outcome,
) -> Proofs {
    let unseen = Snapshot::default();
    let snapshot = outcome.ready.get(operator.name()).unwrap_or(&unseen);
    let mut workarounds = Workarounds::planned(operator, live);
    if outcome.needed_remedy {
        workarounds.note_late_links();
    }
    let mut links = Vec::new();
    if workarounds.links.applied {
        let pods = snapshot
            .pods
            .iter()
            .filter(|pod| pod.ready && is_operand(pod, DEV_LINKS));
        links = futures::future::join_all(pods.map(|pod| read_links(cluster, pod))).await;
    }
    let test = of_test(operator, outcome.test.as_ref());
    Proofs {
        workarounds: workarounds.prove(operator, snapshot, &test, &links),
        test,
    }
}

fn of_test(operator: &GpuOperator, result: Option<&TestResult>) -> Proof {
    let reason = match result {
        Some(TestResult::Passed { node, resource }) => {
            let action = t!(test_asked, resource, node);
            return Proof::applied(TEST, action).proven(t!(test_printed, passed = PASSED));
        }
        Some(TestResult::LacksDeviceNodes(error)) => error.message.clone(),
        Some(TestResult::NoFreeGpu) => t!(test_no_free_gpu),
        None if operator.test_image.is_none() => t!(test_no_image),
        None => t!(test_no_plugin),
    };
    Proof::not_applied(TEST, t!(test_not_run)).not_proven(reason)
}

async fn read_links(cluster: &Cluster, pod: &Pod) -> NodeLinks {
    let mut found = NodeLinks {
        node: pod.node.clone().unwrap_or_default(),
        links: None,
    };
    for _ in 0..LOOKS_AT_A_LOG {
        let log = cluster.log(pod, 1).await.unwrap_or_default();
        let Some(line) = log.last() else {
            break;
        };
        if let Ok(LinkState {
            nvidiactl: true,
            links,
        }) = serde_json::from_str(line)
        {
            found.links = Some(links);
            break;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    found
}
