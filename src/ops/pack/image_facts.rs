//! What is inside the driver's images: package sources, trusted keys and installed packages.

use std::collections::BTreeMap;
use std::io::Read;

use crate::catalog::Arch;
use crate::component::gpu_operator::repo_config;
use crate::error::{Error, Result};
use crate::files::layers;
use crate::messages::t;
use crate::oci::Reference;
use crate::packages::openpgp::Keyring;
use crate::packages::rpm::database;
use crate::packages::{Package, PackageIndex, PackageManager, deb};

/// Nearly all of it is for an RPM database.
const MAX_BYTES: u64 = 256 << 20;
const DPKG_STATUS: &str = "var/lib/dpkg/status";

/// Holds the files of one image that its package manager reads.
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

/// Returns the name of a file in the package manager's folder of sources.
fn source_name(path: &str, manager: PackageManager) -> Option<&str> {
    path.strip_prefix(&repo_config::folder(manager)[1..])?
        .strip_prefix('/')
}

impl ImageFacts {
    /// Reads those files from the layers, the lowest first.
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

    /// Returns each source file's name and content.
    pub fn sources(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().filter_map(|(path, content)| {
            Some((
                source_name(path, self.manager)?,
                str::from_utf8(content).ok()?,
            ))
        })
    }

    /// Adds the keys that the image's package manager trusts.
    pub fn add_keys(&self, keyring: &mut Keyring) {
        for (path, content) in &self.files {
            if is_keyring(path, self.manager) {
                keyring.add(content);
            }
        }
    }

    /// Returns the packages that are installed in the image.
    pub fn installed(&self, arch: Arch) -> Result<PackageIndex> {
        let packages = self
            .read_installed(arch)
            .map_err(|error| error.context(&self.image))?;
        Ok(PackageIndex::new(self.manager, packages))
    }

    fn read_installed(&self, arch: Arch) -> Result<Vec<Package>> {
        match self.manager {
            PackageManager::Apt => deb::installed(self.package_list(&[DPKG_STATUS])?, arch),
            PackageManager::Dnf => {
                database::installed(self.package_list(&database::PATHS)?.to_vec(), arch)
            }
        }
    }

    /// Returns the content of the first of `paths` that the image has.
    fn package_list(&self, paths: &[&str]) -> Result<&[u8]> {
        match paths.iter().find_map(|path| self.files.get(*path)) {
            Some(content) => Ok(content),
            None => Err(Error::failed(t!(pack_image_no_package_list))
                .hint(t!(pack_image_no_package_list_hint))),
        }
    }
}
