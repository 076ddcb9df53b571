//! `gpubundle pack`

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::connection::{Connection, Login, parse, parse_all};
use super::package_args::PackageArgs;
use super::selection::SelectionArgs;
use super::signing;
use crate::bundle::signature::PrivateKey;
use crate::bundle::{Bundle, LockSource};
use crate::catalog::sources::SOURCES;
use crate::catalog::{Version, releases};
use crate::component::gpu_operator::selection::Selection;
use crate::error::{Error, Result};
use crate::files::Guard;
use crate::format::Lock;
use crate::format::lock::{Input, MirrorOptions};
use crate::format::profile::{DevLinks, Profile};
use crate::helm::chart;
use crate::helm::chart::FileOrUrl;
use crate::net;
use crate::net::Net;
use crate::oci::Digest;
use crate::ops::Policy;
use crate::ops::pack;
use crate::ops::pack::{Bases, Output, Packed, Request, disk};
use crate::report::contents;
use crate::values::Chart;
use crate::{files, text, ui};

/// The flags whose choices a lock has made already.
#[rustfmt::skip]
const SELECTING: [&str; 34] = [
    "since", "all_platforms", "with_signatures", "profile", "site", "latest", "operator", "driver", "toolkit", "os",
    "kernel", "arch", "precompiled", "files", "set", "image", "images_from", "test_image", "apt_source", "keep_paths",
    "dev_links", "host_package", "host_prep", "gpu", "rdma", "host_mofed", "gds", "gdrcopy", "kernel_modules",
    "host_driver", "time_slicing", "mig", "mig_strategy", "monitoring",
];

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpubundle pack --profile h20 --dry-run
  gpubundle pack --profile h20 --kernel 6.8.0-45-generic -o /media/usb/
  gpubundle pack --profile h20 --split 4G --sign-key gpubundle.key
  gpubundle pack --since bundle.tar.lock --kernel 6.8.0-49-generic
  gpubundle pack --profile h20 --mirror registry.k8s.io=mirror.example/k8s")]
