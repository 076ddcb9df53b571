//! Notes what is ours when it is made, and what others' objects were like before we changed them.

use std::collections::BTreeSet;

use super::operator::GpuOperator;
use crate::component::Context;
use crate::component::gpu_operator::{features, repo_config};
use crate::error::Result;
use crate::facts::nfd;
use crate::format::mig;
use crate::object::original::Original;
use crate::object::own::{self, DEV_LINKS, ENFORCE, PACKAGES, PULL_SECRET, REPO_KEY_SECRET};
use crate::object::{Labels, Object, ObjectRef, kinds};
use crate::plan::{Patch, Step};

/// The operator and NFD set labels with these prefixes, and so do people.
const SHARED_PREFIXES: [&str; 2] = ["nvidia.com/", "feature.node.kubernetes.io/"];

/// With `psa.enabled`, the operator would set all three itself, and keep no note of their old values.
fn namespace_labels(operator: &GpuOperator) -> Labels {
    let mut keys = vec![ENFORCE];
    if operator.resolved.sets_pod_security_labels() {
        keys.extend([
            "pod-security.kubernetes.io/audit",
            "pod-security.kubernetes.io/warn",
        ]);
    }
    keys.into_iter()
        .map(|key| (key.into(), "privileged".into()))
        .collect()
}

/// Returns the steps that make the namespace, or that let the operator's pods into one that is there.
///
/// A first install also records the nodes' labels, so that `uninstall` can tell them from the operator's.
pub fn namespace_steps(operator: &GpuOperator, context: &Context<'_>) -> Result<Vec<Step>> {
    let Context { facts, live, .. } = context;
    let mut steps = Vec::new();
    let mut namespace = own::namespace(operator.namespace())?;
    match live.objects.get(&namespace.reference()) {
        Some(existing) => namespace = existing.clone(),
        None => {
            own::mark_ours(&mut namespace);
            steps.push(Step::Apply(namespace.clone()));
        }
    }
    let labels = namespace_labels(operator);
    let mut original = Original::of(&namespace).unwrap_or_default();
    if facts.state.is_none() {
        // Where an operator has run already, its labels cannot be told from those of the site.
        original.nodes_recorded = facts.deployed.is_none() && facts.snapshot.policy.is_none();
        if original.nodes_recorded {
            steps.push(Step::Patch(
                live.nodes.iter().filter_map(record_labels).collect(),
            ));
        }
    } else if labels
        .iter()
        .all(|(key, value)| namespace.label(key) == Some(value))
    {
        return Ok(steps);
    }
    let patch = original.patch(&namespace, &labels);
    steps.push(Step::Patch(vec![Patch {
        object: namespace.reference(),
        patch,
    }]));
    Ok(steps)
}

/// Returns the patch that records a node's shared labels, unless its record has just those.
fn record_labels(node: &Object) -> Option<Patch> {
    let mut found = node.labels();
    found.retain(|key, _| SHARED_PREFIXES.iter().any(|prefix| key.starts_with(prefix)));
    // What another NFD has set is listed on the node already.
    for key in nfd::listed_labels(node) {
        found.remove(&key);
    }
    let mut original = Original::of(node).unwrap_or_default();
    if original.found == found {
        return None;
    }
    original.found = found;
    Some(Patch {
        object: node.reference(),
        patch: original.patch(node, &Labels::new()),
    })
}

/// Finds what the inventory may lack: an older binary keeps none, and a run can be killed before it saves one.
///
/// Only the names that an install could make count, because a user's copy of an object has the label too.
pub fn unrecorded_inventory(labelled: &[Object]) -> BTreeSet<ObjectRef> {
    let config_map_prefixes = [mig::NAME_PREFIX, features::DASHBOARD];
    let mut inventory = BTreeSet::new();
    for object in labelled {
        let name = object.name();
        let is_known = object.kind == kinds::NVIDIA_DRIVER
            || [
                PULL_SECRET,
                REPO_KEY_SECRET,
                PACKAGES,
                DEV_LINKS,
                repo_config::CONFIG_MAP,
            ]
            .contains(&name)
            || (object.kind == kinds::CONFIG_MAP
                && config_map_prefixes
                    .iter()
                    .any(|prefix| name.starts_with(prefix)));
        if is_known {
            inventory.insert(object.reference());
        }
    }
    inventory
}
