//! Finds secrets that stand after a name: `password: x`, `"token":"x"`, `API_KEY = x`, `密码：x`.

use super::Span;
use super::field::Field;
use super::manifests::{SecretData, Variables};
use super::table::{Holds, is_failure_word, is_placeholder, looks_random};
use super::values;
use super::values::Value;

const SEPARATORS: [char; 4] = [':', '=', '：', '＝'];

impl<'a> Field<'a> {
    /// Returns the word before the name, if a single space divides them.
    fn previous_word(&self) -> &'a str {
        self.before
            .strip_suffix(' ')
            .unwrap_or_default()
            .rsplit(' ')
            .next()
            .unwrap_or_default()
    }

    fn holds(&self) -> Holds {
        let previous = self.previous_word();
        let follows_word = !previous.is_empty() && previous.chars().all(char::is_alphabetic);
        // Inside a sentence, this is the kind of object.
        if self.name == "Secret" && follows_word && !previous.starts_with(char::is_uppercase) {
            return Holds::NoSecret;
        }
        // "API key" holds a secret, and "pull secret" does not.
        if follows_word && ["key", "secret"].contains(&self.name.to_ascii_lowercase().as_str()) {
            let holds = Holds::of(&format!("{previous} {}", self.name));
            return if holds == Holds::Secret {
                holds
            } else {
                Holds::NoSecret
            };
        }
        Holds::of(self.name)
    }

    /// Tells whether the name ends a path, which an image's tag follows, or what is wrong with a file.
    /// `grep` prints a file's text in the same place, and a key there has capitals.
    fn ends_path(&self, value: &str) -> bool {
        let is_key = looks_random(value) && value.contains(char::is_uppercase);
        self.has_colon && self.before.ends_with('/') && !is_key
    }

    /// Tells whether the colon leads to a cause, as in `failed to fetch token: connection refused`.
    fn leads_to_cause(&self, text: &str, value: &Value) -> bool {
        let first_word = text[value.span.clone()]
            .split(' ')
            .next()
            .unwrap_or_default();
        if !self.has_colon || value.is_quoted || looks_random(first_word) {
            return false;
        }
        if is_failure_word(first_word) {
            return true;
        }
        let is_plain = first_word
            .trim_end_matches(':')
            .chars()
            .all(|c| c.is_alphabetic() || c == '\'');
        let goes_on = text[value.span.start + first_word.len()..].starts_with(' ');
        let is_cause = first_word.ends_with(':') || (is_plain && goes_on);
        self.is_spaced && is_cause && self.before.split([' ', '"', '=']).any(is_failure_word)
    }

    /// Tells whether the value is the name of a Secret, as in the kubelet's `secret="namespace/name"`.
    fn names_a_secret(&self, value: &str) -> bool {
        let is_name = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-./".contains(c);
        self.is("secret") && value.matches('/').count() == 1 && value.chars().all(is_name)
    }
}

/// Tells whether the text's first word says that no secret follows, as in `null -> ***` and `token:  12 bytes`.
fn describes_value(value: &str) -> bool {
    let Some((first, rest)) = value.split_once(' ') else {
        return false;
    };
    let is_size = first.parse::<u32>().is_ok() && rest.starts_with("bytes");
    is_size
        || value.starts_with("<set to the key")
        || (is_placeholder(first) && rest.starts_with("-> "))
}

/// Returns the first words from `position` on.
fn words_at(text: &str, position: usize) -> &str {
    const MAX_BYTES: usize = 40;
    &text[position..text.floor_char_boundary(position + MAX_BYTES)]
}

/// Returns the spans of the values that are secrets.
pub fn find(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut variables = Variables::default();
    let mut secret_data = SecretData::new(text);
    let mut hidden_up_to = 0;
    for (position, separator) in text.match_indices(SEPARATORS) {
        if position < hidden_up_to {
            continue;
        }
        let Some(field) = Field::at(text, position, separator) else {
            continue;
        };
        if let Some(span) = variables.earlier_secret(text, field) {
            spans.push(span);
        }
        let is_data = secret_data.has(text, field) || variables.has_secret_in(text, field);
        let holds = if is_data {
            Holds::Secret
        } else {
            field.holds()
        };
        if holds == Holds::NoSecret {
            continue;
        }
        // The start of a value decides. Only a secret is read to its end, and then skipped, so the time is linear.
        let value = values::read_start(text, field);
        let words = &text[value.span.clone()];
        let is_cause = !is_data && field.leads_to_cause(text, &value);
        let is_name = field.names_a_secret(words) || (!is_data && field.ends_path(words));
        if !holds.covers(words)
            || is_cause
            || is_name
            || describes_value(words_at(text, value.span.start))
        {
            continue;
        }
        let span = values::read(text, field).span;
        hidden_up_to = span.end;
        spans.push(span);
    }
    spans
}
