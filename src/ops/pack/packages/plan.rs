//! Settles the kernels, and finds that their packages exist, before any layer moves.

use std::collections::BTreeMap;

use super::Sources;
use super::offer::PackageSources;
use super::store::SelectedPackage;
use crate::catalog::{Kernel, Latest, Os, systems};
use crate::component::gpu_operator::resolve::ResolvedChart;
use crate::component::gpu_operator::selection::Selection;
use crate::error::{Error, Kind, Result};
use crate::finding::Finding;
use crate::format::Lock;
use crate::format::lock::Packages;
use crate::net::Net;
use crate::packages;
use crate::packages::kernels;
use crate::packages::kernels::KernelPackages;
use crate::packages::upstream::snapshot::Search;
use crate::packages::{Dependency, Index, PackageManager, repository};
use crate::{text, ui};

pub const HOSTS: &str = "hosts";

pub struct Survey {
    pub(super) offer: PackageSources,
    pub(super) os: Os,
    pub(super) host_picks: Vec<SelectedPackage>,
    /// Exact releases.
    pub kernels: Vec<Kernel>,
    /// Those that an earlier bundle served.
    pub(super) settled: Vec<Kernel>,
    /// Those that this target does not have, where another may.
    pub(super) absent: Vec<(Kernel, Error)>,
    /// Its `files` are those known so far: what the driver's image lacks comes on top.
    pub locked: Packages,
}

impl Survey {
    /// None when the selection needs no index. With `is_mixed`, there are other targets.
    pub async fn run(
        sources: &Sources,
        plan: &ResolvedChart,
        selection: &Selection,
        earlier: Option<&Lock>,
        is_mixed: bool,
        net: &Net,
    ) -> Result<Option<Self>> {
        let served = earlier.filter(|lock| lock.serves_driver(plan.target.os.as_ref()));
        let (for_driver, host_packages) = (
            sources.serve_driver(plan, selection, served.is_some()),
            sources.host_packages(plan, selection)?,
        );
        let target = &plan.target;
        if !for_driver
            && host_packages.is_empty()
            && sources.files.is_empty()
            && target
                .kernels
                .iter()
                .all(|kernel| kernel.latest().is_none())
        {
            return Ok(None);
        }
        let known = target
            .os
            .clone()
            .and_then(|os| Some((systems::package_manager(&os)?, os)));
        let (manager, os) = known.ok_or_else(|| {
            Error::usage("packages can be carried only for Ubuntu, RHEL and their relatives")
                .hint("check `--os`")
        })?;
        let mut offer = PackageSources::fetch(sources, manager, &os, target.arch, net).await?;
        earlier
            .and_then(|lock| lock.repository(Some(&os))?.packages.as_ref())
            .iter()
            .try_for_each(|kept| offer.add_kept(kept))?;
        let settled = served
            .and_then(|lock| target.among(&lock.targets))
            .map(|old| old.kernels.clone())
            .unwrap_or_default();
        let (snapshots, compilers) = (BTreeMap::new(), BTreeMap::new());
        let locked = Packages {
            manager,
            for_driver,
            host_packages,
            snapshots,
            compilers,
            vendor_keys: String::new(),
            files: Vec::new(),
        };
        let mut survey = Self {
            offer,
            os,
            host_picks: Vec::new(),
            kernels: Vec::new(),
            settled,
            absent: Vec::new(),
            locked,
        };
        let keyring = sources.keyring(manager)?;
        if !keyring.is_empty() {
            survey.offer.verify(&keyring)?;
        } else if survey.offer.needs_keyring() && plan.active("driver").is_none() {
            return Err(Error::usage("there is no driver image to take the archive's keys from")
                .hint("give them with `--apt-keyring`, such as /usr/share/keyrings/ubuntu-archive-keyring.gpg"));
        }

        let mut index = survey.offer.index()?;
        survey.name_kernels(
            &target.kernels,
            for_driver && !selection.kernels_are_explicit,
            &index,
        )?;
        survey.pick_for_hosts(&mut index, net).await?;
        survey.kernels.sort();
        survey.kernels.dedup();
        if for_driver && survey.kernels.is_empty() {
            return Err(Error::usage("the bundle would be for no kernel")
                .hint("add `--kernel` with what `uname -r` prints on the GPU nodes"));
        }
        if for_driver && !selection.kernels_are_explicit {
            ui::findings(
                &[Finding::of("kernels-guessed")
                    .with("kernels", text::join(&survey.kernels, ", "))],
                false,
            )?;
        }
        let mut picks = Vec::new();
        for kernel in survey.new_kernels() {
            match survey.find_kernel(&kernel, sources, &mut index, net).await {
                Err(error) if is_mixed && error.kind == Kind::NotFound => {
                    survey.kernels.retain(|other| *other != kernel);
                    survey.absent.push((kernel, error));
                }
                found => picks.extend(found?),
            }
        }
        let own_files = survey
            .offer
            .local
            .iter()
            .map(|package| SelectedPackage::new(package, manager, HOSTS));
        for pick in picks
            .into_iter()
            .chain(survey.host_picks.clone())
            .chain(own_files.flatten())
        {
            if !survey
                .locked
                .files
                .iter()
                .any(|known| known.file == pick.locked.file)
            {
                survey.locked.files.push(pick.locked);
            }
        }
        Ok(Some(survey))
    }

