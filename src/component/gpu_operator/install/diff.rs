//! What an install would do to a release that is there already. No I/O.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::mig;
use super::operator::GpuOperator;
use crate::catalog::rules::RULES;
use crate::catalog::{Version, releases};
use crate::component::gpu_operator::readiness::is_operand;
use crate::error::Result;
use crate::facts::cluster::{HelmRecord, LiveFacts};
use crate::facts::{Pod, Snapshot};
use crate::finding::Finding;
use crate::text::{count, excerpt, join, redact, unique};
use crate::values::{self, Key};

/// The values that end up in the driver's pod.
const DRIVER_KEYS: [&str; 6] = [
    "driver.",
    "gds.",
    "gdrcopy.",
    "daemonsets.",
    "hostPaths.",
    "operator.version",
];
const IMAGE_PARTS: [&str; 4] = ["repository", "image", "version", "tag"];
const PODS_SHOWN: usize = 40;

#[derive(Serialize)]
pub struct ReleaseDiff {
    /// The chart, the operator and the driver.
    pub versions: Vec<Change>,
    pub values: Vec<Change>,
    /// Nodes.
    pub driver_restarts: Vec<String>,
    pub mig_changes: Vec<String>,
    /// As `namespace/name`.
    pub evictions: Vec<String>,
}

#[derive(Serialize)]
pub struct Change {
    key: String,
    from: String,
    to: String,
}

/// A list counts as one value, as it does for Helm.
fn leaves(tree: &Value) -> BTreeMap<String, (Key, &Value)> {
    let mut leaves = BTreeMap::new();
    values::walk(tree, &mut |key, node| {
        if !node.is_object() {
            leaves.insert(key.to_string(), (key.clone(), node));
        }
        node.is_object()
    });
    leaves
}

/// The settings of a release that was installed by hand: all but its images, and what only repeats its chart.
pub fn adopted(record: &HelmRecord) -> Value {
    let names_image = |key: &str| {
        RULES.component.iter().any(|rule| {
            IMAGE_PARTS
                .iter()
                .any(|part| key == format!("{}.{part}", rule.key))
        })
    };
    let mut kept = json!({});
    for (name, (key, value)) in leaves(&record.values) {
        if !names_image(&name) && values::get(&record.defaults, &key) != value {
            values::set(&mut kept, &key, value.clone());
        }
    }
    kept
}

fn operator(record: &HelmRecord) -> Option<Version> {
    Version::leading(values::text(&record.values, "operator.version"))
        .or(Version::leading(&record.app_version))
}

/// The newest release of each line that lies between two others, in the order of travel.
fn path(from: Version, to: Version) -> Vec<Version> {
    let line = |version: Version| (version.0, version.1);
    let between = releases::lines()
        .into_iter()
        .filter(|other| line(from.min(to)) < *other && *other < line(from.max(to)));
    let mut path: Vec<_> = between
        .filter_map(|other| {
            releases::versions()
                .filter(|version| line(*version) == other)
                .max()
        })
        .collect();
    if to < from {
        path.reverse();
    }
    path
}

pub fn refusals(record: &HelmRecord, design: &GpuOperator) -> Vec<Finding> {
    let (Some(from), to) = (operator(record), design.resolved.operator) else {
        return Vec::new();
    };
    let (steps, key) = (path(from, to), "driver.nvidiaDriverCRD.enabled");
    let moves = design.resolved.is_on(key)
        && !values::is_on(&record.values, key)
        && record.values["driver"]["enabled"] != false;
    let since = RULES.driver_crd_migration_since;
    let findings = [
        (!steps.is_empty()).then(|| {
            Finding::of("release-line-skipped")
                .with("from", from)
                .with("to", to)
                .with("path", join(steps, ", "))
        }),
        (moves && (from != to || to < since))
            .then(|| Finding::of("driver-crd-move").with("since", since)),
    ];
    findings.into_iter().flatten().collect()
}

