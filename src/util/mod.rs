//! Small helpers for asynchronous work.

pub mod concurrent;
pub mod signals;
