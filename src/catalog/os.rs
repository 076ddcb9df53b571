//! The name of an operating system, as locks store it. `systems` reads the names that people type.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::messages::t;
use crate::text::excerpt;

/// An OS is named by `ID` and `VERSION_ID` of its os-release file.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Os {
    pub id: String,
    /// The version may be empty for a system that has no driver image.
    pub version: String,
}

impl Os {
    /// Returns the version up to its first dot.
    pub fn major(&self) -> &str {
        self.version.split('.').next().unwrap_or_default()
    }

    /// Splits a name at its first digit, with no look at the tables. Returns None if it could not be part of a tag.
    pub(super) fn split(text: &str) -> Option<Self> {
        let name = text.trim().to_lowercase();
        let first_digit = name.find(|c: char| c.is_ascii_digit());
        let (id, version) = name.split_at(first_digit.unwrap_or(name.len()));
        let id = id.trim_end_matches([' ', '-', '_', ':']);
        if id.is_empty() || !fits_in_a_tag(id) || !fits_in_a_tag(version) {
            return None;
        }
        Some(Self {
            id: id.into(),
            version: version.into(),
        })
    }
}

fn fits_in_a_tag(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

impl fmt::Display for Os {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.id, self.version)
    }
}

impl Serialize for Os {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A stored name opens whatever the tables say of it.
impl<'de> Deserialize<'de> for Os {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        // The name becomes part of a path, so one of dots alone is refused.
        match Self::split(&name) {
            Some(os) if !name.trim().trim_matches('.').is_empty() => Ok(os),
            _ => Err(serde::de::Error::custom(t!(
                catalog_os_unknown,
                name = excerpt(&name)
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_name_is_written_back_unchanged_whatever_the_tables_say() {
        // As typed names, the last two are refused and read as `uos20`.
        for name in ["ubuntu22.04", "kylin", "kylin10", "forgotten", "uosdesk20"] {
            let os: Os = serde_json::from_value(name.into()).unwrap();
            assert_eq!(serde_json::to_value(os).unwrap(), name);
        }
    }

    #[test]
    fn a_stored_name_cannot_be_a_path() {
        for name in ["", "..", "../etc1", "ubuntu22.04/x"] {
            assert!(serde_json::from_value::<Os>(name.into()).is_err(), "{name}");
        }
    }
}
