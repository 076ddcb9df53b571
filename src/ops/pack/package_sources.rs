//! What the user has said about packages: where to get them, and whose keys to trust.

use std::path::PathBuf;
use std::str::FromStr;

use url::Url;

use crate::catalog::systems::PackageManager;
use crate::catalog::{Os, systems};
use crate::component::gpu_operator::repo_config;
use crate::component::gpu_operator::resolve::ResolvedChart;
use crate::component::gpu_operator::selection::Selection;
use crate::error::{Error, Result};
use crate::format::Lock;
use crate::messages::t;
use crate::packages::openpgp::Keyring;
use crate::{files, net};

/// A source that has a default, and can be turned off with `none`.
#[derive(Debug, Clone, Default)]
pub enum Choice {
    #[default]
    Default,
    Off,
    At(Url),
}

impl FromStr for Choice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.eq_ignore_ascii_case("none") {
            Ok(Self::Off)
        } else {
            net::parse_url(text).map(Self::At)
        }
    }
}

impl Choice {
    /// Returns the URL to use, or None if the source is off or has no default.
    pub(super) fn url(&self, default: Option<&String>) -> Result<Option<Url>> {
        match self {
            Self::Default => default.map(|url| net::parse_url(url)).transpose(),
            Self::Off => Ok(None),
            Self::At(url) => Ok(Some(url.clone())),
        }
    }
}

/// The package options of `pack`.
#[derive(Debug, Clone, Default)]
pub struct Sources {
    pub apt_mirror: Choice,
    pub apt_snapshot: Choice,
    pub rpm_repos: Vec<Url>,
    /// These keys replace the image's keys.
    pub apt_keyrings: Vec<PathBuf>,
    /// These keys add to the image's keys.
    pub rpm_keys: Vec<PathBuf>,
    /// These are the user's own .deb and .rpm files.
    pub files: Vec<PathBuf>,
    /// The bundle also carries the packages that a host of this OS usually needs.
    pub host_prep: bool,
}

impl Sources {
    /// Reads the keys that the user gave for this package manager.
    pub fn keyring(&self, manager: PackageManager) -> Result<Keyring> {
        let paths = match manager {
            PackageManager::Apt => &self.apt_keyrings,
            PackageManager::Dnf => &self.rpm_keys,
        };
        let mut keyring = Keyring::default();
        for path in paths {
            let added = keyring.add(&files::read(path, files::MAX_TEXT_BYTES)?);
            if added == 0 {
                let message = t!(repository_key_file_empty, path = path.display());
                return Err(Error::usage(message).hint(t!(repository_key_file_empty_hint)));
            }
        }
        Ok(keyring)
    }

    /// Tells whether the driver will get its packages from the bundle.
    ///
    /// `earlier` is the lock of the bundle that a delta builds on.
    pub fn serve_driver(
        &self,
        chart: &ResolvedChart,
        selection: &Selection,
        earlier: Option<&Lock>,
    ) -> bool {
        let site_has_its_own = !selection.profile.apt_sources.is_empty()
            || repo_config::users_config_map(chart).is_some();
        if site_has_its_own {
            return false;
        }
        match repo_config::manager(chart) {
            // We know what the driver container asks for only where we know the archive.
            Some(PackageManager::Apt) => {
                let system = chart.target.os.as_ref().and_then(systems::find);
                system.is_some_and(|system| !system.archive.is_empty())
            }
            Some(PackageManager::Dnf) => {
                let served_before =
                    earlier.is_some_and(|lock| lock.serves_driver(chart.target.os.as_ref()));
                served_before || !self.rpm_repos.is_empty() || !self.files.is_empty()
            }
            None => false,
        }
    }

    /// Returns the names of the packages to carry for the hosts.
    pub(super) fn host_packages(
        &self,
        os: Option<&Os>,
        selection: &Selection,
    ) -> Result<Vec<String>> {
        let given = &selection.profile.host_packages;
        let mut names: Vec<_> = given.iter().map(|name| name.trim().to_owned()).collect();
        if self.host_prep {
            let usual = os.map(usual_host_packages).unwrap_or_default();
            if usual.is_empty() {
                let os = os.map(Os::to_string).unwrap_or_default();
                return Err(Error::usage(t!(repository_host_prep_unknown, os))
                    .hint(t!(repository_host_prep_unknown_hint)));
            }
            names.extend(usual);
        }
        Ok(names)
    }
}

/// Returns what `--host-prep` stands for on this OS.
fn usual_host_packages(os: &Os) -> Vec<String> {
    let Some(system) = systems::find(os) else {
        return Vec::new();
    };
    system
        .host_prep
        .iter()
        .map(|name| name.replace("{version}", &os.version))
        .collect()
}
