//! Fetches vendors' package lists. They are kept compressed, and parsed only while a closure is worked out.

pub mod apt;
pub mod repomd;
pub mod snapshot;

use std::sync::Arc;

use url::Url;

use super::unpack::unpacked;
use super::{Package, PackageManager, deb, rpm};
use crate::catalog::Arch;
use crate::error::{Error, Result};
use crate::messages::t;
use crate::net;
use crate::net::Net;
use crate::oci::Digest;

const MAX_PACKED_BYTES: u64 = 512 << 20;
/// A summary is the file that has the hashes of a repository's lists: InRelease or repomd.xml.
const MAX_SUMMARY_BYTES: u64 = 4 << 20;

/// A `Packages` or primary.xml file that matched the hash in its summary. A clone shares the bytes.
#[derive(Clone)]
pub struct PackageList {
    url: Url,
    /// The paths in the list are relative to this.
    root: Arc<Url>,
    packed: Arc<Vec<u8>>,
}

impl PackageList {
    async fn fetch(
        url: Url,
        root: &Url,
        expected: Digest,
        summary: &Url,
        net: &Net,
    ) -> Result<Self> {
        let packed = net.fetch(&url, MAX_PACKED_BYTES).await?;
        if Digest::of(&packed) != expected {
            refuse_web_page(&packed, &url)?;
            let message = t!(
                packages_list_mismatch,
                url = net::public(&url),
                summary = net::public(summary)
            );
            return Err(Error::failed(message).hint(t!(packages_list_mismatch_hint)));
        }
        Ok(Self {
            url,
            root: Arc::new(root.clone()),
            packed: Arc::new(packed),
        })
    }

    /// Parses the list, and adds those for `arch` to `packages`.
    pub fn read(
        &self,
        manager: PackageManager,
        arch: Arch,
        packages: &mut Vec<Package>,
    ) -> Result<()> {
        let outcome = unpacked(&self.packed[..], manager).and_then(|source| match manager {
            PackageManager::Apt => deb::read_list(source, &self.root, arch, packages),
            PackageManager::Dnf => rpm::primary::read_list(source, &self.root, arch, packages),
        });
        outcome.map_err(|error| {
            error
                .context(net::public(&self.url))
                .or_hint(t!(packages_other_mirror_hint))
        })
    }
}

fn refuse_web_page(bytes: &[u8], url: &Url) -> Result<()> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(512)]).to_lowercase();
    if start.contains("<html") || start.contains("<!doctype html") {
        let message = t!(packages_web_page, url = net::public(url));
        return Err(Error::failed(message).hint(t!(packages_web_page_hint)));
    }
    Ok(())
}
