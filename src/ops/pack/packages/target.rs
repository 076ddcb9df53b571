//! Plans the packages of one target, which is one OS on one architecture.
//!
//! It makes the kernels exact and checks that their packages exist, so that a mistake shows before the large downloads.

use itertools::Itertools;
use std::collections::BTreeMap;

use super::available::AvailablePackages;
use super::kernels;
use super::selected::{HOSTS_GROUP, SelectedPackage, is_listed};
use crate::catalog::{Arch, Kernel, Target, systems};
use crate::component::gpu_operator::resolve::ResolvedChart;
use crate::component::gpu_operator::selection::Selection;
use crate::error::{Error, Kind, Result};
use crate::finding::finding;
use crate::format::Lock;
use crate::format::lock::Packages;
use crate::messages::t;
use crate::net::Net;
use crate::ops::Policy;
use crate::ops::pack::package_sources::Sources;
use crate::packages::kernels::kernel_of_image;
use crate::packages::{self, Dependency, PackageIndex};

/// What is known about one target's packages before the driver's image is read.
pub struct TargetPlan {
    pub(super) available: AvailablePackages,
    /// These are exact releases, sorted.
    pub(super) kernels: Vec<Kernel>,
    /// An earlier bundle has the packages of these kernels.
    earlier_kernels: Vec<Kernel>,
    /// This target does not have these kernels, but another target may.
    pub(super) missing_kernels: Vec<MissingKernel>,
    /// These are the host packages, with all their dependencies.
    pub(super) for_hosts: Vec<SelectedPackage>,
    /// This is the target's share of the lock. Its `files` do not yet include what the driver's image lacks.
    pub(super) locked: Packages,
}

/// A kernel whose packages no source has for one target.
pub struct MissingKernel {
    pub kernel: Kernel,
    /// The user sees this error if the bundle cannot do without the kernel.
    pub error: Error,
}

/// Holds what the plans of all targets have in common.
pub struct TargetPlanner<'a> {
    pub selection: &'a Selection,
    /// This is the lock of the bundle that a delta builds on.
    pub earlier: Option<&'a Lock>,
    /// With several targets, a kernel need not exist for each of them.
    pub has_several_targets: bool,
    pub net: &'a Net,
    pub policy: &'a Policy,
}

