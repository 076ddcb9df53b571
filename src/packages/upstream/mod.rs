//! Fetching vendors' package indexes. They are kept packed, and parsed only while a closure is worked out.

pub mod apt;
pub mod repomd;
pub mod snapshot;

use std::sync::Arc;

use url::Url;

use super::{Package, PackageManager, deb, rpm, unpacked};
use crate::catalog::Arch;
use crate::error::{Error, Result};
use crate::net;
use crate::net::Net;
use crate::oci::Digest;

const MAX_PACKED_BYTES: u64 = 512 << 20;
/// For InRelease and repomd.xml.
const MAX_SUMMARY_BYTES: u64 = 4 << 20;

/// A `Packages` or primary.xml file that matched the hash in its summary.
pub struct List {
    url: Url,
    /// What its paths are relative to.
    root: Arc<Url>,
    packed: Vec<u8>,
}

impl List {
    async fn fetch(
        url: Url,
        root: &Url,
        promised: Digest,
        summary: &Url,
        net: &Net,
    ) -> Result<Self> {
        let packed = net.fetch(&url, MAX_PACKED_BYTES).await?;
        if Digest::of(&packed) != promised {
            refuse_web_page(&packed, &url)?;
            return Err(Error::failed(format!(
                "{} does not match the hash in {}",
                net::public(&url),
                net::public(summary)
            ))
            .hint(
                "the mirror may be in the middle of an update: try again later, or use another",
            ));
        }
        Ok(Self {
            url,
            root: Arc::new(root.clone()),
            packed,
        })
    }

    pub fn read(
        &self,
        manager: PackageManager,
        arch: Arch,
        packages: &mut Vec<Package>,
    ) -> Result<()> {
        let read = unpacked(&self.packed[..], manager).and_then(|source| match manager {
            PackageManager::Apt => deb::offered(source, &self.root, arch, packages),
            PackageManager::Dnf => rpm::primary::offered(source, &self.root, arch, packages),
        });
        read.map_err(|error| {
            error
                .context(net::public(&self.url))
                .or_hint("use another mirror")
        })
    }
}

fn refuse_web_page(bytes: &[u8], url: &Url) -> Result<()> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(512)]).to_lowercase();
    if start.contains("<html") || start.contains("<!doctype html") {
        return Err(Error::failed(format!(
            "{} is an HTML page, not a package index",
            net::public(url)
        ))
        .hint("check the address, and that no proxy or login page answers for it"));
    }
    Ok(())
}
