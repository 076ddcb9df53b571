//! What nodes need from us while we wait: a MIG layout, or room for a new driver.

use serde_json::json;

use super::{Design, mig, ownership};
use crate::cluster::{Cluster, named};
use crate::diagnose::facts::{Node, Snapshot, UPGRADE_LABEL};
use crate::diagnose::readiness::gpu_nodes;
use crate::error::Result;
use crate::plan::mig::{CONFIG_LABEL, STATE_LABEL};
use crate::ui;

pub struct Nudger<'a> {
    cluster: &'a Cluster,
    design: &'a Design,
    /// The user has agreed to evictions.
    may_evict: bool,
    /// The nodes that were cleared for their driver, and are to try again once they are empty.
    cleared: Vec<String>,
}

impl<'a> Nudger<'a> {
    pub fn new(cluster: &'a Cluster, design: &'a Design, may_evict: bool) -> Self {
        Self { cluster, design, may_evict, cleared: Vec::new() }
    }

    pub async fn nudge(&mut self, snapshot: &Snapshot) -> Result<()> {
        let due = mig::due(&snapshot.nodes, self.design);
        for (node, label) in due.into_iter().filter(|(node, _)| mig::can_take(node, snapshot, self.design)) {
            // The MIG manager stops only the operands, and fails on a GPU that is in use.
            if self.may_evict && !node.cordoned {
                self.hold(node, true).await?;
            } else if self.evict_from(node).await? == 0 {
                ui::detail(format!("{}: asking for MIG layout {label}", node.name));
                // Otherwise the state of the last layout would pass for this one's.
                let state = json!({STATE_LABEL: "pending"});
                ownership::label_node(self.cluster, &node.name, CONFIG_LABEL, &label, state).await?;
            }
        }
        for node in snapshot.nodes.iter().filter(|node| mig::can_release(node, self.design)) {
            self.hold(node, false).await?;
        }
        // The operator gives up on a pod that has no controller or has an emptyDir, and leaves the node cordoned.
        let may_evict = self.may_evict;
        for node in gpu_nodes(&snapshot.nodes).filter(|node| may_evict && node.has_failed_upgrade()) {
            match (self.evict_from(node).await?, self.cleared.contains(&node.name)) {
                (0, true) => {
                    self.cleared.retain(|name| *name != node.name);
                    self.label(node, json!({UPGRADE_LABEL: "upgrade-required"})).await?;
                }
                (1.., false) => self.cleared.push(node.name.clone()),
                _ => {}
            }
        }
        Ok(())
    }

    /// Gives the number of GPU pods that were still there.
    async fn evict_from(&self, node: &Node) -> Result<usize> {
        let holders = self.cluster.gpu_holders(Some(&node.name)).await?;
        let holders: Vec<_> = holders.iter().filter(|pod| pod.namespace != self.cluster.namespace()).collect();
        for pod in holders.iter().filter(|pod| self.may_evict && !pod.terminating) {
            if self.cluster.within(&pod.namespace).evict(&pod.name).await? {
                ui::detail(format!("{}: evicted {}/{}", node.name, pod.namespace, pod.name));
            }
        }
        Ok(holders.len())
    }

    /// A cordon keeps the successors of evicted pods away. Its label tells a later run that it is ours to lift.
    async fn hold(&self, node: &Node, is_on: bool) -> Result<()> {
        let change = json!({"metadata": {"labels": {mig::HELD_LABEL: is_on.then_some("mig")}}, "spec": {"unschedulable": is_on}});
        self.cluster.merge(&named("v1", "Node", None, &node.name), &change).await
    }

    async fn label(&self, node: &Node, labels: serde_json::Value) -> Result<()> {
        self.cluster.merge(&named("v1", "Node", None, &node.name), &json!({"metadata": {"labels": labels}})).await
    }
}
