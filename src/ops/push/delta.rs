//! What a delta leaves out, and the site's registry must have.

use super::{Action, Push, Transfer};
use crate::bundle::Bundle;
use crate::error::{Error, Kind, Result, or_none};
use crate::files::range::FileRange;
use crate::format::lock::Role;
use crate::oci::naming::Naming;
use crate::oci::{Descriptor, Digest};
use crate::registry::Registry;
use crate::text::{join, unique};
use crate::ui::Row;
use crate::util::concurrent::each;

/// The repository to which an earlier bundle pushed a blob that this one leaves out.
fn holder(bundle: &Bundle, naming: &Naming, digest: Digest) -> Option<String> {
    let image = bundle
        .lock
        .base
        .as_ref()?
        .omitted
        .get(&digest)
        .filter(|_| bundle.lacks(digest))?;
    Some(naming.relocate(image).repository)
}

fn needs_base(bundle: &Bundle, naming: &Naming, lacking: &[Digest]) -> Error {
    let base = bundle.lock.base.as_ref();
    let name = base.map(|base| base.name.as_str()).unwrap_or_default();
    let images = unique(
        lacking
            .iter()
            .filter_map(|digest| Some(naming.destination(base?.omitted.get(digest)?))),
    );
    let message = format!(
        "{} is a delta on {name}, and {} lacks what that brought, so nothing was changed:\n  {}",
        bundle.path.display(),
        naming.location,
        join(images, "\n  ")
    );
    let quoted = crate::files::for_shell(name);
    Error::new(Kind::Blocked, message).hint(format!("push {name} first, or add `--base {quoted}`"))
}

/// Gets the chart and Helm from the site's registry, if the bundle left them out.
pub async fn fetch_programs(
    bundle: &mut Bundle,
    registry: &Registry,
    naming: &Naming,
) -> Result<()> {
    for role in [Role::Chart, Role::Helm] {
        for layer in bundle.lock.own_image(role)?.image.layers.clone() {
            let Some(holder) = holder(bundle, naming, layer.digest) else {
                continue;
            };
            let fetched =
                FileRange::temporary(registry.read_blob(holder, &layer)).map_err(Error::from);
            let content =
                or_none(fetched)?.ok_or_else(|| needs_base(bundle, naming, &[layer.digest]))?;
            bundle.supply(layer.digest, content);
        }
    }
    Ok(())
}

impl Push<'_> {
    /// Finds where the registry has each omitted blob that is needed somewhere else, and fails if it has not.
    pub(super) async fn find_omitted(&mut self, is_empty: bool) -> Result<()> {
        let (bundle, registry, naming) = (self.bundle, self.registry, self.naming);
        let jobs = registry.net.settings.jobs;
        let mut lacking = each(jobs, &mut self.transfers, async |transfer| {
            let Descriptor { digest, size, .. } = *transfer.blob;
            let Some(holder) = holder(bundle, naming, digest).filter(|_| transfer.holder.is_none())
            else {
                return Ok(None);
            };
            let is_there = !is_empty && registry.has_blob(&holder, digest, size).await?;
            transfer.holder = Some(holder);
            Ok((!is_there).then_some(digest))
        })
        .await?;
        let manifests = self
            .items
            .iter()
            .filter(|item| item.action != Action::Skip)
            .flat_map(|item| item.locked.manifests());
        let absent = async |manifest: &Descriptor| {
            let is_there = !bundle.lacks(manifest.digest)
                || (!is_empty && or_none(self.manifest(manifest).await)?.is_some());
            Ok((!is_there).then_some(manifest.digest))
        };
        lacking.extend(each(jobs, manifests, absent).await?);
        let lacking: Vec<_> = lacking.into_iter().flatten().collect();
        if lacking.is_empty() {
            Ok(())
        } else {
            Err(needs_base(bundle, naming, &lacking))
        }
    }

    /// Its bytes, from the bundle or else from the registry.
    pub(super) async fn manifest(&self, manifest: &Descriptor) -> Result<Vec<u8>> {
        match holder(self.bundle, self.naming, manifest.digest) {
            Some(holder) => {
                self.registry
                    .manifest(&holder, &manifest.digest.to_string())
                    .await
            }
            None => Ok(self.bundle.blob(manifest.digest)?.to_vec()?),
        }
    }

    /// Only a registry that will not mount costs a temporary copy of the blob.
    pub(super) async fn copy_within(
        &self,
        transfer: &Transfer<'_>,
        holder: &str,
        row: &Row,
    ) -> Result<()> {
        for repository in &transfer.lacking {
            if !self
                .registry
                .try_mount(repository, transfer.blob.digest, holder)
                .await
            {
                let content =
                    FileRange::temporary(self.registry.read_blob(holder.into(), transfer.blob))?;
                self.registry
                    .put_blob(repository, transfer.blob.digest, &content, None, row)
                    .await?;
            }
        }
        row.reach(transfer.blob.size);
        Ok(())
    }
}
