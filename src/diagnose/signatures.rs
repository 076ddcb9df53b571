//! Known failures in logs and events, the most likely first cause first.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::catalog::failures;
use crate::catalog::failures::FAILURES;
use crate::finding::Finding;
use crate::text::{excerpt, flatten, redact};

/// Longer lines are progress bars and dumps.
const MAX_LINE_BYTES: usize = 4000;
/// How much of a long line is quoted before the words that matched.
const LEAD_BYTES: usize = 160;

/// For each failure: its `patterns`, `requires` and `unless`.
static COMPILED: LazyLock<Vec<[Option<Regex>; 3]>> = LazyLock::new(|| {
    let any = |patterns: &Vec<String>| {
        let built = RegexBuilder::new(&patterns.join("|"))
            .unicode(false)
            .case_insensitive(true)
            .multi_line(true)
            .build();
        (!patterns.is_empty()).then(|| {
            built.unwrap_or_else(|error| panic!("an embedded pattern is invalid: {error}"))
        })
    };
    FAILURES
        .iter()
        .map(|failure| [&failure.patterns, &failure.requires, &failure.unless].map(any))
        .collect()
});

fn normalised(text: &str) -> Vec<String> {
    let line = |line: &str| {
        let line = flatten(
            &console::strip_ansi_codes(&line[..line.floor_char_boundary(MAX_LINE_BYTES)])
                .replace(['“', '”'], "\"")
                .replace(['‘', '’'], "'")
                .replace("\\n", " "),
        );
        let unescaped = |piece: &str| piece.trim_end_matches('\\').to_owned();
        line.split('"')
            .map(unescaped)
            .collect::<Vec<_>>()
            .join("\"")
    };
    text.lines()
        .map(line)
        .filter(|line| !line.is_empty())
        .collect()
}

/// The number and the words of each line that matches, alone or with the next, from the last to the first.
/// Installers wrap their messages.
fn matches<'a>(
    pattern: &'a Regex,
    lines: &'a [String],
    pairs: &'a [String],
) -> impl Iterator<Item = (usize, String)> {
    let quote = move |line: &String| {
        let start = pattern
            .find(line.as_bytes())?
            .start()
            .saturating_sub(LEAD_BYTES);
        Some(if line.len() > 400 && start > 0 {
            format!("...{}", &line[line.floor_char_boundary(start)..])
        } else {
            line.clone()
        })
    };
    let at = move |number: usize| {
        let is_alone_before = number > 0 && pattern.is_match(lines[number - 1].as_bytes());
        quote(&lines[number])
            .or_else(|| quote(&pairs[number.checked_sub(1).filter(|_| !is_alone_before)?]))
    };
    (0..lines.len())
        .rev()
        .filter_map(move |number| Some((number, at(number)?)))
}

fn image_in(line: &str) -> Option<&str> {
    line.split_once("image \"")?.1.split('"').next()
}

/// Unranked.
pub fn in_text(text: &str) -> Vec<Finding> {
    let findings = matching(text);
    if findings.is_empty() || !redact::has_secret(text) {
        return findings;
    }
    // A secret may be known only by the line before it, so the quotes come from the text redacted as a whole.
    let redacted = matching(&redact::secrets(text));
    let quoted_safely = |finding: Finding| {
        redacted
            .iter()
            .find(|other| other.name == finding.name)
            .cloned()
            .unwrap_or(finding)
    };
    findings.into_iter().map(quoted_safely).collect()
}

fn matching(text: &str) -> Vec<Finding> {
    let lines = normalised(text);
    let pairs: Vec<String> = lines.windows(2).map(|pair| pair.join(" ")).collect();
    let found = FAILURES.iter().zip(COMPILED.iter()).filter_map(
        |(failure, [patterns, requires, unless])| {
            let mut failed = matches(patterns.as_ref()?, &lines, &pairs).peekable();
            failed.peek()?;
            requires
                .iter()
                .try_for_each(|requires| matches(requires, &lines, &pairs).next().map(drop))?;
            let mut recovered = HashMap::new();
            for (number, line) in unless
                .iter()
                .flat_map(|unless| matches(unless, &lines, &pairs))
            {
                recovered
                    .entry(image_in(&line).map(str::to_owned))
                    .or_insert(number);
            }
            let latest = recovered.values().max();
            // That one image was pulled says nothing of another.
            let stands = |(number, line): &(usize, String)| match image_in(line) {
                Some(image) => {
                    recovered.get(&Some(image.into())).max(recovered.get(&None)) < Some(number)
                }
                None => latest < Some(number),
            };
            let (_, line) = failed.find(stands)?;
            Some(Finding::of(&failure.finding).with("line", excerpt(&line)))
        },
    );
    found.collect()
}

