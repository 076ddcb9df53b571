//! A short-lived pod on each node: a real pull by its runtime, and a look at its host.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::component::gpu_operator::install::plan::InstallPlan;
use crate::diagnose::checklist::Checklist;
use crate::diagnose::signatures;
use crate::error::{Kind, Result};
use crate::facts::host::Host;
use crate::facts::{Node, Pod};
use crate::finding::Finding;
use crate::kube::scratch::Scratch;
use crate::kube::{AT_ONCE, Cluster};
use crate::object::own;
use crate::object::own::{DOCKER_CONFIG, Pods};
use crate::oci::Reference;
use crate::text::{count, excerpt};
use crate::ui;
use crate::util::concurrent::each;

const PATIENCE: Duration = Duration::from_secs(90);

pub struct Probe<'a> {
    pub scratch: &'a Scratch<'a>,
    pub pods: Pods,
    pub agent: Reference,
    /// Those that the agent's image runs on.
    pub arches: Vec<crate::catalog::Arch>,
}

#[derive(Default)]
pub struct Probed {
    pub hosts: BTreeMap<String, Host>,
    pub list: Checklist,
}

/// The Docker configs with which the operator's pods pull.
async fn logins(design: &InstallPlan, cluster: &Cluster) -> Result<Vec<Vec<u8>>> {
    let mut logins = Vec::from_iter(design.login.clone());
    for name in design
        .pods
        .pull_secrets
        .iter()
        .filter(|name| *name != own::PULL_SECRET || design.login.is_none())
    {
        logins.extend(cluster.secret(name, DOCKER_CONFIG).await?);
    }
    Ok(logins)
}

impl<'a> Probe<'a> {
    pub async fn open(
        design: &InstallPlan,
        cluster: &Cluster,
        scratch: &'a Scratch<'a>,
    ) -> Result<Self> {
        let pods = scratch.open(&logins(design, cluster).await?).await?;
        Ok(Self {
            scratch,
            pods,
            agent: design.agent.clone(),
            arches: design.coverage.plans.arches(),
        })
    }

    /// Whether a pod with the driver's privileges would be admitted.
    async fn admission(&self) -> Result<Option<Finding>> {
        let mut pod = self
            .pods
            .probe(&self.scratch.name("admission"), &self.agent, "")?;
        (
            pod["spec"]["hostPID"],
            pod["spec"]["containers"][0]["securityContext"],
        ) = (json!(true), json!({"privileged": true}));
        match self.scratch.create(pod, true).await {
            Err(error) if matches!(error.kind, Kind::Denied | Kind::Failed) => Ok(Some(
                Finding::of("admission-refused").with("line", error.message),
            )),
            outcome => outcome.map(|()| None),
        }
    }

    pub async fn run(&self, nodes: &[&Node]) -> Result<Probed> {
        let mut probed = Probed::default();
        let refusal = self.admission().await?;
        probed.list.add("admission", None, "", refusal.clone());
        let obstacle = |node: &Node| match () {
            () if refusal.is_some() => Some("no pod is admitted"),
            () if !node.ready => Some("the node is not Ready"),
            () => (!self.arches.iter().any(|arch| node.arch == arch.as_str()))
                .then_some("the bundle is for another architecture"),
        };
        nodes.iter().for_each(|node| {
            obstacle(node)
                .into_iter()
                .for_each(|why| probed.list.skip("image pull", Some(&node.name), why))
        });
        let nodes: Vec<_> = nodes
            .iter()
            .filter(|node| obstacle(node).is_none())
            .collect();
        if nodes.is_empty() {
            return Ok(probed);
        }
        ui::step(format!("Probing {}", count(nodes.len(), "node")));
        let start = async |(number, node): (usize, &&&Node)| {
            self.scratch
                .create(
                    self.pods
                        .probe(&self.scratch.name(number), &self.agent, &node.name)?,
                    false,
                )
                .await
        };
        each(AT_ONCE, nodes.iter().enumerate(), start).await?;
        let outcomes = each(AT_ONCE, self.settled().await?, async |pod| {
            Ok((self.answer(&pod).await, pod.node.unwrap_or_default()))
        })
        .await?;
        for (answer, node) in outcomes {
            match answer {
                Ok(host) => {
                    probed
                        .list
                        .add("image pull", Some(&node), &self.agent.host, []);
                    probed.hosts.insert(node, host);
                }
                Err(findings) if findings.iter().any(Finding::blocks) => {
                    probed.list.add("image pull", Some(&node), "", findings)
                }
                Err(findings) => {
                    probed
                        .list
                        .skip("image pull", Some(&node), "the probe gave no answer");
                    probed
                        .list
                        .findings
                        .extend(findings.into_iter().map(|finding| finding.on(&node)));
                }
            }
        }
        Ok(probed)
    }

    async fn settled(&self) -> Result<Vec<Pod>> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let pods = self
                .scratch
                .place()
                .pods_labelled(&self.scratch.labels())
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

    async fn answer(&self, pod: &Pod) -> Result<Host, Vec<Finding>> {
        if let Some(host) = pod
            .report
            .as_ref()
            .and_then(|report| serde_json::from_str(report).ok())
        {
            return Ok(host);
        }
        let events = self
            .scratch
            .place()
            .events("uid", &pod.uid)
            .await
            .unwrap_or_default();
        let state = format!("{} {}", pod.state, pod.message);
        let known = signatures::ranked(
            [
                signatures::in_text(&state),
                signatures::in_text(&events.join("\n")),
            ]
            .concat(),
        );
        Err(if known.is_empty() {
            vec![Finding::of("probe-failed").with("line", excerpt(events.last().unwrap_or(&state)))]
        } else {
            known
        })
    }
}
