//! Streams part of a blob as a request's body, under the rate limit, and notices when the bytes stop moving.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use reqwest::Body;
use tokio::time::{Instant, sleep_until};

use crate::files::range::FileRange;
use crate::net::Net;
use crate::ui::Row;

const LARGEST_PIECE: u64 = 256 << 10;
const SMALLEST_PIECE: u64 = 1 << 10;
/// Under a rate limit, the bytes of one second go in this many pieces.
const PIECES_A_SECOND: u64 = 16;
/// Once it has all the bytes, a registry may need to hash or move them before it answers. It is allowed this pace.
const FINISHING_BYTES_A_SECOND: u64 = 10 << 20;

/// A deadline is the moment at which a request counts as stalled. Each piece that is sent moves it on.
#[derive(Clone)]
pub struct Deadline(Arc<Mutex<Instant>>);

impl Deadline {
    fn get(&self) -> Instant {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set(&self, moment: Instant) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = moment;
    }

    /// Completes when the deadline has passed.
    pub async fn passed(&self) {
        while self.get() > Instant::now() {
            sleep_until(self.get()).await;
        }
    }
}

/// Returns a body with the bytes `range` of `blob`, and the deadline of the request that sends it.
pub fn stream(net: &Arc<Net>, blob: &FileRange, range: Range<u64>, row: &Row) -> (Body, Deadline) {
    let deadline = Deadline(Arc::new(Mutex::new(Instant::now())));
    let sender = Sender {
        net: net.clone(),
        blob: blob.clone(),
        unsent: range,
        row: row.clone(),
        deadline: deadline.clone(),
    };
    deadline.set(Instant::now() + sender.timeout());
    let pieces = futures::stream::try_unfold(sender, Sender::next_piece);
    (Body::wrap_stream(pieces), deadline)
}

struct Sender {
    net: Arc<Net>,
    blob: FileRange,
    unsent: Range<u64>,
    row: Row,
    deadline: Deadline,
}

impl Sender {
    /// Returns how long the registry may take to accept the next piece or, after the last one, to answer.
    fn timeout(&self) -> Duration {
        let mut timeout = self.net.settings.stall;
        if self.unsent.is_empty() {
            timeout += Duration::from_secs(self.blob.length / FINISHING_BYTES_A_SECOND);
        }
        timeout
    }

    async fn next_piece(mut self) -> io::Result<Option<(Vec<u8>, Self)>> {
        let piece_size = match self.net.settings.rate {
            Some(rate) => (rate / PIECES_A_SECOND).clamp(SMALLEST_PIECE, LARGEST_PIECE),
            None => LARGEST_PIECE,
        };
        let length = piece_size.min(self.unsent.end - self.unsent.start);
        let piece = self.blob.slice(self.unsent.start, length);
        if piece.length == 0 {
            return Ok(None);
        }
        self.unsent.start += piece.length;

        // Waiting for our own rate limit is not a stall.
        let allowed_at = self.net.reserve(piece.length as usize);
        let start = allowed_at.unwrap_or_else(Instant::now);
        self.deadline.set(start + self.timeout());
        if let Some(allowed_at) = allowed_at {
            sleep_until(allowed_at).await;
        }
        self.row.reach(self.unsent.start);
        let bytes = tokio::task::spawn_blocking(move || piece.to_vec()).await??;
        Ok(Some((bytes, self)))
    }
}
