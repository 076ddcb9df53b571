//! The processor architectures that NVIDIA builds for, and the names that people give them.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::messages::t;
use crate::text::{excerpt, nearest, serde_as_text};

/// A node has this processor architecture.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Arch {
    #[default]
    Amd64,
    Arm64,
}

impl Arch {
    /// Returns the name that Kubernetes and OCI images use.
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
            other => {
                let suggestion = nearest(other, ["arm64", "amd64"]).unwrap_or_default();
                Err(
                    Error::usage(t!(catalog_arch_unknown, name = excerpt(other)))
                        .hint(t!(catalog_arch_unknown_hint, suggestion)),
                )
            }
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

serde_as_text!(Arch);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_platform_names_its_architecture() {
        assert_eq!("linux/aarch64".parse::<Arch>().unwrap(), Arch::Arm64);
    }
}
