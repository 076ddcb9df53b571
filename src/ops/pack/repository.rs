//! The part of a bundle that depends on what is inside the driver's images.

use std::io::Read;

use super::Prepared;
use super::image_facts::ImageFacts;
use super::journal::Journal;
use super::packages::Work;
use super::packages::store::Store;
use crate::bundle;
use crate::bundle::Writer;
use crate::catalog::systems;
use crate::catalog::systems::PackageManager;
use crate::component::gpu_operator::repo_config;
use crate::component::gpu_operator::repo_config::Content;
use crate::component::gpu_operator::resolve::ResolvedChart;
use crate::error::Result;
use crate::finding::Finding;
use crate::format::lock::{LockedImage, Repository, Role};
use crate::object::own;
use crate::oci::{Descriptor, Reference};
use crate::text::{excerpt, unique, yaml};
use crate::ui;

/// The images that run the package manager; for the hosts' packages alone, a precompiled driver, for its keys.
fn images_to_read(plan: &ResolvedChart, has_packages: bool) -> Vec<&Reference> {
    let builders: Vec<_> = plan.builders().flat_map(|slot| &slot.pulls).collect();
    let driver = plan
        .active("driver")
        .and_then(|slot| slot.pulls.first())
        .filter(|_| builders.is_empty() && has_packages);
    builders.into_iter().chain(driver).collect()
}

impl Prepared {
    /// Finds the images' own package sources, and adds the packages or the ConfigMap that replace them.
    pub(super) async fn add_repositories(
        &mut self,
        writer: &mut Writer,
        journal: &Journal,
    ) -> Result<()> {
        let mut repositories = std::mem::take(&mut self.lock.repositories);
        let mut layers = Vec::new();
        for (repository, work) in repositories
            .iter_mut()
            .zip(std::mem::take(&mut self.packages))
        {
            layers.extend(self.stock(repository, work, writer, journal).await?);
        }
        self.lock.repositories = repositories;
        if let Some(repository) = self
            .lock
            .repositories
            .first()
            .filter(|_| !self.lock.gpu_operator.apt_sources.is_empty())
        {
            let data =
                Content::of_mirror(&self.lock.gpu_operator.apt_sources).data(&repository.masks);
            let config_map = own::config_map(None, repo_config::CONFIG_MAP, &data)?;
            writer.add_bytes_file(
                bundle::REPO_CONFIG_MAP,
                yaml::write(&config_map)?.as_bytes(),
            )?;
        }
        if self.lock.stocked().next().is_none() {
            return Ok(());
        }
        let earlier = self
            .earlier()
            .and_then(|lock| lock.own_image(Role::Packages).ok());
        layers.extend(
            earlier
                .into_iter()
                .flat_map(|locked| locked.image.layers.clone()),
        );
        let used = unique(
            self.lock
                .packages()
                .filter_map(|package| Some(package.stored?.layer)),
        );
        let used: Vec<_> = used
            .iter()
            .filter_map(|digest| layers.iter().find(|layer| layer.digest == *digest))
            .cloned()
            .collect();
        let image = self
            .installers
            .image(Role::Packages, "gpubundle-packages", &used)?;
        image
            .documents
            .iter()
            .try_for_each(|bytes| writer.add_bytes_blob(bytes))?;
        self.lock.images.push(image.locked);
        Ok(())
    }