impl TargetPlanner<'_> {
    /// Plans the packages of the chart's target. It returns None when that target needs no package index.
    pub async fn plan(
        &self,
        chart: &ResolvedChart,
        sources: &Sources,
    ) -> Result<Option<TargetPlan>> {
        let Some(mut plan) = self.start(chart, sources).await? else {
            return Ok(None);
        };
        verify_early(&plan.available, chart, sources)?;
        let mut index = plan.available.index()?;
        self.choose_kernels(&mut plan, &chart.target, &mut index)
            .await?;

        let mut selected = self.find_kernels(&mut plan, sources, &mut index).await?;
        selected.extend_from_slice(&plan.for_hosts);
        selected.extend(plan.available.select_local());
        for package in selected {
            if !is_listed(&package.locked, &plan.locked.files) {
                plan.locked.files.push(package.locked);
            }
        }
        Ok(Some(plan))
    }

    /// Fetches the package lists, if the target needs any, and returns a plan in which nothing is selected yet.
    async fn start(&self, chart: &ResolvedChart, sources: &Sources) -> Result<Option<TargetPlan>> {
        let target = &chart.target;
        let serving_lock = self
            .earlier
            .filter(|lock| lock.serves_driver(target.os.as_ref()));
        let for_driver = sources.serve_driver(chart, self.selection, self.earlier);
        let host_packages = sources.host_packages(target.os.as_ref(), self.selection)?;

        let carries_packages = for_driver || !host_packages.is_empty() || !sources.files.is_empty();
        let has_inexact_kernel = target
            .kernels
            .iter()
            .any(|kernel| kernel.latest().is_some());
        if !carries_packages && !has_inexact_kernel {
            return Ok(None);
        }

        let unsupported =
            || Error::usage(t!(repository_os_unsupported)).hint(t!(repository_os_unsupported_hint));
        let os = target.os.as_ref().ok_or_else(unsupported)?;
        let manager = systems::package_manager(os).ok_or_else(unsupported)?;
        let mut available =
            AvailablePackages::fetch(sources, manager, os, target.arch, self.net).await?;
        if let Some(lock) = self.earlier
            && let Some(repository) = lock.repository(Some(os))
            && let Some(packages) = &repository.packages
        {
            available.add_earlier(packages)?;
        }

        let earlier_target = serving_lock.and_then(|lock| target.among(&lock.targets));
        Ok(Some(TargetPlan {
            available,
            kernels: Vec::new(),
            earlier_kernels: earlier_target
                .map(|old| old.kernels.clone())
                .unwrap_or_default(),
            missing_kernels: Vec::new(),
            for_hosts: Vec::new(),
            locked: Packages {
                manager,
                for_driver,
                host_packages,
                snapshots: BTreeMap::new(),
                compilers: BTreeMap::new(),
                vendor_keys: String::new(),
                files: Vec::new(),
            },
        }))
    }

    /// Collects the kernels: the named ones, the guessed ones, and those that the host packages install.
    async fn choose_kernels(
        &self,
        plan: &mut TargetPlan,
        target: &Target,
        index: &mut PackageIndex,
    ) -> Result<()> {
        for kernel in &target.kernels {
            plan.kernels
                .push(kernels::exact(kernel, &plan.available, index)?);
        }
        let is_guess = plan.locked.for_driver && !self.selection.kernels_are_explicit;
        if is_guess {
            plan.kernels.extend(kernels::guess(&plan.available, index));
        }

        let names = &plan.locked.host_packages;
        let hosts = plan
            .available
            .search(index, self.net, |index| HostClosure::of(names, index))
            .await?;
        plan.for_hosts = hosts.packages;
        plan.kernels.extend(hosts.kernels);
        plan.kernels.sort();
        plan.kernels.dedup();

        if plan.locked.for_driver && plan.kernels.is_empty() {
            return Err(Error::usage(t!(repository_no_kernel)).hint(t!(repository_no_kernel_hint)));
        }
        // The warning comes now, because it explains an error about a kernel that the user never named.
        if is_guess {
            let kernels = plan.kernels.iter().join(", ");
            self.policy.enforce(&[finding!(kernels_guessed, kernels)])?;
        }
        Ok(())
    }

    /// Returns the new kernels' own packages.
    async fn find_kernels(
        &self,
        plan: &mut TargetPlan,
        sources: &Sources,
        index: &mut PackageIndex,
    ) -> Result<Vec<SelectedPackage>> {
        let mut selected = Vec::new();
        for kernel in plan.new_kernels() {
            match kernels::find(&kernel, sources, &mut plan.available, index, self.net).await {
                Ok(found) => {
                    selected.extend(found.packages);
                    if let Some(stamp) = found.snapshot {
                        plan.locked.snapshots.insert(kernel, stamp);
                    }
                }
                Err(error) if self.has_several_targets && error.kind == Kind::NotFound => {
                    plan.kernels.retain(|other| *other != kernel);
                    plan.missing_kernels.push(MissingKernel { kernel, error });
                }
                Err(error) => return Err(error),
            }
        }
        Ok(selected)
    }
}

impl TargetPlan {
    /// Returns the target's architecture.
    pub fn arch(&self) -> Arch {
        self.available.arch
    }

    /// Returns the kernels whose packages the driver needs, and no earlier bundle has.
    pub(super) fn new_kernels(&self) -> Vec<Kernel> {
        if !self.locked.for_driver {
            return Vec::new();
        }
        let mut kernels = self.kernels.clone();
        kernels.retain(|kernel| !self.earlier_kernels.contains(kernel));
        kernels
    }

    /// Tells whether the target may add packages to those of an earlier bundle.
    pub fn may_add_packages(&self) -> bool {
        !self.locked.files.is_empty()
    }
}

/// Checks the archive with the user's keys. If there are none, the check waits for those in the driver's image.
fn verify_early(
    available: &AvailablePackages,
    chart: &ResolvedChart,
    sources: &Sources,
) -> Result<()> {
    let keyring = sources.keyring(available.manager)?;
    if !keyring.is_empty() {
        return available.verify(&keyring);
    }
    if available.needs_keyring() && !chart.manages_driver() {
        return Err(
            Error::usage(t!(repository_no_driver_image)).hint(t!(repository_no_driver_image_hint))
        );
    }
    Ok(())
}

/// The host packages with all their dependencies.
struct HostClosure {
    packages: Vec<SelectedPackage>,
    /// A host that installs the packages can boot these kernels.
    kernels: Vec<Kernel>,
}

impl HostClosure {
    fn of(names: &[String], index: &PackageIndex) -> Result<Self> {
        let dependencies: Vec<_> = names.iter().map(|name| Dependency::name(name)).collect();
        // We do not know what a host has installed, so we assume that it has nothing.
        let installed = PackageIndex::empty(index.manager);
        let closure = packages::closure(&dependencies, index, &installed)
            .map_err(|error| error.context("`--host-package`"))?;
        Ok(Self {
            kernels: closure
                .iter()
                .copied()
                .filter_map(kernel_of_image)
                .collect(),
            packages: SelectedPackage::all(closure, index.manager, HOSTS_GROUP),
        })
    }
}
