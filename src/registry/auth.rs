//! Answers a registry's challenge with a password or a token, and keeps each token until it is due for renewal.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use http_auth::{ChallengeParser, ChallengeRef};
use reqwest::header::HeaderValue;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use url::Url;

use super::{Credentials, Registry};
use crate::error::{Error, Kind, Result};
use crate::messages::t;
use crate::net::failure;
use crate::oci::Host;

const MAX_ANSWER_BYTES: u64 = 1 << 20;
/// The token protocol gives a token this long when the answer does not say.
const DEFAULT_TOKEN_SECONDS: u64 = 60;
const MAX_TOKEN_SECONDS: u64 = 86_400;

/// The state holds what is known so far of how to log in to one registry.
#[derive(Default)]
pub struct State {
    /// This is None until the registry has been asked.
    scheme: Option<Scheme>,
    /// Each token is kept under the scopes that it was asked for.
    tokens: HashMap<Vec<String>, Token>,
}

#[derive(Clone, PartialEq)]
enum Scheme {
    Open,
    Basic,
    Bearer(TokenService),
}

#[derive(Clone, PartialEq)]
struct TokenService {
    realm: Url,
    /// The name by which the token service knows the registry.
    service: Option<String>,
}

struct Token {
    header: HeaderValue,
    renew_at: Instant,
}

/// Returns the scheme that a response asks for. Of the two, tokens are preferred.
fn scheme_of(response: &Response) -> Scheme {
    let mut challenges = Vec::new();
    for header in response.headers().get_all("www-authenticate") {
        if let Ok(header) = header.to_str() {
            challenges.extend(ChallengeParser::new(header).flatten());
        }
    }
    let find = |scheme: &str| {
        challenges
            .iter()
            .find(|challenge| challenge.scheme.eq_ignore_ascii_case(scheme))
    };
    if let Some(bearer) = find("bearer")
        && let Some(realm) = parameter(bearer, "realm")
        && let Ok(realm) = response.url().join(&realm)
    {
        let service = parameter(bearer, "service");
        Scheme::Bearer(TokenService { realm, service })
    } else if find("basic").is_some() {
        Scheme::Basic
    } else {
        Scheme::Open
    }
}

fn parameter(challenge: &ChallengeRef<'_>, name: &str) -> Option<String> {
    challenge
        .params
        .iter()
        .find(|(key, _)| key.eq_ignore_ascii_case(name))
        .map(|(_, value)| value.to_unescaped())
}

fn sensitive_header(text: String) -> Result<HeaderValue> {
    let mut header = HeaderValue::try_from(text)
        .map_err(|error| Error::failed(t!(registry_token_malformed)).because(error))?;
    header.set_sensitive(true);
    Ok(header)
}

impl Registry {
    /// Returns the `Authorization` header for the user name and password, if there are any.
    pub(super) fn basic_authorization(&self) -> Result<Option<HeaderValue>> {
        let Some(Credentials::Password { username, password }) = &self.credentials else {
            return Ok(None);
        };
        let encoded = BASE64_STANDARD.encode(format!("{username}:{password}"));
        sensitive_header(format!("Basic {encoded}")).map(Some)
    }

    /// Returns the `Authorization` header for `scopes`, if the registry wants one.
    pub(super) async fn authorization(&self, scopes: &[String]) -> Result<Option<HeaderValue>> {
        let token_service = match self.scheme().await? {
            Scheme::Open => return Ok(None),
            Scheme::Basic => return self.basic_authorization(),
            Scheme::Bearer(token_service) => token_service,
        };
        // The lock is held across the request, so that parallel transfers share one token.
        let mut state = self.auth.lock().await;
        if let Some(token) = state.tokens.get(scopes)
            && Instant::now() < token.renew_at
        {
            return Ok(Some(token.header.clone()));
        }
        let token = self.fetch_token(&token_service, scopes).await?;
        let header = token.header.clone();
        state.tokens.insert(scopes.to_vec(), token);
        Ok(Some(header))
    }

    async fn scheme(&self) -> Result<Scheme> {
        if let Some(scheme) = self.auth.lock().await.scheme.clone() {
            return Ok(scheme);
        }
        let ping = self.net.request(Method::GET, self.url(""));
        let response = self.net.send(ping).await?;
        let is_transient = matches!(failure::kind_of(&response), Kind::Transient(_));
        if is_transient || response.status() == StatusCode::BAD_REQUEST {
            return Err(self.status_error(response).await);
        }
        let mut state = self.auth.lock().await;
        Ok(state.scheme.get_or_insert(scheme_of(&response)).clone())
    }

