//! Reads Helm's own records of a release. That needs no Helm, and so no registry.

use base64::prelude::*;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::facts::cluster::{HelmRecord, HelmRevision};
use crate::files::{self, compression};
use crate::kube::Cluster;
use crate::messages::t;
use crate::object::{Object, ReleaseRef, kinds};
use crate::values::text;

const MAX_RECORD_BYTES: u64 = 32 << 20;

/// This label is on the record of a revision that we started, with its number.
///
/// Helm copies labels to later revisions, but there the number no longer fits.
pub const REVISION_LABEL: &str = "gpubundle-revision";

/// Helm stores gzipped JSON in base64, and the Secret encodes that again.
fn parse_record(secret: &Object) -> Option<HelmRecord> {
    let encoded = BASE64_STANDARD
        .decode(secret.body["data"]["release"].as_str()?)
        .ok()?;
    let packed = BASE64_STANDARD.decode(encoded).ok()?;
    let unpacked =
        files::read_limited(compression::decompress(&packed[..]).ok()?, MAX_RECORD_BYTES).ok()?;
    let mut tree: Value = serde_json::from_slice(&unpacked).ok()?;
    let mut manifests = vec![text(&tree, "manifest").to_owned()];
    if let Some(hooks) = tree["hooks"].as_array() {
        manifests.extend(hooks.iter().map(|hook| text(hook, "manifest").to_owned()));
    }
    let values = tree["config"].take();
    Some(HelmRecord {
        revision: tree["version"].as_u64()?.try_into().ok()?,
        is_deployed: tree["info"]["status"] == "deployed",
        chart: text(&tree, "chart.metadata.version").into(),
        app_version: text(&tree, "chart.metadata.appVersion").into(),
        manifests,
        defaults: tree["chart"]["values"].take(),
        values: if values.is_object() {
            values
        } else {
            json!({})
        },
    })
}

fn parse_revision(record: &Object) -> Option<HelmRevision> {
    let number = record.label("version")?;
    let status = record.label("status")?;
    // `helm uninstall` writes to the last record, which may be one that we made.
    let started_by_us = record.label(REVISION_LABEL) == Some(number) && status != "uninstalling";
    Some(HelmRevision {
        number: number.parse().ok()?,
        status: status.into(),
        started_by_us,
    })
}

async fn read_records(
    cluster: &Cluster,
    release: &ReleaseRef,
    selector: &str,
) -> Result<Vec<HelmRecord>> {
    let mut records = Vec::new();
    for secret in cluster
        .list(&kinds::SECRET, Some(&release.namespace), selector)
        .await?
    {
        let record = parse_record(&secret).ok_or_else(|| {
            Error::failed(t!(helm_record_unreadable, release = release.name))
                .hint(t!(helm_record_unreadable_hint))
        })?;
        records.push(record);
    }
    records.sort_by_key(|record| record.revision);
    Ok(records)
}

/// Returns the records of all revisions, the oldest first.
pub async fn records(cluster: &Cluster, release: &ReleaseRef) -> Result<Vec<HelmRecord>> {
    read_records(cluster, release, &release.record_selector()).await
}

/// Returns the record of the revision that is deployed.
pub async fn deployed(cluster: &Cluster, release: &ReleaseRef) -> Result<Option<HelmRecord>> {
    let selector = format!("{},status=deployed", release.record_selector());
    Ok(read_records(cluster, release, &selector).await?.pop())
}

/// Returns the newest revision, whatever its status.
pub async fn latest(cluster: &Cluster, release: &ReleaseRef) -> Result<Option<HelmRevision>> {
    let records = cluster
        .list_metadata(
            &kinds::SECRET,
            &release.namespace,
            &release.record_selector(),
        )
        .await?;
    Ok(records
        .iter()
        .filter_map(parse_revision)
        .max_by_key(|revision| revision.number))
}

/// Fails if a Helm that we did not start may be at work on the release. It returns the newest revision.
pub async fn require_no_other_helm(
    cluster: &Cluster,
    release: &ReleaseRef,
) -> Result<Option<HelmRevision>> {
    let Some(revision) = latest(cluster, release).await? else {
        return Ok(None);
    };
    if !revision.is_unfinished() || revision.started_by_us {
        return Ok(Some(revision));
    }
    let message = t!(
        helm_other_at_work,
        revision = revision.number,
        release = release.name,
        status = revision.status
    );
    let hint = t!(
        helm_other_at_work_hint,
        namespace = release.namespace,
        secret = release.record(revision.number).name
    );
    Err(Error::failed(message).hint(hint))
}
