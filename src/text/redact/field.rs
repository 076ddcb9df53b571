//! Finds the name before a separator in a text, and where its value starts.

use super::{is_chinese, line_before};

const QUOTES: [char; 4] = ['"', '\'', '“', '”'];

/// A name with a separator after it.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub name: &'a str,
    /// The name starts here, with its quote.
    pub start: usize,
    /// This stands before the name on its line.
    pub before: &'a str,
    pub has_colon: bool,
    /// A space follows the separator, as in YAML and in sentences.
    pub is_spaced: bool,
    pub value_start: usize,
}

impl<'a> Field<'a> {
    /// Returns the field whose `separator` is at `position`, if a name comes before it.
    pub fn at(text: &'a str, position: usize, separator: &str) -> Option<Self> {
        let head = text[..position].trim_end_matches([' ', '\t', '\u{3000}']);
        let head = head
            .trim_end_matches([']', ')', '）', '】'])
            .trim_end_matches(QUOTES);
        let mut lead =
            head.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_.-".contains(c));
        if lead.len() == head.len() {
            lead = head.trim_end_matches(|c: char| is_chinese(c) && c.is_alphabetic());
        }
        let name = &head[lead.len()..];
        let after = &text[position + separator.len()..];
        if name.is_empty() || after.starts_with(':') || after.starts_with("//") {
            return None;
        }
        // Go writes `:=`, and Ruby and PHP write `=>`.
        let second_half = if separator == "=" { "> " } else { "= " };
        let after = after.strip_prefix(second_half).unwrap_or(after);
        let value = after.trim_start_matches([' ', '\t', '\u{3000}', '\u{a0}']);
        let value_start = text.len() - value.len();
        let start = lead.strip_suffix(QUOTES).unwrap_or(lead).len();
        Some(Self {
            name,
            start,
            before: line_before(text, start),
            has_colon: separator == ":" || separator == "：",
            is_spaced: value_start > position + separator.len(),
            value_start,
        })
    }

    /// Tells whether its name, or the last part of a dotted name, is `name`.
    pub fn is(&self, name: &str) -> bool {
        self.name
            .rsplit('.')
            .next()
            .is_some_and(|last| last.eq_ignore_ascii_case(name))
    }
}
