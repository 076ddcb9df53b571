//! What holds up something that we wait for.

use super::Pod;

#[derive(Debug, Clone)]
pub struct NotReady {
    pub what: String,
    /// The pod whose events and log say more.
    pub pod: Option<Pod>,
    /// The object whose events say more, when there is no pod.
    pub uid: Option<String>,
    /// NFD has seen every node and found no GPU: waiting will not help.
    pub no_gpus: bool,
}

impl NotReady {
    pub fn new(what: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            pod: None,
            uid: None,
            no_gpus: false,
        }
    }

    pub fn on_pod(pod: &Pod) -> Self {
        let node = pod
            .node
            .as_ref()
            .map(|node| format!(" on {node}"))
            .unwrap_or_default();
        Self {
            pod: Some(pod.clone()),
            uid: Some(pod.uid.clone()),
            ..Self::new(format!("pod {}{node} is {}", pod.name, pod.state))
        }
    }
}
