//! Reads and writes the Secret that holds the cluster's state.

use super::Cluster;
use crate::error::Result;
use crate::format::state::{KEY, NAME, State};
use crate::object::own;

impl Cluster {
    pub async fn state(&self) -> Result<Option<State>> {
        let state = self
            .secret(NAME, KEY)
            .await?
            .map(|bytes| State::parse(&bytes))
            .transpose();
        state.map_err(|error| {
            error
                .context(format!("Secret {}/{NAME}", self.namespace()))
                .or_hint("delete it, and give `install` all its flags again")
        })
    }

    pub async fn save_state(&self, state: &State) -> Result<()> {
        self.apply(&own::secret(
            self.namespace(),
            NAME,
            "Opaque",
            [(KEY, serde_json::to_vec(state)?)],
        )?)
        .await
        .map(drop)
    }
}
