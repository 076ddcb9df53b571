//! Keeps two runs that change the cluster from interleaving. It compares no clocks: a holder is alive while it renews.

use std::task::Poll;
use std::time::{Duration, Instant, SystemTime};

use serde_json::json;
use tokio::sync::watch;
use tokio::time::timeout;

use super::{Cluster, Creation};
use crate::error::{Error, Kind, Result};
use crate::object::{Object, ObjectRef, own};
use crate::ui;
use crate::values::text;

pub(super) const RENEWAL: Duration = Duration::from_secs(2);
/// A holder that was silent for this long was killed.
pub(super) const SILENCE: Duration = Duration::from_secs(15);
/// How long after a renewal the work may go on. It is well below `SILENCE`, so the work halts before a takeover.
const TRUST: Duration = Duration::from_secs(10);
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Clone)]
pub struct Lease {
    cluster: Cluster,
    holder: String,
}

fn handle() -> ObjectRef {
    own::lease()
}

fn holder(lease: &Object) -> &str {
    text(&lease.body, "spec.holderIdentity")
}

fn lost(how: String) -> Error {
    Error::failed(format!("{how}, so this run has stopped"))
        .hint("if no other gpubundle is at work, run the same command again: it goes on from here")
}

/// It goes by the wall clock, which also counts the time that this machine was asleep.
fn is_recent(renewal: SystemTime) -> bool {
    renewal.elapsed().is_ok_and(|age| age < TRUST)
}

impl Lease {
    pub async fn take(cluster: &Cluster) -> Result<Self> {
        let host = rustix::system::uname()
            .nodename()
            .to_string_lossy()
            .into_owned();
        let lease = Self {
            cluster: cluster.clone(),
            holder: format!(
                "process {} on {host} ({:04x})",
                std::process::id(),
                rand::random::<u16>()
            ),
        };
        let busy = |other: &Object| {
            Error::failed(format!(
                "another gpubundle is changing this cluster: {}",
                holder(other)
            ))
            .hint("wait for it to finish, then run the same command again")
        };
        if let Some(seen) = cluster.get(&handle()).await? {
            ui::detail(format!(
                "{} holds the cluster: waiting to see whether it is alive",
                holder(&seen)
            ));
            let mut now = Some(seen.clone());
            for _ in 0..SILENCE.as_secs() {
                tokio::time::sleep(Duration::from_secs(1)).await;
                now = cluster.get(&handle()).await?;
                match &now {
                    Some(other) if *other != seen => return Err(busy(other)),
                    Some(_) => {}
                    None => break,
                }
            }
            if let Some(dead) = now {
                return lease.renew(&dead).await.map(|()| lease);
            }
        }
        let spec =
            json!({"holderIdentity": lease.holder, "leaseDurationSeconds": SILENCE.as_secs()});
        let metadata = json!({"name": handle().name, "namespace": handle().namespace});
        let mut object = Object {
            kind: handle().kind,
            metadata: serde_json::from_value(metadata)?,
            body: json!({"spec": spec}),
        };
        own::mark_ours(&mut object);
        let created = cluster.create(&object, Creation::Real).await;
        match (created, cluster.get(&handle()).await?) {
            (_, Some(now)) if holder(&now) == lease.holder => Ok(lease),
            (_, Some(other)) => Err(busy(&other)),
            (created, None) => created.map(|_| lease),
        }
    }

    /// Fails if the lease has changed since it was `seen`.
    async fn renew(&self, seen: &Object) -> Result<()> {
        let beat = rand::random::<u32>().to_string();
        let change = json!({
            "metadata": {"resourceVersion": seen.metadata.resource_version, "annotations": {"heartbeat": beat}},
            "spec": {"holderIdentity": self.holder},
        });
        self.cluster.patch_once(&handle(), &change).await
    }

    /// Runs `work` only while the lease is known to be ours. The work pauses through an outage of the API server of
    /// up to `patience`, and is dropped when the lease is lost.
    pub async fn guard<T>(
        &self,
        patience: Duration,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let (sender, mut renewals) = watch::channel(SystemTime::now());
        let last_renewal = renewals.clone();
        // It renews on another thread, so that a long computation is no silence. It ends when nobody listens.
        let mut keeper = tokio::spawn(self.clone().keep(patience, sender));
        let mut work = std::pin::pin!(work);
        loop {
            let step = std::future::poll_fn(|context| {
                let may_work = is_recent(*last_renewal.borrow());
                if may_work {
                    work.as_mut().poll(context)
                } else {
                    Poll::Pending
                }
            });
            tokio::select! {
                biased;
                loss = &mut keeper => return Err(loss?),
                outcome = step => return outcome,
                Ok(()) = renewals.changed() => {}
            }
        }
    }

    /// Gives the reason why it has ended.
    async fn keep(self, patience: Duration, renewals: watch::Sender<SystemTime>) -> Error {
        let mut renewed = Instant::now();
        let mut refused_since = None;
        loop {
            tokio::time::sleep(RENEWAL).await;
            if renewals.is_closed() {
                return Error::failed("the work has ended");
            }
            let started = SystemTime::now();
            let attempt = timeout(RENEWAL_TIMEOUT, self.renew_if_ours()).await;
            let failure = match attempt.unwrap_or_else(|_| Err(Error::transient("no answer"))) {
                Ok(()) => {
                    renewals.send_replace(started);
                    renewed = Instant::now();
                    refused_since = None;
                    continue;
                }
                Err(error) if error.kind == Kind::Blocked => return lost(error.message),
                Err(error) => error,
            };
            // While the API server is down, nobody can take the lease. While it is up, anybody can.
            let is_up = timeout(RENEWAL, self.cluster.client.apiserver_version())
                .await
                .is_ok_and(|sent| sent.is_ok());
            refused_since = if is_up {
                refused_since.or(Some(Instant::now()))
            } else {
                None
            };
            if refused_since.is_some_and(|since| since.elapsed() > TRUST)
                || renewed.elapsed() > patience.max(TRUST)
            {
                return lost(format!(
                    "Lease kube-system/gpubundle cannot be renewed ({})",
                    failure.message
                ));
            }
        }
    }

    /// The error is `Blocked` if the lease is no longer ours.
    async fn renew_if_ours(&self) -> Result<()> {
        match self.cluster.get_once(&handle()).await? {
            Some(lease) if holder(&lease) == self.holder => self.renew(&lease).await,
            Some(lease) => Err(Error::new(
                Kind::Blocked,
                format!("{} took the cluster over", holder(&lease)),
            )),
            None => Err(Error::new(
                Kind::Blocked,
                "Lease kube-system/gpubundle was deleted",
            )),
        }
    }

    pub async fn give_up(self) -> Result<()> {
        match self.cluster.get_once(&handle()).await? {
            Some(now) if holder(&now) == self.holder => self.cluster.delete(&handle()).await,
            _ => Ok(()),
        }
    }
}
