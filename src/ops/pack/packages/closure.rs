//! Works out, against the driver's images, all that each kernel needs, and has it stored.

use super::Survey;
use super::plan::HOSTS;
use super::store::{SelectedPackage, Store};
use crate::catalog::Kernel;
use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::oci::Reference;
use crate::ops::pack::image_facts::ImageFacts;
use crate::packages::kernels::KernelPackages;

use crate::packages;
use crate::packages::rpm::file::Rpm;
use crate::packages::{Dependency, Index, PackageManager, deb};
use crate::ui;

/// An image that runs the package manager, and what it has installed.
type Builder<'a> = (&'a Reference, Index);

impl Survey {
    /// With `images_changed`, an earlier bundle's kernels may need more than they did.
    pub async fn carry(
        &mut self,
        images: &[ImageFacts],
        images_changed: bool,
        store: &mut Store<'_>,
    ) -> Result<()> {
        if store.keyring.is_empty() && self.offer.needs_keyring() {
            return Err(Error::failed(
                "the driver's image has no apt keyring to check the archive with",
            )
            .hint("give the archive's keys with `--apt-keyring FILE`"));
        }
        self.offer.verify(store.keyring)?;
        if self.locked.for_driver {
            let builders = images
                .iter()
                .map(|facts| Ok((&facts.image, facts.installed(self.offer.arch)?)))
                .collect::<Result<Vec<_>>>()?;
            let mut index = self.offer.index()?;
            for kernel in if images_changed {
                self.kernels.clone()
            } else {
                self.new_kernels()
            } {
                self.carry_kernel(&kernel, &builders, &mut index, store)
                    .await?;
            }
        }
        let own_files = self
            .offer
            .local
            .iter()
            .filter_map(|package| SelectedPackage::new(package, self.offer.manager, HOSTS));
        store
            .add(self.host_picks.iter().cloned().chain(own_files).collect())
            .await
    }

    async fn carry_kernel(
        &mut self,
        kernel: &Kernel,
        builders: &[Builder<'_>],
        index: &mut Index,
        store: &mut Store<'_>,
    ) -> Result<()> {
        let manager = self.offer.manager;
        let wants = KernelPackages::of(kernel, &self.os, manager);
        let resolve = |index: &Index, needs: &[Dependency<'_>], group: &str| {
            let mut packages = wants.find(index).unwrap_or_default();
            for (image, installed) in builders {
                packages.extend(
                    packages::closure(needs, index, installed)
                        .map_err(|error| error.context(format!("kernel {kernel} in {image}")))?,
                );
            }
            Ok(packages
                .into_iter()
                .filter_map(|package| SelectedPackage::new(package, manager, group))
                .collect::<Vec<_>>())
        };
        let picks = self
            .offer
            .attempt(index, store.net, |index| {
                resolve(index, &wants.needs(), kernel.as_str())
            })
            .await?;
        let with_config = picks
            .iter()
            .find(|pick| pick.locked.name == wants.with_config)
            .map(|pick| pick.locked.file.clone());
        store.add(picks).await?;

        let config = with_config.and_then(|file| store.section(&file));
        let read = config.and_then(|file| match manager {
            PackageManager::Dnf => Rpm::read(&file).ok()?.kernel_compiler(),
            PackageManager::Apt => deb::kernel_compiler(file),
        });
        store
            .packages
            .compilers
            .extend(read.map(|gcc| (kernel.clone(), gcc)));
        let compiler = store.packages.compilers.get(kernel).cloned();
        let finding = match manager {
            // The container installs the very gcc that built the kernel.
            PackageManager::Dnf => match compiler {
                Some(gcc) => {
                    let needs = [wants.needs(), vec![Dependency::exactly("gcc", &gcc)]].concat();
                    return store
                        .add(resolve(index, &needs, &format!("gcc for {kernel}"))?)
                        .await;
                }
                None => Some(Finding::of("compiler-unknown")),
            },
            // The container never fetches a compiler, so carrying one would not help.
            PackageManager::Apt => compiler.and_then(|gcc| {
                let package = format!("gcc-{}", gcc.split('.').next()?);
                let (image, _) = builders
                    .iter()
                    .find(|(_, installed)| installed.versions(&package).is_empty())?;
                Some(
                    Finding::of("compiler-absent")
                        .with("gcc", gcc)
                        .with("image", image),
                )
            }),
        };
        ui::findings(
            finding
                .map(|finding| finding.with("kernel", kernel))
                .as_slice(),
            false,
        )
    }
}
