//! What nodes need from us while we wait: a MIG layout, or room for a new driver.

use std::collections::BTreeSet;

use serde_json::json;

use super::ownership;
use crate::component::gpu_operator::install::mig;
use crate::component::gpu_operator::install::plan::InstallPlan;
use crate::component::gpu_operator::readiness::gpu_nodes;
use crate::error::{Error, Result};
use crate::facts::{Node, Snapshot, UPGRADE_LABEL};
use crate::format::mig::{CONFIG_LABEL, STATE_LABEL};
use crate::kube::{Cluster, Eviction, named};
use crate::text::join;
use crate::ui;

pub struct NodeReconciler<'a> {
    cluster: &'a Cluster,
    design: &'a InstallPlan,
    /// The nodes from which the user has agreed to evict.
    agreed: &'a BTreeSet<String>,
    /// The nodes that were cleared for their driver, and are to try again once they are empty.
    cleared: Vec<String>,
    /// The pods that could not be evicted in the last round, and why.
    pub obstacles: Vec<String>,
}

/// Adds to the error of a run that has failed which nodes it leaves cordoned.
pub async fn name_cordons(error: &mut Error, cluster: &Cluster) {
    let nodes = cluster.nodes().await.unwrap_or_default();
    let is_held =
        |node: &&Node| node.label(mig::HELD_LABEL).is_some() || node.upgrade_state().is_some();
    let held = join(
        nodes
            .iter()
            .filter(|node| node.cordoned)
            .filter(is_held)
            .map(|node| &node.name),
        ", ",
    );
    if !held.is_empty() {
        error.message += &format!(
            "\nthese nodes stay cordoned until an `install` or `rollback` ends well, or until `uninstall`: {held}"
        );
    }
}

impl<'a> NodeReconciler<'a> {
    pub fn new(
        cluster: &'a Cluster,
        design: &'a InstallPlan,
        agreed: &'a BTreeSet<String>,
    ) -> Self {
        Self {
            cluster,
            design,
            agreed,
            cleared: Vec::new(),
            obstacles: Vec::new(),
        }
    }

    pub async fn nudge(&mut self, snapshot: &Snapshot) -> Result<()> {
        let told = std::mem::take(&mut self.obstacles);
        self.divide_gpus(snapshot).await?;
        self.retry_upgrades(snapshot).await?;
        for obstacle in self
            .obstacles
            .iter()
            .filter(|obstacle| !told.contains(obstacle))
        {
            ui::detail(obstacle);
        }
        Ok(())
    }

    async fn divide_gpus(&mut self, snapshot: &Snapshot) -> Result<()> {
        for (node, label) in mig::due(&snapshot.nodes, self.design) {
            if !mig::can_take(node, snapshot, self.design) {
                continue;
            }
            // The MIG manager stops only the operands, and fails on a GPU that is in use.
            if self.agreed.contains(&node.name) && !node.cordoned {
                self.hold(node, true).await?;
            } else if self.evict_from(node).await? == 0 {
                ui::detail(format!("{}: asking for MIG layout {label}", node.name));
                // Otherwise the state of the last layout would pass for this one's.
                let state = json!({STATE_LABEL: "pending"});
                ownership::label_node(self.cluster, &node.name, CONFIG_LABEL, &label, state)
                    .await?;
            }
        }
        for node in snapshot
            .nodes
            .iter()
            .filter(|node| mig::can_release(node, self.design))
        {
            self.hold(node, false).await?;
        }
        Ok(())
    }

    /// The operator gives up on a pod that has no controller or has an emptyDir, and leaves the node cordoned.
    async fn retry_upgrades(&mut self, snapshot: &Snapshot) -> Result<()> {
        for node in gpu_nodes(&snapshot.nodes).filter(|node| node.has_failed_upgrade()) {
            match (
                self.evict_from(node).await?,
                self.cleared.contains(&node.name),
            ) {
                (0, true) => {
                    self.cleared.retain(|name| *name != node.name);
                    self.label(node, json!({UPGRADE_LABEL: "upgrade-required"}))
                        .await?;
                }
                (1.., false) => self.cleared.push(node.name.clone()),
                _ => {}
            }
        }
        Ok(())
    }

    /// Gives the number of GPU pods that were still there.
    async fn evict_from(&mut self, node: &Node) -> Result<usize> {
        let mut holders = self.cluster.gpu_holders(Some(&node.name)).await?;
        holders.retain(|pod| pod.namespace != self.cluster.namespace());
        for pod in holders.iter().filter(|pod| !pod.terminating) {
            let (node, name) = (&node.name, format!("{}/{}", pod.namespace, pod.name));
            if !self.agreed.contains(node) {
                self.obstacles.push(format!(
                    "{node}: {name} holds a GPU, and no eviction from this node was agreed; stop it, or run again"
                ));
                continue;
            }
            match self.cluster.within(&pod.namespace).evict(&pod.name).await? {
                Eviction::Done => ui::detail(format!("{node}: evicted {name}")),
                Eviction::Forbidden => self.obstacles.push(format!(
                    "{node}: a disruption budget forbids evicting {name}"
                )),
                Eviction::HadGone => {}
            }
        }
        Ok(holders.len())
    }

    /// A cordon keeps the successors of evicted pods away. Its label tells a later run that it is ours to lift.
    async fn hold(&self, node: &Node, is_on: bool) -> Result<()> {
        let change = json!({"metadata": {"labels": {mig::HELD_LABEL: is_on.then_some("mig")}}, "spec": {"unschedulable": is_on}});
        self.cluster
            .merge(&named("v1", "Node", None, &node.name), &change)
            .await
    }

    async fn label(&self, node: &Node, labels: serde_json::Value) -> Result<()> {
        self.cluster
            .merge(
                &named("v1", "Node", None, &node.name),
                &json!({"metadata": {"labels": labels}}),
            )
            .await
    }
}
