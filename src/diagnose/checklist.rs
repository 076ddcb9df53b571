//! What was checked, what was not, and what was found.

use serde::Serialize;

use crate::finding::{Finding, Severity};
use crate::text::{count, grid, wrap};

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Warning,
    Failed,
    NotChecked,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Passed => "passed",
            Self::Warning => "warning",
            Self::Failed => "FAILED",
            Self::NotChecked => "not checked",
        })
    }
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub node: Option<String>,
    pub status: Status,
    /// What was seen, or why nothing could be.
    pub detail: String,
}

#[derive(Debug, Default)]
pub struct Checklist {
    pub checks: Vec<Check>,
    pub findings: Vec<Finding>,
}

impl Checklist {
    pub fn add(
        &mut self,
        name: &'static str,
        node: Option<&str>,
        seen: impl ToString,
        findings: impl IntoIterator<Item = Finding>,
    ) {
        let on_node = |finding: Finding| node.map_or(finding.clone(), |node| finding.on(node));
        let findings: Vec<_> = findings.into_iter().map(on_node).collect();
        let status = match findings.iter().map(Finding::severity).min() {
            Some(Severity::Error) => Status::Failed,
            Some(Severity::Warning) => Status::Warning,
            _ => Status::Passed,
        };
        let codes = crate::text::unique(findings.iter().map(Finding::code)).join(" ");
        let detail = format!("{} {codes}", seen.to_string()).trim().into();
        self.checks.push(Check {
            name,
            node: node.map(str::to_owned),
            status,
            detail,
        });
        self.findings.extend(findings);
    }

    pub fn skip(&mut self, name: &'static str, node: Option<&str>, why: impl ToString) {
        self.checks.push(Check {
            name,
            node: node.map(str::to_owned),
            status: Status::NotChecked,
            detail: why.to_string(),
        });
    }

    pub fn append(&mut self, other: Self) {
        self.checks.extend(other.checks);
        self.findings.extend(other.findings);
    }

    pub fn count(&self, status: Status) -> usize {
        self.checks
            .iter()
            .filter(|check| check.status == status)
            .count()
    }

    /// Checks that came out alike on several nodes share a row.
    pub fn text(&self) -> String {
        let mut rows: Vec<(&Check, usize)> = Vec::new();
        for check in &self.checks {
            let is_alike = |other: &Check| {
                (other.name, other.status, &other.detail)
                    == (check.name, check.status, &check.detail)
            };
            match rows.iter_mut().find(|(other, _)| is_alike(other)) {
                Some((_, nodes)) => *nodes += 1,
                None => rows.push((check, 1)),
            }
        }
        rows.sort_by_key(|(check, _)| {
            self.checks
                .iter()
                .position(|first| first.name == check.name)
        });
        let row = |(check, nodes): &(&Check, usize)| {
            let place = if *nodes > 1 {
                count(*nodes, "node")
            } else {
                check.node.clone().unwrap_or("-".into())
            };
            vec![
                check.name.into(),
                check.status.to_string(),
                place,
                wrap(&check.detail, 36, ""),
            ]
        };
        let heading = ["CHECK", "RESULT", "NODE", "SEEN"]
            .map(String::from)
            .to_vec();
        grid(
            &[heading]
                .into_iter()
                .chain(rows.iter().map(row))
                .collect::<Vec<_>>(),
        )
    }
}
