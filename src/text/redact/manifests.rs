//! Finds secrets in the text of Kubernetes objects, where another field tells what a value is.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::field::Field;
use super::table::Holds;
use super::{Span, compiled, values};

/// Follows the `name` and `value` fields of a pod's variables, which come in either order.
#[derive(Default)]
pub struct Variables<'a> {
    /// This is what the last `name` says of its value, with where that name ends.
    name: Option<(Holds, usize)>,
    /// This is the last `value`, unless a `name` has come since.
    value: Option<Field<'a>>,
}

impl<'a> Variables<'a> {
    /// Returns the value that came before `field`, if `field` is a secret's name.
    pub fn earlier_secret(&mut self, text: &str, field: Field<'a>) -> Option<Span> {
        if !field.is("name") && !field.is("key") {
            return None;
        }
        let name = values::read_start(text, field).span;
        let word = text[name.clone()]
            .split_whitespace()
            .next()
            .unwrap_or_default();
        // A `key` with a slash is that of a label or a taint.
        let holds = if word.contains('/') {
            Holds::NoSecret
        } else {
            Holds::of(word)
        };
        self.name = Some((holds, name.end));
        let earlier = self.value.take()?;
        if holds == Holds::NoSecret || earlier.value_start > field.start {
            return None;
        }
        let value = values::read(&text[..field.start], earlier).span;
        let is_secret = is_same_item(text, value.end, field) && holds.covers(&text[value.clone()]);
        is_secret.then_some(value)
    }

    /// Tells whether `field` is the value of a secret's name that came before it.
    pub fn has_secret_in(&mut self, text: &str, field: Field<'a>) -> bool {
        if !field.is("value") {
            return false;
        }
        match self.name.take() {
            Some((holds, end)) if is_same_item(text, end, field) => {
                holds.covers(&text[values::read_start(text, field).span])
            }
            _ => {
                self.value = Some(field);
                false
            }
        }
    }
}

/// Tells whether `field` belongs to the same item of a list as the field that ends at `end`.
fn is_same_item(text: &str, end: usize, field: Field<'_>) -> bool {
    const MAX_GAP_BYTES: usize = 300;
    let gap = text.get(end..field.start).unwrap_or_default();
    let starts_item = field.before.ends_with("- ") || field.before.ends_with("map[");
    gap.len() <= MAX_GAP_BYTES
        && !starts_item
        && !gap.contains(['{', '}'])
        && gap.matches('\n').count() <= 2
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    ObjectStart,
    Secret,
    ConfigMap,
}

/// Follows the `data` and `stringData` of Secrets. `kubectl` prints `data` before `kind`, and people write it after.
pub struct SecretData {
    marks: Vec<(usize, Mark)>,
    /// The data of the last Secret ends here.
    end: usize,
}

impl SecretData {
    /// Notes where the objects in `text` start, and which are Secrets.
    pub fn new(text: &str) -> Self {
        static MARKS: LazyLock<Regex> = LazyLock::new(|| {
            compiled(
                r#"[Kk]ind["']? *: *["']?(?:Secret|ConfigMap)\b|\b(?:Secret|ConfigMap)\{|apiVersion|(?m:^)---"#,
            )
        });
        let mut marks = Vec::new();
        if text.contains("Secret") && (text.contains("data") || text.contains("Data")) {
            for found in MARKS.find_iter(text.as_bytes()) {
                let mark = match &text[found.range()] {
                    words if words.contains("Secret") => Mark::Secret,
                    words if words.contains("ConfigMap") => Mark::ConfigMap,
                    _ => Mark::ObjectStart,
                };
                marks.push((found.start(), mark));
            }
        }
        Self { marks, end: 0 }
    }

    /// Tells whether `field` is an entry of a Secret's data. It must be given each field in turn.
    pub fn has(&mut self, text: &str, field: Field<'_>) -> bool {
        if field.start < self.end {
            return true;
        }
        if (field.is("data") || field.is("stringData")) && self.is_in_secret(field.start) {
            self.end = map_end(text, field);
        }
        false
    }

    fn is_in_secret(&self, position: usize) -> bool {
        let next = self.marks.partition_point(|(start, _)| *start < position);
        let after = self.marks.get(next).map(|(_, mark)| *mark);
        let mut before = self.marks[..next].iter().rev().map(|(_, mark)| *mark);
        match (before.next(), after) {
            (Some(Mark::Secret), _) => true,
            (Some(Mark::ConfigMap), _) => false,
            (_, Some(Mark::Secret)) => true,
            (_, Some(Mark::ConfigMap)) => false,
            // `kind` may also come before `apiVersion`.
            _ => before.next() == Some(Mark::Secret),
        }
    }
}

/// Returns where the map that is a field's value ends: at its closing bracket, or with its indented lines.
fn map_end(text: &str, field: Field<'_>) -> usize {
    let rest = &text[field.value_start..];
    let rest = rest
        .strip_prefix("map[string][]byte")
        .or(rest.strip_prefix("map[string]string"))
        .unwrap_or(rest);
    let rest = rest.strip_prefix("map").unwrap_or(rest);
    if !rest.starts_with(['{', '[', '\n', '\r', '#']) {
        return field.value_start;
    }
    let mut depth = 0;
    let mut is_quoted = false;
    let mut is_escaped = false;
    for (offset, c) in rest.char_indices() {
        match c {
            '\n' => return values::indented(text, field).end,
            '"' if !is_escaped => is_quoted = !is_quoted,
            '{' | '[' if !is_quoted => depth += 1,
            '}' | ']' if !is_quoted && depth == 1 => return text.len() - rest.len() + offset,
            '}' | ']' if !is_quoted => depth -= 1,
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    text.len()
}