pub fn is_symptom(finding: &Finding) -> bool {
    failures::find(finding.name).is_some_and(|(_, failure)| failure.symptom)
}

/// Each once, in the chain's order, without those that another explains. Symptoms stay only for want of a cause.
pub fn ranked(mut findings: Vec<Finding>) -> Vec<Finding> {
    let known: Vec<_> = findings
        .iter()
        .filter_map(|finding| failures::find(finding.name))
        .collect();
    let has_cause = findings
        .iter()
        .any(|finding| finding.blocks() && !is_symptom(finding));
    let is_explained = |finding: &Finding| {
        (has_cause && is_symptom(finding))
            || known
                .iter()
                .any(|(_, other)| other.explains.iter().any(|name| name == finding.name))
    };
    findings.retain(|finding| !is_explained(finding));
    findings.sort_by_key(|finding| {
        (
            finding.severity(),
            failures::find(finding.name).map(|(place, failure)| (failure.symptom, place)),
        )
    });
    findings.dedup_by(|a, b| a.name == b.name && a.quotes_a_log());
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first(text: &str) -> &'static str {
        ranked(in_text(text))
            .first()
            .map_or("", |finding| finding.name)
    }

    fn corpus() -> Vec<[String; 3]> {
        let corpus: toml::Table = std::fs::read_to_string("tests/data/logs.toml")
            .unwrap()
            .parse()
            .unwrap();
        let logs = corpus["log"].as_array().unwrap().iter();
        logs.map(|log| ["name", "text", "first"].map(|key| log[key].as_str().unwrap().to_owned()))
            .collect()
    }

    #[test]
    fn each_example_and_report_gets_its_cause_first_and_a_healthy_log_nothing() {
        let examples = FAILURES.iter().flat_map(|failure| {
            failure
                .examples
                .iter()
                .map(|example| [example, example, &failure.finding].map(String::clone))
        });
        let wrong: Vec<_> = examples
            .chain(corpus())
            .filter(|[_, text, expected]| first(text) != expected)
            .map(|[name, text, expected]| (name, expected, first(&text)))
            .collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }

    #[test]
    fn redaction_leaves_the_words_of_every_known_failure() {
        let examples = FAILURES.iter().flat_map(|failure| failure.examples.clone());
        for text in examples.chain(corpus().into_iter().map(|[_, text, _]| text)) {
            assert_eq!(redact::secrets(&text), text);
            assert_eq!(first(&redact::addresses(&text)), first(&text), "{text}");
        }
    }

    #[test]
    fn a_finding_does_not_quote_a_secret_whose_name_is_on_the_line_before() {
        let findings = in_text(
            "- name: HF_TOKEN\n  value: \"hunter22\" Could not resolve Linux kernel version",
        );
        assert!(
            findings.len() == 1 && !format!("{findings:?}").contains("hunter22"),
            "{findings:?}"
        );
    }

    #[test]
    fn only_the_same_image_recovers_a_pull() {
        let failed =
            r#"Failed to pull image "a.io/x:1": x509: certificate signed by unknown authority"#;
        assert_eq!(
            first(&format!("{failed}\nSuccessfully pulled image \"a.io/y:1\"")),
            "registry-untrusted"
        );
        assert_eq!(
            first(&format!("{failed}\nSuccessfully pulled image “a.io/x:1”")),
            ""
        );
    }

    #[test]
    fn colours_spacing_and_other_lines_change_nothing() {
        let mut random = fastrand::Rng::with_seed(7);
        for [name, text, expected] in corpus().into_iter().filter(|_| random.bool()) {
            let noisy = format!(
                "驱动日志\n\n{}\n$ ",
                text.replace(' ', "  ").replace('\n', " \x1b[0m\r\n\n")
            );
            assert_eq!(first(&noisy), expected, "{name}");
        }
    }
}
