//! What an install leaves in the cluster for the next one. It is a Secret because values may hold secrets.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::apt;
use super::features::GpuFeatures;
use super::profile::DevLinks;
use crate::catalog::Version;
use crate::error::{Error, Result};
use crate::oci::naming::Naming;
use crate::oci::{Digest, Location};

pub const FORMAT: u32 = 1;
const WORKING_KEPT: usize = 3;
pub const NAME: &str = "gpubundle-state";
pub const KEY: &str = "state.json";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub format: u32,
    pub release_name: String,
    /// What the last run set out to install.
    pub site: Site,
    pub bundle: BundleRef,
    /// None until Helm has succeeded.
    pub release: Option<Release>,
    /// The installs that were seen to work, the latest last.
    pub working: Vec<Revision>,
    /// A rollback to the last of those has begun, and not ended.
    pub rolling_back: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub site: Site,
    pub bundle: BundleRef,
}

/// The choices made at `install`, which the next one starts from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub registry: Location,
    pub plain_http: bool,
    pub pull_registry: Option<Location>,
    pub keep_paths: bool,
    /// A Secret of the user's own, in place of ours.
    pub pull_secret: Option<String>,
    pub runtime: Option<String>,
    pub apt_sources: Vec<apt::Source>,
    /// Where the site itself serves the bundle's packages.
    pub packages_url: Option<String>,
    /// From `install -f` and `--set`.
    pub values: Value,
    pub usage: GpuFeatures,
    pub dev_links: Option<DevLinks>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BundleRef {
    /// The bundle's file.
    pub name: String,
    /// It names the Secret that has the lock and the chart; the lock names Helm in the registry by digest.
    pub lock: Digest,
    pub operator: Version,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub revision: u32,
    /// Of the chart and the values that this revision got.
    pub fingerprint: Digest,
}

impl Site {
    /// The registry as this machine knows it.
    pub fn naming(&self) -> Naming {
        Naming {
            location: Location {
                plain_http: self.plain_http,
                ..self.registry.clone()
            },
            keep_paths: self.keep_paths,
        }
    }
}

impl State {
    /// At the start of a run that is to bring `goal` about.
    pub fn aiming_at(
        goal: Revision,
        last: Option<&Self>,
        release_name: &str,
        rolling_back: bool,
    ) -> Self {
        let mut working = last.map(|last| last.working.clone()).unwrap_or_default();
        if let Some(place) = working
            .iter()
            .rposition(|known| rolling_back && known.is(&goal))
        {
            working.truncate(place + 1);
        }
        let (release, release_name) = (
            last.and_then(|last| last.release.clone()),
            release_name.into(),
        );
        Self {
            format: FORMAT,
            release_name,
            site: goal.site,
            bundle: goal.bundle,
            release,
            working,
            rolling_back,
        }
    }

    pub fn goal(&self) -> Revision {
        Revision {
            site: self.site.clone(),
            bundle: self.bundle.clone(),
        }
    }

    /// Whether the last run got to its end.
    pub fn is_settled(&self) -> bool {
        !self.rolling_back
            && self
                .working
                .last()
                .is_some_and(|last| last.is(&self.goal()))
    }

    pub fn settle(&mut self) {
        self.rolling_back = false;
        if !self.is_settled() {
            self.working.push(self.goal());
            self.working
                .drain(..self.working.len().saturating_sub(WORKING_KEPT));
        }
    }

    /// Where `rollback` goes.
    pub fn previous(&self) -> Option<&Revision> {
        self.working
            .iter()
            .rev()
            .nth(usize::from(self.is_settled()))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let tree: Value = serde_json::from_slice(bytes)?;
        if tree["format"] != FORMAT {
            return Err(Error::failed(format!(
                "it has format {}, and this gpubundle reads format {FORMAT}",
                tree["format"]
            ))
            .hint("use the gpubundle that made the last install, or a newer one"));
        }
        Ok(serde_json::from_value(tree)?)
    }
}

impl Revision {
    /// A bundle is the same under any file name.
    fn is(&self, other: &Self) -> bool {
        self.bundle.lock == other.bundle.lock
            && serde_json::json!(self.site) == serde_json::json!(other.site)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rollback_goes_to_the_last_state_that_worked_even_after_a_kill() {
        let sample =
            State::parse(&std::fs::read("tests/data/formats/state-1.json").unwrap()).unwrap();
        let goal = |name: &str| Revision {
            bundle: BundleRef {
                name: name.into(),
                lock: Digest::of(name),
                ..sample.bundle.clone()
            },
            ..sample.goal()
        };
        let mut state: Option<State> = None;
        // Each step: the bundle, whether it is a rollback, whether it ends, and where a rollback would then go.
        for (name, is_rollback, ends, previous) in [
            ("a", false, true, None),
            ("a", false, true, None),
            ("b", false, false, Some("a")),
            ("b", false, true, Some("a")),
            ("c", false, true, Some("b")),
            ("b", true, false, Some("b")),
            ("b", true, true, Some("a")),
        ] {
            let next = State::aiming_at(goal(name), state.as_ref(), "x", is_rollback);
            let next = state.insert(next);
            if ends {
                next.settle();
            }
            assert_eq!(
                next.previous().map(|working| working.bundle.name.as_str()),
                previous,
                "{name}"
            );
        }
    }

    #[test]
    fn the_sample_of_format_1_opens_whole() {
        let sample = std::fs::read("tests/data/formats/state-1.json").unwrap();
        assert_eq!(
            serde_json::to_value(State::parse(&sample).unwrap()).unwrap(),
            serde_json::from_slice::<Value>(&sample).unwrap()
        );
        assert!(
            State::parse(br#"{"format": 2}"#)
                .unwrap_err()
                .message
                .contains("format 2")
        );
    }
}
