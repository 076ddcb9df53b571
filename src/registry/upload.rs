//! Writing blobs and manifests.
//!
//! A blob goes in one streamed PUT, the only form that every registry takes. Chunks are the fallback,
//! after a 413 or repeated cuts.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use reqwest::{Body, Method, Response, StatusCode};
use tokio::time::{Instant, sleep_until};
use url::Url;

use super::sessions::Note;
use super::{Registry, pull_scope, push_scope};
use crate::error::{Error, Kind, Result, or_none};
use crate::files::range::FileRange;
use crate::net;
use crate::net::header;
use crate::oci::{Descriptor, Digest};
use crate::ui::Row;

const FIRST_CHUNK: u64 = 8 << 20;
const SMALLEST_CHUNK: u64 = 64 << 10;
/// nginx's default limit. Cuts alone are no reason to go below it.
const SMALLEST_CHUNK_AFTER_CUTS: u64 = 1 << 20;
const PIECE: u64 = 256 << 10;

/// What has been learnt about this registry and whatever stands in front of it.
#[derive(Default, Clone, Copy)]
pub struct Chunking {
    /// None while whole blobs get through.
    size: Option<u64>,
    /// It lost or refused chunks.
    broken: bool,
}

struct Upload<'a> {
    repository: &'a str,
    digest: Digest,
    content: &'a FileRange,
    row: &'a Row,
    /// Where the upload goes on. It changes with every answer.
    session: Option<Url>,
    /// How much of it the registry has confirmed.
    offset: u64,
    smallest_chunk: u64,
    note: Note,
    /// Requests that broke off since the upload last got further.
    cuts: u32,
    /// Uploads in pieces that the registry refused at the end.
    refusals: u32,
}

impl Upload<'_> {
    fn set_session(&mut self, session: Option<Url>) {
        self.note.write(session.as_ref());
        self.session = session;
    }
}

enum Attempt {
    Stored,
    /// The way of uploading has changed: go again at once.
    Adjusted,
}

impl Registry {
    /// Whether the blob is there, whole.
    pub async fn has_blob(&self, repository: &str, digest: Digest, size: u64) -> Result<bool> {
        let url = self.url(&format!("{repository}/blobs/{digest}"));
        let head = async || {
            self.succeeded(
                self.send(Method::HEAD, &url, &[pull_scope(repository)], |request| {
                    request
                })
                .await?,
            )
            .await
        };
        let found = or_none(self.net.retry(head).await)?;
        let stated = |response: &Response| header(response, "content-length")?.parse::<u64>().ok();
        Ok(found.is_some_and(|response| stated(&response).is_none_or(|stated| stated == size)))
    }

    pub async fn put_manifest(
        &self,
        repository: &str,
        tag: &str,
        manifest: &Descriptor,
        bytes: &[u8],
    ) -> Result<()> {
        let url = self.url(&format!("{repository}/manifests/{tag}"));
        let shape = |request: reqwest::RequestBuilder| {
            request
                .header("content-type", &manifest.media_type)
                .body(bytes.to_vec())
        };
        self.net
            .retry(async || {
                self.succeeded(
                    self.send(Method::PUT, &url, &[push_scope(repository)], shape)
                        .await?,
                )
                .await
            })
            .await
            .map(drop)
    }

    /// Stores a blob, by mounting it from repository `holder` where the registry allows that.
    pub async fn put_blob(
        &self,
        repository: &str,
        digest: Digest,
        content: &FileRange,
        holder: Option<&str>,
        row: &Row,
    ) -> Result<()> {
        let note = Note::about(&self.host, repository, digest, content.length);
        let mut upload = Upload {
            repository,
            digest,
            content,
            row,
            session: note.read(),
            offset: 0,
            smallest_chunk: 0,
            note,
            cuts: 0,
            refusals: 0,
        };
        let remembered = upload.session.is_some();
        if let Some(holder) = holder.filter(|_| !remembered)
            && self.mount(&mut upload, holder).await
        {
            return Ok(());
        }
        let mut backoff = self.net.backoff();
        let (mut furthest, mut fresh) = (0, !remembered && upload.session.is_some());
        loop {
            match self.attempt(&mut upload, std::mem::take(&mut fresh)).await {
                Ok(Attempt::Stored) => return Ok(()),
                Ok(Attempt::Adjusted) => {}
                Err(error) => {
                    if upload.offset > furthest {
                        (furthest, upload.cuts) = (upload.offset, 0);
                        backoff.progressed();
                    }
                    // A proxy may hang up on a large request instead of answering 413.
                    if upload.cuts >= 2 && self.request_size(&upload) > SMALLEST_CHUNK_AFTER_CUTS {
                        self.shrink_requests(self.request_size(&upload));
                    }
                    backoff.after(error).await?;
                }
            }
        }
    }

    async fn ask_mount(&self, repository: &str, digest: Digest, holder: &str) -> Option<Response> {
        let mut url = self.url(&format!("{repository}/blobs/uploads/"));
        url.query_pairs_mut()
            .append_pair("mount", &digest.to_string())
            .append_pair("from", holder);
        self.send(
            Method::POST,
            &url,
            &[push_scope(repository), pull_scope(holder)],
            empty,
        )
        .await
        .ok()
    }

