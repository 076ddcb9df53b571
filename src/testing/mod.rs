//! Helpers that only the unit tests use.

pub mod fuzz;
pub mod samples;