    /// Returns the name by which its token service knows the registry.
    pub(super) async fn service_name(&self) -> Result<Option<String>> {
        match self.net.retry(async || self.scheme().await).await? {
            Scheme::Bearer(token_service) => Ok(token_service.service),
            Scheme::Open | Scheme::Basic => Ok(None),
        }
    }

    /// Returns whether the registry lets us in at all.
    pub(super) async fn accepts_login(&self) -> Result<bool> {
        let ping = async || {
            let response = self.send(Method::GET, &self.url(""), &[]).await?;
            self.require_success(response).await
        };
        match self.net.retry(ping).await {
            Ok(_) => Ok(true),
            Err(error) if error.kind == Kind::Denied => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Takes note of a 401, and returns whether asking again could go differently.
    pub(super) async fn note_rejection(
        &self,
        response: &Response,
        scopes: &[String],
        sent: Option<&HeaderValue>,
    ) -> bool {
        let mut state = self.auth.lock().await;
        let Some(sent) = sent else {
            let scheme = scheme_of(response);
            let can_answer = match scheme {
                Scheme::Open => false,
                Scheme::Basic => self.credentials.is_some(),
                Scheme::Bearer(_) => true,
            };
            state.scheme = Some(scheme);
            return can_answer;
        };
        // The challenge that comes with an expired token is ignored: nvcr.io's names a realm that
        // anonymous clients cannot use. Another transfer may have renewed the token already.
        if let Some(token) = state.tokens.get(scopes)
            && token.header == *sent
        {
            state.tokens.remove(scopes);
        }
        state.scheme != Some(Scheme::Basic)
    }

    async fn fetch_token(&self, token_service: &TokenService, scopes: &[String]) -> Result<Token> {
        let request = self.token_request(token_service, scopes)?;
        let asked_at = Instant::now();
        let response = self.require_success(self.net.send(request).await?).await?;
        let body = self.net.body(response, MAX_ANSWER_BYTES).await?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let token = ["token", "access_token"]
            .into_iter()
            .filter_map(|key| answer[key].as_str())
            .find(|token| !token.is_empty());
        let Some(token) = token else {
            let host = Host::of(&token_service.realm);
            return Err(Error::transient(t!(registry_token_missing, host)));
        };
        let seconds = answer["expires_in"].as_u64();
        let seconds = seconds.unwrap_or(DEFAULT_TOKEN_SECONDS);
        let lifetime = Duration::from_secs(seconds.min(MAX_TOKEN_SECONDS));
        Ok(Token {
            header: sensitive_header(format!("Bearer {token}"))?,
            // It is timed from our own request, so that no two clocks need agree.
            renew_at: asked_at + lifetime * 3 / 4,
        })
    }

    fn token_request(
        &self,
        token_service: &TokenService,
        scopes: &[String],
    ) -> Result<RequestBuilder> {
        let TokenService { realm, service } = token_service;
        if self.credentials.is_some() && !self.is_plain_http() && realm.scheme() != "https" {
            let message = t!(
                registry_token_service_plain,
                host = self.host,
                service = Host::of(realm)
            );
            return Err(Error::failed(message).hint(t!(registry_token_service_plain_hint)));
        }
        let mut fields: Vec<(&str, &str)> = Vec::new();
        if let Some(service) = service {
            fields.push(("service", service));
        }
        if let Some(Credentials::IdentityToken(token)) = &self.credentials {
            let scope = scopes.join(" ");
            fields.extend([
                ("scope", scope.as_str()),
                ("grant_type", "refresh_token"),
                ("refresh_token", token),
                ("client_id", "gpubundle"),
            ]);
            return Ok(self.net.request(Method::POST, realm.clone()).form(&fields));
        }
        fields.extend(scopes.iter().map(|scope| ("scope", scope.as_str())));
        let mut request = self.net.request(Method::GET, realm.clone()).query(&fields);
        if let Some(login) = self.basic_authorization()? {
            request = request.header("authorization", login);
        }
        Ok(request)
    }
}
