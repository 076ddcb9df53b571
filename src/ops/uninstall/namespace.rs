//! Whether the namespace can go. It goes only if we made it, and nothing of anyone else's would go with it. No I/O.

use std::collections::BTreeSet;

use serde_json::Value;

use super::restore::Restore;
use crate::catalog::rules::RULES;
use crate::error::Result;
use crate::facts::nfd;
use crate::kube::original::Original;
use crate::kube::{describe, uid};
use crate::object::own::{ENFORCE, is_ours};
use crate::values::text;

/// Owners of these kinds are always in the namespace of what they own.
const LOCAL_OWNERS: [&str; 7] = [
    "Deployment",
    "ReplicaSet",
    "DaemonSet",
    "Job",
    "Pod",
    "Service",
    "ServiceAccount",
];

pub enum Fate {
    Goes(Value),
    Stays(Restore),
}

impl Fate {
    /// `going` has the uids of all that is removed.
    pub fn of(
        home: &Value,
        contents: &Result<Vec<Value>>,
        going: &BTreeSet<String>,
        has_release: bool,
    ) -> Self {
        let reason = match contents {
            _ if !is_ours(home) => "gpubundle did not make it".into(),
            Err(error) => error.message.clone(),
            Ok(contents) => {
                let others = foreign(contents, going);
                // A Deployment says more than one of its pods.
                match others
                    .iter()
                    .find(|object| owners(object).next().is_none())
                    .or(others.first())
                {
                    Some(other) => {
                        format!("it has {}, which gpubundle did not make", describe(other))
                    }
                    None => return Self::Goes(home.clone()),
                }
            }
        };
        let mut restore = Restore::of_record(home);
        restore.left.push(format!("stays: {reason}"));
        let is_privileged = home["metadata"]["labels"][ENFORCE] == "privileged";
        if is_privileged && is_ours(home) {
            restore
                .left
                .push(format!("label {ENFORCE}=privileged stays with it"));
        } else if is_privileged && has_release && Original::of(home).is_none() {
            restore.left.push(format!(
                "label {ENFORCE}=privileged stays, as there is no record of its old value"
            ));
        }
        Self::Stays(restore)
    }
}

pub fn owners(object: &Value) -> impl Iterator<Item = &Value> {
    object["metadata"]["ownerReferences"]
        .as_array()
        .into_iter()
        .flatten()
}

pub fn has_owner_in(object: &Value, uids: &BTreeSet<String>) -> bool {
    owners(object).any(|owner| uids.contains(text(owner, "uid")))
}

/// What the operator's, NFD's and GPU feature discovery's pods write with no owner that would take it along.
pub fn is_leftover(object: &Value, has_nfd: bool) -> bool {
    let name = text(object, "metadata.name");
    let node = object["metadata"]["labels"][format!("{}node-name", nfd::NOTES)].as_str();
    match text(object, "kind") {
        "Lease" => {
            name == RULES.leader_lease || (has_nfd && name == "nfd-master.nfd.kubernetes.io")
        }
        "NodeFeature" => node.is_some_and(|node| {
            (has_nfd && name == node) || name.starts_with("nvidia-features-for-")
        }),
        _ => false,
    }
}

/// What Kubernetes itself keeps in a namespace.
fn is_built_in(object: &Value) -> bool {
    let name = text(object, "metadata.name");
    let account = object["metadata"]["annotations"]["kubernetes.io/service-account.name"].as_str();
    match text(object, "kind") {
        "Event" | "Endpoints" => true,
        "ConfigMap" => name == "kube-root-ca.crt",
        "ServiceAccount" => name == "default",
        // Before 1.24, each service account gets one.
        "Secret" => account.is_some_and(|account| name.starts_with(&format!("{account}-token-"))),
        _ => false,
    }
}

/// The objects that would still be there after all of `going` has gone, with all that it owns.
pub fn foreign<'a>(contents: &'a [Value], going: &BTreeSet<String>) -> Vec<&'a Value> {
    let mut present: Vec<&Value> = contents.iter().collect();
    present.retain(|object| {
        !going.contains(&uid(object))
            && !is_built_in(object)
            && object["metadata"]["deletionTimestamp"].is_null()
    });
    // Each round takes away what the garbage collector would: the objects whose owners have all gone.
    loop {
        let alive: BTreeSet<String> = present.iter().map(|object| uid(object)).collect();
        let has_gone = |owner: &Value| {
            let uid = text(owner, "uid");
            going.contains(uid)
                || (LOCAL_OWNERS.contains(&text(owner, "kind")) && !alive.contains(uid))
        };
        let before = present.len();
        present.retain(|object| owners(object).next().is_none() || !owners(object).all(has_gone));
        if present.len() == before {
            return present;
        }
    }
}
