//! Turns a registry's error response into a message for the user, with a [`RegistryError`] as its cause.

use std::fmt;

use reqwest::{Response, StatusCode};
use serde_json::Value;

use super::{Credentials, Registry};
use crate::catalog::refusals;
use crate::error::{Error, Kind};
use crate::messages::t;
use crate::net::failure;
use crate::oci::Host;
use crate::text::excerpt;

const MAX_BODY_BYTES: u64 = 64 << 10;
/// Masking a shorter secret would garble ordinary words.
const SHORTEST_MASKED_SECRET: usize = 4;

/// This is what a registry answered, in the form that code may ask about.
#[derive(Debug)]
pub struct RegistryError {
    pub status: StatusCode,
    /// The error codes of the distribution protocol, such as `DIGEST_INVALID`.
    pub codes: Vec<String>,
}

impl RegistryError {
    /// Returns whether an upload's session is gone, or its bytes were damaged on the way.
    pub fn is_spoiled_upload(&self) -> bool {
        self.status == StatusCode::NOT_FOUND
            || self
                .codes
                .iter()
                .any(|code| code == "DIGEST_INVALID" || code.starts_with("BLOB_UPLOAD"))
    }
}

impl fmt::Display for RegistryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.status)?;
        for code in &self.codes {
            write!(f, " {code}")?;
        }
        Ok(())
    }
}

impl std::error::Error for RegistryError {}

/// This is what the body of an error response says.
#[derive(Debug, Default, PartialEq)]
struct ErrorBody {
    /// The registry's own words. Of a web page only the title is kept.
    reason: String,
    codes: Vec<String>,
}

impl ErrorBody {
    fn parse(body: &str) -> Self {
        if let Ok(tree) = serde_json::from_str(body) {
            return Self::from_json(&tree);
        }
        let reason = if let Some((_, rest)) = body.split_once("<title>") {
            let title = excerpt(rest.split('<').next().unwrap_or_default());
            t!(registry_web_page_titled, title)
        } else if body.contains('<') {
            t!(registry_web_page)
        } else {
            excerpt(body)
        };
        Self {
            reason,
            ..Self::default()
        }
    }

    fn from_json(tree: &Value) -> Self {
        // A token service may send one error, with no list around it.
        let errors = match tree["errors"].as_array() {
            Some(errors) => errors.as_slice(),
            None => std::slice::from_ref(tree),
        };
        let mut words = Vec::new();
        let mut codes = Vec::new();
        for error in errors {
            codes.extend(error["code"].as_str().map(excerpt));
            for key in ["code", "message", "details"] {
                words.extend(error[key].as_str());
            }
        }
        Self {
            reason: excerpt(&words.join(" ")),
            codes,
        }
    }

    /// Masks our own secret, which some servers quote back.
    fn mask(&mut self, secret: &str) {
        if secret.len() < SHORTEST_MASKED_SECRET {
            return;
        }
        self.reason = self.reason.replace(secret, "***");
        self.codes.retain(|code| !code.contains(secret));
    }
}

impl Registry {
    /// Explains a response whose status is not a success.
    pub(super) async fn status_error(&self, response: Response) -> Error {
        let status = response.status();
        let kind = failure::kind_of(&response);
        // It may be a token service or a store of blobs, and not the registry itself.
        let host = Host::of(response.url());
        let bytes = self.net.body(response, MAX_BODY_BYTES).await;
        let mut body = ErrorBody::parse(&String::from_utf8_lossy(&bytes.unwrap_or_default()));
        if let Some(credentials) = &self.credentials {
            body.mask(credentials.secret());
        }
        let ErrorBody { reason, codes } = body;
        let answer = if reason.is_empty() {
            status.to_string()
        } else {
            format!("{status}: {reason}")
        };
        // Go's and nginx's servers say so in their own words, and have no code for it.
        let wants_https =
            status == StatusCode::BAD_REQUEST && self.is_plain_http() && reason.contains("HTTPS");

        let error = if let Some(hint) = refusals::hint(self.host.as_str(), &reason) {
            Error::new(kind, t!(registry_status, host, answer)).hint(hint)
        } else if kind == Kind::Denied {
            self.access_denied(&answer)
        } else if wants_https {
            Error::failed(t!(registry_speaks_https, host)).hint(t!(registry_speaks_https_hint))
        } else {
            Error::new(kind, t!(registry_status, host, answer))
        };
        error.because(RegistryError { status, codes })
    }

    fn access_denied(&self, answer: &str) -> Error {
        let host = &self.host;
        let Some(credentials) = &self.credentials else {
            return Error::new(Kind::Denied, t!(registry_login_needed, host, answer))
                .hint(t!(registry_login_needed_hint, host));
        };
        let message = match credentials {
            Credentials::Password { username, .. } => {
                t!(registry_password_refused, host, username, answer)
            }
            Credentials::IdentityToken(_) => t!(registry_token_refused, host, answer),
        };
        Error::new(Kind::Denied, message).hint(t!(registry_login_refused_hint))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_gives_its_codes_and_its_words_but_not_its_markup() {
        let json = r#"{"errors": [{"code": "DIGEST_INVALID", "message": "no match"}]}"#;
        let expected = ErrorBody {
            reason: "DIGEST_INVALID no match".into(),
            codes: vec!["DIGEST_INVALID".into()],
        };
        assert_eq!(ErrorBody::parse(json), expected);
        assert_eq!(
            ErrorBody::parse("<html><title>Sign in</title>").reason,
            "a web page titled \"Sign in\""
        );
        assert_eq!(ErrorBody::parse("<p>Sign in").reason, "a web page");
    }
}
