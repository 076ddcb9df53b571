//! Runs a short-lived pod on each node: a real pull by its runtime, and a look at its host.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::catalog::Arch;
use crate::component::gpu_operator::GpuOperator;
use crate::diagnose::signatures;
use crate::error::{Kind, Result};
use crate::facts::host::Host;
use crate::facts::{Node, Pod};
use crate::finding::checklist::Checklist;
use crate::finding::{Finding, finding};
use crate::kube::scratch::Scratch;
use crate::kube::{AT_ONCE, Creation};
use crate::messages::t;
use crate::object::own::{DOCKER_CONFIG, PULL_SECRET, Pods};
use crate::oci::Reference;
use crate::text::excerpt;
use crate::ui;
use crate::util::concurrent::each;

const PATIENCE: Duration = Duration::from_secs(90);
/// These are the names of the probe's two checks.
pub const ADMISSION: &str = "admission";
pub const IMAGE_PULL: &str = "image pull";

/// A place for probe pods, and the image that they run.
pub struct Probe<'a> {
    pub scratch: &'a Scratch<'a>,
    pub pods: Pods,
    pub agent: Reference,
    /// The architectures that the agent's image runs on.
    pub arches: Vec<Arch>,
}

/// What the probe pods have shown.
#[derive(Default)]
pub struct Probed {
    /// The key is the node's name.
    pub hosts: BTreeMap<String, Host>,
    pub checks: Checklist,
}

impl<'a> Probe<'a> {
    /// Prepares pods that pull as the operator's do.
    pub async fn open(operator: &GpuOperator, scratch: &'a Scratch<'a>) -> Result<Self> {
        let mut logins = Vec::from_iter(operator.docker_config.clone());
        for name in &operator.pods.pull_secrets {
            // Our Secret in the cluster may still have the login of the last install.
            if name != PULL_SECRET || operator.docker_config.is_none() {
                logins.extend(
                    scratch
                        .cluster
                        .secret(operator.namespace(), name, DOCKER_CONFIG)
                        .await?,
                );
            }
        }
        Ok(Self {
            scratch,
            pods: scratch.open(&logins).await?,
            agent: operator.agent.clone(),
            arches: operator.coverage.release.arches(),
        })
    }

    /// Returns the refusal, if a pod with the driver's privileges would not be admitted.
    async fn admission(&self) -> Result<Option<Finding>> {
        let mut pod = self
            .pods
            .probe(&self.scratch.name("admission"), &self.agent, "")?;
        pod.body["spec"]["hostPID"] = true.into();
        pod.body["spec"]["containers"][0]["securityContext"] = json!({"privileged": true});
        match self.scratch.create(pod, Creation::DryRun).await {
            Ok(()) => Ok(None),
            Err(error) if matches!(error.kind, Kind::Denied | Kind::Failed) => {
                Ok(Some(finding!(admission_refused, line = error.message)))
            }
            Err(error) => Err(error),
        }
    }

    fn reason_to_skip(&self, node: &Node) -> Option<String> {
        if !node.ready {
            return Some(t!(probe_node_not_ready));
        }
        if !self.arches.iter().any(|arch| node.arch == arch.as_str()) {
            return Some(t!(probe_other_architecture));
        }
        None
    }

    /// Probes these nodes. The pods stay until the scratch is swept.
    pub async fn run(&self, nodes: &[Node]) -> Result<Probed> {
        let mut probed = Probed::default();
        let refusal = self.admission().await?;
        probed.checks.add(ADMISSION, None, "", refusal.clone());
        let mut pods = Vec::new();
        for node in nodes {
            if refusal.is_some() {
                probed
                    .checks
                    .skip(IMAGE_PULL, Some(&node.name), t!(probe_not_admitted));
            } else if let Some(reason) = self.reason_to_skip(node) {
                probed.checks.skip(IMAGE_PULL, Some(&node.name), reason);
            } else {
                pods.push(self.pods.probe(
                    &self.scratch.name(pods.len()),
                    &self.agent,
                    &node.name,
                )?);
            }
        }
        if pods.is_empty() {
            return Ok(probed);
        }
        ui::step(t!(probe_step, nodes = t!(count_nodes, count = pods.len())));
        each(AT_ONCE, pods, async |pod| {
            self.scratch.create(pod, Creation::Real).await
        })
        .await?;
        let pods = self.wait_for_pods().await?;
        for one in each(AT_ONCE, &pods, async |pod| Ok(self.read_answer(pod).await)).await? {
            probed.hosts.extend(one.hosts);
            probed.checks.append(one.checks);
        }
        Ok(probed)
    }

    async fn wait_for_pods(&self) -> Result<Vec<Pod>> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let pods = self
                .scratch
                .cluster
                .pods(self.scratch.namespace(), &self.scratch.selector())
                .await?;
            if pods
                .iter()
                .all(|pod| pod.finished || pod.faulty || pod.report.is_some())
                || Instant::now() > deadline
            {
                return Ok(pods);
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    /// Returns what one pod has shown of its node.
    async fn read_answer(&self, pod: &Pod) -> Probed {
        let mut probed = Probed::default();
        let node = pod.node.as_deref().unwrap_or_default();
        if let Some(report) = &pod.report
            && let Ok(host) = serde_json::from_str(report)
        {
            probed.checks.pass(IMAGE_PULL, Some(node), &self.agent.host);
            probed.hosts.insert(node.into(), host);
            return probed;
        }
        let findings = self.causes_of_silence(pod).await;
        if findings.iter().any(Finding::blocks) {
            probed.checks.add(IMAGE_PULL, Some(node), "", findings);
        } else {
            probed
                .checks
                .skip(IMAGE_PULL, Some(node), t!(probe_no_answer));
            probed
                .checks
                .findings
                .extend(findings.into_iter().map(|finding| finding.on(node)));
        }
        probed
    }

    async fn causes_of_silence(&self, pod: &Pod) -> Vec<Finding> {
        let events = self
            .scratch
            .cluster
            .events(&pod.namespace, "uid", &pod.uid)
            .await
            .unwrap_or_default();
        let state = format!("{} {}", pod.state, pod.message);
        let mut known = signatures::in_text(&state);
        known.extend(signatures::in_text(&events.join("\n")));
        let known = signatures::ranked(known);
        if known.is_empty() {
            return vec![finding!(
                probe_failed,
                line = excerpt(events.last().unwrap_or(&state))
            )];
        }
        known
    }
}
