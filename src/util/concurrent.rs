//! A bounded number of futures at a time.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt};

use crate::error::{Error, Result};

/// The results are in the order of `items`.
pub async fn each<I, T>(
    jobs: usize,
    items: impl IntoIterator<Item = I>,
    job: impl AsyncFn(I) -> Result<T>,
) -> Result<Vec<T>> {
    let numbered = items
        .into_iter()
        .enumerate()
        .map(async |(position, item)| Ok::<_, Error>((position, job(item).await?)));
    let done: Result<BTreeMap<usize, T>> = futures::stream::iter(numbered)
        .buffer_unordered(jobs)
        .try_collect()
        .await;
    done.map(|done| done.into_values().collect())
}
