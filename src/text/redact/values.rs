//! Finds where the value of a field ends, in text that may be YAML, JSON, a shell's line, Go's printing or a sentence.

use super::field::Field;
use super::table::is_header;
use super::{Span, is_chinese, line_end};

/// So much of a value is read to tell whether it is a secret.
const START_BYTES: usize = 300;
/// YAML writers fold a value only on a line that is about this long.
const FOLDED_BYTES: usize = 72;
const QUOTES: [(char, char); 7] = [
    ('"', '"'),
    ('\'', '\''),
    ('`', '`'),
    ('“', '”'),
    ('‘', '’'),
    ('「', '」'),
    ('【', '】'),
];

/// The value of a field.
pub struct Value {
    /// The span has no quotes. It is empty for a map, whose own fields are judged one by one.
    pub span: Span,
    pub is_quoted: bool,
}

impl Value {
    fn plain(span: Span) -> Self {
        Self {
            span,
            is_quoted: false,
        }
    }
}

/// Works like [`read`], but it looks only a short way.
pub fn read_start(text: &str, field: Field<'_>) -> Value {
    read(
        &text[..text.floor_char_boundary(field.value_start + START_BYTES)],
        field,
    )
}

/// Finds the whole value of `field`.
pub fn read(text: &str, field: Field<'_>) -> Value {
    let start = field.value_start + type_prefix(&text[field.value_start..]);
    let rest = &text[start..];
    for (open, close) in QUOTES {
        if rest.starts_with(open) {
            return Value {
                span: quoted(text, field, start + open.len_utf8(), close),
                is_quoted: true,
            };
        }
    }
    let after_indicator = rest
        .strip_prefix(['|', '>'])
        .map(|rest| rest.trim_start_matches(['+', '-', '2', '4']));
    if after_indicator.is_some_and(ends_line) {
        return Value {
            span: indented(text, field),
            is_quoted: true,
        };
    }
    if ends_line(rest) {
        return Value::plain(below(text, field));
    }
    if opens_map(rest) || is_next_field(field, rest) {
        return Value::plain(start..start);
    }
    if let Some(items) = rest.strip_prefix('[') {
        return Value::plain(start..start + 1 + list_length(items));
    }
    // Go prints a pod's variable without quotes, but a known field follows.
    let near = &rest[..rest.floor_char_boundary(START_BYTES)];
    if let Some((value, _)) = near.split_once("ValueFrom:")
        && field.name == "Value"
    {
        return Value::plain(start..start + value.trim_end_matches([',', ' ']).len());
    }
    Value::plain(unquoted(text, field, start))
}

/// Returns the length of what only gives a value's type: a YAML tag or anchor, or a prefix of Python's or Go's.
fn type_prefix(value: &str) -> usize {
    for prefix in ["!!str ", "!!binary ", "[]string{", "[]byte(", "Some("] {
        if value.starts_with(prefix) {
            return prefix.len();
        }
    }
    usize::from(value.starts_with("b'") || value.starts_with("u'"))
}

fn ends_line(text: &str) -> bool {
    let rest = text.trim_start_matches([' ', '\r']);
    rest.is_empty() || rest.starts_with('\n') || rest.starts_with("# ")
}

/// Tells whether the value starts as `{"a": 1}`, `map[a:1]` or `&SecretVolumeSource{...}` do.
fn opens_map(value: &str) -> bool {
    if let Some(inner) = value.strip_prefix('{') {
        return !inner.starts_with(char::is_alphanumeric) || starts_field(inner);
    }
    let Some(name) = value.strip_prefix(['&', '*', '(']) else {
        return value.starts_with("map[");
    };
    let after_name =
        name.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || ".*".contains(c));
    after_name.starts_with('{') || after_name.starts_with(")(")
}

/// In `token= user=me`, the token is empty.
fn is_next_field(field: Field<'_>, value: &str) -> bool {
    let after_name = value.trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '_');
    let has_value = after_name
        .strip_prefix('=')
        .is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
    !field.has_colon && field.is_spaced && has_value
}

/// Tells whether the text starts with `name=` or `name:`.
fn starts_field(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.-[]".contains(c));
    text.starts_with(|c: char| c.is_ascii_alphabetic()) && rest.starts_with(['=', ':'])
}

/// A quote that does not close on its line goes on over the indented lines, as in YAML.
fn quoted(text: &str, field: Field<'_>, start: usize, close: char) -> Span {
    // In `"msg":"password: ","level":...`, the quote closes the message.
    if text[start..].starts_with(",\"") || text[start..].starts_with("}\n") {
        return start..start;
    }
    // In `--set 'password=' --force`, the quote closes the argument.
    let opened = field.before.matches(close).count()
        + text[field.start..field.value_start].matches(close).count();
    if opened % 2 == 1
        && text[start..]
            .chars()
            .next()
            .is_none_or(|next| next.is_whitespace() || next == '`')
    {
        return start..start;
    }
    // TOML and Python have triple quotes.
    if let Some(inner) = text[start..].strip_prefix(&String::from_iter([close; 2])) {
        let length = inner
            .find(&String::from_iter([close; 3]))
            .unwrap_or(inner.len());
        return start + 2..start + 2 + length;
    }

    let mut chars = text[start..].char_indices().peekable();
    while let Some((offset, c)) = chars.next() {
        let next = chars.peek().map(|(_, next)| *next);
        let is_escape = c == '\\' && next != Some('\n') && close == '"';
        let is_doubled = c == '\'' && close == '\'' && next == Some('\'');
        if is_escape || is_doubled {
            chars.next();
        } else if c == close
            && !(close.is_ascii() && next.is_some_and(|next| next.is_ascii_alphanumeric()))
        {
            return start..start + offset;
        } else if c == '\n' {
            return start..indented(text, field).end.max(start + offset);
        }
    }
    start..text.len()
}

