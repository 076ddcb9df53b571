//! Removes what gpubundle and its release made, and restores what they changed.
//!
//! `facts` reads the cluster, `plan` decides, and `run` carries the plan out. Helm is not run: it and its hooks would
//! need the registry, and one hook deletes CRDs unasked.

pub mod adoption;
mod facts;
mod namespace;
mod nodes;
mod plan;
mod restore;
mod run;
#[cfg(test)]
mod tests;

pub use facts::Facts;
pub use plan::Removal;
