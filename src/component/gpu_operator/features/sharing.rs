//! Time-slicing: the device plugin's configuration that we write, and a common mistake in the user's own.

use serde_json::{Value, json};

use super::GPU_RESOURCE;
use crate::component::gpu_operator::resolve::ResolvedChart;
use crate::error::{Error, Result};
use crate::finding::{Finding, finding};
use crate::format::features::GpuFeatures;
use crate::format::mig::Strategy;
use crate::messages::t;
use crate::oci::Digest;
use crate::text::yaml;
use crate::values;

const MAX_REPLICAS: u32 = 1000;
/// The device plugin reads these only under `sharing.timeSlicing` or `sharing.mps`.
const SHARING_KEYS: [&str; 3] = [
    "renameByDefault",
    "failRequestsGreaterThanOne",
    "timeSlicing",
];

/// Returns the value of `devicePlugin.config` that shares each GPU, or None if they are not shared.
pub fn device_plugin_config(features: &GpuFeatures) -> Result<Option<Value>> {
    let replicas = features.replicas();
    if !(1..=MAX_REPLICAS).contains(&replicas) {
        return Err(
            Error::usage(t!(features_replicas_out_of_range, most = MAX_REPLICAS))
                .hint(t!(features_replicas_out_of_range_hint)),
        );
    }
    if replicas == 1 {
        return Ok(None);
    }
    let mut names = vec![GPU_RESOURCE.to_owned()];
    if let Some(layout) = &features.mig
        && features.strategy()? == Some(Strategy::Mixed)
    {
        names.extend(layout.resources());
    }
    let resources: Vec<_> = names
        .iter()
        .map(|name| json!({"name": name, "replicas": replicas}))
        .collect();
    let config = json!({"version": "v1", "sharing": {"timeSlicing": {"resources": resources}}});
    let config = yaml::write(&config)?;
    // The plugin reads its configuration once, so a change must bring a new name.
    let name = format!("gpubundle-sharing-{}", Digest::of(&config).short());
    Ok(Some(
        json!({"create": true, "name": name, "default": "any", "data": {"any": config}}),
    ))
}

/// Returns a finding for each sharing key that stands where the device plugin would ignore it.
pub fn misplaced_keys(resolved: &ResolvedChart) -> Vec<Finding> {
    let mut findings = Vec::new();
    for text in resolved.device_plugin_configs() {
        let Ok(config) = yaml::parse(text) else {
            continue;
        };
        values::walk(&config, &mut |key, _| {
            let is_misplaced =
                SHARING_KEYS.contains(&key.last_name()) && !key.to_string().starts_with("sharing.");
            if is_misplaced {
                findings.push(finding!(sharing_misplaced, key));
            }
            // What is below a misplaced key is part of the same mistake.
            !is_misplaced
        });
    }
    findings
}
