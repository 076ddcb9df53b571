//! Remembers where a large upload stands, so that the next run can go on with it.
//!
//! Losing or misreading a note costs only time: the registry checks the digest at the end.

use std::env;
use std::path::PathBuf;

use url::Url;

use crate::files;
use crate::oci::{Digest, Host};

const SMALLEST_REMEMBERED: u64 = 32 << 20;

pub struct Note(Option<PathBuf>);

impl Note {
    pub fn about(host: &Host, repository: &str, digest: Digest, size: u64) -> Self {
        let folder = |name: &str| {
            env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        let cache = folder("XDG_CACHE_HOME")
            .or_else(|| Some(folder("HOME")?.join(".cache")))
            .filter(|_| size >= SMALLEST_REMEMBERED);
        Self(cache.map(|cache| {
            cache
                .join("gpubundle/uploads")
                .join(Digest::of(format!("{host} {repository} {digest}")).hex())
        }))
    }

    pub fn read(&self) -> Option<Url> {
        fs_err::read_to_string(self.0.as_ref()?).ok()?.parse().ok()
    }

    pub fn write(&self, session: Option<&Url>) {
        match (&self.0, session) {
            (Some(path), Some(session)) => {
                drop(files::write_from(path, session.as_str().as_bytes(), 0o600))
            }
            (Some(path), None) => drop(fs_err::remove_file(path)),
            (None, _) => {}
        }
    }
}
