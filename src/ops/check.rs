//! Acceptance: real work on each GPU node. It evicts nothing.

use std::time::Duration;

use serde_json::json;

use super::install::found::Found;
use super::install::gpu_test;
use super::install::gpu_test::PASSED;
use super::install::job::Job;
use super::install::probe::Probe;
use super::install::wait::Waiter;
use crate::component::gpu_operator::readiness::{gpu_nodes, is_operand};
use crate::diagnose::acceptance;
use crate::diagnose::checklist::Checklist;
use crate::diagnose::signatures;
use crate::error::Result;
use crate::facts;
use crate::facts::Node;
use crate::facts::NotReady;
use crate::finding::Finding;
use crate::format::features::GpuFeatures;
use crate::kube::AT_ONCE;
use crate::kube::scratch::Scratch;
use crate::object::own::Pods;
use crate::oci::Reference;
use crate::text::{count, excerpt, join};
use crate::ui;
use crate::util::concurrent::each;

const EXPORTER_PORT: u16 = 9400;
const POD_CHECKS: [&str; 3] = ["GPU pod", "one GPU seen", "GPU returned"];

pub struct Settings {
    pub nodes: Vec<String>,
    pub cards: Option<u32>,
    pub rdma: bool,
    pub image: Option<Reference>,
    pub runtime_class: Option<String>,
    pub timeout: Duration,
}

struct Run<'a> {
    settings: Settings,
    found: &'a Found<'a>,
    scratch: &'a Scratch<'a>,
    pods: Pods,
    usage: GpuFeatures,
}

pub async fn run<'a>(
    found: &'a Found<'a>,
    scratch: &'a Scratch<'a>,
    mut settings: Settings,
) -> Result<Checklist> {
    let is_chosen = |node: &&Node| settings.nodes.is_empty() || settings.nodes.contains(&node.name);
    let mut nodes: Vec<Node> = gpu_nodes(&found.snapshot.nodes)
        .filter(is_chosen)
        .cloned()
        .collect();
    if let Some(name) = settings
        .nodes
        .iter()
        .find(|name| !nodes.iter().any(|node| node.name == **name))
    {
        return Err(
            crate::error::Error::usage(format!("`{name}` is not a GPU node"))
                .hint("`gpubundle status` lists them"),
        );
    }
    let mut list = Checklist::default();
    list.add(
        "GPU nodes",
        None,
        nodes.len(),
        nodes.is_empty().then(|| Finding::of("no-gpu-nodes")),
    );
    if nodes.is_empty() {
        return Ok(list);
    }
    let (pods, usage) = match Job::installed(found).await? {
        Some(design) => {
            let probe = Probe::open(&design, found.cluster, scratch).await?;
            let hosts = probe.run(&nodes.iter().collect::<Vec<_>>()).await?.hosts;
            facts::add_hosts(&mut nodes, hosts);
            settings.image = settings.image.or(design.test_image);
            settings.runtime_class = settings.runtime_class.or(design.needed_class);
            (probe.pods, design.usage)
        }
        None => (scratch.open(&[]).await?, GpuFeatures::default()),
    };
    ui::step(format!("Checking {}", count(nodes.len(), "GPU node")));
    let run = Run {
        settings,
        found,
        scratch,
        pods,
        usage,
    };
    each(AT_ONCE, nodes.iter().enumerate(), async |(number, node)| {
        run.node(number, node).await
    })
    .await?
    .into_iter()
    .for_each(|part| list.append(part));
    Ok(list)
}

