//! Holds what an install leaves in the cluster for the next one. It is a Secret because values may hold secrets.

mod adoption;
mod settings;
mod v1;
mod v2;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::GPU_OPERATOR;
use crate::catalog::Version;
use crate::error::{Error, Result};
use crate::messages::t;
use crate::object::{Object, ObjectRef, ReleaseRef, own};
use crate::oci::Digest;
pub use adoption::Adoption;
pub use settings::SiteSettings;

/// This is the name of the Secret.
pub const NAME: &str = "gpubundle-state";
const STATE_KEY: &str = "state.json";
/// The inventory has a key of its own, so that the state keeps its format.
///
/// A binary that keeps no inventory drops this key when it saves the state. So the key is never out of date.
const INVENTORY_KEY: &str = "inventory.json";
/// The state remembers this many installs that worked.
const WORKING_KEPT: usize = 3;

/// Lists the objects that each component has made beside its Helm release, by the component's name.
pub type Inventory = BTreeMap<String, BTreeSet<ObjectRef>>;

/// Holds a state of any format, as today's code sees it. `v1` and `v2` say how it is stored.
#[derive(Debug, Clone, PartialEq)]
pub struct State {
    /// Names the GPU Operator's release.
    pub release_name: String,
    /// The last run set out to install `bundle` with these settings.
    pub site: SiteSettings,
    pub bundle: BundleRef,
    /// Gives the GPU Operator's revision. It is None until Helm has succeeded.
    pub deployed: Option<Deployed>,
    /// Lists the installs that were seen to work, the latest last.
    pub working: Vec<Revision>,
    /// A rollback to the last of those has begun, and not ended.
    pub rolling_back: bool,
    /// Holds the components other than the GPU Operator, by name. They stay when a later bundle lacks them.
    pub others: BTreeMap<String, InstalledComponent>,
    /// It is None if the state was saved by a binary that keeps no inventory.
    pub inventory: Option<Inventory>,
}

/// Describes an installed component other than the GPU Operator.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InstalledComponent {
    pub release: ReleaseRef,
    /// It is None until Helm has succeeded.
    pub deployed: Option<Deployed>,
}

/// Describes one install: a bundle, and the settings that it got.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub site: SiteSettings,
    pub bundle: BundleRef,
}

/// Says which kind of run is beginning.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Rollback,
}

/// Refers to a bundle that was installed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BundleRef {
    /// Names the bundle's file.
    pub name: String,
    /// It names the Secret that has the lock and the chart; the lock names Helm in the registry by digest.
    pub lock: Digest,
    pub operator: Version,
}

/// Describes a Helm revision that we made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Deployed {
    pub revision: u32,
    /// This is the digest of the chart and the values that this revision got.
    pub fingerprint: Digest,
}

impl State {
    /// Returns the state at the start of a run that is to bring `goal` about.
    pub fn aiming_at(
        goal: Revision,
        last: Option<&Self>,
        release_name: &str,
        direction: Direction,
    ) -> Self {
        let rolling_back = direction == Direction::Rollback;
        let mut working = last.map(|last| last.working.clone()).unwrap_or_default();
        if rolling_back
            && let Some(place) = working.iter().rposition(|known| known.is_same_as(&goal))
        {
            working.truncate(place + 1);
        }
        Self {
            release_name: release_name.into(),
            site: goal.site,
            bundle: goal.bundle,
            deployed: last.and_then(|last| last.deployed.clone()),
            working,
            rolling_back,
            others: last.map(|last| last.others.clone()).unwrap_or_default(),
            inventory: last.and_then(|last| last.inventory.clone()),
        }
    }

    /// Returns the Helm revision that we last made for a component.
    pub fn deployed_of(&self, component: &str) -> Option<&Deployed> {
        if component == GPU_OPERATOR {
            return self.deployed.as_ref();
        }
        self.others.get(component)?.deployed.as_ref()
    }

    /// Records the Helm revision that we have made for a component.
    pub fn set_deployed(&mut self, component: &str, deployed: Deployed) {
        match self.others.get_mut(component) {
            Some(other) => other.deployed = Some(deployed),
            None => self.deployed = Some(deployed),
        }
    }

    /// Returns the objects of one component, to add to or remove from.
    pub fn inventory_of(&mut self, component: &str) -> &mut BTreeSet<ObjectRef> {
        self.inventory
            .get_or_insert_default()
            .entry(component.into())
            .or_default()
    }

