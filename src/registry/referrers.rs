//! Finds and adds the referrers of a manifest, such as its signatures.
//!
//! It uses the referrers API or, where a registry lacks that, an index under a tag that is made from the digest.

use serde_json::Value;

use super::Registry;
use crate::error::{Result, or_none};
use crate::oci::{Descriptor, Digest, Index, media};

fn index_entries(index: &[u8]) -> Result<Vec<Value>> {
    let index: Value = serde_json::from_slice(index)?;
    Ok(index["manifests"].as_array().cloned().unwrap_or_default())
}

fn has_entry(entries: &[Value], entry: &Value) -> bool {
    entries
        .iter()
        .any(|other| other["digest"] == entry["digest"])
}

impl Registry {
    /// Returns what the referrers API lists, which is nothing if the registry does not have it.
    async fn listed_referrers(&self, repository: &str, subject: Digest) -> Result<Vec<Value>> {
        let url = self.url(&format!("{repository}/referrers/{subject}"));
        let pages = or_none(self.pages(repository, url).await)?;
        let mut entries = Vec::new();
        for page in pages.unwrap_or_default() {
            entries.extend(index_entries(&page)?);
        }
        Ok(entries)
    }

    async fn tagged_referrers(&self, repository: &str, subject: Digest) -> Result<Vec<Value>> {
        match or_none(self.manifest(repository, &subject.tag()).await)? {
            Some(index) => index_entries(&index),
            None => Ok(Vec::new()),
        }
    }

    /// Returns the sorted digests of the manifests that refer to `subject`.
    pub async fn referrers(&self, repository: &str, subject: Digest) -> Result<Vec<Digest>> {
        let mut entries = self.listed_referrers(repository, subject).await?;
        // A mirror with the API may still hold the tag that a client without it wrote.
        entries.extend(self.tagged_referrers(repository, subject).await?);
        let mut digests = Vec::new();
        for entry in entries {
            digests.push(entry["digest"].as_str().unwrap_or_default().parse()?);
        }
        digests.sort();
        digests.dedup();
        Ok(digests)
    }

    /// Makes a manifest that was pushed findable from its subject. Two calls must not run at once.
    pub async fn add_referrer(
        &self,
        repository: &str,
        subject: Digest,
        entry: Value,
    ) -> Result<()> {
        if has_entry(&self.listed_referrers(repository, subject).await?, &entry) {
            return Ok(());
        }
        let mut tagged = self.tagged_referrers(repository, subject).await?;
        if has_entry(&tagged, &entry) {
            return Ok(());
        }
        tagged.push(entry);
        let index = Index::assemble(media::INDEX, &tagged)?;
        let descriptor = Descriptor::of(media::INDEX, &index);
        self.put_manifest(repository, &subject.tag(), &descriptor, &index)
            .await
    }
}
