//! From facts about a cluster to findings and readiness. No I/O.

pub mod acceptance;
pub mod chain;
pub mod checklist;
pub mod dossier;
pub mod facts;
pub mod host;
pub mod nfd;
pub mod nodes;
pub mod readiness;
pub mod rendered;
pub mod runtime;
pub mod signatures;
pub mod survey;
pub mod workload;
