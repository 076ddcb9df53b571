//! A place for pods that live for one command.

use std::cell::{Cell, OnceCell};
use std::time::Duration;

use serde_json::Value;

use super::abandoned::{Heartbeat, RUN_LABEL};
use super::{Cluster, named};
use crate::error::{Error, Kind, Result};
use crate::object::own;
use crate::object::own::{ENFORCE, Pods};
use crate::values::text;

const PAUSE: Duration = Duration::from_millis(500);
const MOST_PAUSES: u32 = 120;

pub struct Scratch<'a> {
    cluster: &'a Cluster,
    run: String,
    place: OnceCell<Cluster>,
    heartbeat: Cell<Option<Heartbeat>>,
}

impl<'a> Scratch<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let run = format!("{:06x}", rand::random::<u32>() >> 8);
        Self {
            cluster,
            run,
            place: OnceCell::new(),
            heartbeat: Cell::new(None),
        }
    }

    pub fn name(&self, what: impl std::fmt::Display) -> String {
        format!("gpubundle-{}-{what}", self.run)
    }

    pub fn labels(&self) -> String {
        format!("{RUN_LABEL}={}", self.run)
    }

    pub fn place(&self) -> &Cluster {
        self.place.get().unwrap_or(self.cluster)
    }

    /// The operator's namespace if that admits such pods already, and otherwise one of our own. `logins` are Docker configs.
    pub async fn open(&self, logins: &[Vec<u8>]) -> Result<Pods> {
        if self.place.get().is_none() {
            self.cluster.sweep_abandoned().await;
        }
        let home = self
            .cluster
            .find(&named("v1", "Namespace", None, self.cluster.namespace()))
            .await?;
        let admits = home.is_some_and(|home| {
            home["metadata"]["labels"][ENFORCE] == "privileged"
                && home["status"]["phase"] == "Active"
        });
        let namespace = if admits {
            self.cluster.namespace().into()
        } else {
            self.name("probe")
        };
        self.place.get_or_init(|| self.cluster.within(&namespace));
        if !admits {
            self.create(own::namespace(&namespace)?, false).await?;
        }
        let alive = own::config_map(Some(&namespace), &self.name("alive"), &Default::default())?;
        // A login that may start pods, but make no ConfigMap, can still check the nodes.
        if self.create(alive.clone(), false).await.is_ok() {
            self.heartbeat
                .set(Some(Heartbeat::start(self.cluster.clone(), alive)));
        }
        let mut pods = Pods {
            namespace,
            ..Pods::default()
        };
        for (number, login) in logins.iter().enumerate() {
            let name = self.name(format!("login-{number}"));
            self.create(
                own::pull_secret(&pods.namespace, &name, login.clone())?,
                false,
            )
            .await?;
            pods.pull_secrets.push(name);
        }
        Ok(pods)
    }

    pub fn label(&self, object: &mut Value) {
        own::mark_ours(object);
        object["metadata"]["labels"][RUN_LABEL] = self.run.as_str().into();
    }

    /// A new namespace refuses pods until it has its service account.
    pub async fn create(&self, mut object: Value, dry_run: bool) -> Result<()> {
        self.label(&mut object);
        let mut pauses = 0;
        loop {
            match self.cluster.create(&object, dry_run).await {
                Err(error) if error.message.contains("already exists") => return Ok(()),
                Err(error)
                    if pauses < MOST_PAUSES / 4
                        && (error.message.contains("service account")
                            || error.kind == Kind::Transient(None)) =>
                {
                    pauses += 1
                }
                outcome => return outcome.map(drop),
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Deletes all that this run made, and gives what is still on its way out.
    pub async fn sweep(&self) -> Result<Vec<Value>> {
        let Some(place) = self.place.get() else {
            return Ok(Vec::new());
        };
        self.heartbeat.take();
        let left = place.short_lived(&self.labels()).await?;
        let fresh = left
            .iter()
            .filter(|object| object["metadata"]["deletionTimestamp"].is_null());
        crate::util::concurrent::each(super::AT_ONCE, fresh, async |object| {
            self.cluster.delete(object).await
        })
        .await?;
        Ok(left)
    }

    pub async fn clean(&self) -> Result<()> {
        let mut pauses = 0;
        while let Some(object) = self.sweep().await?.first() {
            pauses += 1;
            if pauses > MOST_PAUSES {
                return Err(Error::failed(format!(
                    "{} {} has not gone yet",
                    text(object, "kind"),
                    text(object, "metadata.name")
                ))
                .hint("it will when its node answers"));
            }
            tokio::time::sleep(PAUSE).await;
        }
        Ok(())
    }
}
