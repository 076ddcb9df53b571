//! `gpubundle survey`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::access::{ClusterArgs, with_scratch};
use super::push::{PushArgs, registry_location};
use crate::diagnose::survey;
use crate::error::Result;
use crate::facts;
use crate::facts::Node;
use crate::files::Guard;
use crate::format::lock::Role;
use crate::format::site;
use crate::kube::scratch::Scratch;
use crate::object::own;
use crate::oci::naming::Naming;
use crate::ops::Policy;
use crate::ops::install::found::Found;
use crate::ops::install::job::Job;
use crate::ops::install::probe::Probe;
use crate::ops::{agent, push};
use crate::registry::{Credentials, Registry};
use crate::{files, ui};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  gpubundle survey -o site.toml\n  gpubundle survey --local")]
pub struct Args {
    /// Any bundle, whose agent then looks at the nodes [default: the installed one, if any]
    #[arg(requires = "registry")]
    bundle: Option<PathBuf>,
    /// The registry for that agent
    #[arg(long, value_name = "HOST[/PATH]", requires = "bundle")]
    registry: Option<String>,
    /// The site file to write [default: stdout]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Describe this host instead of a cluster
    #[arg(long, conflicts_with = "bundle")]
    local: bool,
    /// Use the API alone, and start no pod
    #[arg(long, conflicts_with = "bundle")]
    no_probe: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    pushing: PushArgs,
}

async fn probe<'a>(
    args: &Args,
    found: &Found<'_>,
    scratch: &'a Scratch<'a>,
) -> Result<Option<Probe<'a>>> {
    let Some((path, typed)) = args.bundle.as_ref().zip(args.registry.as_ref()) else {
        let Some(design) = Job::installed(found).await? else {
            return Ok(None);
        };
        return Probe::open(&design, found.cluster, scratch).await.map(Some);
    };
    let (bundle, location) = (
        args.pushing.opening.open(path)?,
        registry_location("--registry", typed)?,
    );
    bundle.verify()?;
    let registry = Registry::new(
        &args.pushing.connection.open()?,
        &location,
        args.pushing.login.read()?,
    )?;
    let naming = Naming {
        location,
        keep_paths: args.pushing.keep_paths || bundle.lock.keep_paths,
    };
    push::survey(&bundle, &registry, &naming, args.pushing.permissions())
        .await?
        .run_agent()
        .await?;
    let logins = match &registry.credentials {
        Some(Credentials::Password { username, password }) => {
            vec![own::docker_config(&registry.host, username, password)]
        }
        _ => Vec::new(),
    };
    let agent = naming.destination(&bundle.lock.own_image(Role::Agent)?.reference);
    Ok(Some(Probe {
        scratch,
        pods: scratch.open(&logins).await?,
        agent,
        arches: bundle.lock.arches(),
    }))
}

async fn nodes(args: &Args) -> Result<Vec<Node>> {
    if args.local {
        let host = agent::probe::look(Path::new("/"));
        let mut nodes = vec![Node {
            kernel: host.kernel.clone(),
            arch: std::env::consts::ARCH.into(),
            ..Node::default()
        }];
        facts::add_hosts(&mut nodes, BTreeMap::from([(String::new(), host)]));
        return Ok(nodes);
    }
    let cluster = args.cluster.connect().await?;
    let work = async |scratch: &Scratch<'_>| {
        let found = cluster.look().await?;
        let mut nodes = found.snapshot.nodes.clone();
        let probe = if args.no_probe {
            None
        } else {
            probe(args, &found, scratch).await?
        };
        if let Some(probe) = probe {
            let probed = probe.run(&nodes.iter().collect::<Vec<_>>()).await?;
            ui::findings(&probed.list.findings, true)?;
            facts::add_hosts(&mut nodes, probed.hosts);
        }
        Ok(nodes)
    };
    with_scratch(&cluster, work).await
}

/// Whether each line is as `survey` writes it. A profile has other keys, and notes added by hand would be lost.
fn is_surveyed(path: &Path) -> bool {
    const STARTS: [&str; 7] = [
        "os = ",
        "kernels = ",
        "arch = ",
        "gpus = ",
        "kubernetes = ",
        "runtimes = ",
        "# Not seen: ",
    ];
    let text = files::start_text(path);
    let mut lines = text.lines();
    lines
        .next()
        .is_some_and(|first| first.starts_with("format = "))
        && lines.all(|line| STARTS.iter().any(|start| line.starts_with(start)))
}

pub async fn run(args: Args, _policy: Policy) -> Result<()> {
    if let Some(path) = &args.output {
        let mut inputs = args.pushing.opening.inputs();
        inputs.extend(args.pushing.connection.settings()?.ca_files);
        inputs.extend(args.cluster.access().kubeconfig);
        inputs.extend(args.bundle.clone());
        Guard::new(inputs).check(path, "a site file", is_surveyed)?;
    }
    let (site, unseen) = survey::describe(&nodes(&args).await?);
    let text = site::write(&site, &unseen);
    if !unseen.is_empty() && !args.local {
        ui::detail(
            "to see more, give a bundle and `--registry`, or run `gpubundle survey --local` on a GPU node",
        );
    }
    if let Some(path) = &args.output {
        files::write(path, &text)?;
    }
    let document = json!({
        "os": site.os, "kernels": site.kernels, "arch": site.arch, "gpus": site.usage.gpus, "kubernetes": site.kubernetes,
        "runtimes": site.runtimes, "not_seen": unseen,
    });
    ui::result(document, text)
}
