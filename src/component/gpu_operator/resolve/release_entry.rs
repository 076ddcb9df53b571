//! A chart's entry for vendor-manifests/operator-releases.toml.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::catalog::{Version, releases};
use crate::error::{Error, Result};
use crate::text::join;
use crate::values;
use crate::values::Chart;
use crate::values::Key;

/// Of Kata's runtime classes, only the artifacts are images.
fn deciding(value: &Value) -> Value {
    let artifact =
        |class: &Value| serde_json::json!({"artifacts": {"url": class["artifacts"]["url"]}});
    value.as_array().map_or(value.clone(), |classes| {
        classes.iter().map(artifact).collect()
    })
}

/// What differs from the release before it, among the keys that the table knows and any new image triple.
pub fn write(chart: &Chart) -> Result<String> {
    let version: Version = chart.version.parse()?;
    let mut keys: Vec<String> = releases::keys().map(str::to_owned).collect();
    values::walk(&chart.defaults, &mut |key, node| {
        if node["repository"].is_string() && node["image"].is_string() {
            keys.extend(
                ["enabled", "repository", "image", "version"]
                    .map(|part| key.child(part).to_string()),
            );
        }
        node.is_object()
    });
    let found = keys.iter().map(|key| {
        (
            key.as_str(),
            deciding(values::get(&chart.defaults, &Key::dotted(key))),
        )
    });
    let now: BTreeMap<&str, Value> = found.filter(|(_, value)| !value.is_null()).collect();
    let before = releases::versions()
        .filter(|other| *other < version)
        .max()
        .and_then(releases::defaults)
        .unwrap_or_default();
    let removed = join(
        before
            .keys()
            .filter(|key| !now.contains_key(*key))
            .map(|key| format!("  \"{key}\",\n")),
        "",
    );
    let mut entry = format!("\n[[release]]\nversion = \"{version}\"\n");
    entry.extend((!removed.is_empty()).then(|| format!("removed = [\n{removed}]\n")));
    entry += "[release.values]\n";
    for (key, value) in now
        .iter()
        .filter(|(key, value)| before.get(*key) != Some(value))
    {
        let value = toml::Value::try_from(value)
            .map_err(|error| Error::failed(format!("`{key}`: {error}")))?;
        entry += &format!("\"{key}\" = {value}\n");
    }
    Ok(entry)
}
