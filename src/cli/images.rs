//! `gpubundle images`

use serde_json::json;

use super::connection::{Connection, parse};
use super::selection::SelectionArgs;
use crate::catalog::releases;
use crate::error::{Error, Result};
use crate::helm::chart;
use crate::oci::image_list;
use crate::ops::Policy;
use crate::values::Chart;
use crate::{text, ui};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gpubundle images --profile h20\n  gpubundle images --operator v25.10.1 --os rhel9.4 --set dcgm.enabled=true"
)]
pub struct Args {
    /// Read the defaults from this chart instead of the built-in tables
    #[arg(long, value_name = "FILE|URL")]
    chart: Option<String>,
    /// skopeo gives the YAML for `skopeo sync --src yaml`
    #[arg(long, value_enum, default_value_t = Format::Text, ignore_case = true)]
    format: Format,
    /// Go on despite blocking findings
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Skopeo,
}

pub async fn run(args: Args, _policy: Policy) -> Result<()> {
    let selection = args.selection.read(Default::default(), None)?;
    let chart = match parse("--chart", args.chart.as_ref())? {
        Some(source) => {
            chart::load(&source, &*args.connection.open()?)
                .await?
                .archive
                .chart
        }
        None => Chart::from_catalog(selection.operator()).ok_or_else(|| {
            releases::unknown(&selection.operator().to_string(), releases::versions())
        })?,
    };
    let plans = selection.resolve(&chart)?;
    let plan = &plans.first;
    if let Some(kernel) = plan
        .target
        .kernels
        .iter()
        .find(|kernel| kernel.latest().is_some() && plan.is_on("driver.usePrecompiled"))
    {
        return Err(Error::usage(format!(
            "`images` uses no network, so it cannot look up `{kernel}`"
        ))
        .hint("give the exact kernel, or use `pack --dry-run`"));
    }
    ui::findings(&plans.findings(), args.force)?;
    let images = selection.images(&plans);
    let listed: Vec<_> = images
        .iter()
        .map(|(reference, used_by)| json!({"reference": reference, "used_by": used_by}))
        .collect();
    let document = json!({"operator": plan.operator, "images": listed});
    let text = match args.format {
        Format::Text => text::join(images.keys(), "\n"),
        Format::Json => serde_json::to_string_pretty(&document)?,
        Format::Skopeo => text::yaml::write(&image_list::for_skopeo(images.keys()))?,
    };
    ui::result(document, text)
}
