//! `gpubundle install` and `gpubundle preflight`

mod args;
mod render;

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use super::access::{with_lease, with_scratch};
use super::connection::duration;
use crate::bundle::Bundle;
use crate::diagnose::checklist::{Checklist, Status};
use crate::error::Result;
use crate::facts;
use crate::facts::Node;
use crate::helm::command::Helm;
use crate::kube::scratch::Scratch;
use crate::oci::naming::Naming;
use crate::ops::Policy;
use crate::ops::install::found::Found;
use crate::ops::install::job;
use crate::ops::install::job::{Job, Manner, Rendered};
use crate::ops::install::logins::Remembered;
use crate::ops::install::materials::StoredBundle;
use crate::ops::install::probe::Probe;
use crate::ops::install::{preflight, upgrade};
use crate::ops::push;
use crate::ops::push::Push;
use crate::registry::{Credentials, Registry};
use crate::{text, ui};
use args::SiteArgs;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpubundle install bundle.tar --registry harbor.example/gpu --ca-file ca.crt
  gpubundle install --registry http://10.0.0.5:5000 --dry-run
  gpubundle install --registry harbor.example/gpu --render gitops/")]
pub struct Args {
    /// How long to wait for the GPU nodes
    #[arg(long, value_name = "TIME", default_value = "30m", value_parser = duration)]
    timeout: Duration,
    /// Show what would be done, changing nothing and starting no pod
    #[arg(long)]
    dry_run: bool,
    /// Write the chart, values and manifests to a folder instead of installing
    #[arg(long, value_name = "DIR", conflicts_with = "dry_run")]
    render: Option<PathBuf>,
    /// Skip the checks of `gpubundle preflight`
    #[arg(long)]
    no_preflight: bool,
    /// Go on despite blocking findings
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    site: SiteArgs,
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  gpubundle preflight bundle.tar --registry harbor.example/gpu --ca-file ca.crt"
)]
pub struct PreflightArgs {
    /// Use the API alone: push nothing, and start no pod
    #[arg(long)]
    no_probe: bool,
    #[command(flatten)]
    site: SiteArgs,
}

/// All that comes of the flags and the bundle.
struct Setup<'a> {
    args: &'a SiteArgs,
    bundle: Bundle,
    registry: Registry,
    naming: Naming,
    helm: Helm,
    job: Job<'a>,
}

impl<'a> Setup<'a> {
    async fn new(
        args: &'a SiteArgs,
        mut bundle: Bundle,
        login: Option<Credentials>,
        found: Option<&'a Found<'a>>,
        check_nodes: bool,
    ) -> Result<Self> {
        let mut site = args.site(found, &bundle.lock).await?;
        let naming = site.naming();
        let given = args.pull_login.read(login.as_ref())?;
        let mut registry =
            Registry::new(&args.pushing.connection.open()?, &naming.location, login)?;
        site.plain_http = registry.is_plain_http();
        let logins = match found {
            Some(found) => Remembered::read(found).await?,
            None => Remembered::default(),
        };
        let login = logins.settle(&mut site, given, &mut registry);
        push::delta::fetch_programs(&mut bundle, &registry, &naming).await?;
        let access = found.map_or(args.cluster.access(), |found| found.cluster.access.clone());
        let job = Job {
            materials: StoredBundle::of_bundle(&bundle)?,
            namespace: access.namespace.clone(),
            repo_key: match found.filter(|_| !args.key.is_given()) {
                Some(found) => found.repo_key().await?,
                None => args.key.read_or_generate()?,
            },
            packages_ip: args.packages_ip,
            login,
            logins,
            site,
            found,
            check_nodes,
        };
        let layer = || bundle.helm_layer();
        let helm = Helm::unpack(
            &job.materials.chart.bytes,
            layer,
            args.helm.as_deref(),
            &access,
        )
        .await?;
        Ok(Self {
            args,
            bundle,
            registry,
            naming,
            helm,
            job,
        })
    }

    /// Renders for these nodes, and makes every check that needs no pod.
    async fn review(&self, nodes: &[Node], is_render: bool) -> Result<(Rendered, Checklist)> {
        let rendered = self.job.render(nodes, &self.helm).await?;
        let (design, mut list) = (&rendered.design, Checklist::default());
        list.add("values", None, "", design.findings.clone());
        if let Some(found) = self.job.found.filter(|_| !is_render) {
            let refusals = found
                .record
                .iter()
                .flat_map(|record| upgrade::refusals(record, design));
            list.add(
                "release",
                None,
                "",
                preflight::conflicts(&rendered, found)
                    .await?
                    .into_iter()
                    .chain(refusals),
            );
            if self.job.check_nodes {
                list.append(preflight::of_cluster(design, found).await?);
            }
        }
        if self.job.check_nodes {
            list.append(preflight::of_nodes(design, &self.bundle.lock, nodes));
        }
        Ok((rendered, list))
    }

