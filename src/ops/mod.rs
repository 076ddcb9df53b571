//! The workflows. Each takes options and returns a report.

pub mod agent;
pub mod check;
pub mod doctor;
pub mod install;
pub mod pack;
mod policy;
pub mod push;
pub mod serve;
pub mod uninstall;

pub use policy::Policy;