    /// Returns what the last run set out to install.
    pub fn goal(&self) -> Revision {
        Revision {
            site: self.site.clone(),
            bundle: self.bundle.clone(),
        }
    }

    /// Tells whether the last run got to its end.
    pub fn is_finished(&self) -> bool {
        let goal = self.goal();
        !self.rolling_back
            && self
                .working
                .last()
                .is_some_and(|last| last.is_same_as(&goal))
    }

    /// Records that the goal was seen to work.
    pub fn mark_working(&mut self) {
        self.rolling_back = false;
        if !self.is_finished() {
            self.working.push(self.goal());
            let surplus = self.working.len().saturating_sub(WORKING_KEPT);
            self.working.drain(..surplus);
        }
    }

    /// Returns the install that `rollback` goes to.
    pub fn previous(&self) -> Option<&Revision> {
        let mut latest_first = self.working.iter().rev();
        if self.is_finished() {
            // The latest is the one that runs now.
            latest_first.next();
        }
        latest_first.next()
    }

    /// Reads the entries of the Secret. It returns None if they hold no state.
    pub fn from_entries(entries: &BTreeMap<String, Vec<u8>>) -> Result<Option<Self>> {
        let Some(bytes) = entries.get(STATE_KEY) else {
            return Ok(None);
        };
        let mut state = Self::parse(bytes)?;
        if let Some(inventory) = entries.get(INVENTORY_KEY) {
            state.inventory = serde_json::from_slice(inventory)?;
        }
        Ok(Some(state))
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let tree: Value = serde_json::from_slice(bytes)?;
        match tree["format"].as_u64() {
            Some(1) => Ok(serde_json::from_value::<v1::State>(tree)?.into()),
            Some(2) => Ok(serde_json::from_value::<v2::State>(tree)?.into()),
            _ => Err(
                Error::failed(t!(state_format_unknown, format = tree["format"]))
                    .hint(t!(state_format_unknown_hint)),
            ),
        }
    }

    /// Writes the oldest format that can hold the state, so that older binaries read all that they can.
    fn to_bytes(&self) -> Result<Vec<u8>> {
        if self.others.is_empty() {
            return Ok(serde_json::to_vec(&v1::State::from(self.clone()))?);
        }
        Ok(serde_json::to_vec(&v2::State::from(self.clone()))?)
    }

    /// Returns the Secret that stores the state.
    pub fn to_secret(&self, namespace: &str) -> Result<Object> {
        let entries = [
            (STATE_KEY, self.to_bytes()?),
            (INVENTORY_KEY, serde_json::to_vec(&self.inventory)?),
        ];
        own::secret(namespace, NAME, "Opaque", entries)
    }
}

impl Revision {
    /// Tells whether two installs are the same. A bundle is the same under any file name.
    fn is_same_as(&self, other: &Self) -> bool {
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
            let direction = if is_rollback {
                Direction::Rollback
            } else {
                Direction::Forward
            };
            let next = State::aiming_at(goal(name), state.as_ref(), "x", direction);
            let next = state.insert(next);
            if ends {
                next.mark_working();
            }
            assert_eq!(
                next.previous().map(|working| working.bundle.name.as_str()),
                previous,
                "{name}"
            );
        }
    }

    fn json(bytes: &[u8]) -> Value {
        serde_json::from_slice(bytes).unwrap()
    }

    #[test]
    fn the_sample_of_each_format_opens_whole_and_keeps_its_format() {
        for format in [1, 2] {
            let sample = std::fs::read(format!("tests/data/formats/state-{format}.json")).unwrap();
            assert_eq!(
                json(&State::parse(&sample).unwrap().to_bytes().unwrap()),
                json(&sample)
            );
        }
    }

    #[test]
    fn a_state_that_says_more_than_this_binary_knows_is_refused() {
        let error = State::parse(br#"{"format": 3}"#).unwrap_err();
        assert_eq!(
            error.message,
            "it has format 3, and this gpubundle reads formats 1 and 2"
        );
        let mut sample = json(&std::fs::read("tests/data/formats/state-2.json").unwrap());
        sample["models"] = true.into();
        assert!(State::parse(sample.to_string().as_bytes()).is_err());
    }
}
