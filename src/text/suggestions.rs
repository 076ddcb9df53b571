//! Helps with a mistake in typing: suggests the word that was meant, or points at a character that only looks right.

use crate::error::Error;
use crate::messages::t;

/// Returns the candidate that `typed` most resembles. Ties go to the later one.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&typed, &candidate.to_lowercase());
    candidates
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// Points a parse error at a character that looks right on screen, if the text has one outside comments.
pub fn blame_lookalike(error: Error, text: &str) -> Error {
    for (content, line) in text.lines().zip(1_usize..) {
        let code = content.split('#').next().unwrap_or_default();
        if code.contains('\u{a0}') {
            return error.hint(t!(text_no_break_space_hint, line));
        }
        if code.contains('\u{3000}') {
            return error.hint(t!(text_full_width_space_hint, line));
        }
        if code.contains('：') {
            return error.hint(t!(text_full_width_colon_hint, line));
        }
        if code.contains('“') {
            return error.hint(t!(text_curly_quote_hint, line));
        }
    }
    error
}
