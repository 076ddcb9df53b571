//! Explains a registry's "no".

use reqwest::{Response, StatusCode};
use serde_json::Value;

use super::{Credentials, Registry};
use crate::catalog::refusals;
use crate::error::{Error, Kind};
use crate::net::failure;
use crate::oci::Host;
use crate::text::{excerpt, join};

/// The registry's own words. Of a web page only the title is kept.
fn reason(body: &str) -> String {
    if let Ok(tree) = serde_json::from_str::<Value>(body) {
        let errors = tree["errors"]
            .as_array()
            .cloned()
            .unwrap_or_else(|| vec![tree]);
        let words = errors
            .iter()
            .flat_map(|error| ["code", "message", "details"].map(|key| error[key].as_str()));
        return excerpt(&join(words.flatten(), " "));
    }
    match body.split_once("<title>") {
        Some((_, title)) => format!(
            "a web page titled \"{}\"",
            excerpt(title.split('<').next().unwrap_or_default())
        ),
        None if body.contains('<') => "a web page".into(),
        None => excerpt(body),
    }
}

impl Registry {
    pub(super) async fn refusal(&self, response: Response) -> Error {
        let (status, kind, host) = (
            response.status(),
            failure::kind_of(&response),
            Host::of(response.url()),
        );
        let body = self.net.body(response, 64 << 10).await.unwrap_or_default();
        let mut reason = reason(&String::from_utf8_lossy(&body));
        if let Some(
            Credentials::Password {
                password: secret, ..
            }
            | Credentials::IdentityToken(secret),
        ) = &self.credentials
            && secret.len() > 3
        {
            reason = reason.replace(secret, "***");
        }
        let answer = if reason.is_empty() {
            status.to_string()
        } else {
            format!("{status}: {reason}")
        };
        let known = refusals::hint(self.host.as_str(), &reason);
        match (kind, &self.credentials) {
            _ if let Some(hint) = known => Error::new(kind, format!("{host} answered {answer}")).hint(hint),
            (Kind::Denied, None) => Error::new(
                kind,
                format!("{} refused access without a login ({answer})", self.host),
            )
            .hint(format!(
                "check the name; if it is right, give `--username` with `--password-stdin`, or run `docker login {}`",
                self.host
            )),
            (Kind::Denied, Some(login)) => {
                let who = if let Credentials::Password { username, .. } = login {
                    format!("`{username}`")
                } else {
                    "the stored token".into()
                };
                Error::new(kind, format!("{} refused the login of {who} ({answer})", self.host))
                    .hint("check the user name and password, and that this account may use the repository")
            }
            _ if status == StatusCode::BAD_REQUEST && self.is_plain_http() && reason.contains("HTTPS") => {
                Error::failed(format!("{host} speaks HTTPS, not plain HTTP"))
                    .hint("leave out `--plain-http`, and give `--ca-file` if its CA is private")
            }
            _ => Error::new(kind, format!("{host} answered {answer}")),
        }
    }
}
