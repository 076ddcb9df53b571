//! What refers to a manifest: by the referrers API, or where a registry lacks that, by the index under a tag.

use serde_json::Value;

use super::Registry;
use crate::error::{Result, or_none};
use crate::oci::{Descriptor, Digest, Index, media};

fn entries(index: &[u8]) -> Result<Vec<Value>> {
    Ok(serde_json::from_slice::<Value>(index)?["manifests"]
        .as_array()
        .cloned()
        .unwrap_or_default())
}

impl Registry {
    /// None if the registry does not have the API.
    async fn listed_referrers(
        &self,
        repository: &str,
        subject: Digest,
    ) -> Result<Option<Vec<Value>>> {
        let pages = or_none(
            self.pages(
                repository,
                self.url(&format!("{repository}/referrers/{subject}")),
            )
            .await,
        )?;
        pages
            .map(|pages| {
                Ok(pages
                    .iter()
                    .map(|page| entries(page))
                    .collect::<Result<Vec<_>>>()?
                    .concat())
            })
            .transpose()
    }

    async fn tagged_referrers(&self, repository: &str, subject: Digest) -> Result<Vec<Value>> {
        or_none(self.manifest(repository, &subject.tag()).await)?
            .map_or(Ok(Vec::new()), |index| entries(&index))
    }

    pub async fn referrers(&self, repository: &str, subject: Digest) -> Result<Vec<Digest>> {
        // A mirror with the API may still hold the tag that a client without it wrote.
        let listed = self
            .listed_referrers(repository, subject)
            .await?
            .unwrap_or_default();
        let all = [listed, self.tagged_referrers(repository, subject).await?].concat();
        let mut digests = all
            .iter()
            .map(|entry| entry["digest"].as_str().unwrap_or_default().parse())
            .collect::<Result<Vec<_>>>()?;
        digests.sort();
        digests.dedup();
        Ok(digests)
    }

    /// Makes a manifest that was pushed findable from its subject. Not to be run twice at once.
    pub async fn announce(&self, repository: &str, subject: Digest, entry: Value) -> Result<()> {
        let has = |entries: &[Value]| {
            entries
                .iter()
                .any(|other| other["digest"] == entry["digest"])
        };
        if self
            .listed_referrers(repository, subject)
            .await?
            .is_some_and(|listed| has(&listed))
        {
            return Ok(());
        }
        let mut tagged = self.tagged_referrers(repository, subject).await?;
        if has(&tagged) {
            return Ok(());
        }
        tagged.push(entry);
        let index = Index::assemble(media::INDEX, &tagged)?;
        self.put_manifest(
            repository,
            &subject.tag(),
            &Descriptor::of(media::INDEX, &index),
            &index,
        )
        .await
    }
}
