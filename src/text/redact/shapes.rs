//! Finds the secrets that match a pattern of the table: arguments of commands, and tokens with a well-known start.

use regex::bytes::Captures;

use super::Span;
use super::table::{Holds, Shape, TABLE, is_failure_word};

impl Shape {
    fn secret_in(&self, text: &str, found: &Captures<'_>) -> Option<Span> {
        let holds = match found.name("name") {
            Some(name) => Holds::of(text.get(name.range())?),
            None if self.doubtful => Holds::Doubtful,
            None => Holds::Secret,
        };
        let span = without_quotes(text, found.name("secret")?.range())?;
        let value = &text[span.clone()];
        (holds.covers(value) && !is_failure_word(value)).then_some(span)
    }
}

/// Leaves out the quotes around an argument, and the backslash of an escaped quote after it.
fn without_quotes(text: &str, span: Span) -> Option<Span> {
    let value = text.get(span.clone())?;
    for quote in ['"', '\''] {
        if value.len() >= 2 && value.starts_with(quote) && value.ends_with(quote) {
            return Some(span.start + 1..span.end - 1);
        }
    }
    Some(span.start..span.start + value.trim_end_matches('\\').len())
}

/// Returns the span of each secret that a pattern matches.
pub fn find(text: &str) -> Vec<Span> {
    let lower_case = text.to_ascii_lowercase();
    let mut spans = Vec::new();
    for shape in &TABLE.shape {
        if !shape.needs.iter().any(|word| lower_case.contains(word)) {
            continue;
        }
        for found in shape.regex().captures_iter(text.as_bytes()) {
            if let Some(span) = shape.secret_in(text, &found) {
                spans.push(span);
            }
        }
    }
    spans
}
