//! What changed between two locks.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::contents;
use crate::format::Lock;
use crate::text::{join, table};
use crate::values;

#[derive(Debug, Serialize)]
pub struct Change {
    /// `selection`, `value`, `program`, `image` or `package`.
    pub kind: &'static str,
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

const KINDS: [&str; 5] = ["selection", "value", "program", "image", "package"];

/// By position in `KINDS` and name, every version of each thing.
fn inventory(lock: &Lock) -> BTreeMap<(usize, String), BTreeSet<String>> {
    let mut all = BTreeMap::<_, BTreeSet<_>>::new();
    let mut add = |kind: usize, name: String, version: String| {
        all.entry((kind, name))
            .or_default()
            .insert(version.trim().to_owned())
    };
    for (name, value) in contents::facts(lock) {
        for item in value.split(", ") {
            add(0, name.clone(), item.into());
        }
    }
    values::walk(&lock.gpu_operator.values, &mut |key, value| {
        if !value.is_object() {
            add(1, key.to_string(), value.to_string());
        }
        value.is_object()
    });
    for (name, version, input) in contents::programs(lock) {
        add(
            2,
            name.into(),
            format!(
                "{} ({})",
                version.unwrap_or_default(),
                input.content.digest.short()
            ),
        );
    }
    for locked in contents::images(lock) {
        let image = &locked.reference;
        add(
            3,
            format!("{}/{}", image.host, image.repository),
            format!("{} ({})", join(&image.tag, ""), locked.top().digest.short()),
        );
    }
    for package in lock.packages() {
        add(
            4,
            package.name.clone(),
            format!(
                "{} ({})",
                package.version,
                package.input.content.digest.short()
            ),
        );
    }
    all
}

pub fn between(old: &Lock, new: &Lock) -> Vec<Change> {
    let (old, new, none) = (inventory(old), inventory(new), BTreeSet::new());
    let change = |key: &(usize, String)| {
        let [old, new] = [&old, &new].map(|side| side.get(key).unwrap_or(&none));
        let only = |side: &BTreeSet<String>, other| {
            Some(join(side.difference(other), ", ")).filter(|text| !text.is_empty())
        };
        (old != new).then(|| Change {
            kind: KINDS[key.0],
            name: key.1.clone(),
            old: only(old, new),
            new: only(new, old),
        })
    };
    old.keys()
        .chain(new.keys())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .filter_map(change)
        .collect()
}

pub fn text(changes: &[Change]) -> String {
    let row = |change: &Change| {
        let (mark, detail) = match (&change.old, &change.new) {
            (Some(old), Some(new)) => ('~', format!("{old} -> {new}")),
            (None, new) => ('+', join(new, "")),
            (old, None) => ('-', join(old, "")),
        };
        [
            format!("{mark} {}", change.kind),
            format!("{}: {detail}", change.name),
        ]
    };
    if changes.is_empty() {
        "no difference".into()
    } else {
        table(changes.iter().map(row))
    }
}
