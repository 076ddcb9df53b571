//! `pack --locked`: selects exactly the packages that a lock lists, and reads no index.

use super::available::local_package;
use super::selected::{Origin, SelectedPackage};
use crate::error::Result;
use crate::format::Lock;
use crate::format::lock::{LockedPackage, Packages};
use crate::oci::Digest;
use crate::ops::pack::locked;
use crate::ops::pack::package_sources::Sources;

/// Returns the packages of each layer that the locked bundle itself holds.
pub fn layers(
    lock: &Lock,
    packages: &Packages,
    sources: &Sources,
) -> Result<Vec<Vec<SelectedPackage>>> {
    let given = given_files(lock, packages, sources);
    let mut layers = Vec::new();
    for files in packages.files.chunk_by(|a, b| layer_of(a) == layer_of(b)) {
        let is_at_site = layer_of(&files[0]).is_some_and(|layer| lock.omits(layer));
        if !is_at_site {
            let layer = files
                .iter()
                .map(|file| select(file, &given))
                .collect::<Result<_>>()?;
            layers.push(layer);
        }
    }
    Ok(layers)
}

fn layer_of(package: &LockedPackage) -> Option<Digest> {
    Some(package.stored?.layer)
}

/// Returns the user's files that suit this repository. The others may be for another OS, so they are no error.
fn given_files(lock: &Lock, packages: &Packages, sources: &Sources) -> Vec<SelectedPackage> {
    let mut given = Vec::new();
    for arch in lock.arches() {
        for path in &sources.files {
            if let Ok(package) = local_package(path, packages.manager, arch) {
                given.push(package);
            }
        }
    }
    SelectedPackage::all(&given, packages.manager, "")
}

/// Takes a package from the user's file with the same content, or else from the URL in the lock.
fn select(package: &LockedPackage, given: &[SelectedPackage]) -> Result<SelectedPackage> {
    let same_file = given
        .iter()
        .find(|file| file.locked.input.content == package.input.content);
    let origin = match same_file {
        Some(file) => file.origin.clone(),
        None => Origin::Url(locked::origin(&package.input, "--package")?),
    };
    Ok(SelectedPackage {
        locked: package.clone(),
        origin,
    })
}
