//! Fetches a chart from a Helm repository, checked against its index.

use serde::Deserialize;
use url::Url;

use super::{Fetched, MAX_BYTES};
use crate::catalog::{Version, releases};
use crate::error::{Error, Result};
use crate::messages::t;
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

/// Where an index says that a chart is, and the digest that it promises.
struct Listing {
    url: Url,
    digest: Digest,
}

/// Downloads this version of the GPU Operator's chart, and checks it against the digest in the repository's index.
pub async fn from_repository(repository: &Url, version: Version, net: &Net) -> Result<Fetched> {
    let index_url = if repository.path().ends_with("/index.yaml") {
        repository.clone()
    } else {
        net::below(repository, "index.yaml")
    };
    let index = fetch_index(&index_url, net).await?;
    let listing = find_version(&index, &index_url, version)?;
    let (url, bytes) = download(listing.url, &index_url, net).await?;
    let url = net::public(&url);
    let digest = Digest::of(&bytes);
    if digest != listing.digest {
        let message = t!(
            chart_wrong_digest,
            url,
            digest,
            index = net::public(&index_url),
            promised = listing.digest
        );
        return Err(Error::failed(message).hint(t!(chart_wrong_digest_hint)));
    }
    Fetched::new(url, bytes)
}

async fn fetch_index(url: &Url, net: &Net) -> Result<Index> {
    let bytes = net
        .fetch(url, MAX_INDEX_BYTES)
        .await
        .map_err(suggest_other_source)?;
    let parsed = text::decode_unicode(&bytes).and_then(|text| yaml::parse_as(&text));
    parsed.map_err(|error| {
        let reason = text::excerpt(&error.message);
        let message = t!(chart_index_invalid, index = net::public(url), reason);
        suggest_other_source(Error::failed(message).because(error))
    })
}

fn find_version(index: &Index, index_url: &Url, version: Version) -> Result<Listing> {
    let index_name = net::public(index_url);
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
    entry.listing(index_url).ok_or_else(|| {
        let message = t!(chart_index_incomplete, index = index_name, version);
        suggest_other_source(Error::failed(message))
    })
}

impl Entry {
    fn listing(&self, index_url: &Url) -> Option<Listing> {
        let hex = self.digest.as_ref()?.trim_start_matches("sha256:");
        Some(Listing {
            url: index_url.join(self.urls.first()?).ok()?,
            digest: Digest::from_hex(hex).ok()?,
        })
    }
}

/// Returns the chart's bytes, with the URL that gave them.
async fn download(listed: Url, index_url: &Url, net: &Net) -> Result<(Url, Vec<u8>)> {
    // A copied index still names the original's host, which is what the user could not reach.
    if listed.origin() != index_url.origin()
        && let Some(copy) = beside_index(&listed, index_url)
        && let Ok(bytes) = net.fetch(&copy, MAX_BYTES).await
    {
        return Ok((copy, bytes));
    }
    let bytes = net
        .fetch(&listed, MAX_BYTES)
        .await
        .map_err(suggest_other_source)?;
    Ok((listed, bytes))
}

/// Returns the URL that the listed file would have in the index's own folder.
fn beside_index(listed: &Url, index_url: &Url) -> Option<Url> {
    let file_name = listed.path_segments()?.next_back()?;
    index_url.join(file_name).ok()
}

fn suggest_other_source(error: Error) -> Error {
    error.or_hint(t!(chart_repository_hint))
}
