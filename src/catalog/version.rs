//! Versions: those of three parts, such as an operator's or a toolkit's, and those of any length.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::text::{excerpt, serde_as_text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// Later than every known fault: for a component that is not to be judged.
    pub const FAULTLESS: Self = Self(u32::MAX, 0, 0);

    /// The version that a tag starts with: `v1.17.8-ubuntu20.04`, `1.7.23-k3s2`, `v1.31.4+rke2r1`.
    pub fn leading(tag: &str) -> Option<Self> {
        tag.split(['-', '+', '@', '~']).next()?.parse().ok()
    }

    /// Whether it is at least `since` and less than `before`.
    pub fn within(self, since: Option<Self>, before: Option<Self>) -> bool {
        since.is_none_or(|since| self >= since) && before.is_none_or(|before| self < before)
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits = text.trim().strip_prefix(['v', 'V']).unwrap_or(text.trim());
        match digits.split('.').map(str::parse).collect::<Vec<_>>()[..] {
            [Ok(major), Ok(minor), Ok(patch)] => Ok(Self(major, minor, patch)),
            _ => Err(Error::usage(format!(
                "`{}` is not a version such as `v24.9.0`",
                excerpt(text)
            ))),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}.{}.{}", self.0, self.1, self.2)
    }
}

serde_as_text!(Version);

/// A version of any length, which keeps its spelling: a driver's `565.57.01`, Kubernetes `1.31`, CUDA `12.4`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dotted {
    parts: Vec<u32>,
    text: String,
}

impl Dotted {
    /// For a driver, its branch.
    pub fn major(&self) -> u32 {
        self.parts[0]
    }

    pub fn is_major_only(&self) -> bool {
        self.parts.len() == 1
    }

    pub fn series(&self) -> (u32, u32) {
        (self.major(), self.parts.get(1).copied().unwrap_or(0))
    }
}

impl FromStr for Dotted {
    type Err = Error;

    /// What follows the numbers, as in `v1.31.4+rke2r1`, is dropped.
    fn from_str(typed: &str) -> Result<Self> {
        let text = typed
            .trim()
            .trim_start_matches(['v', 'V', 'r', 'R'])
            .split(['-', '+', '~'])
            .next()
            .unwrap_or_default();
        let parts = text
            .split('.')
            .map(|part| part.parse().ok())
            .collect::<Option<_>>();
        let parts = parts.ok_or_else(|| {
            Error::usage(format!("`{}` is not a version", excerpt(typed)))
                .hint("write numbers with dots between them")
        })?;
        Ok(Self {
            parts,
            text: text.into(),
        })
    }
}

impl fmt::Display for Dotted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

serde_as_text!(Dotted);
