//! Lays a prepared bundle out, fills it, and finishes it.

use std::path::PathBuf;

use super::download;
use super::download::{Source, Wanted};
use super::journal::Journal;
use super::programs::HelmForm;
use super::{Output, Place, Prepared, delta, disk, host_driver, locked, own_images};
use crate::bundle;
use crate::bundle::Writer;
use crate::error::Result;
use crate::format::Lock;
use crate::format::lock::Role;
use crate::ops::Policy;
use crate::{text, ui};

pub struct Packed {
    pub place: Place,
    pub size: u64,
    /// The bundle, or its parts.
    pub files: Vec<PathBuf>,
}

impl Prepared {
    /// After a failure, what was fetched stays for the next run.
    pub async fn write(&mut self, output: &Output, policy: &Policy) -> Result<Packed> {
        let omitted = self
            .lock
            .base
            .iter()
            .flat_map(|base| base.omitted.keys().copied())
            .collect();
        let mut writer = Writer::open(&output.path, output.split, omitted)?;
        let partial = Writer::partial_path(&output.path);
        let journal = Journal::open(&Journal::path_for(&partial))?;
        let outcome = self
            .fill(&mut writer, &journal, policy)
            .await
            .and_then(|()| self.finish(&mut writer, output));
        if outcome.is_ok() {
            journal.remove();
        } else if journal.has_progress() {
            ui::detail(format!("what was fetched is kept in {}", partial.display()));
        } else {
            journal.remove();
            Writer::leftovers(&output.path)
                .into_iter()
                .for_each(|path| drop(fs_err::remove_file(path)));
        }
        outcome
    }

    /// The name is settled only now: the lock is final, and the folder may have changed during the download.
    fn finish(&self, writer: &mut Writer, output: &Output) -> Result<Packed> {
        let ours = self.lock.to_bytes()?;
        let place = output.place(&|other| other.to_bytes().is_ok_and(|theirs| theirs == ours))?;
        let (size, files) = writer.finish(
            &self.lock,
            output.key.as_ref(),
            &place.path,
            &place.obsolete,
        )?;
        Ok(Packed { place, size, files })
    }

    pub(super) fn earlier(&self) -> Option<&Lock> {
        self.locked
            .as_ref()
            .or(self.since.as_ref().map(|since| &since.lock))
    }

    async fn fill(
        &mut self,
        writer: &mut Writer,
        journal: &Journal,
        policy: &Policy,
    ) -> Result<()> {
        disk::claim(&writer.volume, self.size())?;
        let wanted = self.lay_out(writer)?;
        let bytes = wanted.iter().map(|blob| blob.section.length).sum();
        ui::step(format!(
            "Downloading {} ({})",
            text::count(wanted.len(), "layer"),
            text::size(bytes)
        ));
        download::fetch_all(wanted, &self.net, journal).await?;

        let helm = match self
            .earlier()
            .filter(|_| self.lock.omits(self.helm.input.content.digest))
        {
            Some(earlier) => earlier.own_image(Role::Helm)?.clone(),
            None => {
                let compressed = !matches!(self.helm.form, HelmForm::Binary(_));
                let helm = own_images::helm(
                    self.helm.input.content,
                    compressed,
                    self.plans.first.target.arch,
                    writer,
                )?;
                helm.documents
                    .iter()
                    .try_for_each(|bytes| writer.add_bytes_blob(bytes))?;
                helm.locked
            }
        };
        self.lock.images.push(helm);
        self.add_repositories(writer, journal, policy).await?;
        self.lock.host_files =
            host_driver::store(&self.host_files, writer, &self.net, journal).await?;
        delta::narrow(&mut self.lock);
        writer.complete(&mut self.lock)?;
        self.locked
            .iter()
            .try_for_each(|old| locked::require_same(&self.lock, old))
    }

    /// Writes what is at hand, and fixes a place for everything else. The order is the same however things were got.
    fn lay_out(&self, writer: &mut Writer) -> Result<Vec<Wanted>> {
        let installer = self.installers.first();
        if !self.lock.omits(installer.layer.descriptor.digest) {
            writer.add_file(
                bundle::INSTALLER,
                installer.input.content,
                installer.layer.file.clone(),
            )?;
        }
        self.lock.base.iter().try_for_each(|base| {
            writer.add_bytes_file(bundle::DELTA_NOTE, delta::note(base).as_bytes())
        })?;
        for installer in &self.installers.0 {
            writer.add_blob(
                (&installer.layer.descriptor).into(),
                installer.layer.reader(),
            )?;
        }
        self.documents
            .iter()
            .try_for_each(|bytes| writer.add_bytes_blob(bytes))?;
        let mut wanted = Vec::new();
        let helm = self.helm.input.content;
        match &self.helm.form {
            HelmForm::AtSite => {}
            HelmForm::Binary(layer) => writer.add_blob(helm, layer.reader())?,
            HelmForm::Archive(file) => writer.add_blob(helm, file.clone())?,
            HelmForm::Remote(url) => {
                wanted.extend(writer.reserve_blob(helm)?.map(|section| Wanted {
                    label: self.helm.input.origin.clone(),
                    digest: helm.digest,
                    section,
                    source: Source::Url(url.clone()),
                    needed_again: true,
                }))
            }
        }
        for locked in &self.lock.images {
            let needed_again = self
                .plans
                .iter()
                .flat_map(|plan| plan.builders())
                .any(|slot| slot.pulls.contains(&locked.reference));
            for layer in locked.platforms().flat_map(|image| &image.layers) {
                // Our own images' layers are in place by now.
                wanted.extend(writer.reserve_blob(layer.into())?.map(|section| Wanted {
                    label: locked.reference.to_string(),
                    digest: layer.digest,
                    section,
                    source: self.upstream.source(&locked.reference),
                    needed_again,
                }));
            }
        }
        Ok(wanted)
    }
}
