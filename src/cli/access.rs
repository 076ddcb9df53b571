//! The flags for reaching a cluster, and the care that a command takes while it is at work there.

use std::path::PathBuf;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::kube::lease::Lease;
use crate::kube::scratch::Scratch;
use crate::kube::{Access, Cluster};
use crate::object::own::RELEASE;
use crate::ops::install::nudge;
use crate::ui;
use crate::util::signals;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// The cluster's kubeconfig [default: KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The context in it
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The operator's namespace
    #[arg(long, short, default_value = "gpu-operator", value_parser = object_name)]
    namespace: String,
}

pub fn object_name(text: &str) -> Result<String> {
    let plain = text
        .chars()
        .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c));
    let valid = plain && (1..=63).contains(&text.len()) && text.trim_matches(['-', '.']) == text;
    valid
        .then(|| text.to_owned())
        .ok_or_else(|| Error::usage("use up to 63 lower-case letters, digits and hyphens"))
}

impl ClusterArgs {
    pub fn access(&self) -> Access {
        Access {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.clone(),
            namespace: self.namespace.clone(),
            release: RELEASE.into(),
        }
    }

    pub async fn connect(&self) -> Result<Cluster> {
        Cluster::connect(self.access()).await
    }
}

/// Runs `work` until it ends or is interrupted, and then removes its short-lived pods.
pub async fn with_scratch<T>(
    cluster: &Cluster,
    work: impl AsyncFnOnce(&Scratch<'_>) -> Result<T>,
) -> Result<T> {
    let scratch = Scratch::new(cluster);
    let outcome = until_stopped(work(&scratch)).await;
    tidy(scratch.clean()).await;
    outcome
}

/// As `with_scratch`, for work that changes the cluster. No other such work runs meanwhile. It waits up to `patience`
/// for an API server that is down.
pub async fn with_lease<T>(
    cluster: &Cluster,
    patience: Duration,
    work: impl AsyncFnOnce(&Scratch<'_>) -> Result<T>,
) -> Result<T> {
    let lease = Lease::take(cluster).await?;
    let scratch = Scratch::new(cluster);
    let mut outcome = until_stopped(lease.guard(patience, work(&scratch))).await;
    tidy(async {
        if let Err(error) = &mut outcome {
            nudge::name_cordons(error, cluster).await;
        }
        let given_up = lease.give_up().await;
        scratch.clean().await.and(given_up)
    })
    .await;
    outcome
}

/// Dropping the work stops Helm and removes its folder.
async fn until_stopped<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let stop = signals::stop_requested()?;
    tokio::select! {
        outcome = work => outcome,
        () = stop => Err(Error::failed("interrupted").hint("run the same command again: it goes on from here")),
    }
}

/// A second Ctrl-C gives up on it. A second SIGHUP does not: the terminal and the shell each send one.
async fn tidy(work: impl Future<Output = Result<()>>) {
    let Ok(stop) = signals::interrupted() else {
        return;
    };
    tokio::select! {
        tidied = work => {
            if let Err(error) = tidied {
                ui::warn(error.to_string());
            }
        }
        () = stop => {}
    }
}
