//! Streams blobs into their places in the bundle: as parallel ranges, largest blob first, resumable.
//!
//! All of it is one task on the main thread. Writes to one file are serialized by the kernel anyway,
//! and the connections and the hashing run on other threads.

use std::cell::Cell;
use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;

use futures::future::try_join_all;
use reqwest::{Response, StatusCode};
use tokio::sync::Semaphore;
use url::Url;

use super::journal::{Journal, Record};
use crate::error::{Error, Result};
use crate::files::range::FileRange;
use crate::net::{Net, header};
use crate::oci::{Digest, Host};
use crate::registry::Registry;
use crate::text;
use crate::ui;
use crate::ui::{Progress, Row};

const PART_BYTES: u64 = 32 << 20;
const BYTES_BETWEEN_RECORDS: u64 = 256 << 10;
/// Wrong bytes this many times in a row are no accident.
const MAX_MISMATCHES: u32 = 4;

#[derive(Clone)]
pub enum Source {
    Registry {
        registry: Arc<Registry>,
        repository: String,
        upstream: Host,
    },
    Url(Url),
    /// A file with no published digest. `Wanted::digest` only names it in the journal.
    Unchecked(Url),
}

pub struct Wanted {
    /// What it belongs to, for messages.
    pub label: String,
    pub digest: Digest,
    pub section: FileRange,
    pub source: Source,
    /// It will be read again, so it should stay in the page cache.
    pub needed_again: bool,
}

struct Part<'a> {
    span: Range<u64>,
    done: Cell<u64>,
    recorded: Cell<u64>,
    record: Record<'a>,
}

struct Download<'a> {
    wanted: &'a Wanted,
    net: &'a Net,
    parts: Vec<Part<'a>>,
    row: Row,
    /// The server ignored `Range`, so one connection now fetches the whole blob.
    taken_over: Cell<bool>,
}

struct Limits {
    connections: Semaphore,
    hashing: Semaphore,
}

pub async fn fetch_all(mut wanted: Vec<Wanted>, net: &Net, journal: &Journal) -> Result<()> {
    wanted.sort_by_key(|blob| (std::cmp::Reverse(blob.section.length), blob.digest));
    let progress = Progress::new(wanted.iter().map(|blob| blob.section.length).sum());
    let downloads = wanted
        .iter()
        .map(|blob| Download::new(blob, net, journal, &progress))
        .collect::<Result<Vec<_>>>()?;
    let kept: u64 = downloads.iter().map(Download::done).sum();
    if kept > 0 {
        ui::detail(format!(
            "going on from {} that an earlier run fetched",
            text::size(kept)
        ));
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let limits = Limits {
        connections: Semaphore::new(net.settings.jobs),
        hashing: Semaphore::new(cores.min(4)),
    };
    let run = async |download: &Download<'_>| {
        download
            .run(&limits)
            .await
            .map_err(|error| error.context(&download.wanted.label))
    };
    try_join_all(downloads.iter().map(run)).await.map(drop)
}

impl<'a> Download<'a> {
    fn new(
        wanted: &'a Wanted,
        net: &'a Net,
        journal: &'a Journal,
        progress: &Progress,
    ) -> Result<Self> {
        let FileRange { offset, length, .. } = wanted.section;
        let part = |start: u64| {
            let span = start..length.min(start + PART_BYTES);
            let (record, done) = journal.claim(wanted.digest, offset + start, span.end - start)?;
            Ok(Part {
                span,
                done: Cell::new(done),
                recorded: Cell::new(done),
                record,
            })
        };
        let parts = (0..length)
            .step_by(PART_BYTES as usize)
            .map(part)
            .collect::<Result<_>>()?;
        let row = progress.row(wanted.label.rsplit('/').next().unwrap_or_default(), length);
        Ok(Self {
            wanted,
            net,
            parts,
            row,
            taken_over: Cell::new(false),
        })
    }

    fn done(&self) -> u64 {
        self.parts.iter().map(|part| part.done.get()).sum()
    }

    async fn run(&self, limits: &Limits) -> Result<()> {
        for _ in 0..MAX_MISMATCHES {
            self.row.reach(self.done());
            try_join_all(
                self.parts
                    .iter()
                    .map(|part| self.fetch(part.span.clone(), &limits.connections)),
            )
            .await?;
            if matches!(self.wanted.source, Source::Unchecked(_)) {
                return Ok(());
            }
            let _core = limits.hashing.acquire().await;
            let section = self.wanted.section.clone();
            if tokio::task::spawn_blocking(move || Digest::of_reader(section))
                .await??
                .0
                == self.wanted.digest
            {
                if !self.wanted.needed_again {
                    start_flush(self.wanted.section.clone());
                }
                return Ok(());
            }
            self.taken_over.set(false);
            for part in &self.parts {
                part.done.set(0);
                part.save()?;
            }
        }
        Err(Error::failed(format!(
            "{} sent bytes that do not match the digest {}, {MAX_MISMATCHES} times",
            self.host(),
            self.wanted.digest
        ))
        .hint("its copy is damaged or was replaced: use another mirror, or go round the proxy"))
    }

