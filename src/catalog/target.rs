//! What the GPU nodes run: OS, kernels, architecture and driver.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::systems;
use crate::error::{Error, Result};
use crate::text::{excerpt, nearest, serde_as_text, unique};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// Absent when no image depends on it, as with a driver on the hosts.
    pub os: Option<Os>,
    pub kernels: Vec<Kernel>,
    pub arch: Arch,
}

impl Target {
    /// The one of `others` that has the same OS and architecture.
    pub fn among<'a>(&self, others: &'a [Self]) -> Option<&'a Self> {
        others
            .iter()
            .find(|other| other.os == self.os && other.arch == self.arch)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.os.iter().try_for_each(|os| write!(f, "{os}/"))?;
        f.write_str(self.arch.as_str())
    }
}

pub fn arches<'a>(targets: impl IntoIterator<Item = &'a Target>) -> Vec<Arch> {
    unique(targets.into_iter().map(|target| target.arch))
}

/// `ID` and `VERSION_ID` of os-release.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Os {
    pub id: String,
    pub version: String,
}

impl Os {
    pub fn major(&self) -> &str {
        self.version.split('.').next().unwrap_or_default()
    }
}

impl FromStr for Os {
    type Err = Error;

    /// Takes `ubuntu22.04`, and also `Ubuntu 22.04` and `ubuntu-22.04`.
    fn from_str(text: &str) -> Result<Self> {
        if let Some(os) = systems::host_only(text) {
            return Ok(os);
        }
        let typed = text.trim().to_lowercase();
        let (id, version) = typed.split_at(
            typed
                .find(|c: char| c.is_ascii_digit())
                .unwrap_or(typed.len()),
        );
        let id = id.trim_end_matches([' ', '-', '_', ':']);
        let plain = |part: &str| {
            !part.is_empty()
                && part
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        if plain(id) && plain(version) {
            Ok(Self {
                id: id.into(),
                version: version.into(),
            })
        } else {
            Err(systems::unknown(text))
        }
    }
}

impl fmt::Display for Os {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.id, self.version)
    }
}

/// Ubuntu's hardware-enablement kernel, or the one that a release came out with.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Latest {
    Hwe,
    Ga,
}

/// A kernel release, as `uname -r` prints it; or, until `pack` has looked it up, `latest-hwe` or `latest-ga`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kernel(String);

impl Kernel {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `(6, 8)` for 6.8.0-40-generic.
    pub fn series(&self) -> Option<(u32, u32)> {
        let mut numbers = self.0.split('.').map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    }

    pub fn latest(&self) -> Option<Latest> {
        [("latest-hwe", Latest::Hwe), ("latest-ga", Latest::Ga)]
            .into_iter()
            .find_map(|(name, which)| (self.0 == name).then_some(which))
    }

    /// As NFD labels it, which is the form in a precompiled driver's tag.
    pub fn label(&self) -> String {
        self.0
            .replace(['+', '~'], "_")
            .trim_end_matches(['_', '-', '.'])
            .to_owned()
    }
}

impl FromStr for Kernel {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let release = text.trim().to_lowercase();
        let plain = release
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._+~-".contains(c));
        let is_release = plain
            && release.len() <= 64
            && release.starts_with(|c: char| c.is_ascii_digit())
            && release.matches('.').count() >= 2;
        let kernel = Self(release);
        if is_release || kernel.latest().is_some() {
            return Ok(kernel);
        }
        Err(
            Error::usage(format!("`{}` is not a kernel release", excerpt(text)))
                .hint("give what `uname -r` prints on a GPU node, such as `6.8.0-40-generic`"),
        )
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Arch {
    #[default]
    Amd64,
    Arm64,
}

impl Arch {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Amd64 => "amd64",
            Self::Arm64 => "arm64",
        }
    }
}

impl FromStr for Arch {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().trim_start_matches("linux/") {
            "amd64" | "x86_64" | "x86-64" | "x64" => Ok(Self::Amd64),
            "arm64" | "aarch64" => Ok(Self::Arm64),
            other => Err(
                Error::usage(format!("unknown architecture `{}`", excerpt(other))).hint(format!(
                    "did you mean `{}`? NVIDIA builds for amd64 and arm64",
                    nearest(other, ["arm64", "amd64"]).unwrap_or_default()
                )),
            ),
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A driver version, branch or digest, or `host`; and the OS when it was given as `565.57.01-ubuntu22.04`.
#[derive(Debug, Clone, PartialEq)]
pub struct Driver {
    pub version: String,
    pub os: Option<Os>,
}

impl Driver {
    pub fn host() -> Self {
        Self {
            version: "host".into(),
            os: None,
        }
    }
}

impl FromStr for Driver {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let typed = text.trim().to_lowercase();
        if typed == "host" {
            return Ok(Self::host());
        }
        if typed.starts_with("sha256:") {
            return typed.parse::<crate::oci::Digest>().map(|_| Self {
                version: typed,
                os: None,
            });
        }
        let typed = typed.strip_prefix(['v', 'r']).unwrap_or(&typed);
        let (version, os) = typed
            .split_once('-')
            .map_or((typed, None), |(version, os)| (version, Some(os)));
        if !version
            .split('.')
            .all(|part| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit()))
        {
            return Err(Error::usage(format!("`{}` is not a driver version", excerpt(text)))
                .hint("write it as `565.57.01` or `565.57.01-ubuntu22.04`, or `host` for one that the nodes have"));
        }
        Ok(Self {
            version: version.into(),
            os: os.map(str::parse).transpose()?,
        })
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.version)?;
        self.os.iter().try_for_each(|os| write!(f, "-{os}"))
    }
}

serde_as_text!(Os, Kernel, Arch, Driver);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_read_alike() {
        for typed in ["ubuntu22.04", " Ubuntu 22.04", "UBUNTU-22.04"] {
            assert_eq!(typed.parse::<Os>().unwrap().to_string(), "ubuntu22.04");
        }
        assert_eq!(
            "V565.57.01-Ubuntu22.04"
                .parse::<Driver>()
                .unwrap()
                .to_string(),
            "565.57.01-ubuntu22.04"
        );
        assert_eq!("linux/aarch64".parse::<Arch>().unwrap(), Arch::Arm64);
        assert!("6.8.0; reboot".parse::<Kernel>().is_err());
    }
}
