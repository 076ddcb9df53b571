//! From a chart, values and a target to images and rewritten values. No I/O.

mod conform;
mod pins;
pub mod release;
pub mod release_entry;
pub mod rewrite;
pub mod slots;
#[cfg(test)]
pub mod tests;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::catalog::{Target, Version, releases};
use crate::error::Result;
use crate::finding::Finding;
use crate::oci::Reference;
use crate::values::Key;
use crate::values::{self, Chart};
pub use release::ResolvedRelease;
use slots::Slot;

#[derive(Debug)]
pub struct ResolvedChart {
    /// The release whose rules apply.
    pub operator: Version,
    pub target: Target,
    /// The user's values, respelled and pinned.
    pub overrides: Value,
    /// The chart's defaults under `overrides`.
    pub effective: Value,
    pub slots: Vec<Slot>,
    pub findings: Vec<Finding>,
}

pub fn resolve(chart: &Chart, values: &Value, target: &Target) -> Result<ResolvedChart> {
    let mut target = target.clone();
    let mut overrides = values.clone();
    let mut findings = conform::to_chart(&mut overrides, chart)?;
    let operator = pins::operator(chart, &mut overrides, &mut findings);
    pins::driver(chart, &mut overrides, &mut target, &mut findings)?;
    let effective = values::merged(&chart.defaults, &overrides);
    findings.extend(pins::stale(chart, &effective));
    let slots = slots::resolve(chart, &effective, &target, operator, &mut findings)?;
    Ok(ResolvedChart {
        operator,
        target,
        overrides,
        effective,
        slots,
        findings,
    })
}

impl ResolvedChart {
    /// Every image that the release can pull, with the keys that ask for it.
    pub fn images(&self) -> BTreeMap<Reference, BTreeSet<String>> {
        let mut images = BTreeMap::<_, BTreeSet<_>>::new();
        for slot in &self.slots {
            for reference in &slot.pulls {
                images
                    .entry(reference.clone())
                    .or_default()
                    .insert(slot.key.to_string());
            }
        }
        images
    }

    /// The component at `key`, if it is in use.
    pub fn active(&self, key: &str) -> Option<&Slot> {
        self.slots
            .iter()
            .find(|slot| !slot.pulls.is_empty() && slot.key == Key::dotted(key))
    }

    pub fn is_on(&self, key: &str) -> bool {
        values::is_on(&self.effective, key)
    }

    pub fn text(&self, key: &str) -> &str {
        values::text(&self.effective, key)
    }

    /// Whether driver pods compile their modules, and so need kernel packages at every start.
    pub fn builds_driver(&self) -> bool {
        self.active("driver").is_some() && !self.is_on("driver.usePrecompiled")
    }

    /// The components whose containers run a package manager.
    pub fn builders(&self) -> impl Iterator<Item = &Slot> {
        ["driver", "gds", "gdrcopy"]
            .into_iter()
            .filter(|_| self.builds_driver())
            .filter_map(|key| self.active(key))
    }
}
