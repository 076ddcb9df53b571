//! Parses, joins and shows URLs. It does no I/O.

use url::Url;

use crate::error::{Error, Result};
use crate::messages::t;
use crate::oci::Host;
use crate::text::redact;

/// Returns a URL without its login, its query and any well-known token in its path, fit for a message or a lock.
pub fn public(url: &Url) -> String {
    let path = redact::secrets(url.path());
    format!("{}://{}{path}", url.scheme(), Host::of(url))
}

/// Parses an HTTP or HTTPS URL. The error does not quote the text, which may hold a password.
pub fn parse_url(text: &str) -> Result<Url> {
    match Url::parse(text.trim()) {
        Ok(url) if ["http", "https"].contains(&url.scheme()) => Ok(url),
        Ok(_) => Err(Error::usage(t!(net_url_scheme))),
        Err(error) => Err(Error::usage(t!(net_url_scheme)).because(error)),
    }
}

/// Returns `path` below the folder that `base` names, with or without its last slash.
pub fn below(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}