    pub async fn try_mount(&self, repository: &str, digest: Digest, holder: &str) -> bool {
        self.ask_mount(repository, digest, holder)
            .await
            .is_some_and(|response| response.status() == StatusCode::CREATED)
    }

    /// On any failure the blob is simply uploaded. A 202 has begun that upload.
    async fn mount(&self, upload: &mut Upload<'_>, holder: &str) -> bool {
        let Some(response) = self
            .ask_mount(upload.repository, upload.digest, holder)
            .await
        else {
            return false;
        };
        if response.status() == StatusCode::ACCEPTED {
            self.follow(upload, &response);
        }
        response.status() == StatusCode::CREATED
            && matches!(
                self.has_blob(upload.repository, upload.digest, upload.content.length)
                    .await,
                Ok(true)
            )
    }

    fn follow(&self, upload: &mut Upload<'_>, response: &Response) {
        let mut next =
            header(response, "location").and_then(|location| response.url().join(location).ok());
        // Behind a TLS proxy a registry often names itself with `http://`.
        if let Some(url) = next
            .as_mut()
            .filter(|url| url.host() == self.root.host() && url.scheme() != self.root.scheme())
        {
            let mut own = self.root.clone();
            own.set_path(url.path());
            own.set_query(url.query());
            *url = own;
        }
        if next.is_some() {
            upload.set_session(next);
        }
        let smallest =
            header(response, "oci-chunk-min-length").and_then(|length| length.parse().ok());
        upload.smallest_chunk = smallest.unwrap_or(upload.smallest_chunk);
    }

    /// Goes on with the session if the registry says how much it holds; otherwise begins another.
    async fn open_session(&self, upload: &mut Upload<'_>) -> Result<()> {
        let scopes = [push_scope(upload.repository)];
        if let Some(url) = upload.session.clone().filter(|_| !self.chunking().broken) {
            let status = self
                .send(Method::GET, &url, &scopes, |request| request)
                .await?;
            if matches!(net::failure::kind_of(&status), Kind::Transient(_))
                && status.status() != StatusCode::INTERNAL_SERVER_ERROR
            {
                return Err(self.refusal(status).await);
            }
            // `0-0` also means empty.
            let last = header(&status, "range")
                .and_then(|range| range.rsplit('-').next()?.parse::<u64>().ok());
            if let Some(last) = last.filter(|last| {
                status.status().is_success() && (1..upload.content.length).contains(last)
            }) {
                upload.offset = last + 1;
                self.follow(upload, &status);
                return Ok(());
            }
        }
        (upload.session, upload.offset) = (None, 0);
        let url = self.url(&format!("{}/blobs/uploads/", upload.repository));
        let begun = self
            .succeeded(self.send(Method::POST, &url, &scopes, empty).await?)
            .await?;
        self.follow(upload, &begun);
        Ok(())
    }

    async fn attempt(&self, upload: &mut Upload<'_>, session_is_fresh: bool) -> Result<Attempt> {
        if !session_is_fresh {
            self.open_session(upload).await?;
        }
        let total = upload.content.length;
        let whole = upload.offset == 0 && self.request_size(upload) == total;
        loop {
            let mut url = upload.session.clone().ok_or_else(|| {
                Error::transient(format!("{} gave no address to upload to", self.host))
            })?;
            let length = self.request_size(upload);
            let closing = whole || length == 0;
            if closing {
                url.query_pairs_mut()
                    .append_pair("digest", &upload.digest.to_string());
            }
            let length = if whole { total } else { length };
            let response = self
                .stream(
                    if closing { Method::PUT } else { Method::PATCH },
                    &url,
                    upload,
                    length,
                )
                .await;
            upload.cuts += u32::from(response.is_err());
            let response = response?;
            match response.status().as_u16() {
                200..300 if closing => break,
                200..300 => {
                    upload.offset += length;
                    self.follow(upload, &response);
                }
                413 if length > upload.smallest_chunk && self.shrink_requests(length) => {
                    return Ok(Attempt::Adjusted);
                }
                413 => return Err(self.too_large(length)),
                416 => {
                    return Err(Error::transient(format!(
                        "{} lost track of an upload",
                        self.host
                    )));
                }
                // One refusal may be damage on the way; a second is the registry's way with chunks.
                400 if !whole && upload.refusals > 0 && self.give_up_chunks() => {
                    return Ok(Attempt::Adjusted);
                }
                405 | 501 if !whole && self.give_up_chunks() => return Ok(Attempt::Adjusted),
                status @ (400 | 404) => {
                    let refusal = self.refusal(response).await;
                    // The session is gone, or the bytes were damaged on the way.
                    let passing = !whole
                        || status == 404
                        || refusal.message.contains("DIGEST_INVALID")
                        || refusal.message.contains("BLOB_UPLOAD");
                    upload.set_session(None);
                    upload.refusals += u32::from(!whole);
                    return Err(if passing {
                        Error {
                            kind: Kind::Transient(None),
                            ..refusal
                        }
                    } else {
                        refusal
                    });
                }
                _ => return Err(self.refusal(response).await),
            }
        }
        upload.set_session(None);
        // Artifactory has reported success with only the last chunk stored (wasmCloud#3405).
        match self
            .has_blob(upload.repository, upload.digest, total)
            .await?
        {
            true => Ok(Attempt::Stored),
            false if !whole && self.give_up_chunks() => Ok(Attempt::Adjusted),
            false => Err(Error::transient(format!(
                "{} accepted {} but does not hold it whole",
                self.host, upload.digest
            ))),
        }
    }

