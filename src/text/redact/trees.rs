//! Masks secrets in a tree, such as Helm's values or a Kubernetes object.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::table::Holds;
use super::{MASK, Span, escapes, find, mask, merged, shapes};

/// One step of the way to a value.
#[derive(Clone)]
pub enum Place {
    Name(String),
    Index(usize),
}

/// What was taken out of a tree. It has no `Debug`, so that nothing prints it by mistake.
pub struct Secret {
    pub path: Vec<Place>,
    pub text: String,
}

/// Masks the secrets in a tree, and returns them. The tree keeps its shape.
pub fn tree(tree: &mut Value) -> Vec<Secret> {
    let mut walk = Walk::default();
    walk.visit(tree, Holds::NoSecret);
    walk.found
}

#[derive(Default)]
struct Walk {
    path: Vec<Place>,
    found: Vec<Secret>,
}

impl Walk {
    /// `holds` is what the node's name, or a field beside it, says of it.
    fn visit(&mut self, node: &mut Value, holds: Holds) {
        match node {
            Value::Object(map) => self.visit_map(map, holds),
            Value::Array(items) => self.visit_list(items, holds),
            Value::String(text) if holds.covers(text) => self.take(node),
            Value::String(text) => self.take_spans(text, find(text, escapes::MAX_DEPTH)),
            Value::Number(_) if holds == Holds::Secret => self.take(node),
            _ => {}
        }
    }

    fn visit_map(&mut self, map: &mut Map<String, Value>, holds: Holds) {
        let is_secret_object = map.get("kind").is_some_and(|kind| kind == "Secret");
        let holds_of_value = match variable_name(map) {
            Some(name) if holds == Holds::NoSecret => Holds::of(name),
            _ => holds,
        };
        let parent = match self.path.last() {
            Some(Place::Name(name)) => name.clone(),
            _ => String::new(),
        };
        for (name, child) in map {
            self.path.push(Place::Name(name.clone()));
            match (name.as_str(), child) {
                ("data" | "stringData", Value::Object(entries)) if is_secret_object => {
                    self.visit_data(entries)
                }
                ("value", child) => self.visit(child, holds_of_value),
                // A number under such a name is an amount of a resource.
                (_, Value::Number(_)) if name.contains('/') => {}
                (_, child) => self.visit(child, Holds::of_entry(&parent, name)),
            }
            self.path.pop();
        }
    }

    fn visit_data(&mut self, entries: &mut Map<String, Value>) {
        for (name, entry) in entries {
            self.path.push(Place::Name(name.clone()));
            self.visit(entry, Holds::Secret);
            self.path.pop();
        }
    }

    fn visit_list(&mut self, items: &mut [Value], holds: Holds) {
        let secret_arguments = secret_arguments(items);
        for (index, item) in items.iter_mut().enumerate() {
            let holds = if secret_arguments.contains(&index) {
                Holds::Secret
            } else {
                holds
            };
            self.path.push(Place::Index(index));
            self.visit(item, holds);
            self.path.pop();
        }
    }

    fn take(&mut self, node: &mut Value) {
        let text = match std::mem::replace(node, MASK.into()) {
            Value::String(text) => text,
            other => other.to_string(),
        };
        self.found.push(Secret {
            path: self.path.clone(),
            text,
        });
    }

    fn take_spans(&mut self, text: &mut String, spans: Vec<Span>) {
        let spans = merged(spans);
        for span in &spans {
            self.found.push(Secret {
                path: self.path.clone(),
                text: text[span.clone()].to_owned(),
            });
        }
        *text = mask(text, spans);
    }
}

/// Returns the indexes of the secrets in a list that may be a command, where one argument tells what the next one is.
fn secret_arguments(items: &[Value]) -> BTreeSet<usize> {
    let mut command = String::new();
    let mut starts = Vec::new();
    for item in items {
        starts.push(command.len());
        command += item.as_str().unwrap_or("-");
        command.push(' ');
    }
    shapes::find(&command)
        .iter()
        .filter_map(|span| starts.binary_search(&span.start).ok())
        .collect()
}

/// Returns the name of a `name` and `value` pair. A toleration or a taint has a `key` and a `value` too, but is no variable.
fn variable_name(map: &Map<String, Value>) -> Option<&str> {
    if map.contains_key("effect") || map.contains_key("operator") {
        return None;
    }
    map.get("name").or(map.get("key"))?.as_str()
}
