//! Loads the table of secrets, and tells what it says of a name or a value.

use std::sync::{LazyLock, OnceLock};

use regex::bytes::Regex;
use serde::Deserialize;

use super::{MASK, compiled};
use crate::util::embedded;

/// This matches one argument. It does not start as a flag or a redirection does.
const VALUE: &str =
    r#"(?<secret>"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[[:graph:]&&[^-"'`\\|<>=:,]][^\s"`]*)"#;
/// This matches what divides two arguments: in a command, in a JSON list or in a YAML list.
const GAP: &str = r#"(?:["'], *|["']?\r?\n[ \t]*- +|[ \t]+\\\r?\n[ \t]*|[ \t]+)["']??"#;

/// A pattern whose group `secret` matches a secret.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    /// The pattern is tried only on a text that has one of these words.
    pub needs: Vec<String>,
    pattern: String,
    #[serde(default)]
    pub doubtful: bool,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl Shape {
    /// Returns the pattern, which is compiled when it is first needed.
    pub fn regex(&self) -> &Regex {
        self.compiled
            .get_or_init(|| compiled(&self.pattern.replace("<value>", VALUE).replace("<gap>", GAP)))
    }
}

/// The contents of vendor-manifests/secrets.toml.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    names: Names,
    words: Words,
    pub shape: Vec<Shape>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Names {
    endings: Vec<String>,
    last_words: Vec<String>,
    anywhere: Vec<String>,
    about: Vec<String>,
    doubtful: Vec<String>,
    variables: Vec<String>,
    collections: Vec<String>,
    fillers: Vec<String>,
    harmless_first_words: Vec<String>,
    harmless_endings: Vec<String>,
    headers: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Words {
    nothing: Vec<String>,
    folders: Vec<String>,
    failure: Vec<String>,
}

/// The table is parsed when it is first needed.
pub static TABLE: LazyLock<Table> =
    LazyLock::new(|| embedded(include_str!("../../../vendor-manifests/secrets.toml")));

/// What a name says of its value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Holds {
    NoSecret,
    /// The value decides.
    Doubtful,
    Secret,
}

impl Holds {
    /// Tells what `name` says of its value.
    pub fn of(name: &str) -> Self {
        let names = &TABLE.names;
        let mut words = words_of(name);
        while words.len() > 1 && words.last().is_some_and(is_filler) {
            words.pop();
        }
        let (Some(first), Some(last)) = (words.first(), words.last()) else {
            return Self::NoSecret;
        };
        let folded = words.concat();
        let folded = folded.trim_end_matches(|c: char| c.is_ascii_digit());
        let has_secret_word =
            names.anywhere.iter().any(|word| folded.contains(word)) && !names.about.contains(last);
        let is_secret = has_secret_word
            || ends_with_any(folded, &names.endings)
            || ends_with_any(folded, &names.anywhere)
            || names.last_words.contains(last)
            || ends_with_any(name, &names.variables);
        if !is_secret && (!names.doubtful.contains(last) || folded == "key") {
            return Self::NoSecret;
        }
        if names.harmless_first_words.contains(first)
            || ends_with_any(folded, &names.harmless_endings)
        {
            return Self::NoSecret;
        }
        if is_secret {
            Self::Secret
        } else {
            Self::Doubtful
        }
    }

    /// Works like [`Self::of`], for an entry of a map whose own name is `parent`.
    pub fn of_entry(parent: &str, name: &str) -> Self {
        let names = &TABLE.names;
        let holds = Self::of(name);
        let parent = words_of(parent).concat();
        if holds != Self::NoSecret
            || !ends_with_any(&parent, &names.collections)
            || ends_with_any(&parent, &names.harmless_endings)
        {
            return holds;
        }
        let words = words_of(name);
        let is_about = words.last().is_some_and(|last| names.about.contains(last));
        let is_harmless = words
            .first()
            .is_some_and(|first| names.harmless_first_words.contains(first));
        if is_about || is_harmless {
            Self::NoSecret
        } else {
            Self::Doubtful
        }
    }

    /// Tells whether `value` is a secret under such a name.
    pub fn covers(self, value: &str) -> bool {
        match self {
            Self::NoSecret => false,
            Self::Doubtful => {
                value.split_whitespace().next().is_some_and(looks_secret) && !is_placeholder(value)
            }
            Self::Secret => !is_placeholder(value),
        }
    }
}

