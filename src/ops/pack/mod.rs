//! Makes a bundle. `prepare` settles all that it will hold and moves no layer; `Prepared::write` does the rest.

mod bases;
pub mod delta;
pub mod disk;
mod download;
pub mod host_driver;
mod image_facts;
mod journal;
pub mod locked;
mod output;
mod own_images;
pub mod packages;
mod programs;
mod repository;
mod upstream;
mod write;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::bundle::{LockSource, entry_span};
use crate::catalog::sources::SOURCES;
use crate::component::gpu_operator::repo_config;
use crate::component::gpu_operator::resolve::{ResolvedChart, ResolvedRelease};
use crate::component::gpu_operator::selection::Selection;
use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::format::lock;
use crate::format::lock::{Input, Lock, MirrorOptions};
use crate::helm::chart::{Fetched, FileOrUrl};
use crate::net::Net;
use crate::oci::naming;
use crate::ops::Policy;
use crate::values::secrets;
use crate::{text, ui};
pub use bases::Bases;
pub use output::{Output, Place};
use programs::{Helm, Installers};
pub use upstream::Login;
use upstream::Upstream;
pub use write::Packed;

/// Room for what is made after the download: Helm's manifest, the ConfigMap, the index and the lock.
const TAIL_BYTES: u64 = 32 << 10;

pub struct Request {
    pub selection: Selection,
    pub chart: Fetched,
    pub helm: Option<FileOrUrl>,
    pub installers: Vec<PathBuf>,
    pub packages: packages::Sources,
    pub host_sources: host_driver::Sources,
    pub login: Option<Login>,
    /// The bundle to make again.
    pub locked: Option<Lock>,
    /// The bundle that this one is a delta on.
    pub since: Option<LockSource>,
    pub keep_paths: bool,
    pub keeping: MirrorOptions,
    pub force: bool,
}

pub struct Prepared {
    /// Complete but for what depends on the downloads. Until then, a delta's `omitted` is all that the site has.
    pub lock: Lock,
    plans: ResolvedRelease,
    net: Arc<Net>,
    upstream: Upstream,
    /// Blobs that are in memory already: indexes, manifests, configs and the chart.
    documents: Vec<Vec<u8>>,
    installers: Installers,
    helm: Helm,
    packages: packages::PackagesPlan,
    host_files: Vec<host_driver::Wanted>,
    sources: packages::Sources,
    locked: Option<Lock>,
    since: Option<LockSource>,
}

/// Resolves the selection, and stops at what is known not to work.
fn judge(request: &Request) -> Result<ResolvedRelease> {
    let selection = &request.selection;
    secrets::refuse_in_values(&selection.values)?;
    for source in &selection.profile.apt_sources {
        source.refuse_secret()?;
    }
    let plans = selection.resolve(&request.chart.archive.chart)?;
    request.chart.archive.crds(true)?;
    let bundled = |plan: &ResolvedChart| match request
        .earlier()
        .is_some_and(|lock| lock.serves_driver(plan.target.os.as_ref()))
    {
        served if request.locked.is_some() => served,
        _ => request
            .packages
            .serve_driver(plan, selection, request.earlier()),
    };
    let mut findings = [
        plans.findings(),
        crate::component::gpu_operator::checks::judge(&plans, &selection.profile),
        repo_config::judge(&plans, &selection.profile.apt_sources, bundled)?,
    ]
    .concat();
    if selection.profile.test_image.is_none() {
        findings.push(Finding::of("test-image-absent").with("image", &SOURCES.test_image));
    }
    ui::findings(&findings, request.force).map(|()| plans)
}

impl Request {
    fn earlier(&self) -> Option<&Lock> {
        self.locked
            .as_ref()
            .or(self.since.as_ref().map(|since| &since.lock))
    }
}

/// All that is wrong with the sources, in one error.
fn together(failures: [Option<&Error>; 4]) -> Result<()> {
    let Some(mut all) = failures.iter().flatten().next().copied().cloned() else {
        return Ok(());
    };
    for next in failures.into_iter().flatten().skip(1) {
        let hint = all
            .hint
            .map(|hint| format!("\nhint: {hint}"))
            .unwrap_or_default();
        all = Error {
            kind: all.kind,
            message: format!("{}{hint}\nalso: {}", all.message, next.message),
            hint: next.hint.clone(),
            source: all.source,
        };
    }
    Err(all)
}

