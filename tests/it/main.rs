//! Runs the binary against real registries, Helm, apt and Kubernetes. `tests/run` provides those.
#![allow(clippy::unwrap_used, clippy::print_stderr)]

mod apt;
mod base;
mod bundle;
mod compat;
mod connections;
mod delta;
mod dnf;
mod doctor;
mod faults;
mod harbor;
mod host_driver;
mod images;
mod lab;
mod pack;
mod paperwork;
mod platforms;
mod push;
mod release;
mod render;
mod resume;
mod serve;
mod signing;
mod split;
mod support;
mod usage;