impl Run<'_> {
    async fn node(&self, number: usize, node: &Node) -> Result<Checklist> {
        let mut list = Checklist::default();
        acceptance::allocatable(&mut list, node, &self.usage, self.settings.cards);
        let mut inside = None;
        match (
            &self.settings.image,
            gpu_test::free_resource(self.found.cluster, node).await?,
        ) {
            (Some(image), Some(resource)) => {
                inside = self
                    .pod(
                        &self.scratch.name(format!("check-{number}")),
                        image,
                        &resource,
                        node,
                        &mut list,
                    )
                    .await?
            }
            (None, _) => POD_CHECKS.iter().for_each(|check| {
                list.skip(
                    check,
                    Some(&node.name),
                    "there is no test image: give --test-image",
                )
            }),
            (_, None) => POD_CHECKS.iter().for_each(|check| {
                list.skip(
                    check,
                    Some(&node.name),
                    "no GPU is free, and nothing is evicted",
                )
            }),
        }
        self.metrics(node, &mut list).await;
        if self.settings.rdma {
            acceptance::rdma(&mut list, node, inside.as_deref());
        }
        Ok(list)
    }

    /// Gives what the pod saw around it.
    async fn pod(
        &self,
        name: &str,
        image: &Reference,
        resource: &str,
        node: &Node,
        list: &mut Checklist,
    ) -> Result<Option<String>> {
        let (place, on, [ran, saw_one, returned]) =
            (self.scratch.place(), Some(node.name.as_str()), POD_CHECKS);
        let mut object =
            self.pods
                .test(image, resource, self.settings.runtime_class.as_deref(), on)?;
        object["metadata"]["name"] = name.into();
        if let Some(card) = acceptance::rdma_resource(node).filter(|_| self.settings.rdma) {
            object["spec"]["containers"][0]["resources"]["limits"][card] = 1.into();
        }
        let look = json!({"name": "look", "command": ["sh", "-c", acceptance::LOOK_AROUND]});
        object["spec"]["initContainers"] = json!([crate::values::merged(
            &object["spec"]["containers"][0],
            &look
        )]);
        self.scratch.create(object, false).await?;

        let waiter = Waiter::new(place, self.settings.timeout);
        let failure = match gpu_test::await_end(name, &waiter).await {
            Ok((pod, log)) if gpu_test::has_passed(&pod, &log) => None,
            Ok((pod, _)) => Some(waiter.explain(&NotReady::on_pod(&pod)).await.message),
            Err(error) => Some(error.message),
        };
        match failure {
            None => list.add(ran, on, format!("1 {resource}: {PASSED}"), []),
            Some(story) => {
                let known = signatures::ranked(signatures::in_text(&story));
                let unknown = (!known.iter().any(Finding::blocks))
                    .then(|| Finding::of("failure-unknown").with("line", excerpt(&story)));
                list.add(ran, on, "", unknown.into_iter().chain(known));
            }
        }
        let inside = place
            .log_of(name, Some("look"), false, 200)
            .await
            .ok()
            .filter(|log| log.contains("memlock"));
        match inside.as_deref().and_then(acceptance::devices_listed) {
            Some(seen) => list.add(
                saw_one,
                on,
                seen,
                (seen != 1).then(|| {
                    Finding::of("too-many-devices")
                        .with("seen", seen)
                        .with("asked", 1)
                }),
            ),
            None => list.skip(saw_one, on, "nvidia-smi listed no GPU in the pod"),
        }

        gpu_test::remove(name, &Waiter::new(place, self.settings.timeout)).await?;
        let now = place.node(&node.name).await?.gpus;
        let [found, expected] = [&now, &node.gpus].map(|gpus| {
            join(
                gpus.iter().map(|(name, count)| format!("{count} {name}")),
                ", ",
            )
        });
        list.add(
            returned,
            on,
            "",
            (now != node.gpus).then(|| {
                Finding::of("allocation-lost")
                    .with("found", found)
                    .with("expected", expected)
            }),
        );
        Ok(inside)
    }

    async fn metrics(&self, node: &Node, list: &mut Checklist) {
        let (snapshot, on) = (&self.found.snapshot, Some(node.name.as_str()));
        if snapshot
            .policy
            .as_ref()
            .is_none_or(|policy| policy.disabled.iter().any(|key| key == "dcgmExporter"))
        {
            return list.skip("metrics", on, "the DCGM exporter is off");
        }
        let exporter = snapshot.pods.iter().find(|pod| {
            pod.node.as_deref() == on && !pod.terminating && is_operand(pod, "nvidia-dcgm-exporter")
        });
        let answer = match exporter {
            Some(pod) => self
                .found
                .cluster
                .metrics(&pod.name, EXPORTER_PORT)
                .await
                .unwrap_or_else(|error| error.message),
            None => "it has no pod".into(),
        };
        let series = answer
            .lines()
            .filter(|line| line.starts_with("DCGM_FI_"))
            .count();
        list.add(
            "metrics",
            on,
            count(series, "sample"),
            (series == 0).then(|| Finding::of("metrics-silent").with("line", excerpt(&answer))),
        );
    }
}
