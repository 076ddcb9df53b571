//! The API server's audit log: who wrote what, in the order in which the server got the requests.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::client::{KUBELET_AGENT, OPERATOR_AGENT, TEST_AGENT};
use crate::support::{Folder, eventually};

const LOG: &str = "audit.log";

/// A place in the audit log.
#[derive(Clone, Copy)]
pub struct Mark(usize);

/// A request to change something, whether or not it succeeded. A part that it lacks is empty.
#[derive(Clone, Debug)]
pub struct Write {
    pub verb: String,
    pub group: String,
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
    pub user_agent: String,
}

/// The program that sent a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Writer {
    Gpubundle,
    Helm,
    /// The test itself, through `Api::client` or kubectl.
    Test,
    StandInOperator,
    StandInKubelet,
    /// The API server or a controller.
    Kubernetes,
    Unknown,
}

impl Write {
    /// Tells the sender by its user agent.
    pub fn writer(&self) -> Writer {
        match self.user_agent.split('/').next().unwrap() {
            "gpubundle" => Writer::Gpubundle,
            "Helm" | "helm" => Writer::Helm,
            TEST_AGENT | "kubectl" => Writer::Test,
            OPERATOR_AGENT => Writer::StandInOperator,
            KUBELET_AGENT => Writer::StandInKubelet,
            "kube-apiserver" | "kube-controller-manager" => Writer::Kubernetes,
            _ => Writer::Unknown,
        }
    }

    fn from_event(event: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let object = &event["objectRef"];
        Self {
            verb: text(&event["verb"]),
            group: text(&object["apiGroup"]),
            resource: text(&object["resource"]),
            subresource: text(&object["subresource"]),
            namespace: text(&object["namespace"]),
            name: text(&object["name"]),
            user_agent: text(&event["userAgent"]),
        }
    }
}

/// Writes the policy into the server's folder, and returns the flags that turn the log on.
pub(super) fn configure(folder: &Folder) -> [String; 3] {
    let verbs = ["create", "update", "patch", "delete", "deletecollection"];
    let policy = json!({
        "apiVersion": "audit.k8s.io/v1", "kind": "Policy",
        "rules": [{"level": "Metadata", "verbs": verbs}],
    });
    let policy = folder.write("audit-policy.json", policy.to_string());
    [
        format!("--audit-policy-file={policy}"),
        format!("--audit-log-path={}", folder.path(LOG)),
        "--audit-log-mode=blocking".into(),
    ]
}

pub(super) fn mark(folder: &Folder) -> Mark {
    Mark(lines(folder).len())
}

/// The server logs a request before it acts, but may log the outcome after the client has it. So this waits for
/// the outcome of each request that has come in.
pub(super) fn writes_since(folder: &Folder, mark: Mark) -> Vec<Write> {
    let mut requests = events_since(folder, mark);
    requests.retain(|event| event["stage"] == "RequestReceived");
    eventually(|| {
        let mut outcomes = HashMap::new();
        for event in events_since(folder, mark) {
            if event["stage"] != "RequestReceived" {
                outcomes.insert(event["auditID"].clone(), Write::from_event(&event));
            }
        }
        requests
            .iter()
            .map(|request| outcomes.remove(&request["auditID"]))
            .collect()
    })
}

fn events_since(folder: &Folder, mark: Mark) -> Vec<Value> {
    lines(folder)[mark.0..]
        .iter()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Leaves out a last line that is still being written.
fn lines(folder: &Folder) -> Vec<String> {
    let log = std::fs::read_to_string(folder.path(LOG))
        .expect("only a cluster from `Api::start_audited` has an audit log");
    log.split_inclusive('\n')
        .filter(|line| line.ends_with('\n'))
        .map(String::from)
        .collect()
}
