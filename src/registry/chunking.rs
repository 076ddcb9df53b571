//! Learns how large a request may be, for one registry and whatever stands in front of it. All uploads share this.

use std::sync::{Mutex, MutexGuard, PoisonError};

const FIRST_CHUNK: u64 = 8 << 20;
const SMALLEST_CHUNK: u64 = 64 << 10;

/// This says whether blobs go whole or in chunks.
#[derive(Default)]
pub struct Chunking(Mutex<State>);

#[derive(Default, Clone, Copy, PartialEq)]
enum State {
    /// Whole blobs have got through so far.
    #[default]
    Whole,
    /// Requests may have this many bytes.
    Chunks(u64),
    /// The registry lost or refused chunks.
    Broken,
}

impl Chunking {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the size of a chunk, or None while blobs go whole.
    pub fn chunk_size(&self) -> Option<u64> {
        match *self.state() {
            State::Chunks(size) => Some(size),
            State::Whole | State::Broken => None,
        }
    }

    /// Returns whether chunks have been given up.
    pub fn is_broken(&self) -> bool {
        *self.state() == State::Broken
    }

    /// Makes requests smaller than one of `refused` bytes. Returns false when nothing smaller can be tried.
    pub fn shrink(&self, refused: u64) -> bool {
        if refused <= SMALLEST_CHUNK {
            return false;
        }
        let mut state = self.state();
        let current = match *state {
            State::Whole => FIRST_CHUNK,
            State::Chunks(size) => size,
            State::Broken => return false,
        };
        let size = current.min(refused.next_power_of_two() / 2);
        *state = State::Chunks(size);
        tracing::debug!("uploading in chunks of {size} bytes");
        true
    }

    /// Goes back to whole blobs for good. They are worth a try, and a 413 then ends the upload.
    pub fn give_up(&self) {
        *self.state() = State::Broken;
        tracing::debug!("the registry does not keep chunks, so blobs are uploaded whole");
    }
}
