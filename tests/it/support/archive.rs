//! A signed stand-in for Ubuntu's archive, on loopback. See tests/lab/archive.

use std::process::Command;

use super::http::Server;
use super::{Folder, Run, command};

pub struct Archive {
    pub folder: Folder,
    server: Server,
}

impl Archive {
    pub fn new() -> Self {
        let folder = Folder::new();
        Self {
            server: Server::files(folder.path("")),
            folder,
        }
    }

    pub fn url(&self) -> String {
        self.server.url("/ubuntu")
    }

    pub fn keyring(&self) -> String {
        self.folder.path("keys/keyring.gpg")
    }

    /// `place` is a folder of this archive, the suite, and perhaps a component.
    pub fn script(&self, place: &[&str]) -> Command {
        let mut script = command("tests/lab/archive");
        script
            .args([self.folder.path("keys"), self.folder.path(place[0])])
            .args(&place[1..]);
        script
    }

    pub fn add(&self, suite: &str, lines: &str) {
        self.script(&["ubuntu", suite])
            .feed(&format!("{lines}\n"))
            .exits(0);
    }
}
