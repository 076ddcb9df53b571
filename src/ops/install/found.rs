//! A cluster, as it was before we changed anything.

use crate::error::Error;
use crate::error::Result;
use crate::facts::Snapshot;
use crate::format::state::State;
use crate::helm::history::Record;
use crate::kube::adoption::Adoption;
use crate::kube::{Cluster, crd};
use crate::object::own::{REPO_KEY_ENTRY, REPO_KEY_SECRET};
use crate::packages::openpgp::SigningKey;
use crate::{text, ui};

pub struct Found<'a> {
    pub cluster: &'a Cluster,
    pub snapshot: Snapshot,
    pub foreign_nfd: Option<String>,
    pub has_service_monitors: bool,
    pub state: Option<State>,
    /// What Helm last deployed.
    pub record: Option<Record>,
    /// Only while no install has been seen to work on a release that we took over.
    pub adoption: Option<Adoption>,
}

impl Cluster {
    pub async fn look(&self) -> Result<Found<'_>> {
        let monitors = crd("servicemonitors.monitoring.coreos.com");
        let (snapshot, foreign_nfd, state, records, adoption, monitors) = tokio::try_join!(
            self.snapshot(),
            self.foreign_nfd(),
            self.state(),
            self.records("status=deployed"),
            self.adoption(),
            self.find(&monitors)
        )?;
        ui::step(format!(
            "Cluster {} ({}, {})",
            self.server,
            self.version,
            text::count(snapshot.nodes.len(), "node")
        ));
        Ok(Found {
            cluster: self,
            snapshot,
            foreign_nfd,
            has_service_monitors: monitors.is_some(),
            adoption: adoption
                .filter(|_| state.as_ref().is_none_or(|state| state.working.is_empty())),
            state,
            record: records.into_iter().last(),
        })
    }
}

impl Found<'_> {
    /// The cluster keeps its key, so that drivers go on trusting the repository from bundle to bundle.
    pub async fn repo_key(&self) -> Result<SigningKey> {
        let Some(kept) = self.cluster.secret(REPO_KEY_SECRET, REPO_KEY_ENTRY).await? else {
            return SigningKey::generate();
        };
        SigningKey::parse(&String::from_utf8_lossy(&kept)).map_err(|error| {
            Error::failed(format!("Secret {REPO_KEY_SECRET}: {}", error.message))
                .hint("delete it, and a new key is made")
        })
    }
}
