//! Secrets that a pattern of the table finds: arguments of commands, and tokens with a well-known start.

use std::sync::OnceLock;

use regex::bytes::{Captures, Regex};
use serde::Deserialize;

use super::table::{Holds, TABLE, is_failure_word};
use super::{Span, compiled};

/// One argument. It does not start as a flag or a redirection does.
const VALUE: &str = r#"(?<secret>"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[[:graph:]&&[^-"'`\\|<>=:,]][^\s"`]*)"#;
const GAP: &str = r#"(?:["'], *|["']?\n[ \t]*- +|[ \t]+\\\n[ \t]*|[ \t]+)["']??"#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    needs: Vec<String>,
    pattern: String,
    #[serde(default)]
    doubtful: bool,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl Shape {
    pub fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| compiled(&self.pattern.replace("<value>", VALUE).replace("<gap>", GAP)))
    }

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

pub fn find(text: &str) -> Vec<Span> {
    let lower_case = text.to_ascii_lowercase();
    let mut spans = Vec::new();
    for shape in &TABLE.shape {
        if !shape.needs.iter().any(|word| lower_case.contains(word)) {
            continue;
        }
        for found in shape.regex().captures_iter(text.as_bytes()) {
            spans.extend(shape.secret_in(text, &found));
        }
    }
    spans
}