fn ends_with_any(name: &str, endings: &[String]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending))
}

fn is_filler(word: &String) -> bool {
    TABLE.names.fillers.contains(word) || word.bytes().all(|byte| byte.is_ascii_digit())
}

/// Returns the words of a name in lower case, whether separators or capitals divide them.
fn words_of(name: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = ' ';
    for c in name.chars() {
        if c.is_alphanumeric() {
            let goes_on =
                previous.is_alphanumeric() && !(previous.is_lowercase() && c.is_uppercase());
            match words.last_mut() {
                Some(word) if goes_on => word.push(c.to_ascii_lowercase()),
                _ => words.push(c.to_ascii_lowercase().into()),
            }
        }
        previous = c;
    }
    words
}

/// Tells whether the name is that of an HTTP header, whose value may have several words.
pub fn is_header(name: &str) -> bool {
    words_of(name)
        .last()
        .is_some_and(|word| TABLE.names.headers.contains(word))
}

/// Tells whether some part of the value is more like a key than like a word, a number or an object's name.
pub fn looks_random(value: &str) -> bool {
    value
        .split(|c: char| !c.is_ascii_graphic() || "./:-_,=\"".contains(c))
        .any(is_random_part)
}

fn is_random_part(part: &str) -> bool {
    const MIN_BYTES: usize = 8;
    let small = part.bytes().filter(u8::is_ascii_lowercase).count();
    let capitals = part.bytes().filter(u8::is_ascii_uppercase).count();
    let digits = part.bytes().filter(u8::is_ascii_digit).count();
    let mixes_digits = digits > 0 && small + capitals > 0;
    let mixes_case = small > 0 && capitals * 3 >= part.len();
    part.len() >= MIN_BYTES && (mixes_digits || mixes_case)
}

/// Tells whether the word could be a key, a password or a login. A file's name, a host's or a version could not.
fn looks_secret(word: &str) -> bool {
    const MIN_BYTES: usize = 6;
    let word = word.trim_end_matches(['.', ',']);
    let has_letter = word.contains(|c: char| c.is_ascii_alphabetic());
    let has_other = word.contains(|c: char| c.is_ascii_digit() || "!#$%^*@:".contains(c));
    looks_random(word)
        || (word.len() >= MIN_BYTES && has_letter && has_other && !word.contains(['.', '/']))
}

/// Tells whether the value only says that there is no secret, or where it is: a switch, a variable, a path or a mask.
pub fn is_placeholder(value: &str) -> bool {
    let value = value.trim();
    let is_between = |open: &str, close: &str| value.starts_with(open) && value.ends_with(close);
    let is_variable = |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    value.chars().all(|c| MASK.contains(c))
        || TABLE
            .words
            .nothing
            .iter()
            .any(|word| word.eq_ignore_ascii_case(value))
        || is_between("$(", ")")
        || is_between("${", "}")
        || is_between("{{", "}}")
        || (is_between("<", ">") && !looks_random(value))
        || value.strip_prefix('$').is_some_and(is_variable)
        || is_path(value)
}

/// A key in base64 may start with a slash too, but a word in lower case does not follow it.
fn is_path(value: &str) -> bool {
    let Some(path) = value.strip_prefix('/') else {
        return false;
    };
    match path.split_once('/') {
        Some((folder, _)) => !folder.is_empty() && folder.chars().all(|c| c.is_ascii_lowercase()),
        None => path.is_empty() || TABLE.words.folders.iter().any(|folder| folder == path),
    }
}

/// Tells whether the word is one of a failure, or an HTTP status. Chinese has no spaces, so there a part of it counts.
pub fn is_failure_word(word: &str) -> bool {
    let word = word.trim_matches(['.', ',', ':', ';', '"', '(', ')', '[', ']']);
    if word.len() == 3
        && word
            .parse()
            .is_ok_and(|status: u16| (400..600).contains(&status))
    {
        return true;
    }
    let matches = |known: &String| {
        if known.is_ascii() {
            known.eq_ignore_ascii_case(word)
        } else {
            word.contains(known)
        }
    };
    TABLE.words.failure.iter().any(matches)
}
