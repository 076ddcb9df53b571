//! The OS packages of a bundle.
//!
//! `Survey` runs before any layer moves: it reads the indexes and settles the kernels. The closure has to
//! wait for the driver's image, which says what is installed and whose signatures count.

mod closure;
mod offer;
pub mod plan;
mod stock;
pub mod store;

use std::path::PathBuf;

use url::Url;

use crate::catalog::systems;
use crate::catalog::systems::PackageManager;
use crate::component::gpu_operator::repo_config;
use crate::component::gpu_operator::resolve::ResolvedChart;
use crate::component::gpu_operator::selection::Selection;
use crate::error::{Error, Result};
use crate::packages::openpgp::Keyring;
use crate::{files, text};
pub use offer::local_package;
use plan::Survey;
pub use stock::{Stock, Work};

/// A source that has a default, and can be turned off with `none`.
#[derive(Debug, Clone, Default)]
pub enum Choice {
    #[default]
    Default,
    Off,
    At(Url),
}

impl std::str::FromStr for Choice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.eq_ignore_ascii_case("none") {
            Ok(Self::Off)
        } else {
            crate::net::parse_url(text).map(Self::At)
        }
    }
}

impl Choice {
    fn or(&self, default: Option<&String>) -> Result<Option<Url>> {
        match self {
            Self::Default => default.map(|url| crate::net::parse_url(url)).transpose(),
            Self::Off => Ok(None),
            Self::At(url) => Ok(Some(url.clone())),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Sources {
    pub apt_mirror: Choice,
    pub apt_snapshot: Choice,
    pub rpm_repos: Vec<Url>,
    /// These replace the image's keys.
    pub apt_keyrings: Vec<PathBuf>,
    /// These add to the image's keys.
    pub rpm_keys: Vec<PathBuf>,
    pub files: Vec<PathBuf>,
    pub host_prep: bool,
}

impl Sources {
    pub fn keyring(&self, manager: PackageManager) -> Result<Keyring> {
        let mut keyring = Keyring::default();
        for path in if manager == PackageManager::Apt {
            &self.apt_keyrings
        } else {
            &self.rpm_keys
        } {
            if keyring.add(&files::read(path, files::MAX_TEXT_BYTES)?) == 0 {
                return Err(Error::usage(format!(
                    "{} holds no OpenPGP public key",
                    path.display()
                ))
                .hint("give a file as `gpg --export` writes it"));
            }
        }
        Ok(keyring)
    }

    /// Whether the driver is to get its packages from the bundle. With `kept`, an earlier one has some.
    pub fn serve_driver(&self, plan: &ResolvedChart, selection: &Selection, kept: bool) -> bool {
        let has_source = match repo_config::manager(plan) {
            // Only where we know the archive do we know what the driver container asks of it.
            Some(PackageManager::Apt) => plan
                .target
                .os
                .as_ref()
                .and_then(systems::find)
                .is_some_and(|system| !system.archive.is_empty()),
            Some(PackageManager::Dnf) => {
                kept || !self.rpm_repos.is_empty() || !self.files.is_empty()
            }
            None => false,
        };
        has_source
            && selection.profile.apt_sources.is_empty()
            && repo_config::users_config_map(plan).is_none()
    }

    pub fn host_packages(
        &self,
        plan: &ResolvedChart,
        selection: &Selection,
    ) -> Result<Vec<String>> {
        let mut names: Vec<String> = selection
            .profile
            .host_packages
            .iter()
            .map(|name| name.trim().to_owned())
            .collect();
        if self.host_prep {
            let usual = plan.target.os.iter().flat_map(|os| {
                systems::find(os)
                    .into_iter()
                    .flat_map(|system| &system.host_prep)
                    .map(|name| name.replace("{version}", &os.version))
            });
            let before = names.len();
            names.extend(usual);
            if names.len() == before {
                return Err(Error::usage(format!(
                    "`--host-prep` has no list for the OS `{}`",
                    text::join(&plan.target.os, "")
                ))
                .hint("check `--os`, or name each package with `--host-package`"));
            }
        }
        Ok(names)
    }
}
