//! Installs a bundle. `Design::new` decides everything and does nothing, so that `--dry-run` and
//! `--render` show exactly what `apply` carries out.

pub mod apply;
pub mod found;
pub mod gpu_test;
pub mod job;
pub mod logins;
pub mod materials;
pub mod nudge;
pub mod ownership;
pub mod preflight;
pub mod probe;
pub mod render;
pub mod report;
pub mod upgrade;
pub mod wait;
mod workarounds;
