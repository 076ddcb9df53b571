//! Small helpers that belong to no one part of the program.

pub mod concurrent;
mod serialization;
pub mod signals;

pub use serialization::embedded;
pub(crate) use serialization::serde_as_text;

/// Returns the first of each item, in order.
///
/// It takes quadratic time, so it is for short lists whose type has no `Hash`. For others, use `Itertools::unique`.
pub fn unique<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}
