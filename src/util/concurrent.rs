//! Runs a bounded number of futures at a time.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt};

use crate::error::{Error, Result};

/// Runs `job` on each item, at most `jobs` at once. Returns the results in the order of `items`.
pub async fn each<I, T>(
    jobs: usize,
    items: impl IntoIterator<Item = I>,
    job: impl AsyncFn(I) -> Result<T>,
) -> Result<Vec<T>> {
    let numbered = items
        .into_iter()
        .enumerate()
        .map(async |(position, item)| Ok::<_, Error>((position, job(item).await?)));
    // `buffered` would keep the order, but would start no new job while the oldest one is slow.
    let done: BTreeMap<usize, T> = futures::stream::iter(numbered)
        .buffer_unordered(jobs)
        .try_collect()
        .await?;
    Ok(done.into_values().collect())
}
