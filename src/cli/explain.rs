//! `gpubundle explain`

use serde_json::json;

use crate::catalog::failures;
use crate::error::Result;
use crate::finding;
use crate::finding::{Finding, Language};
use crate::{text, ui};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  gpubundle explain GB212 --lang zh")]
pub struct Args {
    /// A finding's code [default: list them all]
    code: Option<String>,
}

fn long_form(finding: &Finding) -> Result<()> {
    let (language, failure) = (
        ui::mode().language,
        failures::find(finding.name).map(|(_, failure)| failure),
    );
    let worded = finding.worded(language);
    let titles = match language {
        Language::En => ["Seen", "Cause", "Fix", "Link of the chain", "Typical lines"],
        Language::Zh => ["现象", "原因", "处理", "所在环节", "典型日志"],
    };
    let (link, examples) = failure
        .map(|failure| (failure.link.clone(), failure.examples.clone()))
        .unwrap_or_default();
    let parts = titles.into_iter().zip([
        worded.evidence.clone(),
        worded.cause.clone(),
        worded.fix.clone(),
        link.clone(),
        examples.join("\n"),
    ]);
    let part = |(title, body): (&str, String)| {
        format!(
            "\n\n{title}\n  {}",
            text::wrap(&body, 78, "").replace('\n', "\n  ")
        )
    };
    let body: String = parts
        .filter(|(_, body)| !body.is_empty())
        .map(part)
        .collect();
    let mut document = json!(worded);
    (document["name"], document["link"], document["examples"]) =
        (json!(finding.name), json!(link), json!(examples));
    ui::result(
        document,
        format!(
            "{} {} ({}){body}",
            worded.code, finding.name, worded.severity
        ),
    )
}

pub fn run(args: &Args) -> Result<()> {
    if let Some(code) = &args.code {
        return long_form(&finding::by_code(code)?);
    }
    let all: Vec<_> = finding::all()
        .iter()
        .map(|finding| finding.worded(ui::mode().language))
        .collect();
    let rows = all.iter().map(|worded| {
        [
            worded.code.clone(),
            worded.severity.to_string(),
            text::wrap(&worded.evidence, 64, ""),
        ]
    });
    ui::result(json!({"codes": all}), text::table(rows))
}
