//! Everything that is on offer: the vendor's indexes, snapshots, and the user's own files.

use std::path::Path;

use url::Url;

use super::Sources;
use crate::catalog::{Arch, Os, systems};
use crate::error::{Error, Result};
use crate::files::range::FileRange;
use crate::format::lock::Packages;
use crate::net;
use crate::net::Net;
use crate::oci::Digest;
use crate::packages::openpgp::Keyring;
use crate::packages::rpm::file::Rpm;
use crate::packages::upstream::apt::{POCKETS, Suite};
use crate::packages::upstream::snapshot::Snapshot;
use crate::packages::upstream::{List, repomd};
use crate::packages::{File, Index, Package, PackageManager, Place, deb, repository, rpm};
use crate::{files, ui};

pub struct PackageSources {
    pub manager: PackageManager,
    pub arch: Arch,
    pub local: Vec<Package>,
    /// Those of an earlier bundle, which may have left the archive since.
    kept: Vec<Package>,
    suites: Vec<Suite>,
    lists: Vec<List>,
    /// Components other than `main` are large, and rarely needed.
    widened: bool,
}

pub fn local_package(path: &Path, manager: PackageManager, arch: Arch) -> Result<Package> {
    let section = FileRange::whole(fs_err::File::open(path)?)?;
    let (package, arch_names) = match manager {
        PackageManager::Apt => (deb::from_file(section.clone()), ["all", arch.as_str()]),
        PackageManager::Dnf => (
            Rpm::read(&section).and_then(|rpm| rpm.package()),
            ["noarch", rpm::arch_name(arch)],
        ),
    };
    let package = package.map_err(|error| error.context(path.display()))?;
    if !arch_names.contains(&&*package.arch) {
        return Err(Error::usage(format!(
            "{} is for {}, and the nodes are {arch}",
            path.display(),
            package.arch
        ))
        .hint("check `--package` and `--arch`"));
    }
    let (digest, size) = Digest::of_reader(section.clone())?;
    Ok(Package {
        file: Some(Box::new(File {
            digest,
            size,
            place: Place::Local(section, files::name_of(path)),
        })),
        ..package
    })
}

impl PackageSources {
    pub async fn fetch(
        sources: &Sources,
        manager: PackageManager,
        os: &Os,
        arch: Arch,
        net: &Net,
    ) -> Result<Self> {
        let local = sources
            .files
            .iter()
            .map(|path| local_package(path, manager, arch))
            .collect::<Result<_>>()?;
        let mut offer = Self {
            manager,
            arch,
            local,
            kept: Vec::new(),
            suites: Vec::new(),
            lists: Vec::new(),
            widened: false,
        };
        let default = systems::find(os).and_then(|system| {
            system
                .archive
                .get(&os.version)
                .or(system.archive.get(arch.as_str()))
        });
        match (manager, sources.apt_mirror.or(default)?) {
            (PackageManager::Apt, Some(root)) => {
                offer
                    .add_archive(&root, repository::suite(os)?, net)
                    .await?
            }
            (PackageManager::Apt, None) => {}
            (PackageManager::Dnf, _) => {
                for root in &sources.rpm_repos {
                    ui::step(format!("Reading {}", net::public(root)));
                    offer.lists.push(repomd::fetch(root, net).await?);
                }
            }
        }
        Ok(offer)
    }

    async fn add_archive(&mut self, root: &Url, codename: &str, net: &Net) -> Result<()> {
        const OTHER_SOURCE: &str = "name another archive with `--apt-mirror URL` or, if the site has its own mirror, give `--apt-source`";
        ui::step(format!("Reading {codename} from {}", net::public(root)));
        for pocket in POCKETS {
            let name = format!("{codename}{pocket}");
            match Suite::fetch(root, &name, net).await {
                Ok(Some(suite)) => {
                    self.lists.extend(suite.lists(true, self.arch, net).await?);
                    self.suites.push(suite);
                }
                Ok(None) => ui::detail(format!("it has no suite {name}")),
                Err(error) if error.kind == crate::error::Kind::Unreachable => {
                    return Err(error.hint(OTHER_SOURCE));
                }
                Err(error) => return Err(error.or_hint(OTHER_SOURCE)),
            }
        }
        if self.lists.is_empty() {
            return Err(Error::failed(format!(
                "{} has no signed index of {codename} for {}",
                net::public(root),
                self.arch
            ))
            .hint(OTHER_SOURCE));
        }
        Ok(())
    }

    pub fn add_kept(&mut self, kept: &Packages) -> Result<()> {
        let entries: Vec<_> = kept.files.iter().map(|file| file.entry.clone()).collect();
        // They are never fetched.
        let root = net::parse_url(&format!("http://{}/", crate::oci::naming::OWN_HOST))?.into();
        match self.manager {
            PackageManager::Apt => deb::offered(
                entries.concat().as_bytes(),
                &root,
                self.arch,
                &mut self.kept,
            ),
            PackageManager::Dnf => rpm::primary::offered(
                rpm::primary::document(&entries).as_bytes(),
                &root,
                self.arch,
                &mut self.kept,
            ),
        }
    }

    pub fn add_snapshot(&mut self, snapshot: Snapshot) {
        self.suites.extend(snapshot.suites);
        self.lists.extend(snapshot.lists);
    }

    pub fn index(&self) -> Result<Index> {
        let mut packages = [&self.local[..], &self.kept].concat();
        self.lists
            .iter()
            .try_for_each(|list| list.read(self.manager, self.arch, &mut packages))?;
        Ok(Index::new(self.manager, packages))
    }

    /// Runs `work` on `index`; if that fails, once more with the archive's other components added to it.
    pub async fn attempt<T>(
        &mut self,
        index: &mut Index,
        net: &Net,
        work: impl Fn(&Index) -> Result<T>,
    ) -> Result<T> {
        let outcome = work(index);
        if outcome.is_ok() || std::mem::replace(&mut self.widened, true) {
            return outcome;
        }
        let mut packages = std::mem::take(&mut index.packages);
        for suite in &self.suites {
            for list in suite.lists(false, self.arch, net).await? {
                list.read(self.manager, self.arch, &mut packages)?;
                self.lists.push(list);
            }
        }
        *index = Index::new(self.manager, packages);
        work(index)
    }

    pub fn needs_keyring(&self) -> bool {
        !self.suites.is_empty()
    }

    pub fn verify(&self, keyring: &Keyring) -> Result<()> {
        self.suites
            .iter()
            .try_for_each(|suite| suite.verify(keyring))
    }
}