    pub(super) fn new_kernels(&self) -> Vec<Kernel> {
        self.kernels
            .iter()
            .filter(|kernel| self.locked.for_driver && !self.settled.contains(kernel))
            .cloned()
            .collect()
    }

    /// Whether it may add to what an earlier bundle had.
    pub fn has_news(&self) -> bool {
        !self.locked.files.is_empty()
    }

    fn name_kernels(&mut self, given: &[Kernel], guess: bool, index: &Index) -> Result<()> {
        let latest = |which: Latest| kernels::latest(which, &self.os, self.offer.arch, index);
        for kernel in given {
            let unknown = || {
                Error::failed(format!(
                    "the package sources do not say which kernel is `{kernel}` on {}",
                    self.os
                ))
                .hint("give the exact release, as `uname -r` prints it")
            };
            self.kernels
                .push(kernel.latest().map_or(Ok(kernel.clone()), |which| {
                    latest(which).ok_or_else(unknown)
                })?);
        }
        self.kernels.extend(
            [Latest::Hwe, Latest::Ga]
                .into_iter()
                .filter(|_| guess)
                .filter_map(latest),
        );
        Ok(())
    }

    /// What a host has installed is not known, so the closure is taken from nothing.
    async fn pick_for_hosts(&mut self, index: &mut Index, net: &Net) -> Result<()> {
        let (manager, names) = (self.offer.manager, &self.locked.host_packages);
        let (picks, installed_kernels) = self
            .offer
            .attempt(index, net, |index| {
                let (needs, nothing) = (
                    names
                        .iter()
                        .map(|name| Dependency::name(name))
                        .collect::<Vec<_>>(),
                    Index::new(manager, Vec::new()),
                );
                let closure = packages::closure(&needs, index, &nothing)
                    .map_err(|error| error.context("`--host-package`"))?;
                let kernels: Vec<_> = closure
                    .iter()
                    .filter_map(|package| kernels::kernel_of(package, false))
                    .collect();
                Ok((
                    closure
                        .iter()
                        .filter_map(|package| SelectedPackage::new(package, manager, HOSTS))
                        .collect(),
                    kernels,
                ))
            })
            .await?;
        self.host_picks = picks;
        self.kernels.extend(installed_kernels);
        Ok(())
    }

    async fn find_kernel(
        &mut self,
        kernel: &Kernel,
        sources: &Sources,
        index: &mut Index,
        net: &Net,
    ) -> Result<Vec<SelectedPackage>> {
        let manager = self.offer.manager;
        let wants = KernelPackages::of(kernel, &self.os, manager);
        let find = |index: &Index| {
            let found = wants.find(index).map_err(|lacking| Error {
                kind: Kind::NotFound,
                ..kernels::not_found(kernel, &lacking, index)
            })?;
            Ok(found
                .into_iter()
                .filter_map(|package| SelectedPackage::new(package, manager, kernel.as_str()))
                .collect())
        };
        let absent = match self.offer.attempt(index, net, find).await {
            Ok(picks) => return Ok(picks),
            Err(error) => error,
        };
        let service = sources
            .apt_snapshot
            .or(systems::find(&self.os).and_then(|system| system.snapshots.as_ref()))?;
        let Some(service) =
            service.filter(|_| manager == PackageManager::Apt && wants.find(index).is_err())
        else {
            return Err(absent);
        };
        ui::detail(format!(
            "{kernel} is not in the archive: searching {} by date",
            crate::net::public(&service)
        ));
        let search = Search {
            service: &service,
            codename: repository::suite(&self.os)?,
            arch: self.offer.arch,
            net,
        };
        let snapshot = match search.find(kernel, |index| wants.find(index).is_ok()).await {
            Ok(Some(snapshot)) => snapshot,
            Ok(None) => {
                return Err(Error {
                    message: format!("{}, nor in a snapshot", absent.message),
                    ..absent
                });
            }
            Err(error) => {
                return Err(Error {
                    message: format!(
                        "{}, and the snapshots could not be searched: {}",
                        absent.message, error.message
                    ),
                    ..absent
                });
            }
        };
        ui::detail(format!("found it in the snapshot of {}", snapshot.stamp));
        self.locked
            .snapshots
            .insert(kernel.clone(), snapshot.stamp.clone());
        self.offer.add_snapshot(snapshot);
        *index = self.offer.index()?;
        find(index)
    }
}
