//! Keeps two runs from changing the cluster at the same time.
//!
//! A run holds a Lease, and is alive while it renews it. No clocks of different machines are compared.

use std::task::Poll;
use std::time::{Duration, Instant, SystemTime};

use serde_json::json;
use tokio::sync::watch;
use tokio::time::timeout;

use super::{Cluster, Creation};
use crate::error::{Error, Result};
use crate::messages::t;
use crate::object::{Object, own};
use crate::ui;
use crate::values::text;

/// A holder renews its lease this often.
pub(super) const RENEWAL: Duration = Duration::from_secs(2);
/// A holder that was silent for this long was killed.
pub(super) const SILENCE: Duration = Duration::from_secs(15);
/// The work may go on this long after a renewal. That is well below `SILENCE`, so the work halts before a takeover.
const TRUST: Duration = Duration::from_secs(10);
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(4);

/// This is one run's right to change the cluster.
#[derive(Clone)]
pub struct Lease {
    cluster: Cluster,
    holder: String,
}

/// Says how an attempt to renew the lease ended, if the API server answered.
enum Renewal {
    Done,
    TakenBy(String),
    Deleted,
}

fn holder(lease: &Object) -> &str {
    text(&lease.body, "spec.holderIdentity")
}

/// Returns a name for this run that no other run has.
fn own_name() -> String {
    let system = rustix::system::uname();
    let host = system.nodename().to_string_lossy();
    let random = rand::random::<u16>();
    format!("process {} on {host} ({random:04x})", std::process::id())
}

fn busy(lease: &Object) -> Error {
    Error::failed(t!(lease_busy, holder = holder(lease))).hint(t!(lease_busy_hint))
}

fn lost(reason: &str) -> Error {
    Error::failed(t!(lease_lost, reason)).hint(t!(lease_lost_hint))
}

/// Tells whether a renewal can still be trusted. The wall clock also counts the time that this machine was asleep.
fn is_recent(renewal: SystemTime) -> bool {
    renewal.elapsed().is_ok_and(|age| age < TRUST)
}

/// Watches a lease that another run holds, and fails if that run renews it.
///
/// It returns true if the lease stayed as it was, and false if its holder gave it up.
async fn is_abandoned(cluster: &Cluster, seen: &Object) -> Result<bool> {
    ui::detail(t!(lease_waiting, holder = holder(seen)));
    for _ in 0..SILENCE.as_secs() {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let Some(now) = cluster.get(&own::lease()).await? else {
            return Ok(false);
        };
        if now != *seen {
            return Err(busy(&now));
        }
    }
    Ok(true)
}

impl Lease {
    /// Takes the lease. It fails if another run that is alive holds it.
    pub async fn take(cluster: &Cluster) -> Result<Self> {
        let lease = Self {
            cluster: cluster.clone(),
            holder: own_name(),
        };
        if let Some(seen) = cluster.get(&own::lease()).await?
            && is_abandoned(cluster, &seen).await?
        {
            lease.renew(&seen).await?;
        } else {
            lease.create().await?;
        }
        Ok(lease)
    }

    async fn create(&self) -> Result<()> {
        let reference = own::lease();
        let metadata = json!({"name": reference.name, "namespace": reference.namespace});
        let spec =
            json!({"holderIdentity": self.holder, "leaseDurationSeconds": SILENCE.as_secs()});
        let mut object = Object {
            kind: reference.kind.clone(),
            metadata: serde_json::from_value(metadata)?,
            body: json!({"spec": spec}),
        };
        own::mark_ours(&mut object);
        // An error may mean that another run was first, or only that the answer was lost. The lease itself tells.
        let created = self.cluster.create(&object, Creation::Real).await;
        match self.cluster.get(&reference).await? {
            Some(now) if holder(&now) == self.holder => Ok(()),
            Some(other) => Err(busy(&other)),
            None => created.map(drop),
        }
    }

    /// Renews the lease in our name. It fails if the lease has changed since it was `seen`.
    async fn renew(&self, seen: &Object) -> Result<()> {
        let beat = rand::random::<u32>().to_string();
        let change = json!({
            "metadata": {
                "resourceVersion": seen.metadata.resource_version,
                "annotations": {"heartbeat": beat},
            },
            "spec": {"holderIdentity": self.holder},
        });
        self.cluster.patch_once(&own::lease(), &change).await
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

    /// Renews the lease until it is lost or the work has ended, and returns the reason.
    async fn keep(self, patience: Duration, renewals: watch::Sender<SystemTime>) -> Error {
        let mut renewed = Instant::now();
        let mut refused_since: Option<Instant> = None;
        loop {
            tokio::time::sleep(RENEWAL).await;
            if renewals.is_closed() {
                return Error::failed(t!(lease_work_ended));
            }
            let started = SystemTime::now();
            let failure = match timeout(RENEWAL_TIMEOUT, self.renew_if_ours()).await {
                Ok(Ok(Renewal::Done)) => {
                    renewals.send_replace(started);
                    renewed = Instant::now();
                    refused_since = None;
                    continue;
                }
                Ok(Ok(Renewal::TakenBy(holder))) => return lost(&t!(lease_taken_over, holder)),
                Ok(Ok(Renewal::Deleted)) => return lost(&t!(lease_deleted)),
                Ok(Err(error)) => error.message,
                Err(_elapsed) => t!(kube_no_answer),
            };
            // While the API server is down, nobody can take the lease. While it is up, anybody can.
            if self.server_is_up().await {
                refused_since.get_or_insert_with(Instant::now);
            } else {
                refused_since = None;
            }
            let may_be_taken = refused_since.is_some_and(|since| since.elapsed() > TRUST);
            if may_be_taken || renewed.elapsed() > patience.max(TRUST) {
                return lost(&t!(lease_not_renewed, failure));
            }
        }
    }

    async fn server_is_up(&self) -> bool {
        let answer = timeout(RENEWAL, self.cluster.client.apiserver_version()).await;
        matches!(answer, Ok(Ok(_)))
    }

    async fn renew_if_ours(&self) -> Result<Renewal> {
        let Some(lease) = self.cluster.get_once(&own::lease()).await? else {
            return Ok(Renewal::Deleted);
        };
        if holder(&lease) != self.holder {
            return Ok(Renewal::TakenBy(holder(&lease).into()));
        }
        self.renew(&lease).await?;
        Ok(Renewal::Done)
    }

    /// Deletes the lease, if it is still ours.
    pub async fn give_up(self) -> Result<()> {
        match self.cluster.get_once(&own::lease()).await? {
            Some(now) if holder(&now) == self.holder => self.cluster.delete(&own::lease()).await,
            _ => Ok(()),
        }
    }
}
