//! The bundle file: an uncompressed tar that is an OCI image layout, written and read in place.

mod checked;
pub mod existing;
pub mod extract;
#[cfg(test)]
mod fuzz;
mod layout;
mod packages;
pub mod parts;
mod reader;
mod sign;
pub mod signature;
mod verify;
mod writer;

pub use layout::{DELTA_NOTE, INSTALLER, REPO_CONFIG_MAP, entry_span, header};
pub use reader::{Bundle, LockSource};
pub use writer::{Writer, fill};
