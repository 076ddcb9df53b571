//! `gpubundle inspect` shows what a bundle holds, and `gpubundle diff` compares two.

use std::path::PathBuf;

use serde_json::json;

use crate::bundle::LockSource;
use crate::error::Result;
use crate::messages::t;
use crate::report::{contents, diff, html, sbom, secrets};
use crate::ui;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    #[value(help = t!(help_inspect_format_cyclonedx))]
    Cyclonedx,
    #[value(help = t!(help_inspect_format_html))]
    Html,
}

#[derive(clap::Args)]
#[command(after_help = t!(help_inspect_examples))]
pub struct Args {
    #[arg(help = t!(help_inspect_bundle))]
    bundle: PathBuf,
    #[arg(long, value_enum, default_value = "text", ignore_case = true, help = t!(help_inspect_format))]
    format: Format,
}

#[derive(clap::Args)]
#[command(after_help = t!(help_diff_examples))]
pub struct DiffArgs {
    #[arg(help = t!(help_diff_old))]
    old: PathBuf,
    #[arg(help = t!(help_diff_new))]
    new: PathBuf,
}

/// Prints what a bundle or its lock lists, in the chosen format.
pub fn run(args: &Args) -> Result<()> {
    let mut source = LockSource::open(&args.bundle)?;
    let had_secrets = secrets::mask(&mut source.lock);
    if had_secrets {
        ui::warn(t!(report_secret_masked, name = source.name));
    }
    match args.format {
        Format::Cyclonedx => ui::data(serde_json::to_string_pretty(&sbom::document(&source))?),
        Format::Html => ui::data(html::page(&source)),
        Format::Text => {
            let bundle = source.bundle.as_ref();
            let document = json!({
                "bundle": args.bundle,
                "size": bundle.map(|bundle| bundle.size),
                "signed": bundle.map(|bundle| bundle.signature.is_some()),
                "lock": source.lock,
            });
            ui::result(document, contents::titled_text(&source))
        }
    }
}

/// Prints what changed between two bundles or locks.
pub fn diff(args: &DiffArgs) -> Result<()> {
    let old = LockSource::open(&args.old)?.lock;
    let new = LockSource::open(&args.new)?.lock;
    let changes = diff::between(&old, &new);
    ui::result(json!({"changes": changes}), diff::text(&changes))
}
