//! HTTP for every source and registry: trust, proxies, mirrors, redirects, stalls and rate limits.

pub mod dns;
pub mod failure;
mod retry;
pub mod tls;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use reqwest::{Method, Request, RequestBuilder, Response};
use tokio::time::{Instant, timeout};
use url::Url;

use crate::catalog::sources::SOURCES;
use crate::error::{Error, Kind, Result, root_cause};
use crate::oci::{Host, Location};
use crate::text;
pub use retry::Backoff;

const MAX_REDIRECTS: usize = 10;

#[derive(Debug, Clone)]
pub struct Settings {
    pub ca_files: Vec<PathBuf>,
    /// The files of a client certificate and its key, for servers that ask for one.
    pub identity: Option<(PathBuf, PathBuf)>,
    pub plain_http: Vec<Host>,
    pub mirrors: Vec<Mirror>,
    pub jobs: usize,
    pub retries: u32,
    /// How long a connection may move no byte.
    pub stall: Duration,
    /// Bytes a second, over all connections.
    pub rate: Option<u64>,
}

#[derive(Debug, Clone)]
pub struct Mirror {
    pub upstream: Host,
    pub location: Location,
}

impl FromStr for Mirror {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (upstream, location) = text
            .split_once('=')
            .ok_or_else(|| Error::usage("a mirror is written UPSTREAM_HOST=HOST[/PATH]"))?;
        let upstream: Location = upstream.parse()?;
        if !upstream.path.is_empty() {
            return Err(Error::usage(format!(
                "a mirror stands for a whole host: write `{}=...`",
                upstream.host
            )));
        }
        Ok(Self {
            upstream: upstream.host,
            location: location.parse()?,
        })
    }
}

pub struct Net {
    pub settings: Settings,
    client: reqwest::Client,
    answered: Mutex<BTreeSet<Host>>,
    /// When the rate limit next allows a byte.
    next_slot: Mutex<Instant>,
}

pub fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// A URL without its login, its query and any well-known token in its path, fit for a message or a lock.
pub fn public(url: &Url) -> String {
    format!(
        "{}://{}{}",
        url.scheme(),
        Host::of(url),
        text::redact::secrets(url.path())
    )
}

pub fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim())
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()));
    url.ok_or_else(|| Error::usage("a URL must start with `https://` or `http://`"))
}

