//! The workflow of `preflight`: an install that stops after its checks.

use super::options::{Checks, InstallOptions};
use super::review;
use super::source::{Destination, Source};
use crate::error::Result;
use crate::finding::checklist::Checklist;
use crate::kube::Cluster;
use crate::kube::scratch::Scratch;
use crate::messages::t;
use crate::ops::Policy;
use crate::ops::cluster::probe::{ADMISSION, IMAGE_PULL};
use crate::ops::cluster::{ClusterOptions, facts, session};

/// Makes the checks that `install` would make with these options.
pub async fn run(
    place: ClusterOptions,
    options: InstallOptions,
    policy: &Policy,
) -> Result<Checklist> {
    let cluster = &Cluster::connect(place.access).await?;
    options.bundle.verify()?;
    let work = async |scratch: &Scratch<'_>| {
        let facts = &facts::read(cluster, &place.namespace).await?;
        let source =
            Source::from_bundle(options, Destination::Known(cluster, facts), policy).await?;
        if source.checks == Checks::All {
            let mut push = source.plan_push().await?;
            return Ok(review::with_probe(&source, push.as_mut(), scratch, facts)
                .await?
                .checks);
        }
        let mut checks = review::of_cluster(&source, cluster, facts, &facts.snapshot.nodes)
            .await?
            .checks;
        for check in [ADMISSION, IMAGE_PULL] {
            checks.skip(check, None, t!(preflight_no_probe));
        }
        Ok(checks)
    };
    session::with_scratch(cluster, &place.namespace, work).await
}