    /// Looks at the registry. None with `--no-push`.
    async fn survey(&self) -> Result<Option<Push<'_>>> {
        if self.args.no_push {
            return push::confirm(&self.bundle.lock, &self.registry, &self.naming)
                .await
                .map(|()| None);
        }
        push::survey(
            &self.bundle,
            &self.registry,
            &self.naming,
            self.args.pushing.permissions(),
        )
        .await
        .map(Some)
    }

    /// Pushes the agent, probes the nodes, and reviews again with what that showed.
    async fn probe(
        &self,
        push: &mut Option<Push<'_>>,
        found: &Found<'_>,
        scratch: &Scratch<'_>,
    ) -> Result<(Rendered, Checklist)> {
        if let Some(push) = push {
            push.run_agent().await?;
        }
        let mut nodes = found.snapshot.nodes.clone();
        let probed = Probe::open(&self.job.design(&nodes)?, found.cluster, scratch)
            .await?
            .run(&nodes.iter().collect::<Vec<_>>())
            .await?;
        scratch.sweep().await?;
        facts::add_hosts(&mut nodes, probed.hosts);
        let (rendered, mut list) = self.review(&nodes, false).await?;
        list.append(probed.list);
        Ok((rendered, list))
    }
}

pub async fn run(args: Args, _policy: Policy) -> Result<()> {
    let (bundle, login) = (args.site.open_bundle()?, args.site.pushing.login.read()?);
    let cluster = args.site.cluster.connect().await;
    // A damaged bundle is reported even where there is no cluster to reach.
    bundle.verify()?;
    if let Some(folder) = &args.render {
        return render::run(&args, folder, bundle, login, cluster).await;
    }
    let cluster = cluster?;
    let work = async |scratch: &Scratch<'_>| {
        let found = cluster.look().await?;
        let setup = Setup::new(&args.site, bundle, login, Some(&found), !args.no_preflight).await?;
        install(&args, &setup, &found, scratch).await
    };
    if args.dry_run {
        return with_scratch(&cluster, work).await;
    }
    with_lease(&cluster, args.timeout, work).await
}

async fn install(
    args: &Args,
    setup: &Setup<'_>,
    found: &Found<'_>,
    scratch: &Scratch<'_>,
) -> Result<()> {
    let (mut rendered, mut list) = setup.review(&found.snapshot.nodes, false).await?;
    ui::findings(&list.findings, args.force)?;
    if !args.dry_run {
        found.cluster.require_no_other_helm().await?;
    }
    let mut push = setup.survey().await?;
    if !args.no_preflight && !args.dry_run {
        (rendered, list) = setup.probe(&mut push, found, scratch).await?;
        ui::findings(&list.findings, args.force)?;
    }
    let unchecked = text::unique(
        list.checks
            .iter()
            .filter(|check| check.status == Status::NotChecked)
            .map(|check| check.name),
    );
    if !unchecked.is_empty() {
        ui::detail(format!(
            "not checked, on some or all nodes: {}",
            unchecked.join(", ")
        ));
    }
    rendered
        .design
        .runtime
        .iter()
        .for_each(|runtime| ui::detail(format!("container runtime: {}", runtime.name)));
    let plan = setup.job.plan(&rendered.design, found).await?;
    if args.dry_run {
        let (mut document, text) = crate::ops::install::render::summary(&rendered.design)?;
        (document["push"], document["plan"]) = (
            json!(push.iter().flat_map(|push| &push.items).collect::<Vec<_>>()),
            json!(plan),
        );
        return ui::result(
            document,
            ui::fitted(&format!(
                "Would push {}\n{text}",
                push.map_or("nothing".into(), |push| push.summary())
            )),
        );
    }
    job::ask_to_evict(plan.as_ref()).await?;
    args.site.key.save(&setup.job.repo_key)?;
    if let Some(push) = &mut push {
        push.run().await?;
    }
    let manner = Manner {
        timeout: args.timeout,
        is_rollback: false,
    };
    let report = setup
        .job
        .apply(&rendered, &setup.helm, found, plan, manner)
        .await?;
    ui::result(&report, ui::fitted(&report.text()))
}

pub async fn preflight(args: PreflightArgs, _policy: Policy) -> Result<()> {
    let (bundle, login) = (args.site.open_bundle()?, args.site.pushing.login.read()?);
    let cluster = args.site.cluster.connect().await?;
    bundle.verify()?;
    let work = async |scratch: &Scratch<'_>| {
        let found = cluster.look().await?;
        let setup = Setup::new(&args.site, bundle, login, Some(&found), true).await?;
        if !args.no_probe {
            return Ok(setup
                .probe(&mut setup.survey().await?, &found, scratch)
                .await?
                .1);
        }
        let (_, mut list) = setup.review(&found.snapshot.nodes, false).await?;
        ["admission", "image pull"]
            .into_iter()
            .for_each(|check| list.skip(check, None, "--no-probe was given"));
        Ok(list)
    };
    super::check::report(&with_scratch(&cluster, work).await?, None)
}
