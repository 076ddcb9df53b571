//! Gets a chart from a file, a URL or a Helm repository, and reads its archive.

mod archive;
mod repository;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use url::Url;

use crate::error::{Error, Result};
use crate::files;
use crate::messages::t;
use crate::net;
use crate::net::Net;
pub use archive::{Archive, Crds, MAX_BYTES};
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

/// A chart, with the file name or URL that a lock records for it.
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

/// Reads or downloads the chart that `--chart` names.
pub async fn load(source: &FileOrUrl, net: &Net) -> Result<Fetched> {
    match source {
        FileOrUrl::File(path) => load_file(path),
        FileOrUrl::Url(url) => {
            let bytes = net
                .fetch(url, MAX_BYTES)
                .await
                .map_err(|error| error.or_hint(t!(chart_url_hint)))?;
            Fetched::new(net::public(url), bytes)
        }
    }
}

fn load_file(path: &Path) -> Result<Fetched> {
    if path.is_dir() {
        let message = t!(chart_is_folder, path = path.display());
        return Err(Error::usage(message).hint(t!(chart_is_folder_hint)));
    }
    let bytes = files::read(path, MAX_BYTES)?;
    Ok(Fetched {
        origin: files::name_of(path),
        archive: Archive::parse(bytes).map_err(|error| error.context(path.display()))?,
    })
}
