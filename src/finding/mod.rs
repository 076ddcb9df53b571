//! What a check found. The words, in each language, are in the TOML files beside this one.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::text::{embedded, excerpt};

/// One struct for each finding, with a field for each of its placeholders. The build script writes them.
// The tables in vendor-manifests/ raise many findings by name, so their structs are never built.
#[allow(non_camel_case_types, dead_code)]
pub mod generated {
    include!(concat!(env!("OUT_DIR"), "/findings.rs"));
}

/// Makes a finding: `finding!(pairing_unusual, chart = chart.version, operator)`.
///
/// A name or a placeholder that the catalogue lacks does not compile, and neither does one that is left out.
macro_rules! finding {
    ($name:ident $(, $field:ident $(= $value:expr)?)* $(,)?) => {{
        $crate::finding::generated::$name { $($field: $crate::messages::argument!($field $(= $value)?)),* }.finding()
    }};
}
pub(crate) use finding;

#[derive(Debug, Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Language {
    #[default]
    En,
    Zh,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Known not to work: it blocks unless `--force` is given.
    Error,
    Warning,
    /// Nothing is known to be wrong.
    Note,
}

impl std::fmt::Display for Severity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    code: String,
    severity: Severity,
    en: Words,
    zh: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Words {
    evidence: String,
    cause: String,
    fix: String,
}

static CATALOGUE: LazyLock<BTreeMap<String, Entry>> = LazyLock::new(|| {
    embedded(concat!(
        include_str!("catalogue.toml"),
        include_str!("compat.toml"),
        include_str!("site.toml"),
        include_str!("failures.toml")
    ))
});

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub name: &'static str,
    pub node: Option<String>,
    /// Where this is written, or where it was seen.
    pub source: Option<String>,
    details: Vec<(&'static str, String)>,
}

/// A finding in one language, as `--json` gives it.
#[derive(Debug, Serialize)]
pub struct Worded {
    pub code: String,
    pub severity: Severity,
    pub node: Option<String>,
    pub evidence: String,
    pub cause: String,
    pub fix: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// Takes `GB212`, `gb 212` and `212`, as a code is read out over the phone.
pub fn by_code(typed: &str) -> Result<Finding> {
    let digits: String = typed.chars().filter(char::is_ascii_digit).collect();
    let found = CATALOGUE
        .iter()
        .find(|(name, entry)| entry.code[2..] == digits || name.eq_ignore_ascii_case(typed.trim()));
    found.map(|(name, _)| Finding::of(name)).ok_or_else(|| {
        Error::usage(format!("there is no finding `{}`", excerpt(typed)))
            .hint("`gpubundle explain` lists them all")
    })
}

/// In the order of their codes, with no details filled in.
pub fn all() -> Vec<Finding> {
    let mut all: Vec<_> = CATALOGUE.keys().map(|name| Finding::of(name)).collect();
    all.sort_by_key(Finding::code);
    all
}

impl Finding {
    /// `name` is a table of the catalogue; a test checks every use.
    pub fn of(name: &'static str) -> Self {
        Self {
            name,
            node: None,
            source: None,
            details: Vec::new(),
        }
    }

    /// Fills `{placeholder}` in the catalogue's words.
    pub fn with(mut self, placeholder: &'static str, value: impl ToString) -> Self {
        self.details.push((placeholder, value.to_string()));
        self
    }

    pub fn on(self, node: &str) -> Self {
        Self {
            node: Some(node.to_owned()),
            ..self
        }
    }

    pub fn from(self, source: impl ToString) -> Self {
        Self {
            source: Some(source.to_string()),
            ..self
        }
    }

    pub fn code(&self) -> &'static str {
        &CATALOGUE[self.name].code
    }

    pub fn severity(&self) -> Severity {
        CATALOGUE[self.name].severity
    }

    pub fn quotes_a_log(&self) -> bool {
        self.details.iter().any(|(name, _)| *name == "line")
    }

    pub fn blocks(&self) -> bool {
        self.severity() == Severity::Error
    }