/// Returns the length of a list's items with its closing bracket. A list of maps has none.
fn list_length(items: &str) -> usize {
    let near = &items[..items.floor_char_boundary(START_BYTES)];
    let is_pretty = near.starts_with('\n') && near.trim_start().starts_with('"');
    let end = if is_pretty {
        items.find(']')
    } else {
        items.find([']', '\n'])
    };
    match end {
        Some(end) if items[end..].starts_with(']') => end + 1 + word_length(&items[end + 1..]),
        Some(end) => end,
        None => items.len(),
    }
}

fn unquoted(text: &str, field: Field<'_>, start: usize) -> Span {
    let rest = &text[start..];
    let lead = field.before.trim_end_matches("- ");
    let starts_line = lead.trim().is_empty();
    // A log's prefix ends with a time, a level or a bracket. A sentence has a word before the name.
    let follows_prefix = lead.strip_suffix(' ').is_some_and(|prefix| {
        prefix
            .ends_with(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || " ]|".contains(c))
    });
    if field.is_spaced && starts_line && !text[field.start..].starts_with('"') {
        let end = line_end(text, start);
        // A Chinese name starts a sentence, and not a line of YAML.
        if field.name.starts_with(is_chinese) {
            let length = text[start..end]
                .find(['，', '。', '；'])
                .unwrap_or(end - start);
            return start..start + length;
        }

        let is_folded = field.before.len() + end - field.start >= FOLDED_BYTES
            && rest[..end - start].contains(' ');
        if is_folded {
            return start..indented(text, field).end.max(end);
        }
        return start..end;
    }
    if is_header(field.name)
        || (field.is_spaced && follows_prefix && !text[field.start..].starts_with('"'))
    {
        return start..start + phrase_length(rest);
    }
    start..start + word_length(rest)
}

/// Returns the length up to the end of the line, or of the string that the text is in. It may have quoted parts, as
/// in `Digest a="b"`.
fn phrase_length(text: &str) -> usize {
    let mut is_in_part = false;
    for (offset, mark) in text.match_indices(['\n', '"', '\'', '\\']) {
        if mark == "\"" && (is_in_part || text[..offset].ends_with('=')) {
            is_in_part = !is_in_part;
        } else if ends_word(&text[offset..]) && (mark == "\n" || !text[..offset].ends_with('=')) {
            return offset;
        }
    }
    text.len()
}

fn word_length(text: &str) -> usize {
    let end = text
        .char_indices()
        .find(|(offset, _)| ends_word(&text[*offset..]));
    let word = &text[..end.map_or(text.len(), |(offset, _)| offset)];
    let word = if word.contains(['(', '{', '[']) {
        word
    } else {
        word.trim_end_matches([')', '}', ']'])
    };
    // Chinese goes on with no space after the value.
    if word.starts_with(is_chinese) {
        word.len()
    } else {
        word.trim_end_matches(is_chinese).len()
    }
}

/// Tells whether a word ends where `rest` starts. A password may have any mark, so a mark ends it only if more suggests so.
fn ends_word(rest: &str) -> bool {
    let mut chars = rest.chars();
    let Some(c) = chars.next() else { return true };
    let after = chars.as_str();
    match c {
        '"' | '\'' | '`' => {
            after.is_empty()
                || after.starts_with(|next: char| next.is_whitespace() || ",:;)]}".contains(next))
        }
        '\\' => {
            after.starts_with(['"', 'n', 'r'])
                || after.starts_with("\\\\\"")
                || after.starts_with("u0026")
        }
        ',' | ';' | '&' => {
            after.is_empty() || after.starts_with([' ', '\n', '"', '}']) || starts_field(after)
        }
        _ => c.is_whitespace() || "，。；、）”".contains(c),
    }
}

/// Finds a value that starts on the next line: a scalar or a list in YAML, or an entry in `kubectl describe
/// configmap`.
fn below(text: &str, field: Field<'_>) -> Span {
    let end = line_end(text, field.value_start);
    for line_break in ["\n", "\r\n"] {
        if let Some(value) = text[end..]
            .strip_prefix("\n----")
            .and_then(|rest| rest.strip_prefix(line_break))
        {
            let start = text.len() - value.len();
            return start..start + value.find(&line_break.repeat(2)).unwrap_or(value.len());
        }
    }
    let block = indented(text, field);
    let first_line = text[block.clone()]
        .trim_start()
        .lines()
        .next()
        .unwrap_or_default();
    let first_line = first_line.trim_end();
    let is_map =
        first_line.contains(": ") || first_line.ends_with(':') || first_line.starts_with('#');
    let follows_word = field.before.trim_end().ends_with(char::is_lowercase);
    if is_map || follows_word || !field.has_colon {
        end..end
    } else {
        block
    }
}

/// Returns the lines after a field's own that are indented further than its name. They may have a log's prefix, as
/// it has.
pub fn indented(text: &str, field: Field<'_>) -> Span {
    let column = field.before.len();
    let has_prefix = field.before.contains(|c: char| !" \t-".contains(c));
    let prefix_width = if has_prefix { column } else { 0 };
    let start = line_end(text, field.value_start);
    let mut end = start;
    let mut position = start;
    for line in text[start..].split('\n').skip(1) {
        position += 1 + line.len();
        let margin = if has_prefix {
            column.saturating_sub(1)..=column
        } else {
            0..=column
        };
        let is_indented = line
            .as_bytes()
            .get(margin)
            .is_some_and(|margin| margin.iter().all(u8::is_ascii_whitespace));
        if is_indented {
            end = position;
        } else if line.trim_end().len() > prefix_width {
            break;
        }
    }
    start..end
}
