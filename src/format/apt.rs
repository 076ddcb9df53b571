//! A line of the site's own sources.list.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};

use crate::error::{Error, Result};
use crate::text::{excerpt, redact};
use crate::values::secrets::{has_url_login, has_url_secret};

/// One line of a sources.list.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Source(String);

impl Source {
    /// Guards the lock and the nodes' ConfigMap, which hold the line in plain text.
    pub fn refuse_secret(&self) -> Result<()> {
        if has_url_secret(&self.0) {
            return Err(Error::usage(
                "an apt source cannot hold a login or a token, because it is stored in plain text",
            )
            .hint("name a mirror that allows anonymous reading with `--apt-source`"));
        }
        Ok(())
    }

    /// For printing a stored line, which may have a token.
    pub fn redacted(&self) -> Self {
        Self(redact::secrets(&self.0))
    }

    fn parse(text: &str) -> Result<Self> {
        let line = text.trim();
        let (kind, rest) = line.split_once([' ', '\t']).unwrap_or_default();
        let rest = rest.trim_start();
        let after_options = if rest.starts_with('[') {
            rest.split_once(']').unwrap_or_default().1
        } else {
            rest
        };
        let words: Vec<&str> = after_options
            .split('#')
            .next()
            .unwrap_or_default()
            .split_whitespace()
            .collect();
        let complete = matches!(words[..], [url, suite, ref components @ ..]
            if url::Url::parse(url).is_ok() && suite.ends_with('/') == components.is_empty());
        if ["deb", "deb-src"].contains(&kind)
            && complete
            && !line.contains(|c: char| c.is_control() && c != '\t')
        {
            return Ok(Self(line.to_owned()));
        }
        Err(Error::usage(format!("`{}` is not an apt source", excerpt(line)))
            .hint("write one line in quotes, such as 'deb http://mirror.example/ubuntu jammy-updates main'"))
    }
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
        let refusal = "deb http://me:hunter2@m/u jammy main"
            .parse::<Source>()
            .unwrap_err();
        assert!(!refusal.to_string().contains("hunter2"));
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