    /// A placeholder with no detail is shown in capitals.
    pub fn worded(&self, language: Language) -> Worded {
        let entry = &CATALOGUE[self.name];
        let words = if language == Language::Zh {
            &entry.zh
        } else {
            &entry.en
        };
        let piece = |(position, piece): (usize, &str)| match self
            .details
            .iter()
            .find(|(name, _)| *name == piece)
        {
            _ if position % 2 == 0 => piece.to_owned(),
            Some((_, value)) => value.clone(),
            None => piece.to_uppercase(),
        };
        let fill = |text: &str| text.split(['{', '}']).enumerate().map(piece).collect();
        Worded {
            code: entry.code.clone(),
            severity: entry.severity,
            node: self.node.clone(),
            evidence: fill(&words.evidence),
            cause: fill(&words.cause),
            fix: fill(&words.fix),
            source: self.source.clone(),
        }
    }
}

#[cfg(test)]
pub fn names(findings: &[Finding]) -> Vec<&str> {
    for finding in findings {
        let Words {
            evidence,
            cause,
            fix,
        } = &CATALOGUE[finding.name].en;
        for placeholder in format!("{evidence}{cause}{fix}")
            .split(['{', '}'])
            .skip(1)
            .step_by(2)
        {
            assert!(
                finding.details.iter().any(|(name, _)| *name == placeholder),
                "{} lacks {placeholder}",
                finding.name
            );
        }
    }
    findings.iter().map(|finding| finding.name).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::Path;

    use super::*;

    fn sources(folder: &Path) -> String {
        let paths = std::fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path());
        paths
            .map(|path| {
                if path.is_dir() {
                    sources(&path)
                } else {
                    std::fs::read_to_string(path).unwrap()
                }
            })
            .collect()
    }

    fn between<'a>(text: &'a str, open: &str, close: char) -> BTreeSet<&'a str> {
        text.split(open)
            .skip(1)
            .map(|rest| rest.split(close).next().unwrap())
            .collect()
    }

    #[test]
    fn the_catalogue_holds_exactly_the_findings_that_are_raised() {
        let (code, tables) = (
            sources(Path::new("src")),
            sources(Path::new("vendor-manifests")),
        );
        let mut raised = between(&code, concat!("Finding::of", "(\""), '"');
        raised.extend(between(&tables, "\nfinding = \"", '"'));
        let mut raised: BTreeSet<String> = raised.into_iter().map(String::from).collect();
        let by_macro = regex::Regex::new(r"finding!\(\s*(\w+)").unwrap();
        raised.extend(
            by_macro
                .captures_iter(&code)
                .map(|found| found[1].replace('_', "-")),
        );
        assert_eq!(raised, CATALOGUE.keys().cloned().collect());
    }

    #[test]
    fn codes_are_unique_and_both_languages_give_the_same_details() {
        assert_eq!(
            CATALOGUE
                .values()
                .map(|entry| &entry.code)
                .collect::<BTreeSet<_>>()
                .len(),
            CATALOGUE.len()
        );
        for (name, entry) in CATALOGUE.iter() {
            let [en, zh] = [&entry.en, &entry.zh]
                .map(|words| format!("{}{}{}", words.evidence, words.cause, words.fix));
            assert_eq!(between(&en, "{", '}'), between(&zh, "{", '}'), "{name}");
        }
    }

    #[test]
    fn the_manual_has_the_catalogues_table() {
        let row = |finding: &Finding| {
            let Worded {
                code,
                severity,
                evidence,
                cause,
                fix,
                ..
            } = finding.worded(Language::En);
            let cells = [evidence, cause, fix].map(|cell| cell.replace('|', "\\|"));
            format!("| {code} | {severity} | {} |\n", cells.join(" | "))
        };
        let rows: String = all().iter().map(row).collect();
        let manual = std::fs::read_to_string("docs/findings.md").unwrap();
        let expected = format!("{}{rows}", &manual[..manual.find("| GB").unwrap()]);
        if std::env::var_os("GPUBUNDLE_WRITE_DOCS").is_some() {
            std::fs::write("docs/findings.md", expected).unwrap();
        } else {
            assert!(
                manual == expected,
                "run this test with GPUBUNDLE_WRITE_DOCS=1 to update docs/findings.md"
            );
        }
    }
}
