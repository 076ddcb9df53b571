//! Text as people write it and read it.

pub mod redact;
pub mod template;
pub mod toml;
pub mod yaml;

use serde::de::DeserializeOwned;
use textwrap::core::Word;
use textwrap::{WordSeparator, WordSplitter};

use crate::error::{Error, Result};

/// Decodes a file as editors save it: UTF-8 or UTF-16 with a BOM, GB18030, any line ending.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (mut text, _, mut malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        (text, _, malformed) = encoding_rs::GB18030.decode(bytes);
    }
    if malformed || text.contains('\0') {
        return Err(Error::usage("it is not a text file").hint("save it as UTF-8"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Decodes UTF-8, or the encoding that a byte order mark names. It never guesses, so it suits passwords and keys.
pub fn decode_unicode(bytes: &[u8]) -> Result<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') {
        return Err(Error::usage("it is not a text file").hint("save it as UTF-8"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Points a parse error at a character that looks right on screen, if the text has one outside comments.
pub fn blame_lookalike(error: Error, text: &str) -> Error {
    let lookalikes = [
        ('\u{a0}', "a no-break space"),
        ('\u{3000}', "a full-width space"),
        ('：', "a full-width colon"),
        ('“', "a curly quote"),
    ];
    let found = text.lines().zip(1..).find_map(|(line, number)| {
        let code = line.split('#').next()?;
        lookalikes
            .iter()
            .find(|(c, _)| code.contains(*c))
            .map(|(_, name)| format!("line {number} has {name}: type it again in ASCII"))
    });
    Error {
        hint: found.or(error.hint),
        ..error
    }
}

/// The candidate that `typed` most resembles. Ties go to the later one.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&typed, &candidate.to_lowercase());
    candidates
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// On one line, with no control characters.
pub fn flatten(text: &str) -> String {
    join(
        text.split(|c: char| c.is_whitespace() || c.is_control())
            .filter(|word| !word.is_empty()),
        " ",
    )
}

/// Makes a server's or a pod's words safe and short enough to quote.
/// Secrets go first, because one that is cut in two may no longer look like a secret.
pub fn excerpt(text: &str) -> String {
    console::truncate_str(&flatten(&redact::secrets(text)), 400, "...").into_owned()
}

pub fn size(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}

/// `20M`, `4GiB` or `1.5 GB`. A unit without an `i` is a power of `thousand`.
pub fn parse_size(text: &str, thousand: u64) -> Option<u64> {
    let typed = text.trim().to_lowercase();
    let (number, unit) = typed.split_at(typed.find(char::is_alphabetic).unwrap_or(typed.len()));
    let unit = unit.strip_suffix('b').unwrap_or(unit);
    let (prefix, base) = unit
        .strip_suffix('i')
        .map_or((unit, thousand), |prefix| (prefix, 1024));
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|known| *known == prefix)?;
    Some((number.trim().parse::<f64>().ok()? * base.pow(power as u32) as f64).round() as u64)
}

pub fn join<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(separator)
}

/// The first of each, in order.
pub fn unique<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().fold(Vec::new(), |mut seen, item| {
        if !seen.contains(&item) {
            seen.push(item);
        }
        seen
    })
}

/// `3 images`, `1 image`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Rows of cells as aligned columns.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    grid(&rows.into_iter().map(Vec::from).collect::<Vec<_>>())
}

/// The same for any number of columns. A cell may have several lines.
pub fn grid(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        let lines = rows
            .iter()
            .filter_map(|row| row.get(column))
            .flat_map(|cell| cell.lines());
        lines.map(console::measure_text_width).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0))
        .map(width)
        .collect();
    let line = |row: &[String], number: usize| {
        let pad = |(cell, width): (&String, &usize)| {
            console::pad_str(
                cell.lines().nth(number).unwrap_or_default(),
                *width,
                console::Alignment::Left,
                None,
            )
            .into_owned()
        };
        join(row.iter().zip(&widths).map(pad), "  ")
            .trim_end()
            .to_owned()
    };
    let height = |row: &[String]| {
        row.iter()
            .map(|cell| cell.lines().count())
            .max()
            .unwrap_or(0)
    };
    join(
        rows.iter()
            .flat_map(|row| (0..height(row)).map(|number| line(row, number))),
        "\n",
    )
}

/// A line may break after a space or a Chinese character, but not before a mark that closes.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let pairs = line.chars().zip(line.char_indices().skip(1));
    let starts = pairs.filter(|(before, (_, next))| {
        (*before == ' ' || !before.is_ascii()) && !" ，。；：、）".contains(*next)
    });
    let mut bounds: Vec<usize> = starts.map(|(_, (start, _))| start).collect();
    bounds.push(line.len());
    Box::new(bounds.into_iter().scan(0, |start, end| {
        Some(Word::from(&line[std::mem::replace(start, end)..end]))
    }))
}

/// Breaks lines at `width` columns, but never inside a flag, a path or an image's name.
pub fn wrap(text: &str, width: usize, indent: &str) -> String {
    let options = textwrap::Options::new(width)
        .subsequent_indent(indent)
        .break_words(false);
    textwrap::fill(
        text,
        options
            .word_separator(WordSeparator::Custom(words))
            .word_splitter(WordSplitter::NoHyphenation),
    )
}

/// Parses a table that is compiled into the binary; the tests load every one.
pub fn embedded<T: DeserializeOwned>(table: &str) -> T {
    ::toml::from_str(table).unwrap_or_else(|error| panic!("an embedded table is invalid: {error}"))
}

/// Serializes a type as its `Display` text and deserializes it through `FromStr`.
macro_rules! serde_as_text {
    ($($name:ty),+) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )+};
}
pub(crate) use serde_as_text;

/// Each title with its lines below it. A title that has none is left out.
pub fn sections(sections: &[(&str, &[String])]) -> String {
    let filled = sections.iter().filter(|(_, lines)| !lines.is_empty());
    join(
        filled.map(|(title, lines)| format!("{title}\n  {}", lines.join("\n  "))),
        "\n",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_read_the_same_however_they_were_saved() {
        let utf16: Vec<u8> = "\u{feff}# 驱动\r\na\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let gbk = encoding_rs::GBK.encode("# 驱动\na\n").0;
        for saved in ["\u{feff}# 驱动\r\na\r\n".as_bytes(), &utf16, &gbk] {
            assert_eq!(decode(saved).unwrap(), "# 驱动\na\n");
        }
        assert!(decode(b"\x7fELF\0\0").is_err());
    }

    #[test]
    fn sizes_are_decimal_unless_they_say_otherwise() {
        let read = ["4G", "4 gb", "4GiB", "4.7G", "700Mi", "512", "4X", "G"]
            .map(|typed| parse_size(typed, 1000));
        let expected = [
            4_000_000_000,
            4_000_000_000,
            4 << 30,
            4_700_000_000,
            700 << 20,
            512,
        ]
        .map(Some);
        assert_eq!(read.to_vec(), [&expected[..], &[None, None]].concat());
    }

    #[test]
    fn an_excerpt_does_not_end_with_half_a_secret() {
        let long = format!("{} me:hunter22hunter22hunter22@proxy", "x".repeat(380));
        assert!(excerpt(&long).ends_with(" ***@proxy"));
    }

    #[test]
    fn excerpts_hold_no_control_characters() {
        assert_eq!(excerpt("a\x1b[2J\r\n b"), "a [2J b");
    }
}
