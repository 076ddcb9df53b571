//! NVIDIA's GPU Operator: its images and values, its checks, its install and its readiness.

pub mod checks;
pub mod features;
pub mod install;
pub mod nodes;
pub mod readiness;
pub mod repo_config;
pub mod resolve;
pub mod runtime;
pub mod selection;
