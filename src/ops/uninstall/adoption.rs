//! Undoes an adoption that did not work, so that the release is again one that was installed by hand.

use serde_json::{Value, json};

use super::nodes::undo_own_changes;
use super::restore;
use super::restore::Restore;
use super::run::{delete_all, restore_all};
use crate::error::Result;
use crate::format::state;
use crate::helm::command::Helm;
use crate::kube::adoption::Adoption;
use crate::kube::{Cluster, describe, named};
use crate::object::own::OURS;
use crate::ops::install::wait::Waiter;
use crate::ui;

pub struct Undoing {
    /// The revision to return to. None if Helm has not changed the release.
    pub revision: Option<u32>,
    /// What the adoption made.
    objects: Vec<Value>,
    /// What a rerun needs, in the order in which it goes.
    records: Vec<Value>,
    crds: Vec<Value>,
    restores: Vec<Restore>,
}

impl Undoing {
    /// Changes nothing.
    pub async fn plan(adoption: &Adoption, cluster: &Cluster) -> Result<Self> {
        let mut objects = cluster.labelled_ours().await?;
        objects.retain(|object| !adoption.found.contains(&describe(object)));
        let crds = objects
            .extract_if(.., |object| object["kind"] == "CustomResourceDefinition")
            .collect();
        let mut records: Vec<_> = objects
            .extract_if(.., |object| object["metadata"]["name"] == state::NAME)
            .collect();
        let has_state = !records.is_empty();
        records.extend(objects.extract_if(.., |object| Adoption::is_record(object)));

        let nodes = cluster.find_all(&named("v1", "Node", None, ""), "").await?;
        let mut restores: Vec<_> = nodes.iter().map(undo_own_changes).collect();
        let home = cluster
            .find(&named("v1", "Namespace", None, cluster.namespace()))
            .await?;
        restores.extend(home.as_ref().map(Restore::of_record));
        // Helm runs only after the state is saved.
        let has_changed = has_state
            && cluster
                .revision()
                .await?
                .is_some_and(|last| last.number != adoption.revision);
        Ok(Self {
            revision: has_changed.then_some(adoption.revision),
            objects,
            records,
            crds,
            restores,
        })
    }

    pub fn removed(&self) -> Vec<String> {
        self.objects
            .iter()
            .chain(&self.records)
            .map(describe)
            .collect()
    }

    pub fn restored(&self) -> Vec<String> {
        let mut changes = restore::changes(self.restores.iter());
        for crd in &self.crds {
            changes.push(format!("{}: remove label {}", describe(crd), OURS.0));
        }
        changes
    }

    /// `helm` is needed only if there is a `revision`.
    pub async fn run(&self, helm: Option<&Helm>, waiter: &Waiter<'_>) -> Result<()> {
        let cluster = waiter.cluster;
        if let Some((helm, revision)) = helm.zip(self.revision) {
            ui::step(format!("Running Helm {}", helm.version));
            cluster.clear_own_pending_revision().await?;
            helm.roll_back(revision).await?;
        }
        delete_all(&self.objects, waiter).await?;
        restore_all(&self.restores, cluster).await?;
        for crd in &self.crds {
            cluster
                .merge(crd, &json!({"metadata": {"labels": {OURS.0: null}}}))
                .await?;
        }
        delete_all(&self.records, waiter).await
    }
}
