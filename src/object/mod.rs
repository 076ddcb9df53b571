//! Kubernetes objects as data. No I/O.

pub mod own;
