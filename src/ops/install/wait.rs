//! Waiting on the cluster through API outages, and explaining what is stuck when time runs out.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use crate::component::gpu_operator::install::mig;
use crate::component::gpu_operator::install::plan::InstallPlan;
use crate::component::gpu_operator::nodes;
use crate::component::gpu_operator::readiness::{Expected, assess};
use crate::diagnose::signatures;
use crate::error::{Error, Kind, Result};
use crate::facts::NotReady;
use crate::facts::Snapshot;
use crate::kube::Cluster;
use crate::text::{excerpt, redact};
use crate::ui;

const POLL: Duration = Duration::from_secs(1);
/// The operator reacts to a change a moment after Helm returns, and adds some DaemonSets a round late.
const MUST_STAY_READY: Duration = Duration::from_secs(6);
const NO_GPU_PATIENCE: Duration = Duration::from_secs(90);
const LOG_LINES: i64 = 200;
const LINES_SHOWN: usize = 12;

pub struct Waiter<'a> {
    pub cluster: &'a Cluster,
    pub timeout: Duration,
    pub deadline: Instant,
}

impl<'a> Waiter<'a> {
    pub fn new(cluster: &'a Cluster, timeout: Duration) -> Self {
        Self {
            cluster,
            timeout,
            deadline: Instant::now() + timeout,
        }
    }

    /// Calls `look` until it breaks with a value. It continues with what is stuck, or with None if it only wants another look.
    pub async fn until<T>(
        &self,
        mut look: impl AsyncFnMut() -> Result<ControlFlow<T, Option<NotReady>>>,
    ) -> Result<T> {
        let mut outage = false;
        loop {
            let started = Instant::now();
            match look().await {
                Ok(ControlFlow::Break(value)) => return Ok(value),
                Ok(ControlFlow::Continue(Some(stuck))) if Instant::now() >= self.deadline => {
                    return Err(self.explain(&stuck).await.context(format!(
                        "not ready after {}",
                        humantime::format_duration(self.timeout)
                    )));
                }
                Ok(ControlFlow::Continue(_)) => {
                    if std::mem::take(&mut outage) {
                        ui::detail("the API server is back");
                    }
                }
                // An API server that is starting up also answers 401 and 403 for a moment.
                Err(error)
                    if (matches!(error.kind, Kind::Transient(_))
                        || (outage && error.kind == Kind::Denied))
                        && Instant::now() < self.deadline =>
                {
                    if !std::mem::replace(&mut outage, true) {
                        ui::detail(format!(
                            "{}; waiting, as the toolkit restarts the container runtime",
                            error.message
                        ));
                    }
                }
                Err(error) => return Err(error),
            }
            // A large cluster is asked less often.
            tokio::time::sleep(POLL.max((started.elapsed() * 4).min(POLL * 10))).await;
        }
    }

    /// `agreed` are the nodes from which GPU pods may be evicted.
    pub async fn ready(&self, design: &InstallPlan, agreed: &BTreeSet<String>) -> Result<Snapshot> {
        let mut nudger = super::nudge::NodeReconciler::new(self.cluster, design, agreed);
        let mut shown = BTreeMap::new();
        let (mut ready_since, mut no_gpus_since) = (None, None);
        self.until(async || {
            let was_ready_since = ready_since.take();
            let snapshot = self.cluster.snapshot().await?;
            // NFD may only now have told which nodes matter.
            if design.nodes_were_checked {
                let known: Vec<_> = snapshot
                    .nodes
                    .iter()
                    .filter(|node| node.has_gpu())
                    .cloned()
                    .collect();
                ui::findings(&nodes::check(&known, &design.coverage), true)?;
            }
            nudger.nudge(&snapshot).await?;
            let mut assessment = assess(&snapshot, &Expected::of_plan(&design.plan));
            if assessment.stuck.is_none() {
                assessment.stuck = mig::outstanding(&snapshot, design)?;
            }
            let overall = assessment
                .stuck
                .as_ref()
                .filter(|_| assessment.stages.is_empty())
                .map(|stuck| ("cluster".to_owned(), stuck.what.clone()));
            for (name, stage) in assessment
                .stages
                .into_iter()
                .map(|(name, stage, _)| (name, stage))
                .chain(overall)
            {
                if shown.insert(name.clone(), stage.clone()).as_ref() != Some(&stage) {
                    ui::detail(format!("{name}: {stage}"));
                }
            }
            no_gpus_since = assessment
                .stuck
                .as_ref()
                .filter(|stuck| stuck.no_gpus)
                .map(|_| no_gpus_since.unwrap_or_else(Instant::now));
            match assessment.stuck {
                Some(stuck)
                    if no_gpus_since.is_some_and(|since| since.elapsed() > NO_GPU_PATIENCE) =>
                {
                    Err(self.explain(&stuck).await)
                }
                Some(mut stuck) => {
                    for obstacle in &nudger.obstacles {
                        stuck.what += &format!("\n  {obstacle}");
                    }
                    Ok(ControlFlow::Continue(Some(stuck)))
                }
                None if ready_since
                    .insert(was_ready_since.unwrap_or_else(Instant::now))
                    .elapsed()
                    >= MUST_STAY_READY =>
                {
                    Ok(ControlFlow::Break(snapshot))
                }
                None => Ok(ControlFlow::Continue(None)),
            }
        })
        .await
    }

    /// Adds the events and last log lines of what is stuck, and the next step if the words are known.
    pub async fn explain(&self, stuck: &NotReady) -> Error {
        let mut message = stuck.what.clone();
        let mut findings = signatures::in_text(&stuck.what);
        let mut add = |title: &str, lines: Vec<String>| {
            findings.extend(signatures::in_text(&lines.join("\n")));
            let shown: Vec<_> = lines[lines.len().saturating_sub(LINES_SHOWN)..]
                .iter()
                .map(|line| excerpt(&redact::secrets(line)))
                .collect();
            if !shown.is_empty() {
                message += &format!("\n  {title}:\n    {}", shown.join("\n    "));
            }
        };
        add(
            "status",
            stuck
                .pod
                .iter()
                .map(|pod| pod.message.clone())
                .filter(|message| !message.is_empty())
                .collect(),
        );
        if let Some(uid) = &stuck.uid {
            add(
                "events",
                self.cluster.events("uid", uid).await.unwrap_or_default(),
            );
        }
        if let Some(pod) = &stuck.pod {
            let container = pod
                .container
                .as_ref()
                .map(|container| format!(", container {container}"))
                .unwrap_or_default();
            add(
                &format!("last log lines of {}{container}", pod.name),
                self.cluster.log(pod, LOG_LINES).await.unwrap_or_default(),
            );
        }
        findings.extend(
            stuck
                .no_gpus
                .then(|| crate::finding::Finding::of("no-gpu-nodes")),
        );
        let hint = match signatures::ranked(findings).first().map(|finding| finding.worded(ui::mode().language)) {
            Some(known) => format!("{}: {} {}", known.code, known.cause, known.fix),
            None => {
                "see `gpubundle doctor`, or allow more time with `--timeout`, and run the same command again".into()
            }
        };
        Error::failed(message).hint(hint)
    }
}
