//! Fills the Kubernetes objects in templates/.
//!
//! Substitution happens in the parsed tree, never in the YAML text, so no value can change the structure.

use serde_json::Value;

use super::yaml;
use crate::error::Result;

/// Replaces each scalar `$name` with `arguments[name]`. A null argument removes its key.
pub fn fill(template: &str, arguments: &Value) -> Result<Value> {
    let mut tree = yaml::parse(template)?;
    substitute(&mut tree, arguments);
    Ok(tree)
}

fn substitute(node: &mut Value, arguments: &Value) {
    match node {
        Value::String(text) => {
            if let Some(name) = text.strip_prefix('$') {
                *node = arguments[name].clone();
            }
        }
        Value::Array(items) => {
            for item in items {
                substitute(item, arguments);
            }
        }
        Value::Object(map) => {
            for value in map.values_mut() {
                substitute(value, arguments);
            }
            map.retain(|_, value| !value.is_null());
        }
        _ => {}
    }
}
