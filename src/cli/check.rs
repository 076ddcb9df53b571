//! `gpubundle check`

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::access::{ClusterArgs, object_name, with_scratch};
use super::connection::{duration, parse};
use crate::diagnose::checklist::{Checklist, Status};
use crate::error::Result;
use crate::files::Guard;
use crate::ops::Policy;
use crate::ops::check;
use crate::ops::check::Settings;
use crate::{files, text, ui};

const TITLE: &str = "GPU acceptance, ";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  gpubundle check --expect-gpus 8 --rdma -o acceptance.txt")]
pub struct Args {
    /// Only this node (repeatable)
    #[arg(long, value_name = "NAME")]
    node: Vec<String>,
    /// The cards that each node should have [default: those on its PCI bus]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=64))]
    expect_gpus: Option<u32>,
    /// Check GPUDirect RDMA too
    #[arg(long)]
    rdma: bool,
    /// An image in the site's registry that prints `Test PASSED` [default: the bundle's]
    #[arg(long, value_name = "REF")]
    test_image: Option<String>,
    /// The test pod's RuntimeClass [default: as for the install]
    #[arg(long, value_name = "NAME", value_parser = object_name)]
    runtime_class: Option<String>,
    /// How long to wait for each pod
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = duration)]
    timeout: Duration,
    /// Also write the report to a file, to hand in
    #[arg(long, short, value_name = "FILE", alias = "report")]
    output: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

fn tally(list: &Checklist) -> String {
    let [passed, warned, failed, unchecked] = [
        Status::Passed,
        Status::Warning,
        Status::Failed,
        Status::NotChecked,
    ]
    .map(|status| list.count(status));
    format!("{passed} passed, {warned} with warnings, {failed} failed, {unchecked} not checked")
}

/// The result of `check` and of `preflight`.
pub fn report(list: &Checklist, heading: Option<&str>) -> Result<()> {
    ui::listing(&list.findings)?;
    let gap = if list.findings.is_empty() { "" } else { "\n" };
    let heading = heading
        .map(|heading| format!("{heading}\n\n"))
        .unwrap_or_default();
    ui::result(
        json!({"checks": list.checks}),
        format!("{gap}{heading}{}\n\n{}", list.text(), tally(list)),
    )?;
    ui::judged(&list.findings)
}

fn is_report(text: &str) -> bool {
    text.lines()
        .next()
        .is_some_and(|line| line.starts_with(TITLE) && line.contains(" by gpubundle "))
}

pub async fn run(args: Args, _policy: Policy) -> Result<()> {
    if let Some(path) = &args.output {
        let guard = Guard::new(Vec::from_iter(args.cluster.access().kubeconfig));
        guard.check(path, "a report", |path| is_report(&files::start_text(path)))?;
    }
    let Args {
        node: nodes,
        expect_gpus: cards,
        rdma,
        runtime_class,
        timeout,
        ..
    } = args;
    let settings = Settings {
        nodes,
        cards,
        rdma,
        runtime_class,
        timeout,
        image: parse("--test-image", args.test_image.as_ref())?,
    };
    let cluster = args.cluster.connect().await?;
    let list = with_scratch(&cluster, async |scratch| {
        check::run(&cluster.look().await?, scratch, settings).await
    })
    .await?;
    let (now, version) = (
        humantime::format_rfc3339_seconds(SystemTime::now()),
        env!("CARGO_PKG_VERSION"),
    );
    let heading = format!(
        "{TITLE}{now}, by gpubundle {version}\nCluster {} ({})",
        cluster.server, cluster.version
    );
    if let Some(path) = &args.output {
        let rows = list.checks.iter().map(|check| {
            [
                text::join(&check.node, ""),
                check.name.into(),
                check.status.to_string(),
                check.detail.clone(),
            ]
        });
        let findings = list
            .findings
            .iter()
            .map(|finding| finding.worded(ui::mode().language));
        let findings = findings.map(|found| {
            format!(
                "\n{} {} {}\n  {}\n  {}\n",
                found.code,
                text::join(&found.node, ""),
                found.evidence,
                found.cause,
                found.fix
            )
        });
        let table = text::table(
            [["NODE", "CHECK", "RESULT", "SEEN"].map(String::from)]
                .into_iter()
                .chain(rows),
        );
        let content = format!(
            "{heading}\n\n{table}\n\n{}\n{}\nAccepted by:                          Date:\n",
            tally(&list),
            text::join(findings, "")
        );
        // The findings quote the logs of pods, which may hold secrets.
        files::write_from(path, content.as_bytes(), files::PRIVATE)?;
    }
    report(&list, Some(&heading))
}