pub struct Args {
    /// The bundle to write, or a folder for it [default: named after what it holds]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show the contents, the size and the hosts needed, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Make again exactly the bundle that this lock describes
    #[arg(long, value_name = "LOCK", conflicts_with_all = SELECTING)]
    locked: Option<PathBuf>,
    /// Leave out all that this earlier bundle or lock had, and keep its choices
    #[arg(long, value_name = "OLD")]
    since: Option<PathBuf>,
    /// Write parts of this size, such as 4G (10^9 bytes) or 700MiB
    #[arg(long, value_name = "SIZE", value_parser = part_size)]
    split: Option<u64>,
    /// Sign the bundle with this private key
    #[arg(long, value_name = "FILE")]
    sign_key: Option<PathBuf>,
    /// Keep every platform of each image, and so upstream's digests
    #[arg(long)]
    all_platforms: bool,
    /// Carry each image's cosign signatures and referrers
    #[arg(long)]
    with_signatures: bool,
    /// Go on despite blocking findings
    #[arg(long)]
    force: bool,
    /// Keep upstream's paths in the site's registry
    #[arg(long)]
    keep_paths: bool,
    /// When to link /dev/nvidia* on the nodes [default: the profile's, else auto]
    #[arg(long, value_name = "WHEN", ignore_case = true)]
    dev_links: Option<DevLinks>,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    packages: PackageArgs,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    login: Login,
    /// The one registry that gets `--username` [default: that of the operator's image]
    #[arg(long, value_name = "HOST", requires = "username")]
    login_host: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sources")]
struct Sources {
    /// The chart itself, instead of one from the repository
    #[arg(long, value_name = "FILE|URL", conflicts_with = "chart_repo")]
    chart: Option<String>,
    /// The Helm repository that has the chart [default: NVIDIA's]
    #[arg(long, value_name = "URL")]
    chart_repo: Option<String>,
    /// Fetch from a mirror instead of an upstream host (repeatable)
    #[arg(long, value_name = "UPSTREAM_HOST=HOST[/PATH]")]
    mirror: Vec<String>,
    /// A line of sources.list for the site's own mirror, instead of bundled packages (repeatable)
    #[arg(long, value_name = "'deb ...'")]
    apt_source: Vec<String>,
    /// Helm's binary or release archive [default: the official release]
    #[arg(long, value_name = "FILE|URL")]
    helm: Option<String>,
    /// A static gpubundle for nodes of another architecture (repeatable)
    #[arg(long, value_name = "FILE")]
    installer: Vec<PathBuf>,
    /// NVIDIA's .run installer, for --host-driver [default: from NVIDIA]
    #[arg(long, value_name = "FILE|URL")]
    run_file: Option<String>,
    /// The folder with Fabric Manager and the toolkit [default: NVIDIA's for the OS]
    #[arg(long, value_name = "URL")]
    cuda_repo: Option<String>,
    /// The key that signed it [default: NVIDIA's, by its fingerprint]
    #[arg(long, value_name = "FILE")]
    cuda_key: Option<PathBuf>,
}

fn part_size(text: &str) -> Result<u64> {
    let bytes = text::parse_size(text, 1000).filter(|bytes| *bytes >= 64 << 10);
    bytes.ok_or_else(|| Error::usage("write a size of at least 64KiB, such as 4G or 700MiB"))
}

/// A lock's own bundle, where that lies beside it, saves reading the driver's image from upstream again.
fn open_earlier(path: &Path) -> Result<LockSource> {
    let mut earlier = LockSource::open(path)?;
    let beside = || {
        Bundle::open(&path.with_extension(""), None)
            .ok()
            .filter(|bundle| Digest::of(&bundle.lock_bytes) == earlier.digest)
    };
    earlier.bundle = earlier.bundle.take().or_else(beside);
    Ok(earlier)
}

/// Where the chart comes from.
enum ChartSource {
    /// The bundle that the delta follows, with the origin that its lock gives.
    Held(Box<dyn Read>, String),
    Named(FileOrUrl),
    Repository,
}

/// What the flags and the earlier lock ask for. Finding this out takes no network, and reads no bundle through.
struct Choices {
    locked: Option<LockSource>,
    since: Option<LockSource>,
    selection: Selection,
    chart: ChartSource,
    helm: Option<FileOrUrl>,
}

/// The flag's value, or else where the lock had this input from.
fn source(flag: &str, given: Option<&String>, locked: Option<&Input>) -> Result<Option<FileOrUrl>> {
    match (parse(flag, given)?, locked) {
        (None, Some(input)) => Ok(Some(FileOrUrl::Url(pack::locked::origin(input, flag)?))),
        (given, _) => Ok(given),
    }
}

fn choose(args: &Args) -> Result<Choices> {
    let locked = args.locked.as_deref().map(LockSource::open).transpose()?;
    let since = args.since.as_deref().map(open_earlier).transpose()?;
    let earlier = locked
        .as_ref()
        .or(since.as_ref())
        .map(|earlier| &earlier.lock);
    let more = Profile {
        apt_sources: parse_all("--apt-source", &args.sources.apt_source)?,
        host_packages: args.packages.host_package.clone(),
        dev_links: args.dev_links,
        ..Default::default()
    };
    let selection = match &locked {
        Some(locked) => pack::locked::selection(&locked.lock)?,
        None => args.selection.read(more, earlier)?,
    };
    let with_helm = locked
        .as_ref()
        .map(|locked| &locked.lock)
        .filter(|lock| !lock.omits(lock.helm.content.digest));
    let helm = source(
        "--helm",
        args.sources.helm.as_ref(),
        with_helm.map(|lock| &lock.helm),
    )?;

    let same_chart = earlier
        .map(|lock| &lock.gpu_operator.chart)
        .filter(|chart| {
            args.sources.chart_repo.is_none()
                && (locked.is_some()
                    || Version::leading(&chart.version) == Some(selection.operator()))
        });
    let chart = if args.sources.chart.is_none()
        && let Some(chart) = same_chart
        && let Some(bundle) = since.as_ref().and_then(|since| since.bundle.as_ref())
        && let Ok(content) = bundle.read_blob(chart.input.content.digest)
    {
        ChartSource::Held(Box::new(content), chart.input.origin.clone())
    } else {
        let named = source(
            "--chart",
            args.sources.chart.as_ref(),
            same_chart.map(|chart| &chart.input),
        )?;
        named.map_or(ChartSource::Repository, ChartSource::Named)
    };
    Ok(Choices {
        locked,
        since,
        selection,
        chart,
        helm,
    })
}

/// Every file that `pack` reads.
fn inputs(args: &Args, choices: &Choices) -> Result<Vec<PathBuf>> {
    let sources = &args.sources;
    let mut inputs = args.selection.inputs();
    inputs.extend(args.packages.inputs());
    inputs.extend(args.connection.settings()?.ca_files);
    inputs.extend(sources.installer.clone());
    inputs.extend(
        [&args.since, &args.sign_key, &sources.cuda_key]
            .into_iter()
            .flatten()
            .cloned(),
    );
    inputs.extend(
        [&sources.chart, &sources.helm, &sources.run_file]
            .into_iter()
            .flatten()
            .map(PathBuf::from),
    );
    // A lock that `--locked` names is left out. It is only ever written again with the same bytes.
    if let Some(bundle) = choices
        .locked
        .as_ref()
        .and_then(|locked| locked.bundle.as_ref())
    {
        inputs.push(bundle.first_file());
    }
    Ok(inputs)
}

/// Without a name from the user, `path` is only the folder so far.
fn output(args: &Args, choices: &Choices, key: Option<PrivateKey>) -> Result<Output> {
    let path = args.output.clone().unwrap_or_default();
    let is_default_name =
        args.output.is_none() || path.is_dir() || path.to_string_lossy().ends_with('/');
    let base = match &choices.locked {
        Some(locked) => locked.lock.base.clone(),
        None => choices.since.as_ref().map(pack::delta::base),
    };
    // The two would meet in one folder at the site.
    if let Some(base) = &base
        && !is_default_name
        && base.name == files::name_of(&path)
    {
        return Err(Error::usage(format!(
            "a delta cannot have the name of {}, which it needs",
            base.name
        ))
        .hint("choose another name with `-o`"));
    }
    let mut folders = vec![if is_default_name {
        &path
    } else {
        files::folder_of(&path)
    }];
    folders.extend(
        args.since
            .iter()
            .chain(&args.locked)
            .map(|earlier| files::folder_of(earlier)),
    );
    let bases = Bases::trace(base, choices.since.as_ref(), &folders);
    let guard = Guard::new(inputs(args, choices)?);
    Ok(Output {
        path,
        is_default_name,
        split: args.split,
        key,
        guard,
        bases,
    })
}

async fn request(args: &Args, choices: Choices, net: &Net) -> Result<Request> {
    let Choices {
        locked,
        since,
        selection,
        chart,
        helm,
    } = choices;
    let locked = locked.map(|locked| locked.lock);
    if let Some(bundle) = since.as_ref().and_then(|since| since.bundle.as_ref()) {
        bundle.verify()?;
    }
    let login_host = parse("--login-host", args.login_host.as_ref())?;
    let packages = args.packages.sources()?;
    let login = args.login.read()?;
    let chart = match chart {
        ChartSource::Held(content, origin) => {
            let archive = chart::Archive::parse(files::read_limited(content, chart::MAX_BYTES)?)?;
            chart::Fetched { origin, archive }
        }
        ChartSource::Named(source) => chart::load(&source, net).await?,
        ChartSource::Repository => {
            fetch_chart(
                args.sources.chart_repo.as_ref(),
                selection.operator(),
                &selection,
                net,
            )
            .await?
        }
    };
    let earlier = locked.as_ref().or(since.as_ref().map(|since| &since.lock));
    let kept = earlier.map(|lock| lock.upstream).unwrap_or_default();
    Ok(Request {
        login: login.map(|credentials| pack::Login {
            credentials,
            host: login_host,
        }),
        installers: args.sources.installer.clone(),
        host_sources: pack::host_driver::Sources {
            run_file: parse("--run-file", args.sources.run_file.as_ref())?,
            repository: args
                .sources
                .cuda_repo
                .as_deref()
                .map(net::parse_url)
                .transpose()?,
            key: args.sources.cuda_key.clone(),
        },
        keep_paths: args.keep_paths || earlier.is_some_and(|lock| lock.keep_paths),
        keeping: MirrorOptions {
            all_platforms: args.all_platforms || kept.all_platforms,
            signatures: args.with_signatures || kept.signatures,
        },
        force: args.force,
        selection,
        chart,
        helm,
        packages,
        locked,
        since,
    })
}

pub async fn run(args: Args, policy: Policy) -> Result<()> {
    let policy = Policy {
        force: args.force,
        ..policy
    };
    let key = args
        .sign_key
        .as_deref()
        .map(signing::read_key)
        .transpose()?;
    let mirrors = parse_all("--mirror", &args.sources.mirror)?;
    let net = Net::new(net::Settings {
        mirrors,
        identity: args.packages.identity(),
        ..args.connection.settings()?
    })?;
    let choices = choose(&args)?;
    let mut output = output(&args, &choices, key)?;
    if !output.is_default_name {
        output.check()?;
    }
    let mut prepared =
        pack::prepare(request(&args, choices, &net).await?, net.clone(), &policy).await?;
    if output.is_default_name {
        output.path.push(prepared.default_name());
        output.check()?;
    }
    let size = prepared.size();
    let free = disk::room(&output.path)?;
    let place = output.place(&|other| prepared.may_become(other))?;
    let parts = args
        .split
        .map(|part| format!(" in {}", text::count(size.div_ceil(part) as usize, "part")))
        .unwrap_or_default();
    let mut fit = format!(
        "{} will take {}{parts}; {} is free",
        place.path.display(),
        text::size(size),
        text::size(free)
    );
    if !place.replaced.is_empty() {
        fit += &format!("\nit replaces {}", place.replaced.join(" and "));
    }
    if args.dry_run {
        let hosts = net.hosts();
        let listed = format!(
            "Hosts that a firewall must allow\n  {}",
            text::join(&hosts, "\n  ")
        );
        let enough = disk::require_room(&output, size);
        let document = json!({
            "dry_run": true, "bundle": place.path, "replaces": place.replaced, "size": size, "free": free,
            "fits": enough.is_ok(), "hosts": hosts, "lock": prepared.lock,
        });
        if let Err(error) = enough {
            ui::warn(error.to_string());
        }
        return ui::result(
            document,
            format!("{}\n\n{listed}\n\n{fit}", contents::text(&prepared.lock)),
        );
    }
    ui::detail(fit);
    disk::require_room(&output, size)?;
    let packed = prepared.write(&output, &policy).await?;
    if packed.place.path != output.path {
        ui::detail(format!(
            "the name {} is taken, and what has it was left alone",
            output.path.display()
        ));
    }
    if packed.place.replaced != place.replaced && !packed.place.replaced.is_empty() {
        ui::detail(format!(
            "it replaces {}",
            packed.place.replaced.join(" and ")
        ));
    }
    report(&packed, &prepared.lock, args.split.is_some())
}

fn report(Packed { place, size, files }: &Packed, lock: &Lock, is_split: bool) -> Result<()> {
    let first = files::for_shell(&files::name_of(&files[0]));
    ui::step(format!(
        "Packed {} ({}). Inside the air gap:",
        place.path.display(),
        text::size(*size)
    ));
    if lock.files.contains_key(crate::bundle::INSTALLER) {
        ui::detail(format!(
            "tar -xf {first} {}gpubundle",
            if is_split { "--occurrence " } else { "" }
        ));
    }
    if !lock.host_files.is_empty() {
        ui::detail(format!(
            "./gpubundle extract {first} out    # then run out/host-driver/*/install.sh on each node"
        ));
    }
    ui::detail(format!("./gpubundle install {first} --registry HOST/PATH"));
    let document = json!({"bundle": place.path, "files": files, "replaces": place.replaced, "size": size, "lock": lock});
    ui::result(
        document,
        text::join(files.iter().map(|path| path.display()), "\n"),
    )
}

async fn fetch_chart(
    repository: Option<&String>,
    version: Version,
    selection: &Selection,
    net: &Net,
) -> Result<chart::Fetched> {
    // What can be refused with no network is refused first.
    let known = Chart::from_catalog(version);
    known
        .iter()
        .try_for_each(|chart| selection.resolve(chart).map(drop))?;
    let repository = net::parse_url(repository.unwrap_or(&SOURCES.chart_repository))
        .map_err(|error| error.context("`--chart-repo`"))?;
    ui::step(format!(
        "Fetching chart {version} from {}",
        net::public(&repository)
    ));
    chart::from_repository(&repository, version, net)
        .await
        .map_err(|error| match known {
            None if error.exit_status() == 1 => {
                releases::unknown(&version.to_string(), releases::versions()).context(error.message)
            }
            _ => error,
        })
}
