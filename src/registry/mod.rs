//! The OCI distribution protocol: the only registry HTTP.

mod auth;
pub mod credentials;
mod harbor;
mod pull;
mod referrers;
mod refusal;
mod resolve;
mod sessions;
mod stream;
pub mod trust;
mod upload;

use std::sync::Arc;

use reqwest::header::HeaderValue;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use url::Url;

use crate::error::Result;
use crate::net::Net;
use crate::oci::{Host, Location};
pub use credentials::Credentials;
pub use harbor::Harbor;
pub use resolve::Resolved;

pub struct Registry {
    pub host: Host,
    pub net: Arc<Net>,
    pub credentials: Option<Credentials>,
    root: Url,
    auth: tokio::sync::Mutex<auth::State>,
    chunking: std::sync::Mutex<upload::Chunking>,
}

fn pull_scope(repository: &str) -> String {
    format!("repository:{repository}:pull")
}

fn push_scope(repository: &str) -> String {
    format!("repository:{repository}:pull,push")
}

impl Registry {
    /// Without `login`, a stored one is used.
    pub fn new(net: &Arc<Net>, location: &Location, login: Option<Credentials>) -> Result<Self> {
        let mut served_from = location.clone();
        if location.host.as_str() == "docker.io" {
            served_from.host = "registry-1.docker.io".parse()?;
        }
        Ok(Self {
            host: location.host.clone(),
            net: net.clone(),
            credentials: login.or_else(|| credentials::stored(&location.host)),
            root: net.root(&served_from)?,
            auth: Default::default(),
            chunking: Default::default(),
        })
    }

    pub fn is_plain_http(&self) -> bool {
        self.root.scheme() == "http"
    }

    fn url(&self, path: &str) -> Url {
        crate::net::below(&self.root, &format!("v2/{path}"))
    }

    /// A request that carries `authorization` only if it goes to the registry itself.
    fn request(
        &self,
        method: &Method,
        url: &Url,
        authorization: Option<&HeaderValue>,
    ) -> RequestBuilder {
        let ours = authorization.filter(|_| url.origin() == self.root.origin());
        ours.into_iter().fold(
            self.net.request(method.clone(), url.clone()),
            |request, header| request.header("authorization", header),
        )
    }

    /// Runs `attempt` with authorization, renewing that when it is rejected. Any status is returned.
    async fn authorized(
        &self,
        scopes: &[String],
        attempt: impl AsyncFn(Option<&HeaderValue>) -> Result<Response>,
    ) -> Result<Response> {
        let mut renewals = 0;
        loop {
            let authorization = self.authorization(scopes).await?;
            let response = attempt(authorization.as_ref()).await?;
            let rejected = response.status() == StatusCode::UNAUTHORIZED
                && response.url().origin() == self.root.origin();
            if !rejected
                || renewals == 3
                || !self
                    .rejected(&response, scopes, authorization.as_ref())
                    .await
            {
                return Ok(response);
            }
            renewals += 1;
        }
    }

    async fn send(
        &self,
        method: Method,
        url: &Url,
        scopes: &[String],
        shape: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response> {
        self.authorized(scopes, async |authorization| {
            self.net
                .send(shape(self.request(&method, url, authorization)))
                .await
        })
        .await
    }

    async fn succeeded(&self, response: Response) -> Result<Response> {
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(self.refusal(response).await)
        }
    }
}
