//! Decides what goes with each component other than the GPU Operator.

use super::facts::OtherComponent;
use crate::messages::t;
use crate::object::{Object, kinds};
use crate::plan::{Plan, delete_and_wait};

/// The removal of one component.
pub struct OtherRemoval {
    name: String,
    /// The objects that go, in order.
    pub objects: Vec<Object>,
    /// What is left in the cluster, and why.
    pub stays: Vec<String>,
}

/// `home` is the operator's namespace, whose fate is decided elsewhere.
pub fn removals(others: &[OtherComponent], home: &str) -> Vec<OtherRemoval> {
    others.iter().map(|other| removal(other, home)).collect()
}

fn removal(other: &OtherComponent, home: &str) -> OtherRemoval {
    let mut objects = Vec::new();
    let mut stays = Vec::new();
    for object in &other.released.rendered {
        let is_our_hook = object.is_hook() && object.is_in(&other.release.namespace);
        if !object.is_in_release(&other.release) && !is_our_hook {
            continue;
        }
        if object.is_kept_by_helm() {
            stays.push(t!(uninstall_kept_by_helm, object));
        } else if object.kind == kinds::VOLUME_CLAIM {
            stays.push(t!(uninstall_volume_stays, object));
        } else {
            objects.push(object.clone());
        }
    }
    objects.extend(other.inventory.iter().rev().cloned());
    objects.extend(other.released.records.iter().cloned());
    if other.release.namespace != home {
        stays.push(t!(
            uninstall_other_namespace_stays,
            namespace = other.release.namespace,
            component = other.name
        ));
    }
    OtherRemoval {
        name: other.name.clone(),
        objects,
        stays,
    }
}

/// Adds the steps of these removals to a plan.
pub fn add_steps(removals: &[OtherRemoval], plan: &mut Plan) {
    for removal in removals.iter().rev() {
        plan.add_for(&removal.name, delete_and_wait(&removal.objects));
    }
}
