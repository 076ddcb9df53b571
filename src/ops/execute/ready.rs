//! Waits until a component is ready. In each round it reads the cluster, asks the component, and does what that says.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::nodes;
use crate::component::{Component, Progress, Round};
use crate::error::Result;
use crate::facts::Snapshot;
use crate::ops::cluster::wait::{Seen, Waiter};
use crate::plan::listing;
use crate::ui;

/// An operator reacts to a change a moment after Helm returns, and adds some DaemonSets a round late.
const MUST_STAY_READY: Duration = Duration::from_secs(6);
const NO_GPU_PATIENCE: Duration = Duration::from_secs(90);

/// What one round hands to the next.
struct Watch<'a> {
    component: &'a dyn Component,
    agreed: &'a BTreeSet<String>,
    waiter: &'a Waiter<'a>,
    clearing: BTreeSet<String>,
    /// The stage that was last shown for each node.
    stages: BTreeMap<String, String>,
    obstacles: Vec<String>,
    ready_since: Option<Instant>,
    no_gpus_since: Option<Instant>,
}

/// Returns the cluster as it was when the component was ready. GPU pods are evicted only from the `agreed` nodes.
pub async fn wait(
    component: &dyn Component,
    agreed: &BTreeSet<String>,
    waiter: &Waiter<'_>,
) -> Result<Snapshot> {
    let mut watch = Watch {
        component,
        agreed,
        waiter,
        clearing: BTreeSet::new(),
        stages: BTreeMap::new(),
        obstacles: Vec::new(),
        ready_since: None,
        no_gpus_since: None,
    };
    waiter.until(async || watch.round().await).await
}

impl Watch<'_> {
    async fn round(&mut self) -> Result<Seen<Snapshot>> {
        // A round that fails starts the count again.
        let ready_since = self.ready_since.take();
        let snapshot = self
            .waiter
            .cluster
            .snapshot(&self.component.release().reference)
            .await?;
        let progress = self.ask_component(&snapshot).await?;
        ui::show(&progress.findings);
        self.act(&progress).await?;
        self.show_stages(&progress);

        let Some(mut not_ready) = progress.not_ready else {
            self.no_gpus_since = None;
            let since = self
                .ready_since
                .insert(ready_since.unwrap_or_else(Instant::now));
            if since.elapsed() < MUST_STAY_READY {
                return Ok(Seen::Settling);
            }
            return Ok(Seen::Done(snapshot));
        };
        if !not_ready.no_gpus {
            self.no_gpus_since = None;
        } else if self
            .no_gpus_since
            .get_or_insert_with(Instant::now)
            .elapsed()
            > NO_GPU_PATIENCE
        {
            return Err(self.waiter.explain(&not_ready).await);
        }
        for obstacle in &self.obstacles {
            not_ready.what += &format!("\n  {obstacle}");
        }
        Ok(Seen::waiting(not_ready))
    }

    async fn ask_component(&self, snapshot: &Snapshot) -> Result<Progress> {
        let mut gpu_pods = Vec::new();
        for node in self.component.nodes_to_clear(snapshot) {
            gpu_pods.extend(self.waiter.cluster.gpu_pods(Some(&node)).await?);
        }
        self.component.progress(&Round {
            snapshot,
            gpu_pods: &gpu_pods,
            agreed: self.agreed,
            clearing: &self.clearing,
        })
    }

    /// Runs the steps that the component asks for, and shows each obstacle when it first comes up.
    async fn act(&mut self, progress: &Progress) -> Result<()> {
        let mut obstacles = progress.obstacles.clone();
        for step in &progress.steps {
            listing::log_node_step(self.component.name(), step);
            if let Some(note) = &step.note {
                ui::detail(note);
            }
            obstacles.extend(nodes::act(self.waiter.cluster, step).await?);
        }
        for obstacle in &obstacles {
            if !self.obstacles.contains(obstacle) {
                ui::detail(obstacle);
            }
        }
        self.obstacles = obstacles;
        self.clearing.clone_from(&progress.clearing);
        Ok(())
    }

    fn show_stages(&mut self, progress: &Progress) {
        let mut stages = progress.stages.clone();
        if stages.is_empty()
            && let Some(not_ready) = &progress.not_ready
        {
            stages.push(("cluster".into(), not_ready.what.clone()));
        }
        for (name, stage) in stages {
            if self.stages.get(&name) != Some(&stage) {
                ui::detail(format!("{name}: {stage}"));
                self.stages.insert(name, stage);
            }
        }
    }
}
