//! A repomd repository. Its index is trusted for nothing: each package's own signature is checked.

use serde::Deserialize;
use url::Url;

use super::{List, MAX_SUMMARY_BYTES, refuse_web_page};
use crate::error::{Error, Kind, Result};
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

pub async fn fetch(root: &Url, net: &Net) -> Result<List> {
    let url = net::below(root, "repodata/repomd.xml");
    let bytes = net.fetch(&url, MAX_SUMMARY_BYTES).await.map_err(|error| match error.kind {
        Kind::Denied => error.hint("give an entitlement with `--rpm-cert` and `--rpm-cert-key`, from /etc/pki/entitlement/ on a subscribed host"),
        _ => error.or_hint("check `--rpm-repo`: it is the folder that holds repodata/"),
    })?;
    refuse_web_page(&bytes, &url)?;
    let repomd: Option<Repomd> = quick_xml::de::from_reader(&bytes[..]).ok();
    let primary =
        repomd.and_then(|repomd| repomd.data.into_iter().find(|data| data.kind == "primary"));
    let primary = primary.and_then(|data| {
        Some((
            Digest::from_hex(data.checksum.trim()).ok()?,
            data.location.path,
        ))
    });
    let (promised, path) = primary.ok_or_else(|| {
        Error::failed(format!(
            "{} names no primary index with a SHA-256",
            net::public(&url)
        ))
        .hint("use another mirror")
    })?;
    List::fetch(net::below(root, &path), root, promised, &url, net).await
}
