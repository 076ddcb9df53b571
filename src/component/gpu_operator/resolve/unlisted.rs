//! Finds the values that look like an image and have no rule, as in a newer chart or in the user's `extraObjects`.

use serde_json::Value;

use crate::catalog::rules::{Form, RULES};
use crate::values::{self, Key};

/// This place in the values seems to name an image.
pub struct Unlisted {
    pub key: Key,
    pub form: Form,
    /// Neither this place nor any above it has `enabled: false`.
    pub is_enabled: bool,
}

/// Returns each place that seems to name an image, and that the rules do not know.
pub fn find(effective: &Value) -> Vec<Unlisted> {
    let mut found = Vec::new();
    let mut known: Vec<Key> = RULES
        .component
        .iter()
        .map(|rule| Key::dotted(&rule.key))
        .collect();
    values::walk(effective, &mut |key, node| {
        if let Some(form) = form_of(key, node, &known) {
            found.push(Unlisted {
                key: key.clone(),
                form,
                is_enabled: is_enabled(effective, key),
            });
            known.push(key.clone());
        }
        true
    });
    found
}

/// Returns the form in which `node` names an image, unless it is part of one of the `known` images.
fn form_of(key: &Key, node: &Value, known: &[Key]) -> Option<Form> {
    if known.contains(key) {
        return None;
    }
    if has_text(node, "repository") && has_text(node, "image") {
        return Some(Form::Triple);
    }
    if has_text(node, "repository") && has_text(node, "tag") {
        return Some(Form::Tagged);
    }
    let parent = parent_of(key);
    let is_kata_artifact = key.last_name() == "url" && parent.last_name() == "artifacts";
    let may_be_image = key.last_name() == "image" || is_kata_artifact;
    let is_reference = node.as_str().is_some_and(|text| text.contains(['/', ':']));
    if may_be_image && is_reference && !known.contains(&parent) {
        return Some(Form::Whole);
    }
    None
}

fn has_text(node: &Value, name: &str) -> bool {
    node[name].as_str().is_some_and(|text| !text.is_empty())
}

fn is_enabled(effective: &Value, key: &Key) -> bool {
    (0..=key.0.len()).all(|depth| {
        let ancestor = Key(key.0[..depth].to_vec());
        values::get(effective, &ancestor)["enabled"] != false
    })
}

/// Returns the key one level up. The root is its own parent.
pub fn parent_of(key: &Key) -> Key {
    let mut parent = key.clone();
    parent.0.pop();
    parent
}
