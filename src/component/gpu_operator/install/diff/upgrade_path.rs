//! Refuses the upgrades and downgrades that the GPU Operator cannot make in one step.

use itertools::Itertools;

use crate::catalog::rules::RULES;
use crate::catalog::{Version, releases};
use crate::component::gpu_operator::install::operator::GpuOperator;
use crate::component::gpu_operator::resolve::keys;
use crate::facts::cluster::HelmRecord;
use crate::finding::{Finding, finding};
use crate::values;

/// Returns the version of the operator that a release runs.
pub(super) fn deployed_version(record: &HelmRecord) -> Option<Version> {
    let tag = values::text(&record.values, keys::OPERATOR_VERSION);
    Version::leading(tag).or(Version::leading(&record.app_version))
}

/// Returns the release line of a version: its major and minor numbers.
fn line_of(version: Version) -> (u32, u32) {
    (version.0, version.1)
}

/// Returns the newest release of each line between two versions, in the order in which they must be installed.
fn path(from: Version, to: Version) -> Vec<Version> {
    let oldest = line_of(from.min(to));
    let newest = line_of(from.max(to));
    let mut path = Vec::new();
    for line in releases::lines() {
        if oldest < line && line < newest {
            let of_line = releases::versions().filter(|version| line_of(*version) == line);
            path.extend(of_line.max());
        }
    }
    if to < from {
        path.reverse();
    }
    path
}

/// Tells whether running drivers would move from the ClusterPolicy to NVIDIADriver objects.
fn moves_to_driver_crd(record: &HelmRecord, operator: &GpuOperator) -> bool {
    operator.resolved.uses_driver_crd()
        && !values::is_on(&record.values, keys::USE_DRIVER_CRD)
        && record.values["driver"]["enabled"] != false
}

/// Returns the reasons why the deployed release cannot become `operator` in one step.
pub fn refusals(record: &HelmRecord, operator: &GpuOperator) -> Vec<Finding> {
    let Some(from) = deployed_version(record) else {
        return Vec::new();
    };
    let to = operator.resolved.operator;
    let mut findings = Vec::new();
    let skipped = path(from, to);
    if !skipped.is_empty() {
        findings.push(finding!(
            release_line_skipped,
            from,
            to,
            path = skipped.iter().join(", ")
        ));
    }
    let since = RULES.driver_crd_migration_since;
    if moves_to_driver_crd(record, operator) && (from != to || to < since) {
        findings.push(finding!(driver_crd_move, since));
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_has_one_release_of_each_line_between() {
        let path = |from: &str, to: &str| {
            path(from.parse().unwrap(), to.parse().unwrap())
                .iter()
                .join(" ")
        };
        assert_eq!(path("v24.9.0", "v25.3.4"), "");
        assert_eq!(path("v24.9.0", "v26.3.0"), "v25.3.4 v25.10.1");
        assert_eq!(path("v26.3.0", "v24.9.2"), "v25.10.1 v25.3.4");
        assert_eq!(path("v26.3.1", "v26.11.0"), "v26.7.0");
    }
}
