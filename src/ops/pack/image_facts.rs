//! What is inside the driver's images: package sources, trusted keys and installed packages.

use std::collections::BTreeMap;
use std::io::Read;

use crate::catalog::Arch;
use crate::component::gpu_operator::repo_config;
use crate::error::{Error, Result};
use crate::files::layers;
use crate::oci::Reference;
use crate::packages::openpgp::Keyring;
use crate::packages::rpm::database;
use crate::packages::{PackageIndex, PackageManager, deb};

/// Nearly all of it is for an RPM database.
const MAX_BYTES: u64 = 256 << 20;
const DPKG_STATUS: &str = "var/lib/dpkg/status";

pub struct ImageFacts {
    pub image: Reference,
    manager: PackageManager,
    files: BTreeMap<String, Vec<u8>>,
}

fn is_keyring(path: &str, manager: PackageManager) -> bool {
    match manager {
        PackageManager::Apt => {
            path.starts_with("etc/apt/trusted.gpg")
                || (path.starts_with("usr/share/keyrings/")
                    && path.ends_with("archive-keyring.gpg"))
        }
        PackageManager::Dnf => path.starts_with("etc/pki/rpm-gpg/"),
    }
}

fn source_name(path: &str, manager: PackageManager) -> Option<&str> {
    path.strip_prefix(&repo_config::folder(manager)[1..])?
        .strip_prefix('/')
}

impl ImageFacts {
    pub fn read(
        image: &Reference,
        manager: PackageManager,
        layers: Vec<impl Read>,
    ) -> Result<Self> {
        let wanted = |path: &str| {
            path == DPKG_STATUS
                || database::PATHS.contains(&path)
                || is_keyring(path, manager)
                || source_name(path, manager).is_some()
        };
        Ok(Self {
            image: image.clone(),
            manager,
            files: layers::read_files(layers, MAX_BYTES, wanted)?,
        })
    }

    /// Each source file's name and content.
    pub fn sources(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().filter_map(|(path, content)| {
            Some((
                source_name(path, self.manager)?,
                str::from_utf8(content).ok()?,
            ))
        })
    }

    pub fn add_keys(&self, keyring: &mut Keyring) {
        for (_, content) in self
            .files
            .iter()
            .filter(|(path, _)| is_keyring(path, self.manager))
        {
            keyring.add(content);
        }
    }

    pub fn installed(&self, arch: Arch) -> Result<PackageIndex> {
        let absent = || {
            Error::failed("it has no list of installed packages")
                .hint("check `--os` and the driver's image")
        };
        let packages = match self.manager {
            PackageManager::Apt => self
                .files
                .get(DPKG_STATUS)
                .ok_or_else(absent)
                .and_then(|status| deb::installed(status, arch)),
            PackageManager::Dnf => {
                let file = database::PATHS
                    .iter()
                    .find_map(|path| self.files.get(*path))
                    .ok_or_else(absent);
                file.and_then(|file| database::installed(file.clone(), arch))
            }
        };
        Ok(PackageIndex::new(
            self.manager,
            packages.map_err(|error| error.context(&self.image))?,
        ))
    }
}