pub async fn prepare(mut request: Request, net: Arc<Net>, policy: &Policy) -> Result<Prepared> {
    let mut plans = judge(&request)?;
    let (arch, arches) = (plans.first.target.arch, plans.arches());
    let installers = Installers::find(&request.installers, &arches)?;
    let packages_plan = packages::plan(&request, &plans, &net, policy).await;
    // A precompiled driver's images follow the kernels, which only now are exact.
    match &packages_plan {
        Ok(packages_plan) => {
            request.selection.targets.clone_from(&packages_plan.targets);
            plans = request.selection.resolve(&request.chart.archive.chart)?;
        }
        Err(error)
            if plans
                .first
                .target
                .kernels
                .iter()
                .any(|kernel| kernel.latest().is_some()) =>
        {
            return Err(error.clone());
        }
        Err(_) => {}
    }

    let login = request.login.take();
    let Request {
        selection, chart, ..
    } = &request;
    let own = [
        installers.image(lock::Role::Agent, "gpubundle-agent", &[])?,
        own_images::chart(&chart.archive)?,
    ];
    let wanted = selection.images(&plans);
    naming::refuse_collisions(
        wanted
            .keys()
            .chain(own.iter().map(|image| &image.locked.reference)),
        request.keep_paths,
    )?;

    ui::step(format!("Resolving {}", text::count(wanted.len(), "image")));
    let upstream = Upstream::new(wanted.keys(), &plans.first, &net, login)?;
    let base = request
        .since
        .as_ref()
        .map(delta::base)
        .or_else(|| request.locked.as_ref()?.base.clone());
    let helm = async {
        let is_at_site = |old: &&Lock| {
            base.as_ref()
                .is_some_and(|base| base.omitted.contains_key(&old.helm.content.digest))
        };
        match request
            .earlier()
            .filter(|old| request.helm.is_none() && old.targets[0].arch == arch)
            .filter(is_at_site)
        {
            Some(old) => Ok(Helm::at_site(&old.helm)),
            None => {
                Helm::locate(
                    request.helm.as_ref(),
                    request.locked.as_ref().map(|lock| lock.helm.content.digest),
                    arch,
                    &net,
                )
                .await
            }
        }
    };
    let (resolved, helm, host_files) = tokio::join!(
        upstream.resolve(wanted, &plans, &request),
        helm,
        host_driver::settle(&request, &plans, &net, policy)
    );
    together([
        resolved.as_ref().err(),
        packages_plan.as_ref().err(),
        helm.as_ref().err(),
        host_files.as_ref().err(),
    ])?;
    let ((mut images, mut documents), helm, packages_plan, host_files) =
        (resolved?, helm?, packages_plan?, host_files?);

    documents.push(chart.archive.bytes.clone());
    for image in own {
        images.push(image.locked);
        documents.extend(image.documents);
    }
    let plan = &plans.first;
    let mut lock = Lock {
        gpubundle: env!("CARGO_PKG_VERSION").into(),
        profile: selection.profile_name.clone(),
        targets: plans.targets(),
        host_files: host_files.iter().map(|file| file.locked.clone()).collect(),
        keep_paths: request.keep_paths,
        upstream: request.keeping,
        repositories: packages_plan.locked_repositories(),
        gpu_operator: lock::GpuOperator {
            version: plan.operator,
            driver: plan
                .active("driver")
                .map(|_| plan.text("driver.version").to_owned()),
            values: selection.values.clone(),
            features: selection.profile.usage.clone(),
            test_image: selection.test_image().cloned(),
            dev_links: selection.profile.dev_links.unwrap_or_default(),
            apt_sources: selection.profile.apt_sources.clone(),
            chart: lock::Chart {
                version: chart.archive.chart.version.clone(),
                input: Input {
                    origin: chart.origin.clone(),
                    content: lock::Content::of(&chart.archive.bytes),
                },
            },
        },
        others: Vec::new(),
        helm: helm.input.clone(),
        installer: installers.first().input.clone(),
        images,
        files: BTreeMap::new(),
        base,
    };
    request
        .locked
        .iter()
        .try_for_each(|old| locked::adopt(&mut lock, old))?;
    let Request {
        packages: sources,
        locked,
        since,
        ..
    } = request;
    Ok(Prepared {
        lock,
        plans,
        net,
        upstream,
        documents,
        installers,
        helm,
        packages: packages_plan,
        host_files,
        sources,
        locked,
        since,
    })
}

impl Prepared {
    /// The bundle's size, to within a few KiB and but for packages that the driver's image turns out to lack.
    pub fn size(&self) -> u64 {
        let lock = &self.lock;
        let blobs = lock
            .blobs()
            .into_iter()
            .map(|(digest, (size, _))| (digest, size));
        let installer = (
            self.installers.first().layer.descriptor.digest,
            lock.installer.content.size,
        );
        let packages = lock.packages().map(|package| {
            (
                package
                    .stored
                    .map_or(package.input.content.digest, |stored| stored.layer),
                package.input.content.size,
            )
        });
        let all = blobs
            .chain([
                installer,
                (lock.helm.content.digest, lock.helm.content.size),
            ])
            .chain(packages);
        all.filter(|(digest, _)| !lock.omits(*digest))
            .map(|(_, size)| entry_span(size))
            .sum::<u64>()
            + self
                .host_files
                .iter()
                .map(host_driver::Wanted::span)
                .sum::<u64>()
            + TAIL_BYTES
    }

    /// Whether `other` agrees with all that is known of the lock before the download.
    pub fn may_become(&self, other: &Lock) -> bool {
        let known_part = |lock: &Lock| {
            let mut lock = lock.clone();
            lock.images
                .retain(|image| !matches!(image.role, lock::Role::Helm | lock::Role::Packages));
            lock.repositories.clear();
            lock.host_files.clear();
            lock.files.clear();
            if let Some(base) = &mut lock.base {
                base.omitted.clear();
            }
            lock.to_bytes().ok()
        };
        known_part(&self.lock) == known_part(other)
    }

    /// Says what the bundle holds.
    pub fn default_name(&self) -> String {
        let Lock { profile, base, .. } = &self.lock;
        let lock::GpuOperator {
            version: operator,
            driver,
            ..
        } = &self.lock.gpu_operator;
        let driver = driver.as_deref().filter(|driver| !driver.contains(':'));
        let parts = [
            profile.clone(),
            Some(operator.to_string()),
            driver.map(str::to_owned),
        ]
        .into_iter()
        .flatten();
        let parts = parts
            .chain(
                self.plans
                    .systems()
                    .iter()
                    .map(ToString::to_string)
                    .collect::<Vec<_>>(),
            )
            .chain(
                self.lock
                    .arches()
                    .iter()
                    .map(ToString::to_string)
                    .collect::<Vec<_>>(),
            )
            .chain(
                base.iter()
                    .map(|base| format!("since-{}", base.lock.short())),
            );
        let name = format!("gpubundle-{}.tar", text::join(parts, "-"));
        name.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "_")
    }
}
