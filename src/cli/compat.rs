//! `gpubundle compat`

use std::io::IsTerminal;

use serde_json::json;

use super::connection::{Connection, parse, parse_all};
use crate::catalog::drivers::Images;
use crate::catalog::gpu_names::Family;
use crate::catalog::gpus::GPUS;
use crate::catalog::{Driver, Os, releases, systems};
use crate::compat;
use crate::compat::overview::Overview;
use crate::compat::{Preference, Reason, Stack, Verdict};
use crate::error::{Error, Result};
use crate::finding::Severity;
use crate::net::{Net, Settings};
use crate::oci::Reference;
use crate::ops::Policy;
use crate::registry::Registry;
use crate::{files, text, ui};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpubundle compat h20 h800 l20
  gpubundle compat h20 --driver 565.57.01 --os ubuntu22.04 --kubernetes 1.31
  gpubundle compat --os ubuntu24.04
  lspci -nn | gpubundle compat")]
pub struct Args {
    /// Names such as H20 or rtx4090, PCI ids such as 10de:2329, or - for stdin
    #[arg(value_name = "GPU")]
    gpus: Vec<String>,
    #[command(flatten)]
    question: Question,
    /// Ask the registry which driver images exist
    #[arg(long)]
    online: bool,
    /// With --online, ask a mirror instead
    #[arg(long, value_name = "nvcr.io=HOST[/PATH]")]
    mirror: Vec<String>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args, Default, PartialEq)]
struct Question {
    /// A driver version or branch
    #[arg(long, value_name = "VERSION")]
    driver: Option<String>,
    /// An OS, such as ubuntu22.04 or rhel9.4
    #[arg(long, value_name = "TAG")]
    os: Option<String>,
    /// A kernel, as `uname -r` prints it (repeatable)
    #[arg(long, value_name = "RELEASE")]
    kernel: Vec<String>,
    /// amd64 or arm64 [default: amd64]
    #[arg(long)]
    arch: Option<String>,
    /// A GPU Operator release
    #[arg(long, value_name = "VERSION")]
    operator: Option<String>,
    /// The cluster's version
    #[arg(long, value_name = "VERSION")]
    kubernetes: Option<String>,
    /// The nodes' containerd
    #[arg(long, value_name = "VERSION")]
    containerd: Option<String>,
    /// The CUDA that your workloads are built with
    #[arg(long, value_name = "VERSION")]
    cuda: Option<String>,
}

impl Question {
    fn stack(&self, gpus: Vec<Family>) -> Result<Stack> {
        let driver: Option<Driver> = parse("--driver", self.driver.as_ref())?;
        let os: Option<Os> = parse("--os", self.os.as_ref())?
            .or(driver.as_ref().and_then(|driver| driver.os.clone()));
        os.iter()
            .filter(|os| systems::host_only(&os.id).is_none())
            .try_for_each(systems::require_known)?;
        let driver_is_on_hosts = driver == Some(Driver::host());
        // `6.8` is enough to judge.
        let whole = |kernel: &String| {
            if kernel.matches('.').count() == 1 {
                format!("{kernel}.0")
            } else {
                kernel.clone()
            }
        };
        Ok(Stack {
            gpus,
            driver: parse(
                "--driver",
                driver
                    .filter(|_| !driver_is_on_hosts)
                    .map(|driver| driver.version)
                    .as_ref(),
            )?,
            driver_is_on_hosts,
            os,
            arch: parse("--arch", self.arch.as_ref())?.unwrap_or_default(),
            kernels: parse_all(
                "--kernel",
                &self.kernel.iter().map(whole).collect::<Vec<_>>(),
            )?,
            operator: self.operator.as_deref().map(releases::parse).transpose()?,
            kubernetes: parse("--kubernetes", self.kubernetes.as_ref())?,
            containerd: parse("--containerd", self.containerd.as_ref())?,
            cuda: parse("--cuda", self.cuda.as_ref())?,
            ..Stack::default()
        })
    }
}

