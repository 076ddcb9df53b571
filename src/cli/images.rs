//! `gpubundle images` lists the images that a selection needs, without asking any registry.

use itertools::Itertools;
use serde_json::json;

use super::connection::{Connection, parse};
use super::selection::SelectionArgs;
use crate::error::{Error, Result};
use crate::format::profile::Profile;
use crate::helm::chart;
use crate::messages::t;
use crate::oci::image_list;
use crate::ops::Policy;
use crate::{text, ui};

#[derive(clap::Args)]
#[command(after_help = t!(help_images_examples))]
pub struct Args {
    #[arg(long, value_name = "FILE|URL", help = t!(help_images_chart))]
    chart: Option<String>,
    #[arg(
        long,
        value_enum,
        default_value_t = Format::Text,
        ignore_case = true,
        help = t!(help_images_format)
    )]
    format: Format,
    #[arg(long, help = t!(help_images_force))]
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

/// Prints the images, unless a finding blocks the selection.
pub async fn run(args: Args, policy: Policy) -> Result<()> {
    let policy = Policy {
        force: args.force,
        ..policy
    };
    let selection = args.selection.read(Profile::default(), None)?;
    let chart = match parse("--chart", args.chart.as_ref())? {
        Some(source) => {
            let net = args.connection.open()?;
            chart::load(&source, &net).await?.archive.chart
        }
        None => selection.chart_from_catalog()?,
    };
    let release = selection.resolve(&chart)?;
    if let Some(kernel) = release.first.kernel_alias_in_a_tag() {
        return Err(Error::usage(t!(selection_kernel_alias_offline, kernel))
            .hint(t!(selection_kernel_alias_offline_hint)));
    }
    policy.enforce(&release.findings())?;

    let images = selection.images(&release);
    let listed: Vec<_> = images
        .iter()
        .map(|(reference, used_by)| json!({"reference": reference, "used_by": used_by}))
        .collect();
    let document = json!({"operator": release.first.operator, "images": listed});
    let text = match args.format {
        Format::Text => images.keys().join("\n"),
        Format::Json => serde_json::to_string_pretty(&document)?,
        Format::Skopeo => text::yaml::write(&image_list::for_skopeo(images.keys()))?,
    };
    ui::result(document, text)
}
