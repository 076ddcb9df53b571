//! All that `doctor` gathered, and its form as a plain-text support archive.

use serde::{Deserialize, Serialize};

use super::workload::Subject;
use crate::error::{Error, Result};
use crate::facts::Snapshot;
use crate::text::{join, redact};

const HEADING: &str = "gpubundle support archive, format ";
const FORMAT: &str = "1";
const SECTION: &str = "=== ";
const FACTS: &str = "facts";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SupportBundle {
    pub namespace: String,
    /// None when there are only pasted logs.
    pub snapshot: Option<Snapshot>,
    /// The workload that was asked about.
    pub subject: Option<Subject>,
    #[serde(skip)]
    pub texts: Vec<Text>,
}

/// A log, or an object's events.
#[derive(Clone)]
pub struct Text {
    /// The UID of the object that it is about; `-` for a pasted log.
    pub about: String,
    pub source: String,
    pub body: String,
}

impl Text {
    /// Whose log it is.
    pub fn container(&self) -> Option<&str> {
        Some(self.source.split_once("log of ")?.1.split_once('/')?.1)
    }
}

impl SupportBundle {
    pub fn about<'a>(&'a self, uid: &'a str) -> impl Iterator<Item = &'a Text> {
        self.texts.iter().filter(move |text| text.about == uid)
    }

    /// A body's lines are indented, so that none can pass for a heading.
    pub fn to_archive(&self) -> Result<String> {
        let section = |title: String, body: &str| {
            format!(
                "\n{SECTION}{title}\n{}",
                join(body.lines().map(|line| format!("  {line}\n")), "")
            )
        };
        let mut archive = format!(
            "{HEADING}{FORMAT}\nSecrets and IP addresses are taken out; names of nodes, pods and registries are not.\n"
        );
        for text in &self.texts {
            let title = format!("{} {}", text.about, redact::secrets(&text.source));
            archive += &section(title, &redact::secrets(&text.body));
        }
        let mut facts = serde_json::to_value(self)?;
        redact::tree(&mut facts);
        archive += &section(FACTS.into(), &serde_json::to_string_pretty(&facts)?);
        Ok(redact::addresses(&archive))
    }

    /// None for text that is no archive.
    pub fn from_archive(archive: &str) -> Result<Option<Self>> {
        let Some(rest) = archive.trim_start().strip_prefix(HEADING) else {
            return Ok(None);
        };
        if rest.lines().next().map(str::trim) != Some(FORMAT) {
            return Err(Error::failed(format!(
                "this gpubundle reads support archives of format {FORMAT}"
            ))
            .hint("update gpubundle"));
        }
        let (mut dossier, mut texts) = (None, Vec::new());
        for section in rest.split(&format!("\n{SECTION}")).skip(1) {
            let (title, body) = section.split_once('\n').unwrap_or((section, ""));
            match title.trim().split_once(' ') {
                Some((about, source)) => texts.push(Text {
                    about: about.into(),
                    source: source.into(),
                    body: body.into(),
                }),
                None => dossier = serde_json::from_str::<Self>(body).ok(),
            }
        }
        let dossier = dossier.ok_or_else(|| {
            Error::failed("its last section, `facts`, is cut short or damaged")
                .hint("copy it again, or delete its first line to have it read as a plain log")
        })?;
        Ok(Some(Self { texts, ..dossier }))
    }
}
