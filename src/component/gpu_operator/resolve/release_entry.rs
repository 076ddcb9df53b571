//! Writes a chart's entry for vendor-manifests/operator-releases.toml.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::catalog::{Version, releases};
use crate::error::{Error, Result};
use crate::values::{self, Chart, Key};

/// Returns the entry as TOML. It has what differs from the release before.
pub fn write(chart: &Chart) -> Result<String> {
    let version: Version = chart.version.parse()?;
    let defaults = image_defaults(chart);
    let previous_release = releases::versions().filter(|other| *other < version).max();
    let previous = previous_release
        .and_then(releases::defaults)
        .unwrap_or_default();

    let mut entry = format!("\n[[release]]\nversion = \"{version}\"\n");
    let removed: Vec<_> = previous
        .keys()
        .filter(|key| !defaults.contains_key(**key))
        .collect();
    if !removed.is_empty() {
        entry += "removed = [\n";
        for key in removed {
            entry += &format!("  \"{key}\",\n");
        }
        entry += "]\n";
    }
    entry += "[release.values]\n";
    for (key, value) in &defaults {
        if previous.get(key.as_str()) == Some(&value) {
            continue;
        }
        let value = toml::Value::try_from(value)
            .map_err(|error| Error::failed(format!("`{key}`: {error}")).because(error))?;
        entry += &format!("\"{key}\" = {value}\n");
    }
    Ok(entry)
}

/// Returns the defaults that decide images: those at the keys that the table knows, and those of any image triple.
fn image_defaults(chart: &Chart) -> BTreeMap<String, Value> {
    let mut keys: Vec<String> = releases::keys().map(str::to_owned).collect();
    values::walk(&chart.defaults, &mut |key, node| {
        if node["repository"].is_string() && node["image"].is_string() {
            for part in ["enabled", "repository", "image", "version"] {
                keys.push(key.child(part).to_string());
            }
        }
        node.is_object()
    });
    let mut defaults = BTreeMap::new();
    for key in keys {
        let value = match values::get(&chart.defaults, &Key::dotted(&key)) {
            Value::Null => continue,
            Value::Array(runtime_classes) => runtime_classes.iter().map(artifact_of).collect(),
            value => value.clone(),
        };
        defaults.insert(key, value);
    }
    defaults
}

/// The only list among the keys is that of Kata's runtime classes, and of each only the artifact is an image.
fn artifact_of(runtime_class: &Value) -> Value {
    json!({"artifacts": {"url": runtime_class["artifacts"]["url"]}})
}
