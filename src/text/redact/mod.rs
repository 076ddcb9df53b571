//! The one redactor, for plans, JSON, errors, logs and support archives.
//!
//! Where there is a tree, use [`tree`] before it is serialized: a tree says exactly where a value ends. For text,
//! use [`secrets`]. Each of its finders gives the byte ranges of secrets, in time that is linear in the text, and
//! the ranges are masked together at the end. The names and shapes are in vendor-manifests/secrets.toml.

mod addresses;
mod copies;
mod escapes;
mod field;
mod fields;
mod logins;
mod manifests;
mod private_keys;
mod shapes;
mod table;
#[cfg(test)]
mod tests;
mod trees;
mod values;

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

pub use addresses::addresses;
pub use copies::copies;
pub use trees::{Place, Secret, tree};

const MASK: &str = "***";

type Span = Range<usize>;

/// Masks all that looks like a secret. The text keeps its lines, and a quoted secret keeps its quotes.
pub fn secrets(text: &str) -> String {
    // A colour can stand between a name and its value.
    let plain = console::strip_ansi_codes(text);
    let spans = find(&plain, escapes::MAX_DEPTH);
    if spans.is_empty() {
        text.to_owned()
    } else {
        mask(&plain, spans)
    }
}

/// Masks the `known` secrets in whatever form the text quotes them, and then all else that looks like one.
pub fn known_and_likely(text: &str, known: &[Secret]) -> String {
    secrets(&copies(text, known))
}

/// Tells whether [`secrets`] would mask anything.
pub fn has_secret(text: &str) -> bool {
    !find(&console::strip_ansi_codes(text), escapes::MAX_DEPTH).is_empty()
}

/// Looks in the text, and then in each escaped string of it, down to `depth` levels.
fn find(text: &str, depth: usize) -> Vec<Span> {
    let mut spans = fields::find(text);
    spans.extend(logins::find(text));
    spans.extend(private_keys::find(text));
    spans.extend(shapes::find(text));
    if depth > 0 {
        for string in escapes::escaped_strings(text) {
            let inner = escapes::Unescaped::new(text, &[string]);
            for span in find(&inner.text, depth - 1) {
                spans.push(inner.source_of(span));
            }
        }
        spans.extend(find_across_docker_lines(text, depth - 1));
    }
    spans
}

/// A name and its value may be on two lines of a container's log, and so in two JSON objects.
fn find_across_docker_lines(text: &str, depth: usize) -> Vec<Span> {
    let lines = escapes::docker_lines(text);
    if lines.len() < 2 {
        return Vec::new();
    }
    let log = escapes::Unescaped::new(text, &lines);
    let mut spans = Vec::new();
    for span in merged(find(&log.text, depth)) {
        // Each line is masked apart, so that the JSON between the lines stays.
        for line in trimmed_lines(&log.text, span) {
            spans.push(log.source_of(line));
        }
    }
    spans
}

/// Returns the lines of a span that are not empty, without the spaces around them.
fn trimmed_lines(text: &str, span: Span) -> Vec<Span> {
    let mut lines = Vec::new();
    let mut start = span.start;
    for line in text[span].split('\n') {
        if !line.trim().is_empty() {
            let indent = line.len() - line.trim_start().len();
            lines.push(start + indent..start + line.trim_end().len());
        }
        start += line.len() + 1;
    }
    lines
}

/// Sorts the spans, and joins those that touch.
fn merged(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_by_key(|span| span.start);
    let mut merged: Vec<Span> = Vec::new();
    for span in spans {
        match merged.last_mut() {
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => merged.push(span),
        }
    }
    merged
}

fn mask(text: &str, spans: Vec<Span>) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for span in merged(spans) {
        for line in trimmed_lines(text, span) {
            masked.push_str(&text[copied..line.start]);
            masked.push_str(MASK);
            copied = line.end;
        }
    }
    masked + &text[copied..]
}

/// Compiles a pattern that works on bytes with ASCII classes. It compiles faster so, and a Chinese character ends a
/// word.
fn compiled(pattern: &str) -> Regex {
    let built = RegexBuilder::new(pattern).unicode(false).build();
    built.unwrap_or_else(|error| panic!("a built-in pattern is invalid: {error}"))
}

/// Returns the part of a line that comes before `position`. It is cut short, so that a long line is not read again
/// and again.
fn line_before(text: &str, position: usize) -> &str {
    const MAX_BYTES: usize = 200;
    let near = &text[text.ceil_char_boundary(position.saturating_sub(MAX_BYTES))..position];
    near.rsplit('\n').next().unwrap_or_default()
}

/// Returns where the line that has `position` ends.
fn line_end(text: &str, position: usize) -> usize {
    text[position..]
        .find('\n')
        .map_or(text.len(), |length| position + length)
}

/// Tells whether `c` is a Chinese character or full-width punctuation.
fn is_chinese(c: char) -> bool {
    matches!(c, '\u{3000}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}')
}
