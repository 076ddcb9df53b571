//! Tries again after failures that may pass, with pauses that grow.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

use crate::error::{Error, Kind, Result};
use crate::messages::t;
use crate::ui;

/// Jitter keeps parallel transfers from all coming back at once. It adds up to the whole of a pause again, so on
/// average the first pause is 250 ms and the longest is 30 s.
const SCHEDULE: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(167))
    .with_max_delay(Duration::from_secs(20))
    .without_max_times()
    .with_jitter();
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(15 * 60);
const SHORTEST_PAUSE_SHOWN: Duration = Duration::from_secs(2);

/// A backoff counts the failures of one piece of work, and decides whether and when to try again.
pub struct Backoff {
    failures: u32,
    limit: u32,
    pauses: ExponentialBackoff,
}

impl Backoff {
    /// Allows `limit` more tries after the first.
    pub fn new(limit: u32) -> Self {
        Self {
            failures: 0,
            limit,
            pauses: SCHEDULE.build(),
        }
    }

    /// Runs `attempt` until it succeeds, or until there is to be no other try.
    pub async fn run<T>(mut self, attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
        loop {
            match attempt().await {
                Ok(value) => return Ok(value),
                Err(error) => self.after(error).await?,
            }
        }
    }

    /// Starts the count again: a link that moves some bytes each time gets there in the end.
    pub fn progressed(&mut self) {
        *self = Self::new(self.limit);
    }

    /// Waits for the next try, or gives `error` back when there is to be none.
    pub async fn after(&mut self, error: Error) -> Result<()> {
        let pause = self.next_pause(&error)?;
        tracing::debug!(
            "retry {} of {} in {} ms, after: {}",
            self.failures,
            self.limit,
            pause.as_millis(),
            error.message
        );
        if pause >= SHORTEST_PAUSE_SHOWN {
            ui::detail(t!(
                net_retrying,
                error = error.message,
                seconds = pause.as_secs()
            ));
        }
        tokio::time::sleep(pause).await;
        Ok(())
    }

    /// Counts a failure, and returns how long to wait after it.
    fn next_pause(&mut self, error: &Error) -> Result<Duration> {
        let retry_after = match error.kind {
            Kind::Transient(retry_after) => retry_after.unwrap_or_default(),
            // A host that has never answered gets one more try.
            Kind::Unreachable if self.failures == 0 && self.limit > 0 => Duration::ZERO,
            _ => return Err(error.clone()),
        };
        if self.failures >= self.limit || retry_after >= LONGEST_RETRY_AFTER {
            return Err(self.give_up(error.clone()));
        }
        self.failures += 1;
        Ok(self.pauses.next().unwrap_or_default().max(retry_after))
    }

    /// Makes the error final, so that an outer loop does not start the count again.
    fn give_up(&self, error: Error) -> Error {
        let message = t!(
            net_gave_up,
            error = error.message,
            tries = self.failures + 1
        );
        let error = Error {
            kind: Kind::Failed,
            message,
            ..error
        };
        error.or_hint(t!(net_gave_up_hint))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_until_the_limit_and_start_again_after_progress() {
        let error = Error::transient("it broke");
        let mut backoff = Backoff::new(2);
        for _ in 0..2 {
            backoff.progressed();
            assert!((166..=334).contains(&backoff.next_pause(&error).unwrap().as_millis()));
            assert!((333..=668).contains(&backoff.next_pause(&error).unwrap().as_millis()));
        }
        let last = backoff.next_pause(&error).unwrap_err();
        assert_eq!(last.kind, Kind::Failed);
        assert_eq!(last.message, "it broke (tried 3 times)");
    }

    #[test]
    fn a_server_may_ask_for_a_longer_pause_but_not_for_an_endless_one() {
        let asking = |time| Error::new(Kind::Transient(Some(time)), "it is busy");
        let minute = Duration::from_secs(60);
        assert_eq!(Backoff::new(1).next_pause(&asking(minute)).unwrap(), minute);
        assert!(Backoff::new(1).next_pause(&asking(minute * 15)).is_err());
    }
}