    /// Returns the layers that it wrote.
    async fn stock(
        &self,
        repository: &mut Repository,
        work: Work,
        writer: &mut Writer,
        journal: &Journal,
    ) -> Result<Vec<Descriptor>> {
        let Repository {
            os,
            folder,
            masks,
            packages,
        } = repository;
        let Some(manager) = systems::package_manager(os) else {
            return Ok(Vec::new());
        };
        let mut keyring = self.sources.keyring(manager)?;
        keyring.add(
            packages
                .as_ref()
                .map_or(&b""[..], |packages| packages.vendor_keys.as_bytes()),
        );
        let trusts_images = manager == PackageManager::Dnf || keyring.is_empty();
        let mut read = Vec::new();
        let Work { surveys, repeat } = work;
        for (plan, survey) in self.plans.on(os).zip(surveys) {
            let wanted = images_to_read(plan, packages.is_some());
            let is_new = |locked: &LockedImage| {
                wanted.contains(&&locked.reference)
                    && !self
                        .lock
                        .omits(locked.for_arch(plan.target.arch).manifest.digest)
            };
            let images_changed = self.lock.images.iter().any(is_new);
            if images_changed || survey.as_ref().is_some_and(|survey| survey.has_news()) {
                let images =
                    self.read_images(&wanted, plan, manager, packages.is_some(), writer)?;
                if plan.builds_driver() {
                    masks.extend(repo_config::masks(
                        plan,
                        images.iter().flat_map(ImageFacts::sources),
                    ));
                }
                images
                    .iter()
                    .filter(|_| trusts_images)
                    .for_each(|facts| facts.add_keys(&mut keyring));
                read.extend(survey.map(|survey| (survey, images, images_changed)));
            }
        }
        masks.sort();
        masks.dedup();
        let Some(packages) = packages else {
            return Ok(Vec::new());
        };
        let is_kept = |package: &crate::format::lock::LockedPackage| {
            package
                .stored
                .is_some_and(|stored| self.lock.omits(stored.layer))
        };
        packages.files.retain(is_kept);
        let mut store = Store::new(
            writer,
            &self.net,
            journal,
            packages,
            folder.as_deref(),
            &keyring,
        );
        for (mut survey, images, images_changed) in read {
            survey.carry(&images, images_changed, &mut store).await?;
        }
        for picks in repeat {
            store.add(picks).await?;
        }
        Ok(store.layers)
    }

    /// With `must`, an image that cannot be read is an error.
    fn read_images(
        &self,
        wanted: &[&Reference],
        plan: &ResolvedChart,
        manager: PackageManager,
        must: bool,
        writer: &Writer,
    ) -> Result<Vec<ImageFacts>> {
        let mut images = Vec::new();
        for locked in self
            .lock
            .images
            .iter()
            .filter(|locked| wanted.contains(&&locked.reference))
        {
            let layers = locked
                .for_arch(plan.target.arch)
                .layers
                .iter()
                .map(|layer| self.layer(locked, layer, writer));
            match ImageFacts::read(&locked.reference, manager, layers.collect()) {
                Ok(facts) => images.push(facts),
                Err(error) if must => {
                    let hint = if self.since.is_some() {
                        "give `--since` the earlier bundle itself, which has it"
                    } else {
                        "check that this is the right image"
                    };
                    return Err(error
                        .context(format!("cannot read the files of {}", locked.reference))
                        .or_hint(hint));
                }
                Err(error) => ui::findings(
                    &[Finding::of("image-unreadable")
                        .with("image", &locked.reference)
                        .with("reason", excerpt(&error.message))],
                    false,
                )?,
            }
        }
        Ok(images)
    }

    /// From this bundle, the earlier one, or else upstream.
    fn layer<'a>(
        &'a self,
        locked: &LockedImage,
        layer: &'a Descriptor,
        writer: &Writer,
    ) -> Box<dyn Read + 'a> {
        let earlier = || {
            self.since
                .as_ref()?
                .bundle
                .as_ref()?
                .blob(layer.digest)
                .ok()
        };
        if let Some(section) = writer.blob(layer.digest).ok().or_else(earlier) {
            return Box::new(section);
        }
        let (registry, repository) = self.upstream.place(&locked.reference);
        ui::detail(format!(
            "reading {} of {} from {}",
            crate::text::size(layer.size),
            locked.reference,
            registry.host
        ));
        Box::new(registry.read_blob(repository, layer))
    }
}
