//! `gpubundle uninstall`

use std::time::Duration;

use serde_json::json;

use super::access::{ClusterArgs, with_lease};
use super::connection::duration;
use crate::error::Result;
use crate::kube::Cluster;
use crate::ops::Policy;
use crate::ops::install::wait::Waiter;
use crate::ops::uninstall::{Facts, Removal};
use crate::{text, ui};

const ON_HOSTS: [&str; 5] = [
    "NVIDIA's kernel modules may stay loaded, and GPUs divided, until a reboot",
    "/usr/local/nvidia stays; restart the container runtime on each GPU node before you remove it, as new pods may \
     still start through it, even if the runtime's configuration looks clean",
    "/run/nvidia/driver may stay mounted, and specs may stay in /run/cdi, until a reboot",
    "images stay on the nodes and in the registry",
    "whatever you installed on the hosts stays",
];

#[derive(clap::Args)]
#[command(after_help = "Example:\n  gpubundle uninstall --crds --dry-run")]
pub struct Args {
    /// Remove the CRDs too, unless others still use them
    #[arg(long)]
    crds: bool,
    /// List what would be removed and restored, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How long to wait for it to go
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration)]
    timeout: Duration,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(args: Args, _policy: Policy) -> Result<()> {
    let cluster = args.cluster.connect().await?;
    if args.dry_run {
        return remove(&args, &cluster).await;
    }
    with_lease(&cluster, args.timeout, async |_| {
        remove(&args, &cluster).await
    })
    .await
}

async fn remove(args: &Args, cluster: &Cluster) -> Result<()> {
    let found = cluster.look().await?;
    let mut removal = Removal::plan(&Facts::read(&found, args.crds).await?);
    if let (None, Some(policy)) = (&found.state, &found.snapshot.policy) {
        // An operator in this namespace may use objects that have our label, from `install --render`.
        let is_elsewhere = policy
            .release
            .as_ref()
            .is_some_and(|(_, namespace)| namespace != cluster.namespace());
        if !is_elsewhere || (removal.removed().is_empty() && removal.restored().is_empty()) {
            return Err(super::status::nothing_installed(cluster.namespace()));
        }
    }
    let mut holders = Vec::new();
    if removal.takes_gpus() {
        holders.extend(
            cluster
                .gpu_holders(None)
                .await?
                .iter()
                .map(|pod| format!("{}/{}", pod.namespace, pod.name)),
        );
    }
    if !holders.is_empty() {
        ui::warn(format!(
            "these pods would lose their GPUs: {}",
            holders.join(", ")
        ));
    }
    if args.dry_run {
        return report(&removal, &holders, true);
    }
    if found.state.is_some() {
        cluster.require_no_other_helm().await?;
    }
    if found.adoption.is_some() {
        let consequence = format!(
            "release {}, which was installed by hand, would be removed",
            cluster.access.release
        );
        ui::confirm(consequence, "return to it with `gpubundle rollback`").await?;
    }
    if !holders.is_empty() {
        let consequence = format!(
            "{} would lose the driver",
            text::count(holders.len(), "GPU pod")
        );
        ui::confirm(consequence, "stop those pods first").await?;
    }
    removal.run(&Waiter::new(cluster, args.timeout)).await?;
    report(&removal, &holders, false)
}

fn report(removal: &Removal, holders: &[String], is_dry_run: bool) -> Result<()> {
    let removed = removal.removed();
    let restored = removal.restored();
    let mut stays = removal.stays();
    if removal.takes_gpus() {
        stays.extend(ON_HOSTS.map(String::from));
    }
    let text = if is_dry_run {
        text::sections(&[
            ("Would remove", &removed),
            ("Would restore", &restored),
            ("Would leave", &stays),
        ])
    } else {
        let rest = text::sections(&[("Restored", &restored), ("Left", &stays)]);
        format!("Removed {}\n{rest}", text::count(removed.len(), "object"))
    };
    let document = json!({"dry_run": is_dry_run, "removed": removed, "restored": restored, "stays": stays, "gpu_pods": holders});
    ui::result(document, ui::fitted(&text))
}
