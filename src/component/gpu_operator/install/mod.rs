//! What an install does for the GPU Operator.

pub mod mig;
pub mod package_source;
pub mod plan;
pub mod pools;
