//! A blob as a blocking reader, for when it is needed once and has no place on the disk.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use reqwest::{Response, StatusCode};
use tokio::runtime::Handle;

use super::Registry;
use crate::error::{Error, Result};
use crate::oci::{Descriptor, Hasher};

/// Goes on after a dropped link, and fails before its last bytes if the digest is wrong.
pub struct BlobReader<'a> {
    registry: &'a Registry,
    repository: String,
    blob: &'a Descriptor,
    /// With the position that its next byte has in the blob.
    response: Option<(Response, u64)>,
    received: u64,
    piece: Bytes,
    hasher: Hasher,
}

impl Registry {
    pub fn read_blob<'a>(&'a self, repository: String, blob: &'a Descriptor) -> BlobReader<'a> {
        BlobReader {
            registry: self,
            repository,
            blob,
            response: None,
            received: 0,
            piece: Bytes::new(),
            hasher: Hasher::default(),
        }
    }
}

impl BlobReader<'_> {
    async fn attempt(&mut self) -> Result<Bytes> {
        let (mut response, position) = match self.response.take() {
            Some(open) => open,
            None => {
                let range = (self.received > 0).then(|| format!("bytes={}-", self.received));
                let response = self
                    .registry
                    .open_blob(&self.repository, self.blob.digest, range.as_deref())
                    .await?;
                let position = if response.status() == StatusCode::PARTIAL_CONTENT {
                    self.received
                } else {
                    0
                };
                (response, position)
            }
        };
        let piece = self.registry.net.receive(&mut response).await?;
        let piece = piece.ok_or_else(|| {
            Error::transient(format!(
                "{} stopped sending before the end",
                self.registry.host
            ))
        })?;
        self.response = Some((response, position + piece.len() as u64));
        let within = |place: u64| (place - position).min(piece.len() as u64) as usize;
        Ok(piece.slice(within(self.received)..within(self.blob.size)))
    }

    async fn refill(&mut self) -> Result<()> {
        let mut backoff = self.registry.net.backoff();
        while self.piece.is_empty() {
            match self.attempt().await {
                Ok(piece) => self.piece = piece,
                Err(error) => backoff.after(error).await?,
            }
        }
        self.hasher.update(&self.piece);
        self.received += self.piece.len() as u64;
        if self.received == self.blob.size
            && std::mem::take(&mut self.hasher).finish() != self.blob.digest
        {
            let message = format!(
                "{} sent bytes that do not match the digest {}",
                self.registry.host, self.blob.digest
            );
            return Err(Error::failed(message)
                .hint("run the same command again; if it persists, that copy is damaged"));
        }
        Ok(())
    }
}

impl Read for BlobReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.is_empty() && self.received < self.blob.size {
            tokio::task::block_in_place(|| Handle::current().block_on(self.refill()))
                .map_err(io::Error::other)?;
        }
        let count = buffer.len().min(self.piece.len());
        self.piece.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}
