//! Answering a registry's challenge with a password or a token.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::header::HeaderValue;
use reqwest::{Method, Response, StatusCode};
use serde_json::Value;
use url::Url;

use super::{Credentials, Registry};
use crate::error::{Error, Kind, Result};
use crate::net;
use crate::oci::Host;

#[derive(Default)]
pub struct State {
    /// None until the registry has been asked.
    scheme: Option<Scheme>,
    tokens: HashMap<Vec<String>, Token>,
}

#[derive(Clone, PartialEq)]
enum Scheme {
    Open,
    Basic,
    Bearer { realm: Url, service: Option<String> },
}

struct Token {
    header: HeaderValue,
    renew_at: Instant,
}

fn challenge(response: &Response) -> Scheme {
    let headers = response
        .headers()
        .get_all("www-authenticate")
        .into_iter()
        .filter_map(|header| header.to_str().ok());
    let challenges: Vec<_> = headers
        .flat_map(|header| http_auth::ChallengeParser::new(header).flatten())
        .collect();
    let offered = |scheme: &str| {
        challenges
            .iter()
            .find(|challenge| challenge.scheme.eq_ignore_ascii_case(scheme))
    };
    let bearer = offered("bearer").and_then(|bearer| {
        let parameter = |name: &str| {
            bearer
                .params
                .iter()
                .find(|(key, _)| key.eq_ignore_ascii_case(name))
                .map(|(_, value)| value.to_unescaped())
        };
        Some(Scheme::Bearer {
            realm: response.url().join(&parameter("realm")?).ok()?,
            service: parameter("service"),
        })
    });
    bearer
        .or(offered("basic").map(|_| Scheme::Basic))
        .unwrap_or(Scheme::Open)
}

fn sensitive(text: String) -> Result<HeaderValue> {
    let mut header = HeaderValue::try_from(text)
        .map_err(|_| Error::failed("the token service sent a malformed token"))?;
    header.set_sensitive(true);
    Ok(header)
}

impl Registry {
    pub(super) fn basic(&self) -> Result<Option<HeaderValue>> {
        let Some(Credentials::Password { username, password }) = &self.credentials else {
            return Ok(None);
        };
        sensitive(format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("{username}:{password}"))
        ))
        .map(Some)
    }

    /// The `Authorization` header for `scopes`, if the registry wants one.
    pub(super) async fn authorization(&self, scopes: &[String]) -> Result<Option<HeaderValue>> {
        let scheme = self.scheme().await?;
        let (realm, service) = match &scheme {
            Scheme::Open => return Ok(None),
            Scheme::Basic => return self.basic(),
            Scheme::Bearer { realm, service } => (realm, service.as_deref()),
        };
        // Held across the request, so that parallel transfers share one token.
        let mut state = self.auth.lock().await;
        if let Some(token) = state
            .tokens
            .get(scopes)
            .filter(|token| Instant::now() < token.renew_at)
        {
            return Ok(Some(token.header.clone()));
        }
        let token = self.token(realm, service, scopes).await?;
        let header = token.header.clone();
        state.tokens.insert(scopes.to_vec(), token);
        Ok(Some(header))
    }

    async fn scheme(&self) -> Result<Scheme> {
        if let Some(scheme) = self.auth.lock().await.scheme.clone() {
            return Ok(scheme);
        }
        let response = self
            .net
            .send(self.net.request(Method::GET, self.url("")))
            .await?;
        if matches!(net::failure::kind_of(&response), Kind::Transient(_))
            || response.status() == StatusCode::BAD_REQUEST
        {
            return Err(self.refusal(response).await);
        }
        Ok(self
            .auth
            .lock()
            .await
            .scheme
            .get_or_insert(challenge(&response))
            .clone())
    }

    /// The name that its token service knows it by.
    pub(super) async fn service(&self) -> Result<Option<String>> {
        let scheme = self.net.retry(async || self.scheme().await).await?;
        Ok(if let Scheme::Bearer { service, .. } = scheme {
            service
        } else {
            None
        })
    }

    pub(super) async fn accepts_login(&self) -> Result<bool> {
        let ping = async || {
            self.succeeded(
                self.send(Method::GET, &self.url(""), &[], |request| request)
                    .await?,
            )
            .await
        };
        match self.net.retry(ping).await {
            Err(error) if error.kind == Kind::Denied => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    /// Takes note of a 401, and says whether asking again could go differently.
    pub(super) async fn rejected(
        &self,
        response: &Response,
        scopes: &[String],
        sent: Option<&HeaderValue>,
    ) -> bool {
        let mut state = self.auth.lock().await;
        if sent.is_none() {
            let scheme = challenge(response);
            let worthwhile = matches!(scheme, Scheme::Bearer { .. })
                || (scheme == Scheme::Basic && self.credentials.is_some());
            state.scheme = Some(scheme);
            return worthwhile;
        }
        // The challenge that comes with an expired token is ignored: nvcr.io's names a realm that
        // anonymous clients cannot use (NVIDIA/nvidia-container-toolkit#1945).
        state
            .tokens
            .retain(|held, token| held != scopes || Some(&token.header) != sent);
        state.scheme != Some(Scheme::Basic)
    }

    async fn token(&self, realm: &Url, service: Option<&str>, scopes: &[String]) -> Result<Token> {
        if self.credentials.is_some() && self.root.scheme() == "https" && realm.scheme() != "https"
        {
            return Err(Error::failed(format!(
                "{} asks for the login to be sent over plain HTTP, to {}",
                self.host,
                Host::of(realm)
            ))
            .hint("have its external URL set to https"));
        }
        let mut fields: Vec<(&str, &str)> = service
            .map(|service| ("service", service))
            .into_iter()
            .collect();
        let joined = scopes.join(" ");
        let request = if let Some(Credentials::IdentityToken(token)) = &self.credentials {
            fields.extend([
                ("scope", joined.as_str()),
                ("grant_type", "refresh_token"),
                ("refresh_token", token),
                ("client_id", "gpubundle"),
            ]);
            self.net.request(Method::POST, realm.clone()).form(&fields)
        } else {
            fields.extend(scopes.iter().map(|scope| ("scope", scope.as_str())));
            let request = self.net.request(Method::GET, realm.clone()).query(&fields);
            self.basic()?.into_iter().fold(request, |request, login| {
                request.header("authorization", login)
            })
        };
        let asked_at = Instant::now();
        let response = self.net.send(request).await?;
        if !response.status().is_success() {
            return Err(self.refusal(response).await);
        }
        let answer: Value =
            serde_json::from_slice(&self.net.body(response, 1 << 20).await?).unwrap_or_default();
        let token = [&answer["token"], &answer["access_token"]]
            .into_iter()
            .find_map(|token| token.as_str().filter(|token| !token.is_empty()));
        let token = token.ok_or_else(|| {
            Error::transient(format!("{} answered without a token", Host::of(realm)))
        })?;
        // Timed from our own request, so that no two clocks need agree.
        let lifetime = Duration::from_secs(answer["expires_in"].as_u64().unwrap_or(60).min(86_400));
        Ok(Token {
            header: sensitive(format!("Bearer {token}"))?,
            renew_at: asked_at + lifetime * 3 / 4,
        })
    }
}
