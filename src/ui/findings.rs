//! Shows findings, those alike on many nodes once, and keeps them for `--json`.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use console::{Color, Term};

use super::{fit, labelled, log, mode, print};
use crate::error::{Error, Kind, Result};
use crate::finding::{Finding, Language, Severity, Worded};
use crate::text::{count, join, redact, unique};

const NODES_SHOWN: usize = 8;

static REPORTED: Mutex<Vec<Finding>> = Mutex::new(Vec::new());

/// A finding's words in the user's language. Its details may quote values, logs and URLs.
fn redacted(finding: &Finding) -> Worded {
    let worded = finding.worded(mode().language);
    Worded {
        evidence: redact::secrets(&worded.evidence),
        cause: redact::secrets(&worded.cause),
        fix: redact::secrets(&worded.fix),
        source: worded.source.as_deref().map(redact::secrets),
        ..worded
    }
}

pub(super) fn reported() -> Vec<Worded> {
    let reported = REPORTED.lock().unwrap_or_else(PoisonError::into_inner);
    let mut worded: Vec<_> = reported.iter().map(redacted).collect();
    worded.sort_by_key(|worded| worded.severity);
    worded
}

/// The paragraphs of those that were not reported before.
fn report(findings: &[Finding], terminal: &Term) -> Vec<String> {
    let mut reported = REPORTED.lock().unwrap_or_else(PoisonError::into_inner);
    let mut known: BTreeSet<Finding> = reported.iter().cloned().collect();
    let mut groups: Vec<(Worded, Vec<String>)> = Vec::new();
    for finding in findings
        .iter()
        .filter(|finding| known.insert((*finding).clone()))
    {
        reported.push(finding.clone());
        let worded = redacted(finding);
        // A line from a log differs from node to node in its time, or in a pod's name.
        let is_alike = |other: &Worded| {
            other.code == worded.code
                && (other.evidence == worded.evidence || finding.quotes_a_log())
        };
        match groups.iter_mut().find(|(other, _)| is_alike(other)) {
            Some((_, nodes)) => nodes.extend(worded.node),
            None => groups.push((worded, finding.node.iter().cloned().collect())),
        }
    }
    groups.sort_by_key(|(worded, _)| worded.severity);
    groups
        .into_iter()
        .map(|(worded, nodes)| paragraph(&worded, &unique(nodes), terminal))
        .collect()
}

fn paragraph(finding: &Worded, nodes: &[String], terminal: &Term) -> String {
    let colour = match finding.severity {
        Severity::Error => Color::Red,
        Severity::Warning => Color::Yellow,
        Severity::Note => Color::Cyan,
    };
    let labels = match mode().language {
        Language::En => ["nodes:  ", "source: ", "cause:  ", "fix:    "],
        Language::Zh => ["节点：  ", "来源：  ", "原因：  ", "处理：  "],
    };
    let more = if nodes.len() > NODES_SHOWN {
        format!(" (+{})", nodes.len() - NODES_SHOWN)
    } else {
        String::new()
    };
    let nodes = join(nodes.iter().take(NODES_SHOWN), ", ") + &more;
    let source = join(&finding.source, "");
    let parts = labels
        .into_iter()
        .zip([&nodes, &source, &finding.cause, &finding.fix]);
    let lines = parts
        .filter(|(_, text)| !text.is_empty())
        .map(|(label, text)| fit(&format!("  {label}{text}"), "          ", terminal));
    let heading = labelled(
        &format!("{} {}:", finding.severity, finding.code),
        colour,
        &finding.evidence,
        terminal,
    );
    join([heading].into_iter().chain(lines), "\n")
}

/// Fails, with exit status 3, if one of them blocks.
pub fn judged(findings: &[Finding]) -> Result<()> {
    let codes = unique(
        findings
            .iter()
            .filter(|finding| finding.blocks())
            .map(Finding::code)
            .filter(|code| !mode().ignored.contains(code)),
    );
    let message = format!(
        "{}: {}",
        count(codes.len(), "blocking finding"),
        join(&codes, ", ")
    );
    if codes.is_empty() {
        Ok(())
    } else {
        Err(Error::new(Kind::Blocked, message))
    }
}

/// Findings on the way to something else, on stderr. Fails if one blocks and `force` is off.
pub fn findings(findings: &[Finding], force: bool) -> Result<()> {
    report(findings, &Term::stderr())
        .iter()
        .for_each(|paragraph| log(paragraph));
    judged(if force { &[] } else { findings }).map_err(|error| {
        Error::new(
            Kind::Blocked,
            format!("stopped by {}; nothing was changed", error.message),
        )
        .hint("follow the fix above, or go on regardless with `--ignore CODE` or `--force`")
    })
}

/// Prints findings that came up on the way to something else, on stderr.
pub fn show(findings: &[Finding]) {
    for paragraph in report(findings, &Term::stderr()) {
        log(&paragraph);
    }
}

/// Findings that are a command's result, on stdout.
pub fn listing(findings: &[Finding]) -> Result<()> {
    let paragraphs = report(findings, &Term::stdout());
    paragraphs
        .iter()
        .filter(|_| !mode().json)
        .try_for_each(|paragraph| print(paragraph))
}
