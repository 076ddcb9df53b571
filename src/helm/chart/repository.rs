//! Fetches a chart from a Helm repository, checked against its index.

use serde::Deserialize;
use url::Url;

use super::{Fetched, MAX_BYTES};
use crate::catalog::{Version, releases};
use crate::error::{Error, Result};
use crate::net;
use crate::net::Net;
use crate::oci::Digest;
use crate::text;
use crate::text::yaml;

const MAX_INDEX_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
struct Index {
    entries: Entries,
}

#[derive(Deserialize)]
struct Entries {
    #[serde(rename = "gpu-operator")]
    operator: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    version: String,
    digest: Option<String>,
    #[serde(default)]
    urls: Vec<String>,
}

pub async fn from_repository(repository: &Url, version: Version, net: &Net) -> Result<Fetched> {
    const OTHER_SOURCE: &str = "check `--chart-repo`, or give the chart itself with `--chart FILE`";
    let index_url = if repository.path().ends_with("/index.yaml") {
        repository.clone()
    } else {
        net::below(repository, "index.yaml")
    };
    let index_name = net::public(&index_url);
    let bytes = net
        .fetch(&index_url, MAX_INDEX_BYTES)
        .await
        .map_err(|error| error.or_hint(OTHER_SOURCE))?;
    let index: Index = text::decode(&bytes)
        .and_then(|text| yaml::parse_as(&text))
        .map_err(|error| {
            Error::failed(format!(
                "{index_name} is not a Helm index that lists gpu-operator ({})",
                text::excerpt(&error.message)
            ))
            .hint(OTHER_SOURCE)
        })?;
    let entries = &index.entries.operator;
    let Some(entry) = entries
        .iter()
        .find(|entry| entry.version.parse().ok() == Some(version))
    else {
        let listed = entries
            .iter()
            .filter_map(|entry| entry.version.parse().ok());
        return Err(releases::unknown(&version.to_string(), listed).context(index_name));
    };
    let promised = entry
        .digest
        .as_deref()
        .and_then(|digest| Digest::from_hex(digest.trim_start_matches("sha256:")).ok());
    let listed = entry.urls.first().and_then(|url| index_url.join(url).ok());
    let (promised, listed) = promised.zip(listed).ok_or_else(|| {
        Error::failed(format!(
            "{index_name} gives no digest or no URL for {version}"
        ))
        .hint(OTHER_SOURCE)
    })?;

    // A copied index still names the original's host, which is what the user could not reach.
    let beside = listed
        .path_segments()
        .and_then(|mut segments| index_url.join(segments.next_back()?).ok());
    let copy = match beside.filter(|_| listed.origin() != index_url.origin()) {
        Some(beside) => net
            .fetch(&beside, MAX_BYTES)
            .await
            .ok()
            .map(|bytes| (beside, bytes)),
        None => None,
    };
    let (url, bytes) = match copy {
        Some(copy) => copy,
        None => (
            listed.clone(),
            net.fetch(&listed, MAX_BYTES)
                .await
                .map_err(|error| error.or_hint(OTHER_SOURCE))?,
        ),
    };
    if Digest::of(&bytes) != promised {
        return Err(Error::failed(format!(
            "{} has the digest {}, but {index_name} promises {promised}",
            net::public(&url),
            Digest::of(&bytes)
        ))
        .hint("run the command again; if it stays so, do not trust this repository or proxy"));
    }
    Fetched::new(net::public(&url), bytes)
}
