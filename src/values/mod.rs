//! Helm values as a tree: keys, look-ups and merging.

mod chart;
pub mod secrets;
pub mod set;

use std::fmt;

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::text::{blame_lookalike, yaml};
pub use chart::Chart;

#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    Name(String),
    Index(usize),
}

/// A place in the tree, such as `toolkit.env[0].name`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Key(pub Vec<Step>);

impl Key {
    pub fn dotted(text: &str) -> Self {
        Self(
            text.split('.')
                .map(|name| Step::Name(name.into()))
                .collect(),
        )
    }

    pub fn child(&self, name: &str) -> Self {
        self.then(Step::Name(name.into()))
    }

    pub fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn last_name(&self) -> &str {
        match self.0.last() {
            Some(Step::Name(name)) => name,
            _ => "",
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(position, step)| match step {
                Step::Name(name) => write!(f, "{}{name}", if position == 0 { "" } else { "." }),
                Step::Index(index) => write!(f, "[{index}]"),
            })
    }
}

/// Reads a values file.
pub fn parse(text: &str) -> Result<Value> {
    match yaml::parse(text)
        .map_err(|error| blame_lookalike(error, text).or_hint("mend that line"))?
    {
        Value::Null => Ok(json!({})),
        tree @ Value::Object(_) => Ok(tree),
        _ => Err(blame_lookalike(
            Error::usage("it does not hold Helm values")
                .hint("the top level must be `key: value` lines"),
            text,
        )),
    }
}

/// Null where there is nothing.
pub fn get<'a>(tree: &'a Value, key: &Key) -> &'a Value {
    key.0.iter().fold(tree, |node, step| match step {
        Step::Name(name) => &node[name],
        Step::Index(index) => &node[index],
    })
}

pub fn text<'a>(tree: &'a Value, key: &str) -> &'a str {
    get(tree, &Key::dotted(key)).as_str().unwrap_or_default()
}

/// Truth as in a Helm template.
pub fn is_on(tree: &Value, key: &str) -> bool {
    match get(tree, &Key::dotted(key)) {
        Value::Null => false,
        Value::Bool(on) => *on,
        Value::String(text) => !text.is_empty(),
        other => *other != 0,
    }
}

/// Creates whatever leads to `key`, replacing anything of another shape.
pub fn set(tree: &mut Value, key: &Key, value: Value) {
    let place = key.0.iter().fold(tree, |node, step| match step {
        Step::Name(name) => {
            if !node.is_object() {
                *node = json!({});
            }
            &mut node[name]
        }
        Step::Index(index) => {
            let mut items = if let Value::Array(items) = node.take() {
                items
            } else {
                Vec::new()
            };
            items.resize(items.len().max(index + 1), Value::Null);
            *node = items.into();
            &mut node[index]
        }
    });
    *place = value;
}

/// Maps merge; anything else replaces. A null is kept, since it tells Helm to drop the chart's default.
pub fn merge(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.iter()
                .for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (base, over) => *base = over.clone(),
    }
}

pub fn merged(base: &Value, over: &Value) -> Value {
    let mut tree = base.clone();
    merge(&mut tree, over);
    tree
}

/// Visits every node, parents first. `visit` returns whether to go below the node.
pub fn walk<'a>(tree: &'a Value, visit: &mut impl FnMut(&Key, &'a Value) -> bool) {
    fn descend<'a>(node: &'a Value, key: &Key, visit: &mut impl FnMut(&Key, &'a Value) -> bool) {
        if !visit(key, node) {
            return;
        }
        for (name, child) in node.as_object().into_iter().flatten() {
            descend(child, &key.child(name), visit);
        }
        for (index, child) in node.as_array().into_iter().flatten().enumerate() {
            descend(child, &key.then(Step::Index(index)), visit);
        }
    }
    descend(tree, &Key::default(), visit);
}
