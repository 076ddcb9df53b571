//! Reads manifests, tags and blobs from a registry.

use reqwest::{Method, Response, StatusCode};
use serde::Deserialize;
use url::Url;

use super::{Registry, pull_scope};
use crate::error::{Error, Kind, Result, or_none};
use crate::messages::t;
use crate::net::{self, failure, header};
use crate::oci::{Descriptor, Digest, Host, media};

/// This limits a manifest, a config or a page of tags. Registries take no larger manifest.
const MAX_DOCUMENT_BYTES: u64 = 4 << 20;
const MAX_PAGES: usize = 1000;
const MANIFEST_TYPES: [&str; 4] = [
    media::INDEX,
    media::MANIFEST,
    media::DOCKER_LIST,
    media::DOCKER_MANIFEST,
];
/// Besides 404, registries answer with these when they do not have a route.
const NO_SUCH_ROUTE: [StatusCode; 4] = [
    StatusCode::BAD_REQUEST,
    StatusCode::METHOD_NOT_ALLOWED,
    StatusCode::NOT_ACCEPTABLE,
    StatusCode::NOT_IMPLEMENTED,
];

/// A page is one part of a long list.
struct Page {
    body: Vec<u8>,
    next: Option<Url>,
}

impl Registry {
    /// Returns the bytes of the manifest or index that `selector`, a tag or a digest, names.
    pub async fn manifest(&self, repository: &str, selector: &str) -> Result<Vec<u8>> {
        self.net
            .retry(async || self.get_manifest(repository, selector).await)
            .await
    }

    async fn get_manifest(&self, repository: &str, selector: &str) -> Result<Vec<u8>> {
        let url = self.url(&format!("{repository}/manifests/{selector}"));
        let response = self
            .send_with(Method::GET, &url, &[pull_scope(repository)], |request| {
                request.header("accept", MANIFEST_TYPES.join(", "))
            })
            .await?;
        let response = self.require_success(response).await?;
        if header(&response, "content-type").is_some_and(|kind| kind.starts_with("text/html")) {
            let message = t!(registry_manifest_is_web_page, host = self.host);
            return Err(Error::transient(message).hint(t!(registry_manifest_is_web_page_hint)));
        }
        let expected = match selector.parse::<Digest>() {
            Ok(digest) => Some(digest),
            Err(_) => header(&response, "docker-content-digest").and_then(|text| text.parse().ok()),
        };
        let bytes = self.net.body(response, MAX_DOCUMENT_BYTES).await?;
        if let Some(digest) = expected {
            self.require_digest(&bytes, digest)?;
        }
        Ok(bytes)
    }

    fn require_digest(&self, bytes: &[u8], digest: Digest) -> Result<()> {
        if Digest::of(bytes) != digest {
            let message = t!(registry_wrong_digest, host = self.host, digest);
            return Err(Error::transient(message).hint(t!(registry_wrong_digest_hint)));
        }
        Ok(())
    }

    /// Returns what a tag points at, by the bytes served and not by what the registry says of them.
    pub async fn digest_of(&self, repository: &str, tag: &str) -> Result<Option<Digest>> {
        Ok(or_none(self.manifest(repository, tag).await)?.map(Digest::of))
    }

    /// Returns whether the blob is there, whole.
    pub async fn has_blob(&self, repository: &str, digest: Digest, size: u64) -> Result<bool> {
        let url = self.url(&format!("{repository}/blobs/{digest}"));
        let head = async || {
            let scopes = [pull_scope(repository)];
            let response = self.send(Method::HEAD, &url, &scopes).await?;
            self.require_success(response).await
        };
        let Some(response) = or_none(self.net.retry(head).await)? else {
            return Ok(false);
        };
        let stated = header(&response, "content-length").and_then(|text| text.parse::<u64>().ok());
        Ok(stated.is_none_or(|stated| stated == size))
    }

    /// Returns the bytes of an image's config.
    pub(super) async fn config(&self, repository: &str, config: &Descriptor) -> Result<Vec<u8>> {
        let get = async || {
            let response = self.open_blob(repository, config.digest, None).await?;
            let bytes = self.net.body(response, MAX_DOCUMENT_BYTES).await?;
            self.require_digest(&bytes, config.digest)?;
            Ok(bytes)
        };
        let bytes = self.net.retry(get).await?;
        if bytes.len() as u64 != config.size {
            return Err(Error::failed(t!(registry_wrong_config_size))
                .hint(t!(registry_wrong_config_size_hint)));
        }
        Ok(bytes)
    }

    /// Makes one GET of a blob, and fails unless it succeeds. A server may ignore `range`.
    pub async fn open_blob(
        &self,
        repository: &str,
        digest: Digest,
        range: Option<&str>,
    ) -> Result<Response> {
        let url = self.url(&format!("{repository}/blobs/{digest}"));
        let response = self
            .send_with(Method::GET, &url, &[pull_scope(repository)], |request| {
                net::with_range(request, range)
            })
            .await?;
        let status = response.status();
        let was_redirected = *response.url() != url;
        let is_refused =
            failure::kind_of(&response) == Kind::Denied || status == StatusCode::BAD_REQUEST;
        // A signed URL may have expired; the next try gets a new one from the registry.
        if was_redirected && is_refused {
            let storage = Host::of(response.url());
            let message = t!(registry_storage_refused, storage, host = self.host, status);
            return Err(Error::transient(message).hint(t!(registry_storage_refused_hint, storage)));
        }
        self.require_success(response).await
    }

    /// Returns all tags of a repository.
    pub async fn tags(&self, repository: &str) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct TagList {
            tags: Option<Vec<String>>,
        }
        let url = self.url(&format!("{repository}/tags/list"));
        let mut tags = Vec::new();
        for page in self.pages(repository, url).await? {
            let list: TagList = serde_json::from_slice(&page)?;
            tags.extend(list.tags.unwrap_or_default());
        }
        Ok(tags)
    }

    /// Returns each page of a list. A registry that lacks the route gives "not found", however it says so.
    pub(super) async fn pages(&self, repository: &str, mut url: Url) -> Result<Vec<Vec<u8>>> {
        let mut pages = Vec::new();
        while pages.len() < MAX_PAGES {
            let get = async || self.get_page(repository, &url).await;
            let page = self.net.retry(get).await?;
            pages.push(page.body);
            match page.next {
                Some(next) if next != url => url = next,
                _ => break,
            }
        }
        Ok(pages)
    }

    async fn get_page(&self, repository: &str, url: &Url) -> Result<Page> {
        let scopes = [pull_scope(repository)];
        let response = self.send(Method::GET, url, &scopes).await?;
        if NO_SUCH_ROUTE.contains(&response.status()) {
            let mut error = self.status_error(response).await;
            error.kind = Kind::NotFound;
            return Err(error);
        }
        let response = self.require_success(response).await?;
        let next = next_page(&response, url);
        let body = self.net.body(response, MAX_DOCUMENT_BYTES).await?;
        Ok(Page { body, next })
    }
}

/// Reads a header such as `Link: </v2/x/tags/list?last=a>; rel="next"`.
fn next_page(response: &Response, current: &Url) -> Option<Url> {
    let (_, rest) = header(response, "link")?.split_once('<')?;
    let (target, _) = rest.split_once('>')?;
    current.join(target).ok()
}
