//! Carries a removal out. Every step is safe to repeat, and the state goes last.

use std::ops::ControlFlow::{Break, Continue};

use serde_json::Value;

use super::namespace;
use super::namespace::Fate;
use super::plan::Removal;
use super::restore::Restore;
use crate::error::Result;
use crate::facts::NotReady;
use crate::facts::{Snapshot, Workload};
use crate::kube::{AT_ONCE, Cluster, describe, named};
use crate::ops::install::wait::Waiter;
use crate::util::concurrent::each;
use crate::{text, ui};

pub async fn delete_all(objects: &[Value], waiter: &Waiter<'_>) -> Result<()> {
    for object in objects {
        waiter.cluster.delete(object).await?;
    }
    for object in objects {
        let look = async || match waiter.cluster.find(object).await? {
            None => Ok(Break(())),
            Some(_) => Ok(Continue(Some(NotReady::new(format!(
                "{} has not gone; it may have a finalizer",
                describe(object)
            ))))),
        };
        waiter.until(look).await?;
    }
    Ok(())
}

pub async fn restore_all(restores: &[Restore], cluster: &Cluster) -> Result<()> {
    let restore = async |restore: &Restore| match restore.patch() {
        Some(patch) => {
            crate::error::or_none(cluster.merge(&restore.object, &patch).await).map(drop)
        }
        None => Ok(()),
    };
    each(AT_ONCE, restores, restore).await.map(drop)
}

/// A pod that has lost its owner is known by what it was, or by being on its way out.
fn lingering_pod(now: &Snapshot, workloads: &[Workload]) -> Option<NotReady> {
    for pod in &now.pods {
        let is_ours = pod.terminating || workloads.iter().any(|workload| workload.owns(pod));
        // The pods of a dead node never end.
        if is_ours
            && now
                .nodes
                .iter()
                .any(|node| node.ready && pod.node.as_ref() == Some(&node.name))
        {
            return Some(NotReady::on_pod(pod));
        }
    }
    None
}

impl Removal {
    /// Afterwards, this holds what was really done.
    pub async fn run(&mut self, waiter: &Waiter<'_>) -> Result<()> {
        let cluster = waiter.cluster;
        let mut workloads = cluster.snapshot().await?.workloads;
        workloads.retain(|workload| !self.foreign.contains(&workload.uid));
        ui::step(format!(
            "Removing {}",
            text::count(self.removed().len(), "object")
        ));
        delete_all(&self.resources, waiter).await?;
        delete_all(&self.objects, waiter).await?;
        if self.has_release {
            let look = async || match lingering_pod(&cluster.snapshot().await?, &workloads) {
                None => Ok(Break(())),
                stuck => Ok(Continue(stuck)),
            };
            waiter.until(look).await?;
        }
        delete_all(&self.leftovers, waiter).await?;
        // The operator and NFD went on labelling the nodes until they ended.
        if let Some(rules) = &self.node_rules {
            let nodes = cluster.find_all(&named("v1", "Node", None, ""), "").await?;
            self.nodes = nodes.iter().map(|node| rules.restore(node)).collect();
            restore_all(&self.nodes, cluster).await?;
        }
        delete_all(&self.crds, waiter).await?;
        delete_all(&self.records, waiter).await?;
        self.finish_namespace(waiter).await
    }

    async fn finish_namespace(&mut self, waiter: &Waiter<'_>) -> Result<()> {
        let cluster = waiter.cluster;
        // Somebody may have put something there since the plan was made.
        if let Some(Fate::Goes(home)) = &self.namespace {
            let mut contents = cluster.everything().await;
            if let Ok(contents) = &mut contents {
                contents.retain(|object| !namespace::is_leftover(object, self.has_release));
            }
            self.namespace = Some(Fate::of(home, &contents, &self.uids(), self.has_release));
        }
        match &self.namespace {
            Some(Fate::Goes(home)) => delete_all(std::slice::from_ref(home), waiter).await,
            Some(Fate::Stays(restore)) => restore_all(std::slice::from_ref(restore), cluster).await,
            None => Ok(()),
        }
    }
}
