//! Reading manifests, tags and blobs.

use reqwest::{Method, Response};
use serde::Deserialize;
use url::Url;

use super::{Registry, pull_scope};

use crate::error::{Error, Kind, Result, or_none};
use crate::net::{failure, header};
use crate::oci::{Descriptor, Digest, Host, media};

/// For a manifest, a config or a page of tags. Registries take no larger manifest.
const MAX_DOCUMENT_BYTES: u64 = 4 << 20;
const MAX_PAGES: usize = 1000;

impl Registry {
    pub async fn manifest(&self, repository: &str, selector: &str) -> Result<Vec<u8>> {
        let accept = [
            media::INDEX,
            media::MANIFEST,
            media::DOCKER_LIST,
            media::DOCKER_MANIFEST,
        ]
        .join(", ");
        let url = self.url(&format!("{repository}/manifests/{selector}"));
        self.net
            .retry(async || {
                let response = self
                    .send(Method::GET, &url, &[pull_scope(repository)], |request| request.header("accept", &accept))
                    .await?;
                let response = self.succeeded(response).await?;
                if header(&response, "content-type").is_some_and(|kind| kind.starts_with("text/html")) {
                    return Err(Error::transient(format!("{} answered with a web page, not a manifest", self.host))
                        .hint("check that it is a registry, and that no proxy or login page answers for it"));
                }
                let promised = selector
                    .parse::<Digest>()
                    .ok()
                    .or_else(|| header(&response, "docker-content-digest")?.parse().ok());
                let bytes = self.net.body(response, MAX_DOCUMENT_BYTES).await?;
                self.require_digest(bytes, promised)
            })
            .await
    }

    fn require_digest(&self, bytes: Vec<u8>, promised: Option<Digest>) -> Result<Vec<u8>> {
        match promised.filter(|promised| *promised != Digest::of(&bytes)) {
            Some(promised) => Err(Error::transient(format!(
                "{} sent bytes that do not match the digest {promised}",
                self.host
            ))
            .hint("try another mirror or proxy")),
            None => Ok(bytes),
        }
    }

    /// What a tag points at, by the bytes served and not by what the registry says of them.
    pub async fn digest_of(&self, repository: &str, tag: &str) -> Result<Option<Digest>> {
        Ok(or_none(self.manifest(repository, tag).await)?.map(Digest::of))
    }

    pub(super) async fn small_blob(&self, repository: &str, blob: &Descriptor) -> Result<Vec<u8>> {
        let bytes = self
            .net
            .retry(async || {
                let response = self.open_blob(repository, blob.digest, None).await?;
                self.require_digest(
                    self.net.body(response, MAX_DOCUMENT_BYTES).await?,
                    Some(blob.digest),
                )
            })
            .await?;
        if bytes.len() as u64 != blob.size {
            return Err(
                Error::failed("its manifest gives the wrong size for its config")
                    .hint("have the image pushed again"),
            );
        }
        Ok(bytes)
    }

    /// One successful GET of a blob, for the bytes of `range` if the server will.
    pub async fn open_blob(
        &self,
        repository: &str,
        digest: Digest,
        range: Option<&str>,
    ) -> Result<Response> {
        let url = self.url(&format!("{repository}/blobs/{digest}"));
        let ranged = |request| {
            range
                .into_iter()
                .fold(request, |request: reqwest::RequestBuilder, range| {
                    request.header("range", range)
                })
        };
        let response = self
            .send(Method::GET, &url, &[pull_scope(repository)], ranged)
            .await?;
        // A signed URL may have expired; the next try gets a new one from the registry.
        if *response.url() != url
            && (failure::kind_of(&response) == Kind::Denied || response.status() == 400)
        {
            let storage = Host::of(response.url());
            return Err(Error::transient(format!(
                "{storage}, which stores blobs for {}, answered {}",
                self.host,
                response.status()
            ))
            .hint(format!("check that the firewall or proxy allows {storage}")));
        }
        self.succeeded(response).await
    }

    pub async fn tags(&self, repository: &str) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Page {
            tags: Option<Vec<String>>,
        }
        let mut tags = Vec::new();
        for page in self
            .pages(repository, self.url(&format!("{repository}/tags/list")))
            .await?
        {
            tags.extend(
                serde_json::from_slice::<Page>(&page)?
                    .tags
                    .unwrap_or_default(),
            );
        }
        Ok(tags)
    }

    /// Follows `Link` headers. A registry that does not have the route counts as "not found", however it says so.
    pub(super) async fn pages(&self, repository: &str, first: Url) -> Result<Vec<Vec<u8>>> {
        let (mut pages, mut next) = (Vec::new(), Some(first));
        while let Some(url) = next.filter(|_| pages.len() < MAX_PAGES) {
            let page = async || {
                let response = self
                    .send(Method::GET, &url, &[pull_scope(repository)], |request| {
                        request
                    })
                    .await?;
                let no_route = [400, 405, 406, 501].contains(&response.status().as_u16());
                let response = self.succeeded(response).await.map_err(|error| {
                    if no_route {
                        Error {
                            kind: Kind::NotFound,
                            ..error
                        }
                    } else {
                        error
                    }
                })?;
                let link = header(&response, "link")
                    .and_then(|link| url.join(link.split_once('<')?.1.split_once('>')?.0).ok());
                Ok((link, self.net.body(response, MAX_DOCUMENT_BYTES).await?))
            };
            let (link, body) = self.net.retry(page).await?;
            pages.push(body);
            next = link.filter(|link| *link != url);
        }
        Ok(pages)
    }
}
