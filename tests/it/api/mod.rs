//! On a real API server with made-up nodes, one behaviour a test. See tests/it/support/api/.

mod adoption;
mod charts;
mod components;
mod consent;
mod diagnosis;
mod helm;
mod install;
mod interruptions;
mod lease;
mod logins;
mod preflight;
mod released;
mod steps;
mod uninstall;
