//! Whether a GPU, driver, OS, operator and Kubernetes go together, and what does. No I/O.

mod choice;
pub mod overview;
pub mod rules;
#[cfg(test)]
mod tests;

use serde::Serialize;

use crate::catalog::gpu_names::Family;
use crate::catalog::gpus::Modules;
use crate::catalog::{Arch, Dotted, Kernel, Os, Version};
use crate::finding::Finding;
pub use choice::{Preference, answer, nearest};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// NVIDIA lists all of it.
    Supported,
    /// Something is unlisted or unknown.
    Untested,
    Impossible,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// What is asked about. What is absent is not judged.
#[derive(Debug, Clone, Default)]
pub struct Stack {
    pub gpus: Vec<Family>,
    pub driver: Option<Dotted>,
    /// The operator does not manage the driver, so its image and its documentation do not matter.
    pub driver_is_on_hosts: bool,
    pub modules: Option<Modules>,
    pub os: Option<Os>,
    pub arch: Arch,
    pub kernels: Vec<Kernel>,
    pub operator: Option<Version>,
    /// In place of the chart's own.
    pub toolkit: Option<Version>,
    pub kubernetes: Option<Dotted>,
    pub containerd: Option<Dotted>,
    pub cuda: Option<Dotted>,
}

/// A finding with a source, and what it means for the whole. An ended branch is still `Supported`.
#[derive(Debug, Clone)]
pub struct Reason {
    pub verdict: Verdict,
    pub finding: Finding,
}

pub fn verdict(reasons: &[Reason]) -> Verdict {
    reasons
        .iter()
        .map(|reason| reason.verdict)
        .max()
        .unwrap_or(Verdict::Supported)
}
