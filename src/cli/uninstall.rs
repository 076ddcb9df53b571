//! `gpubundle uninstall`

use std::time::Duration;

use serde_json::json;

use super::access::{ClusterArgs, with_lease};
use super::connection::duration;
use crate::cluster::Cluster;
use crate::error::Result;
use crate::install::wait::Waiter;
use crate::{text, ui, uninstall};

const ON_HOSTS: [&str; 4] = [
    "NVIDIA's kernel modules may stay loaded, and GPUs divided, until a reboot",
    "/usr/local/nvidia stays, and the runtime's configuration may still name it",
    "images stay on the nodes and in the registry",
    "whatever you installed on the hosts stays",
];

#[derive(clap::Args)]
#[command(after_help = "Example:\n  gpubundle uninstall --crds --dry-run")]
pub struct Args {
    /// Remove the CRDs too, and with them every object of their kinds
    #[arg(long)]
    crds: bool,
    /// List what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// How long to wait for it to go
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration)]
    timeout: Duration,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(args: Args) -> Result<()> {
    let cluster = args.cluster.connect().await?;
    if args.dry_run {
        return remove(&args, &cluster).await;
    }
    with_lease(&cluster, args.timeout, async |_| remove(&args, &cluster).await).await
}

async fn remove(args: &Args, cluster: &Cluster) -> Result<()> {
    let found = cluster.look().await?;
    if found.state.is_none() && found.snapshot.policy.is_some() {
        return Err(super::status::nothing_installed(cluster.namespace()));
    }
    let removal = uninstall::survey(cluster, found.state.is_some(), args.crds).await?;
    let (names, holders) =
        (removal.names(), if found.state.is_some() { cluster.gpu_holders(None).await? } else { Vec::new() });
    let holders: Vec<_> = holders.iter().map(|pod| format!("{}/{}", pod.namespace, pod.name)).collect();
    if !holders.is_empty() {
        ui::warn(format!("these pods would lose their GPUs: {}", holders.join(", ")));
    }
    if args.dry_run {
        return ui::result(
            json!({"dry_run": true, "removed": names, "gpu_pods": holders}),
            format!("Would remove\n  {}", names.join("\n  ")),
        );
    }
    if !holders.is_empty() {
        ui::confirm(format!("{} would lose the driver", text::count(holders.len(), "GPU pod"))).await?;
    }
    let kept = removal.run(&Waiter::new(cluster, args.timeout)).await?;
    let in_cluster = [
        kept.map(|why| format!("namespace {} stays: {why}", cluster.namespace())),
        (!args.crds).then(|| "the CRDs stay; `--crds` removes them".into()),
    ];
    let stays: Vec<String> = in_cluster.into_iter().flatten().chain(ON_HOSTS.map(String::from)).collect();
    ui::result(
        json!({"dry_run": false, "removed": names, "stays": stays}),
        format!("Removed {}\n  {}", text::count(names.len(), "object"), stays.join("\n  ")),
    )
}
