//! Respells the user's values the way the chart spells them, where Helm would silently misread them.

use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::text::nearest;
use crate::values::Chart;
use crate::values::Key;

/// Helm or the chart's templates read these although values.yaml lacks them.
const UNLISTED_KEYS: [&str; 3] = ["global", "nameOverride", "fullnameOverride"];

pub fn to_chart(overrides: &mut Value, chart: &Chart) -> Result<Vec<Finding>> {
    respell(overrides, &chart.defaults, &Key::default())?;
    let known = || {
        chart
            .defaults
            .as_object()
            .into_iter()
            .flat_map(Map::keys)
            .map(String::as_str)
    };
    let unknown = overrides
        .as_object()
        .into_iter()
        .flat_map(Map::keys)
        .filter(|key| {
            chart.complete
                && !UNLISTED_KEYS.contains(&key.as_str())
                && !known().any(|name| name == *key)
        });
    let finding = |key: &String| {
        Finding::of("value-unknown")
            .with("key", key)
            .with("nearest", nearest(key, known()).unwrap_or_default())
    };
    Ok(unknown.map(finding).collect())
}

fn respell(given: &mut Value, default: &Value, key: &Key) -> Result<()> {
    let wrong = |expected: &str| {
        Err(
            Error::usage(format!("the value `{key}` must be {expected}"))
                .hint("compare it with the chart's values.yaml"),
        )
    };
    match (&mut *given, default) {
        (Value::Object(map), _) if !default.is_boolean() => respell_map(map, default, key)?,
        (Value::Array(items), _) if key.last_name() == "env" => {
            items.iter_mut().for_each(quote_variable)
        }
        (Value::Null | Value::Bool(_), Value::Bool(_)) | (Value::Null, _) => {}
        (_, Value::Bool(_)) => match given
            .to_string()
            .trim_matches(['"', ' '])
            .to_lowercase()
            .as_str()
        {
            "true" | "yes" | "on" | "1" => *given = true.into(),
            "false" | "no" | "off" | "0" => *given = false.into(),
            _ => return wrong("true or false"),
        },
        (_, Value::Object(map)) if !map.is_empty() => return wrong("a map of keys"),
        _ => {}
    }
    Ok(())
}

fn respell_map(map: &mut Map<String, Value>, default: &Value, key: &Key) -> Result<()> {
    for (name, mut value) in std::mem::take(map) {
        let spelled = default
            .as_object()
            .filter(|known| !known.contains_key(&name))
            .and_then(|known| known.keys().find(|known| known.eq_ignore_ascii_case(&name)));
        let name = spelled.cloned().unwrap_or(name);
        respell(&mut value, &default[&name], &key.child(&name))?;
        crate::values::merge(map.entry(name).or_insert(Value::Null), &value);
    }
    // NVIDIA's tags start with `v` where the chart's do; another repository's need not.
    let tagged_with_v = default["version"]
        .as_str()
        .is_some_and(|version| version.starts_with('v'));
    if tagged_with_v
        && !map.contains_key("repository")
        && let Some(Value::String(version)) = map.get_mut("version")
    {
        *version = with_v(version);
    }
    Ok(())
}

/// `24.9.0` and `V24.9.0` give `v24.9.0`.
pub fn with_v(version: &str) -> String {
    let digits = version.trim().trim_start_matches(['v', 'V']);
    if digits.starts_with(|c: char| c.is_ascii_digit()) && digits.contains('.') {
        format!("v{digits}")
    } else {
        version.to_owned()
    }
}

/// The API server refuses `value: true` in an environment variable.
fn quote_variable(variable: &mut Value) {
    if let Some(value) = variable
        .get_mut("value")
        .filter(|value| value.is_boolean() || value.is_number())
    {
        *value = value.to_string().into();
    }
}
