//! The change that takes a node or a namespace back, as a patch and in words. No I/O.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::facts::Labels;
use crate::kube::original;
use crate::kube::original::{Original, labels_of};
use crate::values::text;

pub struct Restore {
    pub object: Value,
    /// The labels that it is to have.
    pub labels: Labels,
    /// The annotations that go.
    pub annotations: Vec<String>,
    pub uncordons: bool,
    /// What is left alone, and why.
    pub left: Vec<String>,
}

impl Restore {
    /// Undoes the changes that are recorded on the object, and removes the record.
    pub fn of_record(object: &Value) -> Self {
        let labels = Original::of(object)
            .unwrap_or_default()
            .undo(&labels_of(object));
        let mut restore = Self {
            object: object.clone(),
            labels,
            annotations: Vec::new(),
            uncordons: false,
            left: Vec::new(),
        };
        restore.remove_annotations(|key| key == original::ANNOTATION);
        restore
    }

    pub fn remove_annotations(&mut self, goes: impl Fn(&str) -> bool) {
        let Some(annotations) = self.object["metadata"]["annotations"].as_object() else {
            return;
        };
        self.annotations
            .extend(annotations.keys().filter(|key| goes(key)).cloned());
    }

    /// A label that goes has no value.
    fn changed_labels(&self) -> BTreeMap<String, Option<&String>> {
        let mut now = labels_of(&self.object);
        now.retain(|key, value| self.labels.get(key) != Some(value));
        now.into_keys()
            .map(|key| (key.clone(), self.labels.get(&key)))
            .collect()
    }

    /// None if there is nothing to change.
    pub fn patch(&self) -> Option<Value> {
        let labels = self.changed_labels();
        if labels.is_empty() && self.annotations.is_empty() && !self.uncordons {
            return None;
        }
        let annotations: BTreeMap<_, _> = self
            .annotations
            .iter()
            .map(|key| (key, Value::Null))
            .collect();
        let mut patch = json!({"metadata": {"labels": labels, "annotations": annotations}});
        if self.uncordons {
            patch["spec"] = json!({"unschedulable": null});
        }
        Some(patch)
    }

    fn changes(&self) -> Vec<String> {
        let mut changes = Vec::new();
        let mut removed = Vec::new();
        for (key, value) in self.changed_labels() {
            match value {
                Some(value) => changes.push(format!("set label {key} back to {value}")),
                None => removed.push(key),
            }
        }
        if self.uncordons {
            changes.push("uncordon".into());
        }
        if !removed.is_empty() {
            changes.push(format!("remove labels {}", removed.join(", ")));
        }
        if !self.annotations.is_empty() {
            changes.push(format!(
                "remove annotations {}",
                self.annotations.join(", ")
            ));
        }
        changes
    }
}

pub fn changes<'a>(restores: impl Iterator<Item = &'a Restore>) -> Vec<String> {
    grouped(restores, Restore::changes)
}

pub fn left<'a>(restores: impl Iterator<Item = &'a Restore>) -> Vec<String> {
    grouped(restores, |restore| restore.left.clone())
}

/// Most nodes are alike, so each sentence stands once, after the names of all that it is about.
fn grouped<'a>(
    restores: impl Iterator<Item = &'a Restore>,
    sentences: fn(&Restore) -> Vec<String>,
) -> Vec<String> {
    let mut groups = BTreeMap::<_, Vec<&str>>::new();
    for restore in restores {
        for sentence in sentences(restore) {
            let kind = text(&restore.object, "kind").to_lowercase();
            groups
                .entry((kind, sentence))
                .or_default()
                .push(text(&restore.object, "metadata.name"));
        }
    }
    let mut lines = Vec::new();
    for ((kind, sentence), names) in groups {
        let plural = if names.len() > 1 { "s" } else { "" };
        let colon = if sentence.starts_with("stays") {
            ""
        } else {
            ":"
        };
        lines.push(format!(
            "{kind}{plural} {}{colon} {sentence}",
            names.join(", ")
        ));
    }
    lines
}
