//! What runs on a node.

pub mod child;
pub mod dev_links;
pub mod probe;
