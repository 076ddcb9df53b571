//! Which of a node's labels, annotations and cordons are ours to undo. No I/O.

use std::collections::BTreeMap;

use crate::catalog::rules::RULES;
use crate::component::gpu_operator::install::mig::CORDON_LABEL;
use crate::facts::{UPGRADE_LABEL, nfd};
use crate::format::mig;
use crate::object::Object;
use crate::object::original::Original;
use crate::plan::NodeRules;
use crate::plan::restore::Restore;
use crate::values::text;

/// The start of the operator's annotations on a node.
const UPGRADE_NOTES: &str = "nvidia.com/gpu-driver-upgrade";
/// The operator's note that a node was cordoned before its upgrade began.
const WAS_CORDONED: &str = "nvidia.com/gpu-driver-upgrade.node-initial-state.unschedulable";
/// In these states of an upgrade, the operator has not cordoned the node.
const BEFORE_CORDON: [&str; 4] = ["", "upgrade-done", "upgrade-required", "cordon-required"];

/// The rules by which one uninstall takes the nodes back.
#[derive(Clone)]
pub struct Rules {
    /// A release of ours has run, and so its operator may have labelled the nodes.
    pub has_release: bool,
    pub removes_nfd: bool,
    /// The nodes' labels were recorded before the first install.
    pub were_recorded: bool,
    /// The labels that others' DaemonSets select nodes by, each with one such DaemonSet.
    pub needed: BTreeMap<String, String>,
}

/// Removing such a label would delete that DaemonSet's pods.
pub fn selected_labels<'a>(
    daemon_sets: impl Iterator<Item = &'a Object>,
) -> BTreeMap<String, String> {
    let mut labels = BTreeMap::new();
    for set in daemon_sets {
        let pod = &set.body["spec"]["template"]["spec"];
        for key in pod["nodeSelector"]
            .as_object()
            .into_iter()
            .flat_map(|selector| selector.keys())
        {
            labels.insert(key.clone(), set.reference().with_namespace());
        }
        let affinity =
            &pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        for term in affinity["nodeSelectorTerms"]
            .as_array()
            .into_iter()
            .flatten()
        {
            for expression in term["matchExpressions"].as_array().into_iter().flatten() {
                if !["DoesNotExist", "NotIn"].contains(&text(expression, "operator")) {
                    labels.insert(
                        text(expression, "key").into(),
                        set.reference().with_namespace(),
                    );
                }
            }
        }
    }
    labels
}

/// Undoes only what gpubundle itself did to a node: its labels and its cordon.
pub fn undo_own_changes(node: &Object) -> Restore {
    let mut restore = Restore::of_record(node);
    restore.uncordons =
        restore.labels.remove(CORDON_LABEL).is_some() && node.body["spec"]["unschedulable"] == true;
    restore
}

/// A `false` opts the node out, and only people write that.
fn is_operators(key: &str, value: &str) -> bool {
    match key.strip_prefix("nvidia.com/gpu.deploy.") {
        Some(operand) => {
            value != "false" && RULES.deploy_labels.iter().any(|known| known == operand)
        }
        None => RULES.node_labels.iter().any(|known| known == key),
    }
}

impl NodeRules for Rules {
    fn restore(&self, node: &Object) -> Restore {
        let mut restore = undo_own_changes(node);
        if self.has_release {
            self.remove_release_labels(&mut restore);
            lift_upgrade_cordon(&mut restore);
            restore.remove_annotations(|key| {
                key.starts_with(UPGRADE_NOTES) || (self.removes_nfd && key.starts_with(nfd::NOTES))
            });
        }
        restore
    }
}

impl Rules {
    fn remove_release_labels(&self, restore: &mut Restore) {
        let found = Original::of(&restore.object).unwrap_or_default().found;
        let of_nfd = if self.removes_nfd {
            nfd::listed_labels(&restore.object)
        } else {
            Vec::new()
        };
        for (key, value) in restore.labels.clone() {
            // The operator sets this on a node that has no layout. People also set it, to undo one.
            let is_default_layout = key == mig::CONFIG_LABEL && value == mig::DISABLED;
            let is_our_layout = key == mig::CONFIG_LABEL && value.starts_with(mig::NAME_PREFIX);
            if !(is_default_layout
                || is_our_layout
                || is_operators(&key, &value)
                || of_nfd.contains(&key))
            {
                continue;
            }
            if let Some(before) = found.get(&key) {
                // The driver manager pauses an operand through its label. Any other new value may be a person's.
                if value.starts_with("paused-") || is_our_layout {
                    restore.labels.insert(key, before.clone());
                }
            } else if is_default_layout && !self.were_recorded {
                restore.left.push(format!(
                    "label {key}={value} stays, as there is no record of who set it"
                ));
            } else if let Some(user) = self.needed.get(&key) {
                restore
                    .left
                    .push(format!("label {key} stays, as {user} selects nodes by it"));
            } else {
                restore.labels.remove(&key);
            }
        }
    }
}

/// An operator that is gone will never finish its upgrade.
fn lift_upgrade_cordon(restore: &mut Restore) {
    let node = &restore.object;
    if restore.uncordons || node.body["spec"]["unschedulable"] != true {
        return;
    }
    let state = node.label(UPGRADE_LABEL).unwrap_or_default();
    if !BEFORE_CORDON.contains(&state) && node.annotation(WAS_CORDONED).is_none() {
        restore.uncordons = true;
    } else {
        restore.left.push(
            "the cordon stays, as there is no record that gpubundle or the operator set it".into(),
        );
    }
}
