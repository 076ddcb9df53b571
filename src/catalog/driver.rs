//! The driver that a user asks for. `drivers` has what is known of each.

use std::fmt;
use std::str::FromStr;

use super::Os;
use crate::error::{Error, Result};
use crate::messages::t;
use crate::oci::Digest;
use crate::text::{excerpt, serde_as_text};

/// A user names a driver by its version, its branch or its image's digest, or as `host`.
#[derive(Debug, Clone, PartialEq)]
pub struct Driver {
    pub version: String,
    /// The OS is known if the driver was given as an image's tag, such as `565.57.01-ubuntu22.04`.
    pub os: Option<Os>,
}

impl Driver {
    /// Returns the driver that the nodes have already, which the operator leaves alone.
    pub fn host() -> Self {
        Self {
            version: "host".into(),
            os: None,
        }
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

impl FromStr for Driver {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let typed = text.trim().to_lowercase();
        if typed == "host" {
            return Ok(Self::host());
        }
        if typed.starts_with("sha256:") {
            typed.parse::<Digest>()?;
            return Ok(Self {
                version: typed,
                os: None,
            });
        }
        let tag = typed.strip_prefix(['v', 'r']).unwrap_or(&typed);
        let (version, os) = match tag.split_once('-') {
            Some((version, os)) => (version, Some(os)),
            None => (tag, None),
        };
        if !version.split('.').all(is_number) {
            return Err(
                Error::usage(t!(catalog_driver_invalid, text = excerpt(text)))
                    .hint(t!(catalog_driver_invalid_hint)),
            );
        }
        Ok(Self {
            version: version.into(),
            os: os.map(str::parse).transpose()?,
        })
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.os {
            Some(os) => write!(f, "{}-{os}", self.version),
            None => f.write_str(&self.version),
        }
    }
}

serde_as_text!(Driver);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_is_read_in_any_case() {
        let driver: Driver = "V565.57.01-Ubuntu22.04".parse().unwrap();
        assert_eq!(driver.to_string(), "565.57.01-ubuntu22.04");
    }
}
