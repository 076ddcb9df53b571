//! The package repositories in a bundle.

use std::collections::BTreeMap;

use super::Bundle;
use super::reader::damaged;
use crate::error::Result;
use crate::files::range::FileRange;
use crate::format::Lock;
use crate::oci::Digest;
use crate::packages::PackageManager;
use crate::packages::openpgp::SigningKey;
use crate::packages::repository;
use crate::packages::repository::{Files, POOL};
use crate::packages::rpm::primary;

impl Lock {
    /// All of the repositories but their pools; empty if there are no packages. An apt index is signed with `key`.
    pub fn package_index(&self, key: &SigningKey) -> Result<Files> {
        let mut index = Files::new();
        for (repository, packages) in self.stocked() {
            let entries: Vec<String> = packages
                .files
                .iter()
                .map(|file| file.entry.clone())
                .collect();
            let files = match packages.manager {
                PackageManager::Apt => {
                    repository::apt_files(&entries, &repository.os, &self.arches(), key)
                }
                PackageManager::Dnf => repository::dnf_files(
                    primary::document(&entries).as_bytes(),
                    packages.vendor_keys.clone().into(),
                ),
            };
            index.extend(
                files?
                    .into_iter()
                    .map(|(path, content)| (repository.path(&path), content)),
            );
        }
        Ok(index)
    }
}

impl Bundle {
    /// The package files that are at hand, by path below `/packages/`.
    pub fn package_pool(&self) -> Result<BTreeMap<String, FileRange>> {
        Ok(self
            .package_files()?
            .into_iter()
            .map(|(path, (content, _))| (path, content))
            .collect())
    }

    /// The same files, each with the digest that the lock gives it.
    pub(super) fn package_files(&self) -> Result<BTreeMap<String, (FileRange, Digest)>> {
        let mut pool = BTreeMap::new();
        for (repository, packages) in self.lock.stocked() {
            for package in &packages.files {
                let stored = package.stored.ok_or_else(|| {
                    damaged(
                        &self.path,
                        format!("the lock has no place for {}", package.file),
                    )
                })?;
                if !self.lacks(stored.layer) {
                    let content = self
                        .blob(stored.layer)?
                        .slice(stored.offset, package.input.content.size);
                    pool.insert(
                        repository.path(&format!("{POOL}/{}", package.file)),
                        (content, package.input.content.digest),
                    );
                }
            }
        }
        Ok(pool)
    }
}
