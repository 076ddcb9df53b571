//! Kernel releases, and the two aliases that stand for Ubuntu's newest kernels.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::messages::t;
use crate::text::{excerpt, serde_as_text};

/// Linux allows a release no more characters than this.
const MAX_RELEASE_LENGTH: usize = 64;

/// An alias asks for the newest kernel of one of these lines.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Latest {
    /// This is Ubuntu's hardware-enablement kernel.
    Hwe,
    /// The Ubuntu release came out with this kernel.
    Ga,
}

/// A kernel is named as `uname -r` prints it or, until `pack` has looked it up, as `latest-hwe` or `latest-ga`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kernel(String);

impl Kernel {
    /// Returns the release or the alias.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the major and minor version: `(6, 8)` for 6.8.0-40-generic.
    pub fn series(&self) -> Option<(u32, u32)> {
        let mut parts = self.0.split('.');
        let major = parts.next()?.parse().ok()?;
        let minor = parts.next()?.parse().ok()?;
        Some((major, minor))
    }

    /// Returns the line of kernels that this asks for, if it is an alias.
    pub fn latest(&self) -> Option<Latest> {
        match self.as_str() {
            "latest-hwe" => Some(Latest::Hwe),
            "latest-ga" => Some(Latest::Ga),
            _ => None,
        }
    }

    /// Returns the release as NFD labels it, which is the form in a precompiled driver's tag.
    pub fn label(&self) -> String {
        self.0
            .replace(['+', '~'], "_")
            .trim_end_matches(['_', '-', '.'])
            .to_owned()
    }
}

fn is_release(text: &str) -> bool {
    text.len() <= MAX_RELEASE_LENGTH
        && text.starts_with(|c: char| c.is_ascii_digit())
        && text.matches('.').count() >= 2
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._+~-".contains(c))
}

impl FromStr for Kernel {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let kernel = Self(text.trim().to_lowercase());
        if is_release(kernel.as_str()) || kernel.latest().is_some() {
            return Ok(kernel);
        }
        Err(
            Error::usage(t!(catalog_kernel_invalid, text = excerpt(text)))
                .hint(t!(catalog_kernel_invalid_hint)),
        )
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(Kernel);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_holds_no_shell_command() {
        assert!("6.8.0; reboot".parse::<Kernel>().is_err());
    }
}
