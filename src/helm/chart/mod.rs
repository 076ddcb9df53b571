//! Getting a chart, and reading its archive.

mod archive;
mod repository;

use std::path::PathBuf;
use std::str::FromStr;

use url::Url;

use crate::error::{Error, Result};
use crate::files;
use crate::net;
use crate::net::Net;
pub use archive::{Archive, MAX_BYTES};
pub use repository::from_repository;

/// A file named on the command line, here or on a server.
#[derive(Debug, Clone)]
pub enum FileOrUrl {
    File(PathBuf),
    Url(Url),
}

impl FromStr for FileOrUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.contains("://") {
            net::parse_url(text).map(Self::Url)
        } else {
            Ok(Self::File(text.into()))
        }
    }
}

pub struct Fetched {
    pub origin: String,
    pub archive: Archive,
}

impl Fetched {
    fn new(origin: String, bytes: Vec<u8>) -> Result<Self> {
        Ok(Self {
            archive: Archive::parse(bytes).map_err(|error| error.context(&origin))?,
            origin,
        })
    }
}

pub async fn load(source: &FileOrUrl, net: &Net) -> Result<Fetched> {
    match source {
        FileOrUrl::File(path) if path.is_dir() => Err(Error::usage(format!(
            "{} is a folder, not a packaged chart",
            path.display()
        ))
        .hint("give NVIDIA's gpu-operator-VERSION.tgz, or make one with `helm package`")),
        FileOrUrl::File(path) => {
            let fetched = Fetched::new(path.display().to_string(), files::read(path, MAX_BYTES)?)?;
            Ok(Fetched {
                origin: files::name_of(path),
                ..fetched
            })
        }
        FileOrUrl::Url(url) => Fetched::new(
            net::public(url),
            net.fetch(url, MAX_BYTES)
                .await
                .map_err(|error| error.or_hint("check `--chart`"))?,
        ),
    }
}