    fn host(&self) -> Host {
        match &self.wanted.source {
            Source::Registry { registry, .. } => registry.host.clone(),
            Source::Url(url) | Source::Unchecked(url) => {
                Host::of(&self.net.mirrored(url).unwrap_or_else(|_| url.clone()))
            }
        }
    }

    /// The first byte of `span` that is still missing.
    fn gap(&self, span: &Range<u64>) -> Option<u64> {
        let parts = self
            .parts
            .iter()
            .filter(|part| span.contains(&part.span.start));
        parts
            .map(|part| (part.span.start + part.done.get(), part.span.end))
            .find(|(next, end)| next < end)
            .map(|(next, _)| next)
    }

    async fn fetch(&self, mut span: Range<u64>, connections: &Semaphore) -> Result<()> {
        if self.gap(&span).is_none() {
            return Ok(());
        }
        let _connection = connections.acquire().await;
        let whole = 0..self.wanted.section.length;
        let mut backoff = self.net.backoff();
        while let Some(start) = self
            .gap(&span)
            .filter(|_| span == whole || !self.taken_over.get())
        {
            let outcome = match self.open(start..span.end).await {
                Ok(response) if response.status() == StatusCode::PARTIAL_CONTENT => {
                    self.receive(response, start..span.end).await
                }
                Ok(_) if span != whole && self.taken_over.replace(true) => break,
                Ok(response) => {
                    span = whole.clone();
                    self.receive(response, whole.clone()).await
                }
                Err(error) => Err(error),
            };
            if let Err(error) = outcome {
                if self.gap(&span) > Some(start) {
                    backoff.progressed();
                }
                backoff.after(error).await?;
            }
        }
        Ok(())
    }

    async fn open(&self, span: Range<u64>) -> Result<Response> {
        let range = (span != (0..self.wanted.section.length))
            .then(|| format!("bytes={}-{}", span.start, span.end - 1));
        let response = match &self.wanted.source {
            Source::Registry {
                registry,
                repository,
                upstream,
            } => {
                let opened = registry
                    .open_blob(repository, self.wanted.digest, range.as_deref())
                    .await;
                opened.map_err(|error| self.net.suggest_mirror(error, upstream))?
            }
            Source::Url(url) | Source::Unchecked(url) => {
                self.net.open(url, range.as_deref()).await?
            }
        };
        let first = header(&response, "content-range").and_then(|range| {
            range
                .strip_prefix("bytes ")?
                .split('-')
                .next()?
                .parse()
                .ok()
        });
        let misplaced =
            response.status() == StatusCode::PARTIAL_CONTENT && first != Some(span.start);
        // Checked before any byte is written over good ones.
        let other_file = response.status() == StatusCode::OK
            && response
                .content_length()
                .is_some_and(|length| length != self.wanted.section.length);
        if misplaced || other_file {
            return Err(Error::transient(format!(
                "{} answered with something other than {}",
                Host::of(response.url()),
                self.wanted.digest
            ))
            .hint("check that no proxy or login page answers for it, or use another mirror"));
        }
        Ok(response)
    }

    async fn receive(&self, mut response: Response, span: Range<u64>) -> Result<()> {
        let mut position = span.start;
        while position < span.end {
            let piece = self.net.receive(&mut response).await?;
            let piece = piece.ok_or_else(|| {
                Error::transient(format!(
                    "{} stopped sending before the end",
                    Host::of(response.url())
                ))
            })?;
            let piece = &piece[..piece.len().min((span.end - position) as usize)];
            self.wanted.section.write_at(piece, position)?;
            let next = position + piece.len() as u64;
            for part in self
                .parts
                .iter()
                .skip((position / PART_BYTES) as usize)
                .take_while(|part| part.span.start < next)
            {
                part.reach(next)?;
            }
            position = next;
            self.row.reach(self.done());
        }
        start_flush(self.wanted.section.slice(span.start, span.end - span.start));
        // Reading the end of the body lets the connection be used again.
        drop(self.net.receive(&mut response).await);
        Ok(())
    }
}

impl Part<'_> {
    fn reach(&self, position: u64) -> Result<()> {
        self.done.set(
            self.done
                .get()
                .max(position.min(self.span.end) - self.span.start),
        );
        let due = position >= self.span.end
            || self.done.get() - self.recorded.get() >= BYTES_BETWEEN_RECORDS;
        if due { self.save() } else { Ok(()) }
    }

    fn save(&self) -> Result<()> {
        self.recorded.set(self.done.get());
        self.record.write(self.done.get())
    }
}

/// Starts writing `section` to the disk, so that the last sync has little left to do. Pages that are
/// on the disk already leave the cache.
fn start_flush(section: FileRange) {
    tokio::task::spawn_blocking(move || {
        section
            .volume
            .each_piece(section.offset, section.length, |file, offset, length| {
                Ok(rustix::fs::fadvise(
                    file.file(),
                    offset,
                    NonZeroU64::new(length),
                    rustix::fs::Advice::DontNeed,
                )?)
            })
    });
}