/// The values that either release sets and that differ. `effective` has the new chart's defaults too.
fn changed_values(record: &HelmRecord, given: &Value, effective: &Value) -> Vec<Change> {
    let old = values::merged(&record.defaults, &record.values);
    // The trees are redacted whole, since a value's parent or sibling may be what marks it as secret.
    let mut secrets = Vec::new();
    let mut redacted = |tree: &Value| {
        let mut tree = tree.clone();
        secrets.extend(redact::tree(&mut tree));
        tree
    };
    let old_redacted = redacted(&old);
    let given_redacted = redacted(given);
    let effective_redacted = redacted(effective);
    let show = |tree: &Value, key: &Key| {
        let text = match values::get(tree, key) {
            Value::String(text) if !text.is_empty() => text.clone(),
            other => other.to_string(),
        };
        excerpt(&redact::copies(&text, &secrets))
    };

    let mut keys = leaves(&record.values);
    keys.extend(leaves(given));
    let mut changes = Vec::new();
    for (name, (key, _)) in keys {
        let is_given = !values::get(given, &key).is_null();
        let (new, new_redacted) = if is_given {
            (given, &given_redacted)
        } else {
            (effective, &effective_redacted)
        };
        if values::get(&old, &key) != values::get(new, &key) {
            changes.push(Change {
                key: name,
                from: show(&old_redacted, &key),
                to: show(new_redacted, &key),
            });
        }
    }
    changes
}

/// Tells whether a ConfigMap of the drivers gains a key. That changes their mounts, and so restarts them.
fn gains_config_keys(operator: &GpuOperator, live: &LiveFacts) -> Result<bool> {
    for wanted in operator.repo_config_maps(None)? {
        let (Some(existing), Some(data)) = (
            live.objects.get(&wanted.reference()),
            wanted.body["data"].as_object(),
        ) else {
            continue;
        };
        if data.keys().any(|key| existing.body["data"][key].is_null()) {
            return Ok(true);
        }
    }
    Ok(false)
}

impl ReleaseDiff {
    /// Compares what is deployed with what is to be.
    pub fn new(
        record: &HelmRecord,
        design: &GpuOperator,
        snapshot: &Snapshot,
        live: &LiveFacts,
    ) -> Result<Self> {
        let chart = design.bundle.chart.chart.version.as_str();
        let remounts = gains_config_keys(design, live)?;
        let was = values::merged(&record.defaults, &record.values);
        let changes = changed_values(record, &design.release.values, &design.resolved.effective);
        let driver = |tree: &Value| {
            if tree["driver"]["enabled"] == false {
                "on the hosts"
            } else {
                values::text(tree, "driver.version")
            }
            .to_owned()
        };
        let versions = [
            ("chart", record.chart.clone(), chart.into()),
            (
                "operator",
                join(operator(record), ""),
                design.resolved.operator.to_string(),
            ),
            ("driver", driver(&was), driver(&design.resolved.effective)),
        ];

        let reaches_driver = |change: &Change| {
            DRIVER_KEYS
                .iter()
                .any(|start| change.key.starts_with(start))
                && !change.key.starts_with("driver.upgradePolicy")
        };
        let restarts = remounts || record.chart != chart || changes.iter().any(reaches_driver);
        let drivers = snapshot
            .pods
            .iter()
            .filter(|pod| restarts && is_operand(pod, "nvidia-driver"));
        let unfinished = snapshot
            .nodes
            .iter()
            .filter(|node| node.upgrade_state().is_some());
        let mut driver_restarts = unique(
            drivers
                .filter_map(|pod| pod.node.clone())
                .chain(unfinished.map(|node| node.name.clone())),
        );
        driver_restarts.sort();
        let mig_changes: Vec<_> = snapshot
            .nodes
            .iter()
            .filter(|node| mig::due_layout(node, design).is_some())
            .map(|node| node.name.clone())
            .collect();
        let is_hit = |pod: &&Pod| {
            pod.node
                .as_ref()
                .is_some_and(|node| driver_restarts.contains(node) || mig_changes.contains(node))
        };
        Ok(Self {
            versions: versions
                .into_iter()
                .map(|(key, from, to)| Change {
                    key: key.into(),
                    from,
                    to,
                })
                .collect(),
            evictions: live
                .gpu_pods
                .iter()
                .filter(is_hit)
                .map(|pod| format!("{}/{}", pod.namespace, pod.name))
                .collect(),
            values: changes,
            driver_restarts,
            mig_changes,
        })
    }

