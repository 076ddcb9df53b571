//! Reads the text inside a string of JSON, Go or YAML, such as a manifest that a JSON log quotes.

use super::Span;

/// So many strings inside each other are read.
pub const MAX_DEPTH: usize = 4;

/// Returns the spans between quotes and line ends that have a backslash.
pub fn escaped_strings(text: &str) -> Vec<Span> {
    let mut strings = Vec::new();
    let mut start = 0;
    let mut has_escape = false;
    let mut is_escaped = false;
    for (position, byte) in text.bytes().chain([b'\n']).enumerate() {
        if byte == b'\n' || (byte == b'"' && !is_escaped) {
            if has_escape {
                strings.push(start..position);
            }
            start = position + 1;
            has_escape = false;
        }
        is_escaped = byte == b'\\' && !is_escaped;
        has_escape |= is_escaped;
    }
    strings
}

/// Returns the lines of a log in Docker's format, in which each line is a JSON object of its own.
pub fn docker_lines(text: &str) -> Vec<Span> {
    const START: &str = r#"{"log":""#;
    let mut lines = Vec::new();
    for string in escaped_strings(text) {
        if text[..string.start].ends_with(START) && text[string.clone()].ends_with("\\n") {
            lines.push(string);
        }
    }
    lines
}

/// A text with one level of escapes undone. It knows where each of its bytes came from.
pub struct Unescaped {
    pub text: String,
    /// The start of each piece and the end of each escape has an anchor: its position in `text`, and in the source.
    anchors: Vec<(usize, usize)>,
}

impl Unescaped {
    /// Reads the `pieces` of `source` as one text.
    pub fn new(source: &str, pieces: &[Span]) -> Self {
        let mut text = String::new();
        let mut anchors = Vec::new();
        for piece in pieces {
            anchors.push((text.len(), piece.start));
            let mut rest = &source[piece.clone()];
            while let Some((plain, after)) = rest.split_once('\\') {
                text.push_str(plain);
                let (c, length) = escape(after).unwrap_or(('\\', 0));
                text.push(c);
                rest = &after[length..];
                anchors.push((text.len(), piece.end - rest.len()));
            }
            text.push_str(rest);
        }
        Self { text, anchors }
    }

    /// Returns the span of the source that a span of `text` came from.
    pub fn source_of(&self, span: Span) -> Span {
        self.source_position(span.start)..self.source_position(span.end)
    }

    fn source_position(&self, position: usize) -> usize {
        let next = self
            .anchors
            .partition_point(|(inner, _)| *inner <= position);
        let (inner, outer) = self.anchors[next - 1];
        outer + position - inner
    }
}

/// Returns the character that a backslash before `text` stands for, and how many bytes of `text` it takes.
fn escape(text: &str) -> Option<(char, usize)> {
    let numbered = |digits: usize| {
        let number = u32::from_str_radix(text.get(1..=digits)?, 16).ok()?;
        Some((char::from_u32(number)?, digits + 1))
    };
    match text.chars().next()? {
        'n' => Some(('\n', 1)),
        'r' => Some(('\r', 1)),
        't' => Some(('\t', 1)),
        'x' => numbered(2),
        'u' => numbered(4),
        'U' => numbered(8),
        c @ ('"' | '\'' | '\\' | '/') => Some((c, 1)),
        _ => None,
    }
}
