//! Helm's own records of our release. They can be read with no Helm, and so with no registry.

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::api::core::v1::Secret;
use kube::api::ListParams;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::files::compression;
use crate::kube::{Cluster, named};
use crate::values::text;
use crate::{files, ui};

const MAX_RECORD_BYTES: u64 = 32 << 20;
/// On the record of a revision that we started, with its number. Helm copies labels to later revisions, but there the
/// number no longer fits.
pub const REVISION_LABEL: &str = "gpubundle-revision";

#[derive(Default)]
pub struct Record {
    pub revision: u32,
    pub is_deployed: bool,
    pub chart: String,
    pub app_version: String,
    pub defaults: Value,
    /// The values that it was given.
    pub values: Value,
    /// Its objects as YAML, hooks included.
    pub manifests: Vec<String>,
}

impl Record {
    fn parse(secret: Secret) -> Option<Self> {
        let packed = BASE64_STANDARD
            .decode(secret.data?.remove("release")?.0)
            .ok()?;
        let mut tree: Value = serde_json::from_slice(
            &files::read_limited(compression::decompress(&packed[..]).ok()?, MAX_RECORD_BYTES)
                .ok()?,
        )
        .ok()?;
        let hooks = tree["hooks"].as_array().into_iter().flatten();
        Some(Self {
            revision: tree["version"].as_u64()?.try_into().ok()?,
            is_deployed: tree["info"]["status"] == "deployed",
            chart: text(&tree, "chart.metadata.version").into(),
            app_version: text(&tree, "chart.metadata.appVersion").into(),
            manifests: [&tree]
                .into_iter()
                .chain(hooks)
                .map(|part| text(part, "manifest").into())
                .collect(),
            defaults: tree["chart"]["values"].take(),
            values: Some(tree["config"].take())
                .filter(Value::is_object)
                .unwrap_or(serde_json::json!({})),
        })
    }
}

/// The newest record of our release.
#[derive(Debug, Clone, PartialEq)]
pub struct Revision {
    pub number: u32,
    pub status: String,
    pub started_by_us: bool,
}

impl Revision {
    /// A Helm is at work on it, or was killed. The record cannot tell which.
    fn is_unfinished(&self) -> bool {
        self.status.starts_with("pending-") || self.status == "uninstalling"
    }
}

impl Cluster {
    pub fn record_labels(&self) -> String {
        format!("owner=helm,name={}", self.access.release)
    }

    /// Those that also have `labels`, the oldest first.
    pub async fn records(&self, labels: &str) -> Result<Vec<Record>> {
        let filter = ListParams::default().labels(&format!("{},{labels}", self.record_labels()));
        let secrets = self
            .call("list Helm's records", async || {
                self.api::<Secret>().list(&filter).await
            })
            .await?;
        let unreadable = || {
            Error::failed(format!(
                "a record of Helm release {} cannot be read",
                self.access.release
            ))
            .hint("see whether `helm history` can")
        };
        let mut records = Vec::new();
        for secret in secrets {
            records.push(Record::parse(secret).ok_or_else(unreadable)?);
        }
        records.sort_by_key(|record| record.revision);
        Ok(records)
    }

    pub async fn revision(&self) -> Result<Option<Revision>> {
        let filter = ListParams::default().labels(&self.record_labels());
        let records = self
            .call("list Helm's records", async || {
                self.api::<Secret>().list_metadata(&filter).await
            })
            .await?;
        let revisions = records.into_iter().filter_map(|record| {
            let mut labels = record.metadata.labels?;
            let number = labels.remove("version")?;
            let status = labels.remove("status")?;
            // `helm uninstall` writes to the last record, which may be one that we made.
            let started_by_us =
                labels.get(REVISION_LABEL) == Some(&number) && status != "uninstalling";
            Some(Revision {
                number: number.parse().ok()?,
                status,
                started_by_us,
            })
        });
        Ok(revisions.max_by_key(|revision| revision.number))
    }

    fn record_name(&self, revision: &Revision) -> String {
        format!(
            "sh.helm.release.v1.{}.v{}",
            self.access.release, revision.number
        )
    }

    /// Fails if a Helm that we did not start may be at work on the release.
    pub async fn require_no_other_helm(&self) -> Result<()> {
        let Some(revision) = self.revision().await? else {
            return Ok(());
        };
        if !revision.is_unfinished() || revision.started_by_us {
            return Ok(());
        }
        let message = format!(
            "another Helm may be at work: revision {} of release {} is {}",
            revision.number, self.access.release, revision.status
        );
        let removal = format!(
            "kubectl -n {} delete secret {}",
            self.namespace(),
            self.record_name(&revision)
        );
        Err(Error::failed(message).hint(format!(
            "wait for it to finish; if it was killed, run `{removal}`"
        )))
    }

    /// Gives the number of the next revision. A Helm of ours that was killed has left a pending record, which would
    /// block every later Helm. The objects that it made carry the release's name, so the next Helm adopts them.
    pub async fn clear_own_pending_revision(&self) -> Result<u32> {
        self.require_no_other_helm().await?;
        let Some(last) = self.revision().await? else {
            return Ok(1);
        };
        if !(last.is_unfinished() && last.started_by_us) {
            return Ok(last.number + 1);
        }
        ui::detail(format!(
            "our revision {} was interrupted: dropping its record",
            last.number
        ));
        self.delete(&named(
            "v1",
            "Secret",
            Some(self.namespace()),
            &self.record_name(&last),
        ))
        .await?;
        Ok(last.number)
    }
}
