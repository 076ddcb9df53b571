//! Secrets that we know, in text that may quote them in another form, as Helm's errors do.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};

use super::escapes::{MAX_DEPTH, Unescaped};
use super::table::looks_random;
use super::{Secret, Span, mask};

/// A shorter text turns up inside other words by chance.
const MIN_BYTES: usize = 6;

/// Masks each secret in `text`: as it is, escaped, in base64, or line by line.
pub fn copies(text: &str, secrets: &[Secret]) -> String {
    let forms = secrets
        .iter()
        .flat_map(|secret| forms_of(&secret.text))
        .collect();
    mask(text, find(text, &forms, MAX_DEPTH))
}

fn forms_of(secret: &str) -> Vec<String> {
    let mut forms = vec![
        secret.trim().to_owned(),
        secret.trim().replace('\'', "''"),
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        BASE64_STANDARD.encode(secret),
    ];
    // A Secret's `data` is in base64 already.
    let decoded = BASE64_STANDARD
        .decode(secret.trim())
        .ok()
        .and_then(|bytes| String::from_utf8(bytes).ok());
    let mut parts: Vec<String> = secret.lines().map(|line| line.trim().to_owned()).collect();
    parts.extend(decoded);
    // A login has the password after its colon, and YAML may fold a long value between any two words.
    parts.extend(
        secret
            .split_once(':')
            .map(|(_, password)| password.to_owned()),
    );
    parts.extend(
        secret
            .split_whitespace()
            .filter(|word| looks_random(word))
            .map(str::to_owned),
    );
    // Go's YAML parser quotes the first seven bytes of a long value.
    parts.extend(secret.get(..7).map(|start| format!("{start}...")));
    // Inside a longer text, base64 has three forms. The characters at each end depend on what is beside the secret.
    for (padding, mixed) in [("", 0), (" ", 2), ("  ", 3)] {
        let encoded = BASE64_STANDARD_NO_PAD.encode(format!("{padding}{secret}"));
        parts.extend(
            encoded
                .get(mixed..encoded.len().saturating_sub(1))
                .map(str::to_owned),
        );
    }
    forms.extend(parts.into_iter().filter(|part| part.len() >= 4));
    forms.retain(|form| !form.is_empty());
    forms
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
