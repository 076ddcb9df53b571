//! Finds secrets that we know, in text that may quote them in another form, as Helm's errors do.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};

use super::escapes::{MAX_DEPTH, Unescaped};
use super::table::looks_random;
use super::{Secret, Span, mask};

/// A shorter text turns up inside other words by chance.
const MIN_BYTES: usize = 6;
/// A shorter part of a secret is not looked for.
const MIN_PART_BYTES: usize = 4;

/// Masks each secret in `text`: as it is, escaped, in base64, or line by line.
pub fn copies(text: &str, secrets: &[Secret]) -> String {
    let forms = secrets
        .iter()
        .flat_map(|secret| forms_of(&secret.text))
        .collect();
    mask(text, find(text, &forms, MAX_DEPTH))
}

/// Returns the ways in which a text may quote the secret, whole or in part.
fn forms_of(secret: &str) -> Vec<String> {
    let mut forms = vec![
        secret.trim().to_owned(),
        secret.trim().replace('\'', "''"),
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        BASE64_STANDARD.encode(secret),
    ];
    forms.extend(
        parts_of(secret)
            .into_iter()
            .filter(|part| part.len() >= MIN_PART_BYTES),
    );
    forms.retain(|form| !form.is_empty());
    forms
}

fn parts_of(secret: &str) -> Vec<String> {
    let mut parts: Vec<String> = secret.lines().map(|line| line.trim().to_owned()).collect();
    // A Secret's `data` is in base64 already.
    if let Ok(bytes) = BASE64_STANDARD.decode(secret.trim())
        && let Ok(decoded) = String::from_utf8(bytes)
    {
        parts.push(decoded);
    }
    // A login has the password after its colon.
    if let Some((_, password)) = secret.split_once(':') {
        parts.push(password.to_owned());
    }
    // YAML may fold a long value between any two words.
    for word in secret.split_whitespace() {
        if looks_random(word) {
            parts.push(word.to_owned());
        }
    }
    // Go's YAML parser quotes the first seven bytes of a long value.
    if let Some(start) = secret.get(..7) {
        parts.push(format!("{start}..."));
    }
    // Inside a longer text, base64 has three forms. The characters at each end depend on what is beside the secret.
    for (padding, mixed) in [("", 0), (" ", 2), ("  ", 3)] {
        let encoded = BASE64_STANDARD_NO_PAD.encode(format!("{padding}{secret}"));
        if let Some(middle) = encoded.get(mixed..encoded.len().saturating_sub(1)) {
            parts.push(middle.to_owned());
        }
    }
    parts
}

fn find(text: &str, forms: &BTreeSet<String>, depth: usize) -> Vec<Span> {
    let mut spans = Vec::new();
    for form in forms {
        for (start, _) in text.match_indices(form.as_str()) {
            let end = start + form.len();
            let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
            let is_inside_word = text[..start].ends_with(is_alphanumeric)
                || text[end..].starts_with(is_alphanumeric);
            if form.len() >= MIN_BYTES || !is_inside_word {
                spans.push(start..end);
            }
        }
    }
    if depth > 0 && text.contains('\\') {
        let inner = Unescaped::new(text, std::slice::from_ref(&(0..text.len())));
        for span in find(&inner.text, forms, depth - 1) {
            spans.push(inner.source_of(span));
        }
    }
    spans
}