    /// Names the nodes whose GPU pods must make room.
    pub fn disrupted_nodes(&self) -> impl Iterator<Item = &String> {
        self.driver_restarts.iter().chain(&self.mig_changes)
    }

    pub fn text(&self) -> String {
        let line = |Change { key, from, to }: &Change| {
            if from == to {
                format!("{key} stays {to}")
            } else {
                format!("{key}: {from} -> {to}")
            }
        };
        // Every node is shown, as consent to evict covers those that were.
        let list = |items: &[String]| {
            if items.is_empty() {
                "none".into()
            } else {
                items.join(", ")
            }
        };
        let pods = match self.evictions.len() {
            all if all > PODS_SHOWN => format!(
                "{} (+{})",
                list(&self.evictions[..PODS_SHOWN]),
                all - PODS_SHOWN
            ),
            _ => list(&self.evictions),
        };
        let lines = self
            .versions
            .iter()
            .map(line)
            .chain([format!("{} changed", count(self.values.len(), "value"))]);
        // A secret that changes looks the same on both sides.
        let lines = lines.chain(
            self.values
                .iter()
                .map(|Change { key, from, to }| format!("  {key}: {from} -> {to}")),
        );
        let mig = (!self.mig_changes.is_empty()).then(|| {
            format!(
                "nodes whose GPUs are divided anew: {}",
                list(&self.mig_changes)
            )
        });
        let effects = [format!(
            "nodes whose driver restarts: {}",
            list(&self.driver_restarts)
        )]
        .into_iter()
        .chain(mig);
        join(
            lines
                .chain(effects)
                .chain([format!("GPU pods that would be evicted: {pods}")]),
            "\n",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_has_one_release_of_each_line_between() {
        let path =
            |from: &str, to: &str| join(path(from.parse().unwrap(), to.parse().unwrap()), " ");
        assert_eq!(path("v24.9.0", "v25.3.4"), "");
        assert_eq!(path("v24.9.0", "v26.3.0"), "v25.3.4 v25.10.1");
        assert_eq!(path("v26.3.0", "v24.9.2"), "v25.10.1 v25.3.4");
        assert_eq!(path("v26.3.1", "v26.11.0"), "v26.7.0");
    }

    #[test]
    fn a_plan_names_the_secrets_that_change_and_shows_none() {
        let values = |secret: &str| {
            json!({
                "ngcApiKey": secret,
                "driver": {"env": [{"name": "UBUNTU_PRO_TOKEN", "value": format!("a\"b\\{secret}")}]},
                "extraObjects": [{"kind": "Secret", "stringData": {"file": format!("one\n{secret}\n")}}],
                "note": format!("made with {secret}"),
            })
        };
        let record = HelmRecord {
            defaults: json!({}),
            values: values("hunter-old"),
            ..HelmRecord::default()
        };
        let upgrade = ReleaseDiff {
            values: changed_values(&record, &values("hunter-new"), &values("hunter-new")),
            versions: Vec::new(),
            driver_restarts: Vec::new(),
            mig_changes: Vec::new(),
            evictions: Vec::new(),
        };
        let text = upgrade.text();
        assert!(
            !text.contains("hunter") && !json!(upgrade).to_string().contains("hunter"),
            "{text}"
        );
        assert!(
            text.contains("4 values changed") && text.contains("ngcApiKey: *** -> ***"),
            "{text}"
        );
        assert!(text.contains("UBUNTU_PRO_TOKEN"), "{text}");
        assert_eq!(redact::secrets(&text), text);
    }

    #[test]
    fn adoption_keeps_settings_and_drops_images_and_old_defaults() {
        let values = json!({"driver": {"repository": "old.example", "version": "1", "env": [{"name": "A"}]}, "cdi": {"enabled": false}});
        let record = HelmRecord {
            defaults: json!({"cdi": {"enabled": false}}),
            values,
            ..HelmRecord::default()
        };
        assert_eq!(
            adopted(&record),
            json!({"driver": {"env": [{"name": "A"}]}})
        );
    }
}
