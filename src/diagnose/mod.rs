//! From facts about a cluster to findings and readiness. No I/O.

pub mod acceptance;
pub mod chain;
pub mod checklist;
pub mod rendered;
pub mod signatures;
pub mod support_bundle;
pub mod survey;
pub mod workload;
