//! Reads a repomd repository. Its index is trusted for nothing: each package's own signature is checked.

use serde::Deserialize;
use url::Url;

use super::{MAX_SUMMARY_BYTES, PackageList, refuse_web_page};
use crate::error::{Error, Kind, Result};
use crate::messages::t;
use crate::net;
use crate::net::Net;
use crate::oci::Digest;

#[derive(Deserialize)]
struct Repomd {
    data: Vec<Data>,
}

#[derive(Deserialize)]
struct Data {
    #[serde(rename = "@type")]
    kind: String,
    checksum: String,
    location: Location,
}

#[derive(Deserialize)]
struct Location {
    #[serde(rename = "@href")]
    path: String,
}

/// Fetches the primary index of the repository at `root`.
pub async fn fetch(root: &Url, net: &Net) -> Result<PackageList> {
    let url = net::below(root, "repodata/repomd.xml");
    let bytes = match net.fetch(&url, MAX_SUMMARY_BYTES).await {
        Ok(bytes) => bytes,
        Err(error) if error.kind == Kind::Denied => {
            return Err(error.hint(t!(packages_repomd_denied_hint)));
        }
        Err(error) => return Err(error.or_hint(t!(packages_repomd_absent_hint))),
    };
    refuse_web_page(&bytes, &url)?;
    let no_primary = || {
        Error::failed(t!(packages_repomd_no_primary, url = net::public(&url)))
            .hint(t!(packages_other_mirror_hint))
    };
    let repomd: Repomd =
        quick_xml::de::from_reader(&bytes[..]).map_err(|error| no_primary().because(error))?;
    let primary = repomd
        .data
        .into_iter()
        .find(|data| data.kind == "primary")
        .ok_or_else(no_primary)?;
    let expected =
        Digest::from_hex(primary.checksum.trim()).map_err(|error| no_primary().because(error))?;
    let list_url = net::below(root, &primary.location.path);
    PackageList::fetch(list_url, root, expected, &url, net).await
}
