//! The workflow of `check`: real work on each GPU node. It evicts nothing.

use std::time::Duration;

use serde_json::json;

use super::cluster::probe::Probe;
use super::cluster::test_pod::{self, PASSED};
use super::cluster::wait::{Deadline, KnownCauses, Waiter};
use super::cluster::{ClusterOptions, facts, installed, session};
use crate::component::gpu_operator::readiness::{gpu_nodes, is_operand};
use crate::diagnose::{acceptance, nvidia_smi, rdma};
use crate::error::{Error, Result};
use crate::facts::{Node, NotReady, Snapshot, add_hosts, list_resources};
use crate::finding::checklist::Checklist;
use crate::finding::{Finding, finding};
use crate::format::features::GpuFeatures;
use crate::kube::scratch::Scratch;
use crate::kube::{AT_ONCE, Cluster, Creation, LogPart};
use crate::messages::t;
use crate::object::Object;
use crate::object::own::Pods;
use crate::oci::Reference;
use crate::text::excerpt;
use crate::util::concurrent::each;
use crate::{ui, values};

const EXPORTER_PORT: u16 = 9400;
/// These are the names of the checks that need a pod.
const POD_RAN: &str = "GPU pod";
const ONE_GPU_SEEN: &str = "one GPU seen";
const GPU_RETURNED: &str = "GPU returned";
/// This init container of the test pod prints what it sees around it.
const LOOK: LogPart<'static> = LogPart {
    container: Some("look"),
    previous: false,
    lines: 200,
};

/// The options of `check`.
pub struct Options {
    pub cluster: ClusterOptions,
    /// The nodes to check. With none, all GPU nodes are.
    pub nodes: Vec<String>,
    /// The number of cards that each node should have.
    pub cards: Option<u32>,
    pub rdma: bool,
    pub image: Option<Reference>,
    pub runtime_class: Option<String>,
    /// How long to wait for each pod.
    pub timeout: Duration,
}

/// The checks, and the cluster on which they were made.
pub struct Report {
    pub server: String,
    pub version: String,
    pub checks: Checklist,
}

/// Checks the GPU nodes.
pub async fn run(options: Options) -> Result<Report> {
    let ClusterOptions { access, namespace } = options.cluster.clone();
    let cluster = Cluster::connect(access).await?;
    let checks = session::with_scratch(&cluster, &namespace, async |scratch| {
        check(scratch, options).await
    })
    .await?;
    Ok(Report {
        server: cluster.server,
        version: cluster.version,
        checks,
    })
}

fn chosen_nodes(all: &[Node], names: &[String]) -> Result<Vec<Node>> {
    let mut nodes: Vec<Node> = gpu_nodes(all).cloned().collect();
    for name in names {
        if !nodes.iter().any(|node| node.name == *name) {
            return Err(
                Error::usage(t!(check_not_a_gpu_node, name)).hint(t!(check_not_a_gpu_node_hint))
            );
        }
    }
    if !names.is_empty() {
        nodes.retain(|node| names.contains(&node.name));
    }
    Ok(nodes)
}

async fn check(scratch: &Scratch<'_>, mut options: Options) -> Result<Checklist> {
    let facts = facts::read(scratch.cluster, &options.cluster.namespace).await?;
    let mut nodes = chosen_nodes(&facts.snapshot.nodes, &options.nodes)?;
    let mut list = Checklist::default();
    list.add(
        "GPU nodes",
        None,
        nodes.len(),
        nodes.is_empty().then(|| finding!(no_gpu_nodes)),
    );
    if nodes.is_empty() {
        return Ok(list);
    }
    let mut features = GpuFeatures::default();
    let pods = match installed::operator(scratch.cluster, &facts).await? {
        Some(operator) => {
            let probe = Probe::open(&operator, scratch).await?;
            let probed = probe.run(&nodes).await?;
            add_hosts(&mut nodes, probed.hosts);
            options.image = options.image.or(operator.test_image);
            options.runtime_class = options.runtime_class.or(operator.runtime_class);
            features = operator.features;
            probe.pods
        }
        None => scratch.open(&[]).await?,
    };
    ui::step(t!(
        check_step,
        nodes = t!(count_gpu_nodes, count = nodes.len())
    ));
    let checker = Checker {
        options,
        snapshot: &facts.snapshot,
        scratch,
        pods,
        features,
    };
    for part in each(AT_ONCE, nodes.iter().enumerate(), async |(number, node)| {
        checker.check_node(number, node).await
    })
    .await?
    {
        list.append(part);
    }
    Ok(list)
}

/// What the checks of all nodes share.
struct Checker<'a> {
    options: Options,
    snapshot: &'a Snapshot,
    scratch: &'a Scratch<'a>,
    pods: Pods,
    features: GpuFeatures,
}

fn skip_pod_checks(list: &mut Checklist, node: &Node, reason: &str) {
    for check in [POD_RAN, ONE_GPU_SEEN, GPU_RETURNED] {
        list.skip(check, Some(&node.name), reason);
    }
}

/// Returns the known causes of a pod's failure. One of the findings always blocks.
fn causes(failure: &Error) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(KnownCauses(known)) = failure.cause() {
        findings.clone_from(known);
    }
    if !findings.iter().any(Finding::blocks) {
        findings.insert(
            0,
            finding!(failure_unknown, line = excerpt(&failure.message)),
        );
    }
    findings
}

