//! The workflow of `status`: what is installed, whether it is ready, and which kernels it covers. It changes nothing.

use itertools::Itertools;
use serde::Serialize;

use super::cluster::facts::nothing_installed;
use super::cluster::{ClusterOptions, facts, installed};
use crate::catalog::{Kernel, Target, Version};
use crate::component::gpu_operator::readiness::{Expected, NodeStage, assess, gpu_nodes};
use crate::component::gpu_operator::{GpuOperator, nodes};
use crate::error::Result;
use crate::facts::cluster::ClusterFacts;
use crate::facts::{Node, Resources};
use crate::finding::{Finding, finding};
use crate::format::state::{BundleRef, State};
use crate::kube::Cluster;
use crate::oci::Location;

/// The install that a cluster remembers.
pub struct Installed {
    facts: ClusterFacts,
    state: State,
    operator: GpuOperator,
}

/// The status of an install. The fields that are serialized are those of `--json`.
#[derive(Serialize)]
pub struct Status {
    pub release: String,
    pub namespace: String,
    pub revision: Option<u32>,
    pub bundle: BundleRef,
    pub operator: Version,
    /// It is None if the driver is on the hosts.
    pub driver: Option<String>,
    pub registry: Location,
    pub targets: Vec<Target>,
    /// The last run got to its end.
    pub settled: bool,
    /// The bundle that `rollback` returns to.
    pub previous: Option<BundleRef>,
    /// The revision that `rollback` returns to, after an adoption that has not worked yet.
    #[serde(skip)]
    pub adopted_revision: Option<u32>,
    pub ready: bool,
    /// What holds the install up, if it is not ready.
    #[serde(skip)]
    pub not_ready: Option<String>,
    pub nodes: Vec<NodeStatus>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

/// The status of one GPU node.
#[derive(Serialize)]
pub struct NodeStatus {
    pub name: String,
    pub kernel: String,
    /// The bundle has what the driver needs on this node.
    pub covered: bool,
    pub stage: String,
    pub allocatable: Resources,
}

/// Whether the GPU nodes may boot a kernel.
pub enum KernelAnswer {
    /// The site has the kernel's packages for these targets.
    Yes(Vec<Target>),
    No(Finding),
    /// It is not up to the bundle, because the driver is on the hosts.
    DriverOnHosts,
    /// It is not up to the bundle, because the packages come from the site's own source.
    SitesPackages,
}

/// Reads the install in the namespace that the options name.
pub async fn read(place: ClusterOptions) -> Result<Installed> {
    let cluster = Cluster::connect(place.access).await?;
    let facts = facts::read(&cluster, &place.namespace).await?;
    let operator = installed::operator(&cluster, &facts).await?;
    let (Some(operator), Some(state)) = (operator, facts.state.clone()) else {
        return Err(nothing_installed(&place.namespace));
    };
    Ok(Installed {
        facts,
        state,
        operator,
    })
}

impl Installed {
    pub fn status(&self) -> Status {
        let Self {
            facts,
            state,
            operator,
        } = self;
        let chart = &operator.resolved;
        let assessment = assess(&facts.snapshot, &Expected::of_chart(chart));
        let findings = nodes::check(&facts.snapshot.nodes, &operator.coverage);
        let mut nodes = Vec::new();
        for (node, NodeStage { stage, .. }) in
            gpu_nodes(&facts.snapshot.nodes).zip(assessment.nodes)
        {
            nodes.push(NodeStatus {
                name: node.name.clone(),
                kernel: node.kernel.clone(),
                covered: !findings
                    .iter()
                    .any(|finding| finding.blocks() && finding.node.as_ref() == Some(&node.name)),
                stage,
                allocatable: node.gpus.clone(),
            });
        }
        Status {
            release: facts.release.name.clone(),
            namespace: facts.namespace().into(),
            revision: state.deployed.as_ref().map(|deployed| deployed.revision),
            bundle: state.bundle.clone(),
            operator: chart.operator,
            driver: chart
                .manages_driver()
                .then(|| chart.driver_version().into()),
            registry: state.site.registry.clone(),
            targets: operator.coverage.release.targets(),
            settled: state.is_finished(),
            previous: state.previous().map(|previous| previous.bundle.clone()),
            adopted_revision: facts.adoption.as_ref().map(|adoption| adoption.revision),
            ready: assessment.not_ready.is_none(),
            not_ready: assessment.not_ready.map(|not_ready| not_ready.what),
            nodes,
            findings,
        }
    }

    pub fn may_boot(&self, kernel: &Kernel) -> KernelAnswer {
        let coverage = &self.operator.coverage;
        if !coverage.release.first.manages_driver() {
            return KernelAnswer::DriverOnHosts;
        }
        if !coverage.kernels_are_fixed {
            return KernelAnswer::SitesPackages;
        }
        let covering = coverage
            .release
            .iter()
            .filter(|chart| nodes::has_kernel(chart, kernel.as_str()));
        let targets: Vec<Target> = covering.map(|chart| chart.target.clone()).collect();
        if !targets.is_empty() {
            return KernelAnswer::Yes(targets);
        }
        let unknown = Node::default();
        let node = gpu_nodes(&self.facts.snapshot.nodes)
            .next()
            .unwrap_or(&unknown);
        let bundled = coverage
            .release
            .iter()
            .flat_map(|chart| &chart.target.kernels)
            .map(Kernel::as_str)
            .unique()
            .join(", ");
        KernelAnswer::No(finding!(
            kernel_not_covered,
            kernel,
            bundled,
            command = coverage.top_up(node, kernel.as_str())
        ))
    }
}
