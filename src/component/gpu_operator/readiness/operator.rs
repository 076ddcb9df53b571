//! Recognises the operator's pods, and points to the operator when it has not done its part.

use crate::facts::{NotReady, Pod, Snapshot};
use crate::messages::t;

/// The operator's own pod has this `app` label.
pub const OPERATOR_APP: &str = "gpu-operator";

/// Tells whether `pod` is one of the pods of `app`.
///
/// A driver's `app` label varies with its kernel and pool; its component label does not.
pub fn is_operand(pod: &Pod, app: &str) -> bool {
    ["app", "app.kubernetes.io/component"]
        .into_iter()
        .filter_map(|key| pod.labels.get(key))
        .any(|name| is_name_of(app, name))
}

/// The operator adds `-daemonset` to some of its names.
pub fn is_name_of(app: &str, name: &str) -> bool {
    name == app || name.strip_suffix("-daemonset") == Some(app)
}

/// When the operator has not done its part, its own log and the ClusterPolicy say why.
pub fn waiting_for_operator(mut reason: String, snapshot: &Snapshot) -> NotReady {
    if let Some(policy) = &snapshot.policy
        && let Some(error) = &policy.error
    {
        reason = t!(readiness_with_policy_error, reason, error);
    }
    let operator = snapshot.pods.iter().find(|pod| {
        let app = pod.labels.get("app");
        !pod.finished && app.is_some_and(|app| app == OPERATOR_APP)
    });
    NotReady {
        pod: operator.cloned(),
        ..NotReady::new(reason)
    }
}
