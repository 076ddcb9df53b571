//! Finds private keys in PEM or OpenPGP armour. A log may have only the start or the end of one, and a prefix on each line.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Span, compiled, line_before};

/// Armour's headers and empty lines come before the key, and another program's lines may come in between.
const MAX_OTHER_LINES: usize = 4;

static MARKER: LazyLock<Regex> =
    LazyLock::new(|| compiled("-{4,5} ?(?:BEGIN|END) [A-Z0-9 ]+-{4,5}"));
static BASE64: LazyLock<Regex> = LazyLock::new(|| compiled("[A-Za-z0-9+/=]+"));

/// Returns the spans of each key's base64. Its markers stay.
pub fn find(text: &str) -> Vec<Span> {
    if !text.contains("PRIVATE KEY") {
        return Vec::new();
    }
    let markers: Vec<Span> = MARKER
        .find_iter(text.as_bytes())
        .map(|marker| marker.range())
        .collect();
    let mut spans = Vec::new();
    for (index, marker) in markers.iter().enumerate() {
        let words = &text[marker.clone()];
        if !words.contains("PRIVATE KEY") {
            continue;
        }
        let column = line_before(text, marker.start).len();
        if words.contains("BEGIN") {
            let next = markers.get(index + 1);
            let body = marker.end..next.map_or(text.len(), |next| next.start);
            let is_closed = next.is_some_and(|next| text[next.clone()].contains("END"));
            if is_closed && !text[body.clone()].contains('\n') {
                spans.push(body);
            } else {
                spans.extend(key_lines(text, lines(text, body), column));
            }
        } else {
            let start = index
                .checked_sub(1)
                .map_or(0, |previous| markers[previous].end);
            let mut body = lines(text, start..marker.start);
            body.reverse();
            // The last line of a key is short, and its prefix may not be as wide as the marker's.
            if let Some(last) = body.get(1)
                && let Some(run) = runs(text, last).last()
                && run.end == last.end
                && run.len() % 4 == 0
            {
                spans.push(run);
            }

            spans.extend(key_lines(text, body, column));
        }
    }
    spans
}

fn lines(text: &str, span: Span) -> Vec<Span> {
    let mut lines = Vec::new();
    let mut start = span.start;
    for line in text[span].split('\n') {
        lines.push(start..start + line.trim_end().len());
        start += line.len() + 1;
    }
    lines
}

/// Returns the runs of base64 characters in a line.
fn runs(text: &str, line: &Span) -> impl Iterator<Item = Span> {
    BASE64
        .find_iter(text[line.clone()].as_bytes())
        .map(|run| line.start + run.start()..line.start + run.end())
}

/// Returns the key's base64 in `lines`, which lead away from a marker that stands at `column`.
fn key_lines(text: &str, lines: Vec<Span>, column: usize) -> Vec<Span> {
    const LONG_RUN: usize = 24;
    let mut spans = Vec::new();
    let mut other_lines = 0;
    for line in lines {
        other_lines += 1;
        for run in runs(text, &line) {
            let is_long = run.len() >= LONG_RUN && text[run.clone()].contains(char::is_uppercase);
            let is_under_marker = run.start == line.start + column
                || text[line.start..run.start].trim_end().is_empty();
            let ends_line = run.end == line.end || text[run.end..].starts_with(['\\', '"']);
            if is_long || (is_under_marker && ends_line) {
                spans.push(run);
                other_lines = 0;
            }
        }
        if other_lines > MAX_OTHER_LINES {
            break;
        }
    }
    spans
}