/// `path` below the folder that `base` names, with or without its last slash.
pub fn below(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

impl Net {
    pub fn new(settings: Settings) -> Result<Arc<Self>> {
        let client = reqwest::Client::builder()
            .user_agent(concat!("gpubundle/", env!("CARGO_PKG_VERSION")))
            .tls_backend_preconfigured(tls::config(&settings.ca_files, settings.identity.as_ref())?)
            .dns_resolver(dns::Resolver)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(15).min(settings.stall / 2))
            .build()
            .map_err(|error| {
                Error::failed(format!("cannot set up HTTP: {}", root_cause(&error)))
                    .hint("check the proxy variables")
            })?;
        Ok(Arc::new(Self {
            settings,
            client,
            answered: Mutex::default(),
            next_slot: Mutex::new(Instant::now()),
        }))
    }

    /// Every host that has answered, redirects and token services included.
    pub fn hosts(&self) -> BTreeSet<Host> {
        self.answered
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    pub fn mirror(&self, upstream: &Host) -> Option<&Location> {
        self.settings
            .mirrors
            .iter()
            .rfind(|mirror| mirror.upstream == *upstream)
            .map(|mirror| &mirror.location)
    }

    /// Its mirror, or else the host itself.
    pub fn source_of(&self, upstream: &Host) -> Location {
        self.mirror(upstream).cloned().unwrap_or(Location {
            host: upstream.clone(),
            path: String::new(),
            plain_http: false,
        })
    }

    pub fn root(&self, location: &Location) -> Result<Url> {
        let plain = location.plain_http || self.settings.plain_http.contains(&location.host);
        parse_url(&format!(
            "{}://{}/",
            if plain { "http" } else { "https" },
            location.host
        ))
    }

    /// Where `url` really is, given the mirrors.
    pub fn mirrored(&self, url: &Url) -> Result<Url> {
        let Some(location) = self.mirror(&Host::of(url)) else {
            return Ok(url.clone());
        };
        Ok(below(
            &self.root(location)?,
            &location.repository(url.path().trim_start_matches('/')),
        ))
    }

    /// Gives an unreachable source the `--mirror` line that would get round it.
    pub fn suggest_mirror(&self, error: Error, upstream: &Host) -> Error {
        if error.kind != Kind::Unreachable {
            return error;
        }
        error.hint(match (self.mirror(upstream), SOURCES.mirrors.get(upstream)) {
            (Some(mirror), _) => format!("check `--mirror {upstream}={mirror}`, or name another mirror"),
            (None, Some(public)) => format!(
                "add `--mirror {upstream}={public}` (a third party's) or a mirror of your own, or set HTTPS_PROXY"
            ),
            (None, None) => format!("add `--mirror {upstream}=HOST[/PATH]`, or set HTTPS_PROXY"),
        })
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client.request(method, url)
    }

    /// One exchange, with no time limit: the caller watches for stalls.
    pub async fn exchange(&self, request: Request) -> Result<Response> {
        let url = request.url().clone();
        let outcome = self.client.execute(request).await;
        let mut answered = self.answered.lock().unwrap_or_else(PoisonError::into_inner);
        let response = outcome.map_err(|error| {
            failure::of_connection(error, &url, answered.contains(&Host::of(&url)))
        })?;
        answered.insert(Host::of(&url));
        Ok(response)
    }

    /// Sends a request with no large body, following redirects. Credentials never leave the first origin.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let mut request = build(request)?;
        for _ in 0..MAX_REDIRECTS {
            let (url, again) = (request.url().clone(), request.try_clone());
            let response = timeout(self.settings.stall, self.exchange(request))
                .await
                .map_err(|_| self.stalled(&url))??;
            let target = header(&response, "location").and_then(|target| url.join(target).ok());
            let Some((target, mut next)) = target
                .zip(again)
                .filter(|_| response.status().is_redirection())
            else {
                return Ok(response);
            };
            if target.origin() != url.origin() {
                if next.body().is_some() {
                    return Ok(response);
                }
                next.headers_mut().remove("authorization");
            }
            *next.url_mut() = target;
            request = next;
        }
        Err(
            Error::failed(format!("{} redirects in a loop", Host::of(request.url())))
                .hint("check the proxy in front of it"),
        )
    }

    pub fn stalled(&self, url: &Url) -> Error {
        Error::transient(format!(
            "{} stalled for {}",
            Host::of(url),
            humantime::format_duration(self.settings.stall)
        ))
    }

    /// The next piece of a body.
    pub async fn receive(&self, response: &mut Response) -> Result<Option<Bytes>> {
        let piece = timeout(self.settings.stall, response.chunk())
            .await
            .map_err(|_| self.stalled(response.url()))?;
        let piece = piece.map_err(|error| failure::of_connection(error, response.url(), true))?;
        if let Some(turn) = self.turn(piece.as_ref().map_or(0, Bytes::len)) {
            tokio::time::sleep_until(turn).await;
        }
        Ok(piece)
    }

    /// Under a rate limit, the moment by which `bytes` more are paid for.
    pub fn turn(&self, bytes: usize) -> Option<Instant> {
        let rate = self.settings.rate?;
        let mut slot = self
            .next_slot
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        // A little credit makes up for timers that fire late.
        let credit = Instant::now()
            .checked_sub(Duration::from_millis(50))
            .unwrap_or(*slot);
        *slot = (*slot).max(credit) + Duration::from_secs_f64(bytes as f64 / rate as f64);
        Some(*slot)
    }

    pub async fn body(&self, mut response: Response, limit: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(piece) = self.receive(&mut response).await? {
            bytes.extend_from_slice(&piece);
            if bytes.len() as u64 > limit {
                return Err(Error::failed(format!(
                    "{} is larger than the limit of {}",
                    public(response.url()),
                    text::size(limit)
                ))
                .hint("check the address"));
            }
        }
        Ok(bytes)
    }

    pub fn backoff(&self) -> Backoff {
        Backoff::new(self.settings.retries)
    }

    pub async fn retry<T>(&self, attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
        self.backoff().run(attempt).await
    }

    /// One successful GET of a plain URL, through its mirror, for the bytes of `range` if the server will.
    pub async fn open(&self, url: &Url, range: Option<&str>) -> Result<Response> {
        let real = self.mirrored(url)?;
        let request = range
            .into_iter()
            .fold(self.request(Method::GET, real.clone()), |request, range| {
                request.header("range", range)
            });
        let response = self
            .send(request)
            .await
            .map_err(|error| self.suggest_mirror(error, &Host::of(url)))?;
        if response.status().is_success() {
            return Ok(response);
        }
        Err(Error::new(
            failure::kind_of(&response),
            format!("{} answered {}", public(&real), response.status()),
        ))
    }

    /// A small file, whole.
    /// Of a program or an installer, which is under 1 GiB.
    pub async fn size_of(&self, url: &Url) -> Result<u64> {
        let size = self
            .retry(async || Ok(self.open(url, None).await?.content_length()))
            .await?;
        size.filter(|size| *size < 1 << 30)
            .ok_or_else(|| Error::failed(format!("{} does not state a usable size", public(url))))
    }

    pub async fn fetch(&self, url: &Url, limit: u64) -> Result<Vec<u8>> {
        self.retry(async || self.body(self.open(url, None).await?, limit).await)
            .await
    }
}

pub fn build(request: RequestBuilder) -> Result<Request> {
    request.build().map_err(|error| {
        Error::failed(format!(
            "cannot form a request: {}",
            root_cause(&error.without_url())
        ))
    })
}