    fn chunking(&self) -> MutexGuard<'_, Chunking> {
        self.chunking.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn request_size(&self, upload: &Upload<'_>) -> u64 {
        let limit = self
            .chunking()
            .size
            .map_or(u64::MAX, |size| size.max(upload.smallest_chunk));
        limit.min(upload.content.length - upload.offset)
    }

    /// After a request of `refused` bytes did not get through. False when nothing smaller can be tried.
    fn shrink_requests(&self, refused: u64) -> bool {
        let mut chunking = self.chunking();
        let possible = !chunking.broken && refused > SMALLEST_CHUNK;
        if possible {
            chunking.size = Some(
                chunking
                    .size
                    .unwrap_or(FIRST_CHUNK)
                    .min(refused.next_power_of_two() / 2),
            );
        }
        possible
    }

    /// Always true, for use in a guard: whole blobs are worth a try, and a 413 then ends it.
    fn give_up_chunks(&self) -> bool {
        *self.chunking() = Chunking {
            size: None,
            broken: true,
        };
        true
    }

    fn too_large(&self, length: u64) -> Error {
        let chunks = if self.chunking().broken {
            "the registry does not keep chunks"
        } else {
            "no smaller chunk is possible"
        };
        Error::failed(format!("{} refuses a request of {} as too large (413), and {chunks}", self.host, crate::text::size(length)))
            .hint("lift the limit of the proxy in front of it: `client_max_body_size 0` in nginx, or the ingress annotation `proxy-body-size: \"0\"`")
    }

    /// Sends the next `length` bytes, and gives up only when they stop moving.
    async fn stream(
        &self,
        method: Method,
        url: &Url,
        upload: &Upload<'_>,
        length: u64,
    ) -> Result<Response> {
        self.authorized(&[push_scope(upload.repository)], async |authorization| {
            let mut request = self
                .request(&method, url, authorization)
                .header("content-type", "application/octet-stream")
                .header("content-length", length);
            if method == Method::PATCH {
                request = request.header(
                    "content-range",
                    format!("{}-{}", upload.offset, upload.offset + length - 1),
                );
            }
            let deadline = Arc::new(Mutex::new(
                Instant::now() + self.patience(length == 0, upload.content.length),
            ));
            let request = net::build(request.body(self.body(upload, length, deadline.clone())))?;
            let watchdog = async {
                let current = || *deadline.lock().unwrap_or_else(PoisonError::into_inner);
                while current() > Instant::now() {
                    sleep_until(current()).await;
                }
            };
            tokio::select! {
                response = self.net.exchange(request) => response,
                () = watchdog => Err(self.net.stalled(url)),
            }
        })
        .await
    }

    /// Once it has all the bytes, a registry may need to hash or move them before it answers.
    fn patience(&self, all_sent: bool, blob_size: u64) -> std::time::Duration {
        self.net.settings.stall
            + std::time::Duration::from_secs(if all_sent { blob_size / (10 << 20) } else { 0 })
    }

    fn body(&self, upload: &Upload<'_>, length: u64, deadline: Arc<Mutex<Instant>>) -> Body {
        let (net, row, content, end) = (
            self.net.clone(),
            upload.row.clone(),
            upload.content.clone(),
            upload.offset + length,
        );
        let patience = [false, true].map(|all_sent| self.patience(all_sent, content.length));
        let piece_size = net
            .settings
            .rate
            .map_or(PIECE, |rate| (rate / 16).clamp(1 << 10, PIECE));
        Body::wrap_stream(futures::stream::try_unfold(
            upload.offset,
            move |position| {
                let (net, row, deadline) = (net.clone(), row.clone(), deadline.clone());
                let piece = content.slice(position, piece_size.min(end - position));
                async move {
                    if piece.length == 0 {
                        return Ok(None);
                    }
                    let next = position + piece.length;
                    let turn = net.turn(piece.length as usize);
                    *deadline.lock().unwrap_or_else(PoisonError::into_inner) =
                        turn.unwrap_or_else(Instant::now) + patience[usize::from(next == end)];
                    if let Some(turn) = turn {
                        sleep_until(turn).await;
                    }
                    row.reach(next);
                    Ok::<_, std::io::Error>(Some((
                        tokio::task::spawn_blocking(move || piece.to_vec()).await??,
                        next,
                    )))
                }
            },
        ))
    }
}

/// Some servers answer 411 to a POST that states no length.
fn empty(request: reqwest::RequestBuilder) -> reqwest::RequestBuilder {
    request.header("content-length", 0)
}
