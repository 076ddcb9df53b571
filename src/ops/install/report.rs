//! What an install did, and what of it was seen to work.

use serde::Serialize;

use crate::component::gpu_operator::readiness::gpu_nodes;
use crate::facts::Node;
use crate::text::join;

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub name: &'static str,
    pub applied: bool,
    pub proven: bool,
    /// What was done, and why.
    pub action: String,
    /// What was seen, or why nothing could be.
    pub evidence: String,
}

impl Outcome {
    pub fn new(name: &'static str, applied: bool, action: impl Into<String>) -> Self {
        Self {
            name,
            applied,
            proven: false,
            action: action.into(),
            evidence: String::new(),
        }
    }

    pub fn seen(self, proven: bool, evidence: impl Into<String>) -> Self {
        Self {
            proven,
            evidence: evidence.into(),
            ..self
        }
    }

    pub fn text(&self) -> String {
        let verdict = match (self.evidence.is_empty(), self.proven) {
            (true, _) => String::new(),
            (false, true) => format!("\n    proven: {}", self.evidence),
            (false, false) => format!("\n    not proven: {}", self.evidence),
        };
        format!("  {}: {}{verdict}", self.name, self.action)
    }
}

#[derive(Serialize)]
pub struct Report {
    pub release: String,
    pub namespace: String,
    pub revision: u32,
    pub operator: String,
    pub nodes: Vec<NodeReport>,
    pub workarounds: Vec<Outcome>,
    pub test: Outcome,
    /// What GPU pods must give as `runtimeClassName`.
    pub runtime_class: Option<String>,
    /// None for a first install.
    pub plan: Option<super::upgrade::ReleaseDiff>,
}

#[derive(Serialize)]
pub struct NodeReport {
    pub name: String,
    pub allocatable: std::collections::BTreeMap<String, u64>,
}

pub fn nodes(nodes: &[Node]) -> Vec<NodeReport> {
    gpu_nodes(nodes)
        .map(|node| NodeReport {
            name: node.name.clone(),
            allocatable: node.gpus.clone(),
        })
        .collect()
}

impl Report {
    pub fn text(&self) -> String {
        let node = |node: &NodeReport| {
            let gpus = join(
                node.allocatable
                    .iter()
                    .map(|(name, count)| format!("{count} {name}")),
                ", ",
            );
            format!(
                "  {}: {}",
                node.name,
                if gpus.is_empty() { "ready" } else { &gpus }
            )
        };
        let class = self
            .runtime_class
            .as_ref()
            .map(|class| format!("\nGPU pods on this cluster need `runtimeClassName: {class}`."))
            .unwrap_or_default();
        format!(
            "Installed GPU Operator {} in namespace {} (revision {})\nGPU nodes\n{}\nWorkarounds\n{}\nTest\n{}{class}",
            self.operator,
            self.namespace,
            self.revision,
            join(self.nodes.iter().map(node), "\n"),
            join(self.workarounds.iter().map(Outcome::text), "\n"),
            self.test.text(),
        )
    }
}
