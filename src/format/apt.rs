//! The site's own apt mirror, as `--apt-source` gives it.
//!
//! The line is stored in plain text, so one that is typed may hold no login and no token.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};

use crate::error::{Error, Result};
use crate::messages::t;
use crate::text::{excerpt, redact};
use crate::values::secrets::{has_url_login, has_url_secret};

/// A source is one line of a sources.list.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Source(String);

impl Source {
    /// Fails if the line has a login or a token. The lock and the nodes' ConfigMap hold it in plain text.
    pub fn refuse_secret(&self) -> Result<()> {
        if has_url_secret(&self.0) {
            return Err(
                Error::usage(t!(apt_source_has_secret)).hint(t!(apt_source_has_secret_hint))
            );
        }
        Ok(())
    }

    /// Returns the line in a form that is safe to print. A stored line may have a token.
    pub fn redacted(&self) -> Self {
        Self(redact::secrets(&self.0))
    }

    fn parse(text: &str) -> Result<Self> {
        let line = text.trim();
        if !is_source(line) {
            return Err(Error::usage(t!(apt_source_invalid, text = excerpt(line)))
                .hint(t!(apt_source_invalid_hint)));
        }
        Ok(Self(line.to_owned()))
    }
}

/// Says whether a line has the form `deb [OPTIONS] URL SUITE COMPONENT...`.
fn is_source(line: &str) -> bool {
    if line.contains(|c: char| c.is_control() && c != '\t') {
        return false;
    }
    let Some(("deb" | "deb-src", rest)) = line.split_once([' ', '\t']) else {
        return false;
    };
    let mut rest = rest.trim_start();
    if rest.starts_with('[') {
        let Some((_options, after)) = rest.split_once(']') else {
            return false;
        };
        rest = after;
    }
    let uncommented = rest.split('#').next().unwrap_or_default();
    let words: Vec<&str> = uncommented.split_whitespace().collect();
    let [url, suite, components @ ..] = &words[..] else {
        return false;
    };
    // A flat repository, whose suite is a folder, has no components. Any other has at least one.
    let is_flat = suite.ends_with('/');
    url::Url::parse(url).is_ok() && is_flat == components.is_empty()
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for Source {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self(text.into()).refuse_secret()?;
        Self::parse(text)
    }
}

/// A stored lock or state must open even if it has a token, so only a login is refused here. None was ever stored.
impl<'de> Deserialize<'de> for Source {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let line = String::deserialize(deserializer)?;
        let source = if has_url_login(&line) {
            line.parse()
        } else {
            Self::parse(&line)
        };
        source.map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_is_one_complete_line_without_a_login() {
        for line in [
            "deb http://m/u jammy main",
            "deb [arch=amd64 trusted=yes] http://m/u ./\r\n",
            "deb-src\tfile:/x jammy main # c",
        ] {
            assert_eq!(line.parse::<Source>().unwrap().to_string(), line.trim());
        }
        for line in [
            "",
            "http://m/u jammy main",
            "deb http://m/u jammy",
            "deb m jammy main",
            "deb http://m/u jammy main\nkind: x",
        ] {
            assert!(line.parse::<Source>().is_err(), "{line}");
        }
        let error = "deb http://me:hunter2@m/u jammy main"
            .parse::<Source>()
            .unwrap_err();
        assert!(!error.to_string().contains("hunter2"));
    }

    #[test]
    fn a_token_is_refused_as_input_and_still_opens_where_it_was_stored() {
        let line = "deb http://m/u?token=hunter2 jammy main";
        assert!(
            !line
                .parse::<Source>()
                .unwrap_err()
                .to_string()
                .contains("hunter2")
        );
        let stored: Source = serde_json::from_value(line.into()).unwrap();
        assert_eq!(serde_json::to_value(&stored).unwrap(), line);
        assert!(stored.refuse_secret().is_err());
    }
}
