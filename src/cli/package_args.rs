//! The flags about OS packages.

use std::path::{Path, PathBuf};

use super::connection::parse;
use crate::error::{Error, Result};
use crate::ops::pack::packages::Sources;
use crate::packages::openpgp::SigningKey;
use crate::{files, net, ui};

#[derive(clap::Args)]
#[command(next_help_heading = "Packages")]
pub struct PackageArgs {
    /// The apt archive to read [default: Ubuntu's]
    #[arg(long, value_name = "URL|none")]
    apt_mirror: Option<String>,
    /// The archive's keys [default: those in the driver's image]
    #[arg(long, value_name = "FILE")]
    apt_keyring: Vec<PathBuf>,
    /// Where to seek kernels that have left the archive [default: Ubuntu's snapshots]
    #[arg(long, value_name = "URL|none")]
    apt_snapshot: Option<String>,
    /// An RPM repository to read, such as BaseOS and AppStream (repeatable)
    #[arg(long, value_name = "URL")]
    rpm_repo: Vec<String>,
    /// A key that signed RPMs, besides those in the driver's image (repeatable)
    #[arg(long, value_name = "FILE")]
    rpm_key: Vec<PathBuf>,
    /// An entitlement certificate for the RPM repositories
    #[arg(long, value_name = "FILE", requires = "rpm_cert_key")]
    rpm_cert: Option<PathBuf>,
    /// The entitlement's private key
    #[arg(long, value_name = "FILE", requires = "rpm_cert")]
    rpm_cert_key: Option<PathBuf>,
    /// A .deb or .rpm of your own (repeatable)
    #[arg(long, value_name = "FILE")]
    package: Vec<PathBuf>,
    /// A package for the nodes themselves, with all that it needs (repeatable)
    #[arg(long, value_name = "NAME")]
    pub host_package: Vec<String>,
    /// The usual packages for preparing an Ubuntu node, the HWE kernel among them
    #[arg(long)]
    host_prep: bool,
}

impl PackageArgs {
    /// The files that these flags name.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let mut inputs = [&self.apt_keyring[..], &self.rpm_key, &self.package].concat();
        inputs.extend(self.rpm_cert.clone());
        inputs.extend(self.rpm_cert_key.clone());
        inputs
    }

    pub fn identity(&self) -> Option<(PathBuf, PathBuf)> {
        self.rpm_cert.clone().zip(self.rpm_cert_key.clone())
    }

    pub fn sources(&self) -> Result<Sources> {
        Ok(Sources {
            apt_mirror: parse("--apt-mirror", self.apt_mirror.as_ref())?.unwrap_or_default(),
            apt_snapshot: parse("--apt-snapshot", self.apt_snapshot.as_ref())?.unwrap_or_default(),
            rpm_repos: self
                .rpm_repo
                .iter()
                .map(|url| net::parse_url(url).map_err(|error| error.context("`--rpm-repo`")))
                .collect::<Result<_>>()?,
            apt_keyrings: self.apt_keyring.clone(),
            rpm_keys: self.rpm_key.clone(),
            files: self.package.clone(),
            host_prep: self.host_prep,
        })
    }
}

#[derive(clap::Args)]
pub struct RepoKey {
    /// The OpenPGP key that signs the apt index; made if the file does not exist
    #[arg(long, value_name = "FILE")]
    repo_key: Option<PathBuf>,
}

impl RepoKey {
    pub fn is_given(&self) -> bool {
        self.repo_key.is_some()
    }

    pub fn path(&self) -> Option<&Path> {
        self.repo_key.as_deref()
    }

    /// The key in the file, or else a new one. Nothing is written: `save` does that.
    pub fn read_or_generate(&self) -> Result<SigningKey> {
        match self.path() {
            Some(path) if path.exists() => files::parse(path, SigningKey::parse),
            // The key may be on a disk that is not mounted.
            Some(path) if path.is_symlink() => Err(Error::usage(format!(
                "{} is a link to a file that does not exist",
                path.display()
            ))
            .hint("restore the key behind it, or give `--repo-key` another name")),
            _ => SigningKey::generate(),
        }
    }

    /// Writes the key that `read_or_generate` gave, if it is a new one and the flag names a file for it.
    pub fn save(&self, key: &SigningKey) -> Result<()> {
        let Some(path) = self.path() else {
            return Ok(());
        };
        if path.exists() {
            return Ok(());
        }
        files::require_free(path)?;
        files::write_from(path, key.secret()?.as_bytes(), files::PRIVATE)?;
        ui::detail(format!("made a signing key in {}", path.display()));
        Ok(())
    }
}