fn read_gpus(typed: &[String], has_question: bool) -> Result<Vec<Family>> {
    let is_piped = typed.is_empty() && !std::io::stdin().is_terminal();
    if is_piped && has_question && !files::stdin_speaks() {
        ui::warn("stdin is silent, so no GPU is judged; name the GPU `-` to wait for it");
    } else if is_piped || typed == ["-"] {
        let pasted = files::read_stdin(files::MAX_TEXT_BYTES)?;
        if !pasted.trim().is_empty() {
            return Family::pasted(&pasted);
        }
    }
    if typed == ["-"] || (typed.is_empty() && !has_question) {
        return Err(Error::usage("no GPU was named")
            .hint("try `gpubundle compat h20`, or `lspci -nn | gpubundle compat`"));
    }
    // A name with spaces, typed without quotes, is one name.
    let each: Result<Vec<Family>> = typed
        .iter()
        .flat_map(|word| word.split(','))
        .map(str::parse)
        .collect();
    each.or_else(|error| Ok(vec![typed.join(" ").parse().map_err(|_| error)?]))
}

async fn ask_registry(args: &Args) -> Result<Images> {
    let net = Net::new(Settings {
        mirrors: parse_all("--mirror", &args.mirror)?,
        ..args.connection.settings()?
    })?;
    let driver: Reference = "nvcr.io/nvidia/driver".parse()?;
    let location = net.source_of(&driver.host);
    let registry = Registry::new(&net, &location, None)?;
    let tags = registry
        .tags(&location.repository(&driver.repository))
        .await;
    Ok(Images::listed_by(
        registry.host.to_string(),
        &tags.map_err(|error| net.suggest_mirror(error, &driver.host))?,
    ))
}

fn reason_text(reason: &Reason) -> String {
    let worded = reason.finding.worded(ui::mode().language);
    let mark = match reason.verdict {
        Verdict::Supported if worded.severity == Severity::Note => "ok".into(),
        Verdict::Supported => "warning".into(),
        verdict => verdict.to_string(),
    };
    let advice = format!("\n{} {}", worded.cause, worded.fix);
    let text = format!(
        "{}{}\n[{}; {}]",
        worded.evidence,
        advice.trim_end(),
        worded.code,
        text::join(&worded.source, "")
    );
    format!(
        "  {mark:<11} {}",
        text::wrap(&text, 66, "").replace('\n', "\n              ")
    )
}

pub async fn run(args: Args, _policy: Policy) -> Result<()> {
    let has_question = args.question != Question::default();
    let asked = args.question.stack(read_gpus(&args.gpus, has_question)?)?;
    let images = if args.online {
        ask_registry(&args).await?
    } else {
        Images::known()
    };
    // Each of the two searches judges some hundred stacks.
    let mut choice = None;
    let (overview, mut reasons) = std::thread::scope(|scope| {
        scope.spawn(|| choice = compat::nearest(&asked, &images, Preference::LongestLived));
        (
            Overview::of(&asked, &images),
            compat::answer(&asked, &images),
        )
    });
    reasons.sort_by_key(|reason| (std::cmp::Reverse(reason.verdict), reason.finding.severity()));
    let verdict = compat::verdict(&reasons);

    let mut document = serde_json::to_value(&overview)?;
    let mut sections = Vec::new();
    if has_question {
        let entry = |reason: &Reason| {
            let mut entry = json!(reason.finding.worded(ui::mode().language));
            entry["verdict"] = json!(reason.verdict);
            entry
        };
        (document["verdict"], document["reasons"]) =
            (json!(verdict), reasons.iter().map(entry).collect());
        sections.push(format!(
            "Verdict: {verdict}\n{}",
            text::join(reasons.iter().map(reason_text), "\n")
        ));
    }
    if !has_question || asked.gpus.is_empty() {
        sections.push(overview.text());
    }
    let title = if verdict == Verdict::Supported {
        "Recommended"
    } else {
        "Nearest stack that works"
    };
    sections.push(
        choice
            .as_ref()
            .map_or("No one driver runs all of these GPUs.".into(), |choice| {
                format!("{title}\n{}", choice.text())
            }),
    );
    sections.push(format!("Data as of {}.", GPUS.as_of));
    (document["recommended"], document["as_of"]) = (json!(choice), json!(GPUS.as_of));
    let findings: Vec<_> = reasons
        .into_iter()
        .map(|reason| reason.finding)
        .filter(|finding| finding.severity() != Severity::Note)
        .collect();
    if ui::mode().json {
        ui::listing(&findings)?;
    }
    sections.retain(|section| !section.is_empty());
    ui::result(document, sections.join("\n\n"))?;
    ui::judged(&findings)
}
