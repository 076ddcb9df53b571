//! The versions and paths that we fix in the values, because the chart's defaults or a guide's advice go wrong.

use serde_json::Value;

use super::conform::with_v;
use crate::catalog::rules::RULES;
use crate::catalog::{Driver, Target, Version, releases};
use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::values;
use crate::values::Chart;
use crate::values::Key;

/// Pins operator and validator to one release, and returns it.
pub fn operator(chart: &Chart, overrides: &mut Value, findings: &mut Vec<Finding>) -> Version {
    let given = |key: &str| {
        Some(with_v(values::text(overrides, &format!("{key}.version"))))
            .filter(|tag| !tag.is_empty())
    };
    let chart_tag =
        Some(values::text(&chart.defaults, "operator.version")).filter(|tag| !tag.is_empty());
    let operator_tag =
        given("operator").unwrap_or_else(|| chart_tag.unwrap_or(&chart.app_version).to_owned());
    let validator_given = given("validator");
    let validator_tag = validator_given
        .clone()
        .unwrap_or_else(|| follower_tag(chart, overrides, &operator_tag));
    let exporter_tag = given("nodeStatusExporter").unwrap_or_else(|| validator_tag.clone());
    for (key, tag) in [
        ("operator", &operator_tag),
        ("validator", &validator_tag),
        ("nodeStatusExporter", &exporter_tag),
    ] {
        values::set(
            overrides,
            &Key::dotted(key).child("version"),
            tag.as_str().into(),
        );
    }

    let chart_release = released(&chart.app_version);
    let Some(operator) = usable("operator", &operator_tag, findings) else {
        return released(&operator_tag)
            .or(chart_release)
            .unwrap_or_else(releases::newest);
    };
    // A bare digest says nothing about the validator's version.
    if validator_given.is_some_and(|tag| !tag.starts_with("sha256:"))
        && usable("validator", &validator_tag, findings)
            .is_some_and(|validator| validator != operator)
    {
        findings.push(
            Finding::of("validator-differs")
                .with("validator", &validator_tag)
                .with("operator", operator),
        );
    }
    if chart_release != Some(operator) {
        let crosses = |boundary: &&Version| {
            chart_release.is_some_and(|chart| (chart >= **boundary) != (operator >= **boundary))
        };
        let finding = match RULES.pairing_breaks.iter().find(crosses) {
            Some(boundary) => Finding::of("pairing-broken").with("boundary", boundary),
            None => Finding::of("pairing-unusual"),
        };
        findings.push(
            finding
                .with("chart", &chart.version)
                .with("operator", operator),
        );
    }
    if operator > releases::newest() {
        findings.push(
            Finding::of("release-newer")
                .with("operator", operator)
                .with("known", releases::newest()),
        );
    } else if operator < releases::oldest() {
        findings.push(
            Finding::of("release-older")
                .with("operator", operator)
                .with("known", releases::oldest()),
        );
    }
    operator
}

/// The operator's digest holds for the validator only when they are one image.
fn follower_tag(chart: &Chart, overrides: &Value, operator_tag: &str) -> String {
    let effective = values::merged(&chart.defaults, overrides);
    let same_image = ["repository", "image"]
        .iter()
        .all(|part| effective["operator"][part] == effective["validator"][part]);
    if same_image {
        operator_tag
    } else {
        operator_tag.split('@').next().unwrap_or_default()
    }
    .to_owned()
}

fn released(tag: &str) -> Option<Version> {
    Version::leading(tag).filter(|_| !tag.contains("devel"))
}

fn usable(component: &str, tag: &str, findings: &mut Vec<Finding>) -> Option<Version> {
    let finding = match released(tag) {
        Some(version) if version >= RULES.oldest_usable => return Some(version),
        Some(_) => Finding::of("operator-too-old"),
        None => Finding::of("operator-not-released"),
    };
    findings.push(finding.with("component", component).with("version", tag));
    None
}

/// Leaves `driver.version` in the form to which the operator appends, and the driver where it really is.
pub fn driver(
    chart: &Chart,
    overrides: &mut Value,
    target: &mut Target,
    findings: &mut Vec<Finding>,
) -> Result<()> {
    let effective = values::merged(&chart.defaults, overrides);
    if !values::is_on(&effective, "driver.enabled") {
        return Ok(());
    }
    let precompiled = values::is_on(&effective, "driver.usePrecompiled");
    let nvidia_built = effective["driver"]["repository"] == chart.defaults["driver"]["repository"];
    let given = values::text(&effective, "driver.version");
    // Another repository's tags may have any shape, so only a repeated OS is taken off them.
    let parsed = given
        .parse::<Driver>()
        .ok()
        .filter(|driver| nvidia_built || (driver.os.is_some() && driver.os == target.os));
    if let Some(Driver { mut version, os }) = parsed {
        match (os, &target.os) {
            (Some(os), Some(selected)) if os != *selected => {
                return Err(Error::usage(format!(
                    "`driver.version` is `{given}`, but the OS is {selected}"
                ))
                .hint(format!(
                    "set it to `{version}`: the operator appends the node's OS itself"
                )));
            }
            (Some(os), _) => target.os = Some(os),
            (None, _) => {}
        }
        if precompiled && nvidia_built {
            version.truncate(version.find('.').unwrap_or(version.len()));
        }
        values::set(overrides, &Key::dotted("driver.version"), version.into());
    }

    if precompiled {
        let sidecars = ["gds", "gdrcopy"]
            .into_iter()
            .filter(|key| chart.defaults.get(key).is_some());
        let sidecars = sidecars
            .map(|key| format!("{key}.enabled"))
            .filter(|key| values::is_on(&effective, key));
        let conflicts = sidecars.map(|key| format!("`{key}`")).chain(
            given
                .contains("sha256:")
                .then(|| "`driver.version=sha256:...`".into()),
        );
        findings.extend(
            conflicts.map(|setting| Finding::of("precompiled-conflict").with("setting", setting)),
        );
    }
    let install_dir = values::text(overrides, "hostPaths.driverInstallDir").to_owned();
    if !install_dir.is_empty() && install_dir.trim_end_matches('/') != RULES.driver_install_dir {
        findings.push(
            Finding::of("driver-install-dir")
                .with("given", install_dir)
                .with("default", &RULES.driver_install_dir),
        );
        values::set(
            overrides,
            &Key::dotted("hostPaths.driverInstallDir"),
            RULES.driver_install_dir.as_str().into(),
        );
    }
    Ok(())
}

/// Pins that the chart has overtaken. The driver's is a choice, and the operator's has findings of its own.
pub fn stale(chart: &Chart, effective: &Value) -> Vec<Finding> {
    let components = RULES
        .component
        .iter()
        .filter(|rule| rule.key != "driver" && !rule.versioned_with_operator);
    let stale = |key: &String| {
        let [pinned, default] =
            [effective, &chart.defaults].map(|tree| values::text(tree, &format!("{key}.version")));
        let is_stale = values::get(effective, &Key::dotted(key))["enabled"] != false
            && Version::leading(pinned)? < Version::leading(default)?;
        is_stale.then(|| {
            Finding::of("pin-stale")
                .with("key", key)
                .with("pinned", pinned)
                .with("default", default)
        })
    };
    components.filter_map(|rule| stale(&rule.key)).collect()
}
