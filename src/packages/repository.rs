//! Makes the repository that we serve: its index files, and the line or file that tells apt or dnf about it.

use std::collections::BTreeMap;
use std::io::Write;

use itertools::Itertools;

use super::openpgp::SigningKey;
use super::{PackageManager, deb};
use crate::catalog::{Arch, Os, systems};
use crate::error::{Error, Result};
use crate::messages::t;
use crate::oci::Digest;

/// This file holds the public keys that a client must trust.
pub const KEY: &str = "key.asc";
/// This folder holds the packages themselves.
pub const POOL: &str = "pool";

/// Holds every file but the pool's, by its path below `/packages/`.
pub type Files = BTreeMap<String, Vec<u8>>;

fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

/// Returns the name of this OS's apt suite, such as `jammy`.
pub fn suite(os: &Os) -> Result<&'static str> {
    systems::codename(os).ok_or_else(|| {
        Error::failed(t!(packages_codename_unknown, os)).hint(t!(packages_codename_unknown_hint))
    })
}

/// Makes the signed index of an apt repository. `entries` are the stanzas of all architectures.
pub fn apt_files(entries: &[String], os: &Os, arches: &[Arch], key: &SigningKey) -> Result<Files> {
    let suite = suite(os)?;
    // The date is long past and there is no Valid-Until, so that no node's clock can make it invalid.
    let mut release = format!(
        "Origin: gpubundle\nSuite: {suite}\nCodename: {suite}\nDate: Wed, 01 Jan 2020 00:00:00 UTC\nArchitectures: {}\nComponents: main\nSHA256:",
        arches.iter().join(" ")
    );
    let mut files = Files::from([(KEY.into(), key.public()?.into())]);
    for arch in arches {
        let list: String = entries
            .iter()
            .filter(|entry| deb::entry_runs_on(entry, *arch))
            .map(String::as_str)
            .collect();
        let name = format!("main/binary-{arch}/Packages");
        let packed = gzip(list.as_bytes())?;
        release += &checksum_line(&name, list.as_bytes());
        release += &checksum_line(&format!("{name}.gz"), &packed);
        files.insert(format!("dists/{suite}/{name}.gz"), packed);
    }
    files.insert(
        format!("dists/{suite}/InRelease"),
        key.sign(&release)?.into(),
    );
    Ok(files)
}

fn checksum_line(path: &str, bytes: &[u8]) -> String {
    format!("\n {} {} {path}", Digest::of(bytes).hex(), bytes.len())
}

/// Makes the index of a dnf repository.
///
/// The index is not signed: dnf would stop to ask about the key. Each package has its vendor's signature.
pub fn dnf_files(primary: &[u8], vendor_keys: Vec<u8>) -> Result<Files> {
    let packed = gzip(primary)?;
    let repomd = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<repomd xmlns=\"http://linux.duke.edu/metadata/repo\">\n<data type=\"primary\">\n\
         <checksum type=\"sha256\">{}</checksum>\n<open-checksum type=\"sha256\">{}</open-checksum>\n<location href=\"repodata/primary.xml.gz\"/>\n\
         <timestamp>1577836800</timestamp><size>{}</size><open-size>{}</open-size>\n</data>\n</repomd>\n",
        Digest::of(&packed).hex(),
        Digest::of(primary).hex(),
        packed.len(),
        primary.len()
    );
    Ok([
        (KEY.into(), vendor_keys),
        ("repodata/repomd.xml".into(), repomd.into()),
        ("repodata/primary.xml.gz".into(), packed),
    ]
    .into())
}

/// Returns the sources.list line or .repo file for the repository at `url`, whose key is in the file `key`.
pub fn client_source(
    manager: PackageManager,
    os: &Os,
    arches: &[Arch],
    url: &str,
    key: &str,
) -> Result<String> {
    // It keeps apt from remarking on i386, which the driver's image enables.
    let arch = if let [only] = arches {
        format!("arch={only} ")
    } else {
        String::new()
    };
    Ok(match manager {
        PackageManager::Apt => format!(
            "deb [{arch}signed-by={key} check-date=no] {url} {} main\n",
            suite(os)?
        ),
        PackageManager::Dnf => include_str!("../../templates/dnf.repo")
            .replace("$url", url)
            .replace("$key", key),
    })
}