impl Checker<'_> {
    async fn check_node(&self, number: usize, node: &Node) -> Result<Checklist> {
        let mut list = Checklist::default();
        acceptance::allocatable(&mut list, node, &self.features, self.options.cards);
        let mut pod_output = None;
        match (
            &self.options.image,
            test_pod::free_resource(self.scratch.cluster, node).await?,
        ) {
            (Some(image), Some(resource)) => {
                let pod = self.test_pod(number, image, &resource, node)?;
                pod_output = self.run_pod(pod, &resource, node, &mut list).await?;
            }
            (None, _) => skip_pod_checks(&mut list, node, &t!(check_no_image)),
            (_, None) => skip_pod_checks(&mut list, node, &t!(check_no_free_gpu)),
        }
        self.check_metrics(node, &mut list).await;
        if self.options.rdma {
            rdma::check(&mut list, node, pod_output.as_deref());
        }
        Ok(list)
    }

    fn test_pod(
        &self,
        number: usize,
        image: &Reference,
        resource: &str,
        node: &Node,
    ) -> Result<Object> {
        let mut pod = self.pods.test(
            image,
            resource,
            self.options.runtime_class.as_deref(),
            Some(&node.name),
        )?;
        pod.metadata.name = Some(self.scratch.name(format!("check-{number}")));
        let spec = &mut pod.body["spec"];
        if self.options.rdma
            && let Some(card) = rdma::rdma_resource(node)
        {
            spec["containers"][0]["resources"]["limits"][card] = 1.into();
        }
        let look =
            json!({"name": LOOK.container, "command": ["sh", "-c", acceptance::LOOK_AROUND]});
        spec["initContainers"] = json!([values::merged(&spec["containers"][0], &look)]);
        Ok(pod)
    }

    fn waiter(&self) -> Waiter<'_> {
        Waiter {
            cluster: self.scratch.cluster,
            namespace: self.scratch.namespace(),
            deadline: Deadline::after(self.options.timeout),
        }
    }

    /// Runs the pod, and adds its three checks. It returns what the pod saw around it.
    async fn run_pod(
        &self,
        pod: Object,
        resource: &str,
        node: &Node,
        list: &mut Checklist,
    ) -> Result<Option<String>> {
        let cluster = self.scratch.cluster;
        let on_node = Some(node.name.as_str());
        let name = pod.name().to_owned();
        self.scratch.create(pod, Creation::Real).await?;
        let waiter = self.waiter();
        match test_pod::await_end(&name, &waiter).await {
            Ok(ended) if ended.has_passed() => {
                list.pass(POD_RAN, on_node, format!("1 {resource}: {PASSED}"))
            }
            Ok(ended) => {
                let failure = waiter.explain(&NotReady::on_pod(&ended.pod)).await;
                list.add(POD_RAN, on_node, "", causes(&failure));
            }
            Err(failure) => list.add(POD_RAN, on_node, "", causes(&failure)),
        }

        let log = cluster.raw_log(waiter.namespace, &name, LOOK).await.ok();
        let pod_output = log.filter(|log| log.contains("memlock"));
        match pod_output.as_deref().and_then(nvidia_smi::devices_listed) {
            Some(1) => list.pass(ONE_GPU_SEEN, on_node, 1),
            Some(seen) => list.add(
                ONE_GPU_SEEN,
                on_node,
                seen,
                [finding!(too_many_devices, seen, asked = 1)],
            ),
            None => list.skip(ONE_GPU_SEEN, on_node, t!(check_no_gpu_listed)),
        }

        test_pod::remove(&name, &self.waiter()).await?;
        let now = cluster.node(&node.name).await?.gpus;
        if now == node.gpus {
            list.pass(GPU_RETURNED, on_node, "");
        } else {
            let lost = finding!(
                allocation_lost,
                found = list_resources(&now),
                expected = list_resources(&node.gpus)
            );
            list.add(GPU_RETURNED, on_node, "", [lost]);
        }
        Ok(pod_output)
    }

    async fn check_metrics(&self, node: &Node, list: &mut Checklist) {
        let on_node = Some(node.name.as_str());
        if !self
            .snapshot
            .policy
            .as_ref()
            .is_some_and(|policy| policy.enables("dcgmExporter"))
        {
            return list.skip("metrics", on_node, t!(check_exporter_off));
        }
        let mut pods = self.snapshot.pods.iter();
        let exporter = pods.find(|pod| {
            pod.node.as_deref() == on_node
                && !pod.terminating
                && is_operand(pod, "nvidia-dcgm-exporter")
        });
        let answer = match exporter {
            Some(pod) => self
                .scratch
                .cluster
                .metrics(pod, EXPORTER_PORT)
                .await
                .unwrap_or_else(|error| error.message),
            None => t!(check_exporter_has_no_pod),
        };
        let count = answer
            .lines()
            .filter(|line| line.starts_with("DCGM_FI_"))
            .count();
        let silence = (count == 0).then(|| finding!(metrics_silent, line = excerpt(&answer)));
        list.add("metrics", on_node, t!(count_samples, count), silence);
    }
}
