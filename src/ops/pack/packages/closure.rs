//! Solves each kernel's dependencies against the driver's images, and adds the result to the bundle.

use super::available::AvailablePackages;
use super::layers::LayerWriter;
use super::selected::SelectedPackage;
use super::target::TargetPlan;
use crate::catalog::{Arch, Kernel};
use crate::error::{Error, Result};
use crate::files::range::FileRange;
use crate::finding::{Finding, finding};
use crate::messages::t;
use crate::oci::Reference;
use crate::ops::Policy;
use crate::ops::pack::image_facts::ImageFacts;
use crate::packages::kernels::KernelPackages;
use crate::packages::rpm::file::Rpm;
use crate::packages::{self, Dependency, PackageIndex, PackageManager, deb};

/// What was read from the driver's images for one target.
pub struct DriverImages {
    pub arch: Arch,
    pub facts: Vec<ImageFacts>,
    /// The site lacks one of the images. So the kernels of an earlier bundle may need more packages than before.
    pub are_new: bool,
}

/// An image that runs the package manager, and what it has installed.
struct Builder<'a> {
    image: &'a Reference,
    installed: PackageIndex,
}

/// Checks the archive's signatures, then writes a layer for each kernel and one for the hosts.
pub async fn add_closure(
    target: &mut TargetPlan,
    images: &DriverImages,
    layers: &mut LayerWriter<'_>,
    policy: &Policy,
) -> Result<()> {
    if layers.keyring.is_empty() && target.available.needs_keyring() {
        return Err(Error::failed(t!(repository_image_has_no_keyring))
            .hint(t!(repository_image_has_no_keyring_hint)));
    }
    target.available.verify(layers.keyring)?;

    if target.locked.for_driver {
        let mut builders = Vec::new();
        for facts in &images.facts {
            builders.push(Builder {
                image: &facts.image,
                installed: facts.installed(target.arch())?,
            });
        }
        let kernels = if images.are_new {
            target.kernels.clone()
        } else {
            target.new_kernels()
        };
        let available = &mut target.available;
        let mut index = available.index()?;
        for kernel in &kernels {
            let build = DriverBuild {
                kernel,
                wanted: KernelPackages::of(kernel, &available.os, available.manager),
                builders: &builders,
            };
            build.add_packages(available, &mut index, layers).await?;
            let findings = build.provide_compiler(&index, layers).await?;
            policy.enforce(findings.as_slice())?;
        }
    }

    let mut for_hosts = target.for_hosts.clone();
    for_hosts.extend(target.available.select_local());
    layers.add(for_hosts).await
}

/// The build of the driver for one kernel, which the driver container runs on a node.
struct DriverBuild<'a> {
    kernel: &'a Kernel,
    wanted: KernelPackages,
    builders: &'a [Builder<'a>],
}

impl DriverBuild<'_> {
    /// Writes the kernel's layer, and notes in the lock which gcc built the kernel.
    async fn add_packages(
        &self,
        available: &mut AvailablePackages,
        index: &mut PackageIndex,
        layers: &mut LayerWriter<'_>,
    ) -> Result<()> {
        let dependencies = self.wanted.dependencies();
        let group = self.kernel.as_str();
        let selected = available
            .search(index, layers.net, |index| {
                self.solve(&dependencies, index, group)
            })
            .await?;
        let file_with_config = selected
            .iter()
            .find(|package| package.locked.name == self.wanted.with_config)
            .map(|package| package.locked.file.clone());
        layers.add(selected).await?;

        // A delta may lack this file. Then the compiler in the earlier lock stays.
        if let Some(file) = file_with_config
            && let Some(content) = layers.content_of(&file)
            && let Some(gcc) = read_compiler(content, available.manager)
        {
            layers.packages.compilers.insert(self.kernel.clone(), gcc);
        }
        Ok(())
    }

    /// Adds the kernel's compiler if the container can install one. It returns a finding if the build may lack it.
    async fn provide_compiler(
        &self,
        index: &PackageIndex,
        layers: &mut LayerWriter<'_>,
    ) -> Result<Option<Finding>> {
        let kernel = self.kernel;
        let compiler = layers.packages.compilers.get(kernel).cloned();
        match (index.manager, compiler) {
            // This container installs the very gcc that built the kernel.
            (PackageManager::Dnf, Some(gcc)) => {
                let mut dependencies = self.wanted.dependencies();
                dependencies.push(Dependency::exactly("gcc", &gcc));
                let group = format!("gcc for {kernel}");
                layers
                    .add(self.solve(&dependencies, index, &group)?)
                    .await?;
                Ok(None)
            }
            (PackageManager::Dnf, None) => Ok(Some(finding!(compiler_unknown, kernel))),
            // This container never fetches a compiler, so it would not help to carry one.
            (PackageManager::Apt, Some(gcc)) => Ok(self.check_installed_compiler(&gcc)),
            (PackageManager::Apt, None) => Ok(None),
        }
    }

    /// Returns a finding for the first image that lacks this major version of gcc.
    fn check_installed_compiler(&self, gcc: &str) -> Option<Finding> {
        let major = gcc.split('.').next()?;
        let package = format!("gcc-{major}");
        let builder = self
            .builders
            .iter()
            .find(|builder| builder.installed.versions(&package).is_empty())?;
        Some(finding!(
            compiler_absent,
            kernel = self.kernel,
            gcc,
            image = builder.image
        ))
    }

    /// Selects the kernel's own packages, and all that any of the images needs to meet `dependencies`.
    fn solve(
        &self,
        dependencies: &[Dependency<'_>],
        index: &PackageIndex,
        group: &str,
    ) -> Result<Vec<SelectedPackage>> {
        let mut needed = self.wanted.find(index).unwrap_or_default();
        for builder in self.builders {
            let closure =
                packages::closure(dependencies, index, &builder.installed).map_err(|error| {
                    error.context(t!(
                        repository_kernel_in_image,
                        kernel = self.kernel,
                        image = builder.image
                    ))
                })?;
            needed.extend(closure);
        }
        Ok(SelectedPackage::all(needed, index.manager, group))
    }
}

/// Returns the version of the gcc that built a kernel, from the package that holds its `.config`.
fn read_compiler(package: FileRange, manager: PackageManager) -> Option<String> {
    match manager {
        PackageManager::Apt => deb::kernel_compiler(package),
        PackageManager::Dnf => Rpm::read(&package).ok()?.kernel_compiler(),
    }
}
