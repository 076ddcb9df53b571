//! A lock, set out for people and for their tools. No I/O.

pub mod contents;
pub mod diff;
pub mod html;
pub mod sbom;
