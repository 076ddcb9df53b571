//! Offers a blob as a blocking reader, for when it is needed once and has no place on the disk.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use reqwest::{Response, StatusCode};
use tokio::runtime::Handle;

use super::Registry;
use crate::error::{Error, Result};
use crate::messages::t;
use crate::oci::{Descriptor, Hasher};

/// This reader goes on after a dropped link, and fails before its last bytes if the digest is wrong.
pub struct BlobReader<'a> {
    registry: &'a Registry,
    repository: String,
    blob: &'a Descriptor,
    download: Option<Download>,
    /// How many bytes of the blob have been received and hashed.
    received: u64,
    /// The received bytes that have not been read yet.
    piece: Bytes,
    hasher: Hasher,
}

struct Download {
    response: Response,
    /// The position in the blob of the response's next byte.
    position: u64,
}

impl Registry {
    /// Returns a reader of the blob. Nothing is requested before the first read.
    pub fn read_blob<'a>(&'a self, repository: String, blob: &'a Descriptor) -> BlobReader<'a> {
        BlobReader {
            registry: self,
            repository,
            blob,
            download: None,
            received: 0,
            piece: Bytes::new(),
            hasher: Hasher::default(),
        }
    }
}

impl BlobReader<'_> {
    /// Asks for the rest of the blob. A server may send all of it instead.
    async fn open(&self) -> Result<Download> {
        let range = match self.received {
            0 => None,
            received => Some(format!("bytes={received}-")),
        };
        let response = self
            .registry
            .open_blob(&self.repository, self.blob.digest, range.as_deref())
            .await?;
        let position = match response.status() {
            StatusCode::PARTIAL_CONTENT => self.received,
            _ => 0,
        };
        Ok(Download { response, position })
    }

    /// Receives one piece, and returns the part of it that is new. After an error, the next call asks again.
    async fn receive(&mut self) -> Result<Bytes> {
        let mut download = match self.download.take() {
            Some(download) => download,
            None => self.open().await?,
        };
        let Some(piece) = self.registry.net.receive(&mut download.response).await? else {
            let message = t!(registry_blob_cut_short, host = self.registry.host);
            return Err(Error::transient(message));
        };
        let length = piece.len() as u64;
        let start = (self.received - download.position).min(length);
        let end = (self.blob.size - download.position).min(length);
        download.position += length;
        self.download = Some(download);
        Ok(piece.slice(start as usize..end as usize))
    }

    async fn refill(&mut self) -> Result<()> {
        let mut backoff = self.registry.net.backoff();
        while self.piece.is_empty() {
            match self.receive().await {
                Ok(piece) => self.piece = piece,
                Err(error) => backoff.after(error).await?,
            }
        }
        self.hasher.update(&self.piece);
        self.received += self.piece.len() as u64;
        if self.received < self.blob.size {
            return Ok(());
        }
        let digest = self.blob.digest;
        if std::mem::take(&mut self.hasher).finish() != digest {
            let message = t!(registry_wrong_digest, host = self.registry.host, digest);
            return Err(Error::failed(message).hint(t!(registry_damaged_blob_hint)));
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
