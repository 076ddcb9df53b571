//! The repositories of a bundle, one for each OS, as far as they are known before any layer moves.

use super::store::SelectedPackage;
use super::{Sources, Survey, local_package};
use crate::catalog::systems;
use crate::catalog::systems::PackageManager;
use crate::catalog::{Os, Target};
use crate::component::gpu_operator::resolve::{ResolvedChart, ResolvedRelease};
use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::format::Lock;
use crate::format::lock::{Packages, Repository};
use crate::net::Net;
use crate::ops::pack::{Request, locked};
use crate::text::unique;
use crate::ui;

pub struct Stock {
    /// With exact kernels.
    pub targets: Vec<Target>,
    pub repositories: Vec<Repository>,
    /// For each repository.
    pub work: Vec<Work>,
}

/// What is left to do for a repository once the images are in.
#[derive(Default)]
pub struct Work {
    /// For each architecture. None where no index was needed.
    pub surveys: Vec<Option<Survey>>,
    /// As locked, a layer at a time.
    pub repeat: Vec<Vec<SelectedPackage>>,
}

/// An OS keeps its folder from bundle to bundle, because the site has its layers and its ConfigMap.
fn blank(os: &Os, position: usize, earlier: Option<&Lock>) -> Repository {
    let is_first = position == 0
        && earlier.is_none_or(|lock| lock.repositories.iter().all(|other| other.folder.is_some()));
    let new = Repository {
        os: os.clone(),
        folder: (!is_first).then(|| os.to_string()),
        masks: Vec::new(),
        packages: None,
    };
    earlier
        .and_then(|lock| lock.repository(Some(os)))
        .cloned()
        .unwrap_or(new)
}

/// The sources with only those of the user's files that are for this target.
fn sources_for(
    plan: &ResolvedChart,
    plans: &ResolvedRelease,
    sources: &Sources,
) -> Result<Sources> {
    let misfit = |path, plan: &ResolvedChart| {
        local_package(
            path,
            systems::package_manager(plan.target.os.as_ref()?)?,
            plan.target.arch,
        )
        .err()
    };
    let mut files = Vec::new();
    for path in &sources.files {
        match misfit(path, plan) {
            None => files.push(path.clone()),
            Some(error) if plans.iter().all(|other| misfit(path, other).is_some()) => {
                return Err(error);
            }
            Some(_) => {}
        }
    }
    Ok(Sources {
        files,
        ..sources.clone()
    })
}

fn merge(all: &mut Option<Packages>, found: &Packages) {
    let all = all.get_or_insert_with(|| found.clone());
    all.for_driver = found.for_driver;
    all.host_packages = unique([&all.host_packages[..], &found.host_packages].concat());
    all.snapshots.extend(found.snapshots.clone());
    let new: Vec<_> = found
        .files
        .iter()
        .filter(|file| all.files.iter().all(|known| known.file != file.file))
        .cloned()
        .collect();
    all.files.extend(new);
}

impl Stock {
    pub async fn settle(request: &Request, plans: &ResolvedRelease, net: &Net) -> Result<Self> {
        if let Some(lock) = &request.locked {
            let work = |repository: &Repository| {
                let groups = repository
                    .packages
                    .as_ref()
                    .map(|packages| locked::package_groups(lock, packages, &request.packages));
                Ok(Work {
                    repeat: groups.transpose()?.unwrap_or_default(),
                    ..Work::default()
                })
            };
            let work = lock.repositories.iter().map(work).collect::<Result<_>>()?;
            return Ok(Self {
                targets: lock.targets.clone(),
                repositories: lock.repositories.clone(),
                work,
            });
        }
        let earlier = request.earlier();
        let known: Vec<_> = plans
            .systems()
            .into_iter()
            .filter(|os| systems::package_manager(os).is_some())
            .collect();
        let with_dnf = known
            .iter()
            .filter(|os| systems::package_manager(os) == Some(PackageManager::Dnf));
        if with_dnf.count() > 1 && !request.packages.rpm_repos.is_empty() {
            return Err(Error::usage(
                "`--rpm-repo` cannot tell which of several systems a repository is for",
            )
            .hint("pack for one OS that uses dnf"));
        }
        let repositories: Vec<_> = known
            .iter()
            .enumerate()
            .map(|(position, os)| blank(os, position, earlier))
            .collect();
        let mut stock = Self {
            targets: Vec::new(),
            work: repositories.iter().map(|_| Work::default()).collect(),
            repositories,
        };
        let mut absent = Vec::new();
        for plan in plans.iter() {
            let sources = sources_for(plan, plans, &request.packages)?;
            let survey = Survey::run(
                &sources,
                plan,
                &request.selection,
                earlier,
                plans.is_mixed(),
                net,
            )
            .await?;
            let kernels = survey
                .as_ref()
                .map_or(&plan.target.kernels, |survey| &survey.kernels)
                .clone();
            stock.targets.push(Target {
                kernels,
                ..plan.target.clone()
            });
            absent.extend(
                survey
                    .iter()
                    .flat_map(|survey| survey.absent.clone())
                    .map(|(kernel, error)| (&plan.target, kernel, error)),
            );
            if let Some(position) = known
                .iter()
                .position(|os| plan.target.os.as_ref() == Some(os))
            {
                let packages = &mut stock.repositories[position].packages;
                match &survey {
                    Some(survey) => merge(packages, &survey.locked),
                    // What an earlier bundle brought stays on offer to the hosts.
                    None => packages
                        .iter_mut()
                        .for_each(|packages| packages.for_driver = false),
                }
                stock.work[position].surveys.push(survey);
            }
        }
        for (target, kernel, error) in absent {
            let has_none = target
                .among(&stock.targets)
                .is_some_and(|target| target.kernels.is_empty());
            if has_none
                || stock
                    .targets
                    .iter()
                    .all(|other| !other.kernels.contains(&kernel))
            {
                return Err(error.context(target));
            }
            ui::findings(
                &[Finding::of("kernel-elsewhere")
                    .with("kernel", kernel)
                    .with("target", target)],
                false,
            )?;
        }
        for repository in &mut stock.repositories {
            repository
                .packages
                .take_if(|packages| packages.files.is_empty());
        }
        Ok(stock)
    }
}
