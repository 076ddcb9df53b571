//! Trying again after failures that may pass.

use std::time::Duration;

use crate::error::{Error, Kind, Result};
use crate::ui;

const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(15 * 60);

pub struct Backoff {
    failures: u32,
    limit: u32,
}

impl Backoff {
    pub fn new(limit: u32) -> Self {
        Self { failures: 0, limit }
    }

    pub async fn run<T>(mut self, attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
        loop {
            match attempt().await {
                Ok(value) => return Ok(value),
                Err(error) => self.after(error).await?,
            }
        }
    }

    /// Only failures in a row count: a link that moves some bytes each time gets there in the end.
    pub fn progressed(&mut self) {
        self.failures = 0;
    }

    /// Waits for the next try, or gives `error` back when there is to be none.
    pub async fn after(&mut self, error: Error) -> Result<()> {
        let asked = match error.kind {
            Kind::Transient(asked)
                if self.failures < self.limit && asked < Some(LONGEST_RETRY_AFTER) =>
            {
                asked
            }
            // Giving up is final, so that an outer loop does not start the count again.
            Kind::Transient(_) => {
                let message = format!("{} (tried {} times)", error.message, self.failures + 1);
                return Err(Error {
                    kind: Kind::Failed,
                    message,
                    ..error
                }
                .or_hint("run the same command again later: it goes on from where it stopped"));
            }
            Kind::Unreachable if self.failures == 0 && self.limit > 0 => None,
            _ => return Err(error),
        };
        let pause = (Duration::from_millis(250) * (1 << self.failures.min(10)))
            .min(LONGEST_PAUSE)
            .max(asked.unwrap_or_default());
        self.failures += 1;
        if pause >= Duration::from_secs(2) {
            ui::detail(format!(
                "{}; trying again in {} s",
                error.message,
                pause.as_secs()
            ));
        }
        tokio::time::sleep(pause).await;
        Ok(())
    }
}
