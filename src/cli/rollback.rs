//! `gpubundle rollback`

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use super::access::{ClusterArgs, with_lease, with_scratch};
use super::connection::{Connection, Login, duration};
use super::status::nothing_installed;
use crate::bundle::lock::Role;
use crate::cluster::Cluster;
use crate::cluster::helm::Helm;
use crate::diagnose::nodes;
use crate::error::{Error, Result};
use crate::install::job::{self, Job, Manner};
use crate::registry::{Credentials, Registry};
use crate::section::Section;
use crate::{push, ui};

const NOT_UNDONE: [&str; 4] = [
    "the CRDs stay at their newer version",
    "pods that were evicted do not come back by themselves",
    "images stay in the registry and on the nodes",
    "whatever was changed on the hosts, such as a kernel or a host driver, stays",
];

#[derive(clap::Args)]
#[command(after_help = "Example:\n  gpubundle rollback --dry-run")]
pub struct Args {
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How long to wait for the GPU nodes
    #[arg(long, value_name = "TIME", default_value = "30m", value_parser = duration)]
    timeout: Duration,
    /// Go on despite blocking findings
    #[arg(long)]
    force: bool,
    /// Run this Helm instead of the one in the registry
    #[arg(long, value_name = "FILE")]
    helm: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    login: Login,
}

pub async fn run(args: Args) -> Result<()> {
    let (login, cluster) = (args.login.read()?, args.cluster.connect().await?);
    if args.dry_run {
        return with_scratch(&cluster, async |_| roll_back(&args, login, &cluster).await).await;
    }
    with_lease(&cluster, args.timeout, async |_| roll_back(&args, login, &cluster).await).await
}

async fn roll_back(args: &Args, login: Option<Credentials>, cluster: &Cluster) -> Result<()> {
    let found = cluster.look().await?;
    let state = found.state.as_ref().ok_or_else(|| nothing_installed(cluster.namespace()))?;
    let previous = state.previous().ok_or_else(|| {
        Error::failed("no earlier install was seen to work here")
            .hint("install another bundle, or remove this one with `gpubundle uninstall`")
    })?;
    ui::step(format!("Rolling back to {} (operator {})", previous.bundle.name, previous.bundle.operator));
    let mut job = Job::remembered(&found, previous.clone()).await?;
    job.login = login.or(job.login);
    let (naming, lock) = (job.site.naming(), &job.materials.lock);
    let registry = Registry::new(&args.connection.open()?, &naming.location, job.login.clone())?;
    push::confirm(lock, &registry, &naming).await.map_err(|error| error.context(&previous.bundle.name))?;
    let own = lock.own_image(Role::Helm)?;
    let layer = || {
        let content = own
            .image
            .layers
            .first()
            .map(|layer| Section::temporary(registry.read_blob(naming.relocate(&own.reference).repository, layer)));
        let content = content.ok_or_else(|| Error::failed("the lock has no Helm"))?;
        content.map_err(|error| Error::from(error).context("cannot get Helm").hint("give one with `--helm FILE`"))
    };
    let helm = Helm::unpack(&job.materials.chart.bytes, layer, args.helm.as_deref(), &cluster.access).await?;
    let rendered = job.render(&found.snapshot.nodes, &helm).await?;
    ui::findings(&nodes::check(&found.snapshot.nodes, &rendered.design.coverage), args.force)?;
    let plan = job.plan(&rendered.design, &found).await?;
    let not_undone = format!("Not undone\n  {}", NOT_UNDONE.join("\n  "));
    if args.dry_run {
        return ui::result(json!({"dry_run": true, "plan": plan, "not_undone": NOT_UNDONE}), not_undone);
    }
    job::ask_to_evict(plan.as_ref()).await?;
    let report = job.apply(&rendered, &helm, &found, plan, Manner { timeout: args.timeout, is_rollback: true }).await?;
    let mut document = json!(report);
    document["not_undone"] = json!(NOT_UNDONE);
    ui::result(document, ui::fitted(&format!("{}\n{not_undone}", report.text())))
}
