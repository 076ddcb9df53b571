//! `gpubundle doctor`

use std::path::{Path, PathBuf};

use serde_json::json;

use super::access::{ClusterArgs, with_scratch};
use crate::diagnose::chain;
use crate::diagnose::support_bundle::SupportBundle;
use crate::error::Result;
use crate::files::Guard;
use crate::kube::scratch::Scratch;
use crate::ops::Policy;
use crate::ops::doctor;
use crate::{files, text, ui};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpubundle doctor --lang zh
  gpubundle doctor --pod team/train-0 --compare team/train-1
  kubectl logs -n gpu-operator POD | gpubundle doctor --from -")]
pub struct Args {
    /// Explain this workload, on its own node
    #[arg(long, value_name = "NS/NAME")]
    pod: Option<String>,
    /// Show how it differs from this one, which works
    #[arg(long, value_name = "NS/NAME", requires = "pod")]
    compare: Option<String>,
    /// Read logs or a support archive instead of a cluster
    #[arg(long, value_name = "FILE|DIR|-", conflicts_with = "pod")]
    from: Option<PathBuf>,
    /// Write what was read, redacted, as one plain-text file
    #[arg(long, value_name = "FILE")]
    collect: Option<PathBuf>,
    /// Use the API alone, and start no pod on the broken nodes
    #[arg(long)]
    no_probe: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
}

async fn gather(args: &Args) -> Result<(SupportBundle, Vec<[String; 3]>)> {
    if let Some(path) = &args.from {
        return Ok((doctor::read(path)?, Vec::new()));
    }
    let cluster = args.cluster.connect().await?;
    let work = async |scratch: &Scratch<'_>| {
        let found = cluster.look().await?;
        let dossier = doctor::gather(
            &found,
            args.pod.as_deref(),
            Some(scratch).filter(|_| !args.no_probe),
        )
        .await?;
        let differences = match args.compare.as_ref().zip(dossier.subject.as_ref()) {
            Some((other, subject)) => subject.differences(
                &doctor::subject(&cluster, other, &found.snapshot.nodes)
                    .await?
                    .0,
            ),
            None => Vec::new(),
        };
        Ok((dossier, differences))
    };
    with_scratch(&cluster, work).await
}

fn is_support_archive(path: &Path) -> bool {
    // The start alone is an archive that is cut short, which gives an error. Other text gives None.
    !matches!(
        SupportBundle::from_archive(&files::start_text(path)),
        Ok(None)
    )
}

pub async fn run(args: Args, _policy: Policy) -> Result<()> {
    if let Some(path) = &args.collect {
        let mut inputs = Vec::from_iter(args.cluster.access().kubeconfig);
        match &args.from {
            Some(from) if from == "-" => inputs.push("/dev/stdin".into()),
            from => inputs.extend(from.clone()),
        }
        Guard::new(inputs).check(path, "a support archive", is_support_archive)?;
    }
    let (mut dossier, differences) = gather(&args).await?;
    if let Some(path) = &args.collect {
        let archive = dossier.to_archive()?;
        files::write_from(path, archive.as_bytes(), files::PRIVATE)?;
        ui::step(format!(
            "Wrote {}; read it before it leaves the site",
            path.display()
        ));
        // What is shown here is what its reader will see.
        dossier = SupportBundle::from_archive(&archive)?.unwrap_or(dossier);
    }
    let findings = chain::diagnose(&dossier);
    ui::listing(&findings)?;
    let mut text = match (&dossier.snapshot, &dossier.subject) {
        _ if !findings.is_empty() => "`gpubundle explain CODE` says more.".to_owned(),
        (None, _) => {
            "No known failure is in this text. If something has failed, its cause is unknown."
                .into()
        }
        (_, Some(subject)) => format!(
            "No known fault: pod {} is {}.",
            subject.pod.name, subject.pod.state
        ),
        _ => "No broken link. `gpubundle check` proves the GPUs with real work.".into(),
    };
    if let Some((ours, theirs)) = args.pod.clone().zip(args.compare.clone()) {
        let table = text::table(
            [["DIFFERS IN".into(), ours, theirs]]
                .into_iter()
                .chain(differences.clone()),
        );
        text = format!(
            "{text}\n\n{}",
            if differences.is_empty() {
                "The two do not differ in anything that bears on GPUs."
            } else {
                &table
            }
        );
    }
    let differences: Vec<_> = differences
        .iter()
        .map(|[key, pod, other]| json!({"key": key, "pod": pod, "other": other}))
        .collect();
    let conclusion = match findings.first().map(|finding| finding.name) {
        None if dossier.snapshot.is_some() => "healthy",
        None | Some("failure-unknown") => "unknown",
        Some(_) => "found",
    };
    ui::result(
        json!({"conclusion": conclusion, "differences": differences}),
        text,
    )?;
    ui::judged(&findings)
}
