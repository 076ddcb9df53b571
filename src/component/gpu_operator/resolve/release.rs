//! One release on several kinds of node.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::ResolvedChart;
use crate::catalog::{Arch, Os, Target};
use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::oci::Reference;
use crate::text::unique;
use crate::values::Chart;

/// A plan for each target. They differ only in what depends on the OS and the kernels.
#[derive(Debug)]
pub struct ResolvedRelease {
    pub first: ResolvedChart,
    others: Vec<ResolvedChart>,
}

impl ResolvedRelease {
    pub fn resolve(chart: &Chart, values: &Value, targets: &[Target]) -> Result<Self> {
        let mut plans = targets
            .iter()
            .map(|target| super::resolve(chart, values, target));
        let first = plans
            .next()
            .ok_or_else(|| Error::failed("internal error: there is no target"))??;
        Ok(Self {
            first,
            others: plans.collect::<Result<_>>()?,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &ResolvedChart> {
        [&self.first].into_iter().chain(&self.others)
    }

    pub fn is_mixed(&self) -> bool {
        !self.others.is_empty()
    }

    pub fn targets(&self) -> Vec<Target> {
        self.iter().map(|plan| plan.target.clone()).collect()
    }

    pub fn arches(&self) -> Vec<Arch> {
        crate::catalog::arches(&self.targets())
    }

    pub fn systems(&self) -> Vec<&Os> {
        unique(self.iter().filter_map(|plan| plan.target.os.as_ref()))
    }

    /// One for each architecture.
    pub fn on<'a>(&'a self, os: &'a Os) -> impl Iterator<Item = &'a ResolvedChart> {
        self.iter()
            .filter(move |plan| plan.target.os.as_ref() == Some(os))
    }

    pub fn findings(&self) -> Vec<Finding> {
        unique(self.iter().flat_map(|plan| plan.findings.clone()))
    }

    pub fn images(&self) -> BTreeMap<Reference, BTreeSet<String>> {
        self.iter().flat_map(ResolvedChart::images).collect()
    }
}

#[cfg(test)]
impl From<ResolvedChart> for ResolvedRelease {
    fn from(first: ResolvedChart) -> Self {
        Self {
            first,
            others: Vec::new(),
        }
    }
}
