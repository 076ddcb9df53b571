//! `gpubundle rollback`

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use super::access::{ClusterArgs, with_lease, with_scratch};
use super::connection::{Connection, Login, PullLogin, duration};
use super::status::nothing_installed;
use crate::component::gpu_operator::nodes;
use crate::error::{Error, Result};
use crate::files::range::FileRange;
use crate::format::lock::Role;
use crate::helm::command::Helm;
use crate::kube::Cluster;
use crate::kube::adoption::Adoption;
use crate::ops::Policy;
use crate::ops::install::found::Found;
use crate::ops::install::job;
use crate::ops::install::job::{Job, Manner};
use crate::ops::install::preflight;
use crate::ops::install::wait::Waiter;
use crate::ops::push;
use crate::ops::uninstall::adoption::Undoing;
use crate::registry::{Credentials, Registry};
use crate::{text, ui};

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
    #[command(flatten)]
    pull_login: PullLogin,
}

pub async fn run(args: Args, _policy: Policy) -> Result<()> {
    let (login, cluster) = (args.login.read()?, args.cluster.connect().await?);
    if args.dry_run {
        return with_scratch(&cluster, async |_| roll_back(&args, login, &cluster).await).await;
    }
    with_lease(&cluster, args.timeout, async |_| {
        roll_back(&args, login, &cluster).await
    })
    .await
}

/// The Helm of the job's bundle, from the registry.
async fn fetch_helm(
    args: &Args,
    job: &Job<'_>,
    registry: &Registry,
    cluster: &Cluster,
) -> Result<Helm> {
    let own = job.materials.lock.own_image(Role::Helm)?;
    let layer = || {
        let layer = own
            .image
            .layers
            .first()
            .ok_or_else(|| Error::failed("the lock has no Helm"))?;
        let repository = job.site.naming().relocate(&own.reference).repository;
        let content = FileRange::temporary(registry.read_blob(repository, layer));
        content.map_err(|error| {
            Error::from(error)
                .context("cannot get Helm")
                .hint("give one with `--helm FILE`")
        })
    };
    Helm::unpack(
        &job.materials.chart.bytes,
        layer,
        args.helm.as_deref(),
        &cluster.access,
    )
    .await
}

async fn undo_adoption(
    args: &Args,
    login: Option<Credentials>,
    adoption: &Adoption,
    found: &Found<'_>,
) -> Result<()> {
    let cluster = found.cluster;
    let release = &cluster.access.release;
    ui::step(format!(
        "Rolling back to release {release} as it was installed by hand (revision {})",
        adoption.revision
    ));
    let undoing = Undoing::plan(adoption, cluster).await?;
    let (removed, restored) = (undoing.removed(), undoing.restored());
    let not_undone = NOT_UNDONE.map(String::from);
    let document = json!({
        "dry_run": args.dry_run, "release": release, "namespace": cluster.namespace(),
        "adopted_revision": adoption.revision, "removed": removed, "restored": restored, "not_undone": not_undone,
    });
    if args.dry_run {
        let parts: [(&str, &[String]); 3] = [
            ("Would remove", &removed),
            ("Would restore", &restored),
            ("Not undone", &not_undone),
        ];
        return ui::result(document, ui::fitted(&text::sections(&parts)));
    }
    let mut helm = None;
    if let (Some(_), Some(state)) = (undoing.revision, &found.state) {
        cluster.require_no_other_helm().await?;
        let holders = cluster.gpu_holders(None).await?.len();
        if holders > 0 {
            let consequence = format!(
                "drivers may restart under {}",
                text::count(holders, "GPU pod")
            );
            ui::confirm(consequence, "stop those pods first").await?;
        }
        let job = Job::remembered(found, state.goal()).await?;
        let login = login.or(job.login.clone().map(|login| login.credentials()));
        let registry = Registry::new(&args.connection.open()?, &job.site.naming().location, login)?;
        helm = Some(fetch_helm(args, &job, &registry, cluster).await?);
    }
    undoing
        .run(helm.as_ref(), &Waiter::new(cluster, args.timeout))
        .await?;
    let text = format!(
        "Release {release} has the chart and values of revision {} again, and gpubundle no longer manages it.\n\
         Its pods were not checked: run `gpubundle doctor`.\n{}",
        adoption.revision,
        text::sections(&[("Not undone", &not_undone)])
    );
    ui::result(document, ui::fitted(&text))
}

async fn roll_back(args: &Args, login: Option<Credentials>, cluster: &Cluster) -> Result<()> {
    let found = cluster.look().await?;
    if let Some(adoption) = &found.adoption {
        return undo_adoption(args, login, adoption, &found).await;
    }
    let state = found
        .state
        .as_ref()
        .ok_or_else(|| nothing_installed(cluster.namespace()))?;
    let previous = state.previous().ok_or_else(|| {
        Error::failed("no earlier install was seen to work here").hint(
            "install another bundle; `gpubundle uninstall` would remove the whole release, so if that was first \
             installed by hand, go back with `helm rollback`",
        )
    })?;
    ui::step(format!(
        "Rolling back to {} (operator {})",
        previous.bundle.name, previous.bundle.operator
    ));
    let mut job = Job::remembered(&found, previous.clone()).await?;
    let given = args.pull_login.read(login.as_ref())?;
    let naming = job.site.naming();
    // Nothing is pushed, so the nodes' login comes before one in Docker's files.
    let login = login.or(given
        .pull
        .clone()
        .or(job.login.clone())
        .map(|login| login.credentials()));
    let mut registry = Registry::new(&args.connection.open()?, &naming.location, login)?;
    job.login = job.logins.settle(&mut job.site, given, &mut registry);
    let confirmed = push::confirm(&job.materials.lock, &registry, &naming).await;
    confirmed.map_err(|error| error.context(&previous.bundle.name))?;
    let helm = fetch_helm(args, &job, &registry, cluster).await?;
    let rendered = job.render(&found.snapshot.nodes, &helm).await?;
    let mut findings = nodes::check(&found.snapshot.nodes, &rendered.design.coverage);
    findings.extend(preflight::conflicts(&rendered, &found).await?);
    ui::findings(&findings, args.force)?;
    let plan = job.plan(&rendered.design, &found).await?;
    let not_undone = format!("Not undone\n  {}", NOT_UNDONE.join("\n  "));
    if args.dry_run {
        return ui::result(
            json!({"dry_run": true, "plan": plan, "not_undone": NOT_UNDONE}),
            not_undone,
        );
    }
    job::ask_to_evict(plan.as_ref()).await?;
    let report = job
        .apply(
            &rendered,
            &helm,
            &found,
            plan,
            Manner {
                timeout: args.timeout,
                is_rollback: true,
            },
        )
        .await?;
    let mut document = json!(report);
    document["not_undone"] = json!(NOT_UNDONE);
    ui::result(
        document,
        ui::fitted(&format!("{}\n{not_undone}", report.text())),
    )
}
