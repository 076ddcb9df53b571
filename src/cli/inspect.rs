//! `gpubundle inspect` and `gpubundle diff`

use std::path::PathBuf;

use serde_json::json;

use crate::bundle::LockSource;
use crate::error::Result;
use crate::format::apt;
use crate::report::{contents, diff, html, sbom};
use crate::text::{redact, size};
use crate::ui;
use crate::values::secrets;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    /// A CycloneDX 1.6 bill of materials, in JSON
    Cyclonedx,
    /// One page for a change board, with advisories and privileges
    Html,
}

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gpubundle inspect bundle.tar\n  gpubundle inspect bundle.tar --format html > review.html"
)]
pub struct Args {
    /// A bundle or its lock; the contents are not checked, as `verify` does
    bundle: PathBuf,
    /// What to print
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Format,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  gpubundle diff old.tar.lock new.tar")]
pub struct DiffArgs {
    /// A bundle or its lock
    old: PathBuf,
    /// Another
    new: PathBuf,
}

/// An older gpubundle let more secrets into a lock. The paperwork must not spread them further.
fn mask_secrets(described: &mut LockSource) {
    let lock = &mut described.lock;
    let in_values = redact::tree(&mut lock.gpu_operator.values);
    let sources: Vec<_> = lock
        .gpu_operator
        .apt_sources
        .iter()
        .map(apt::Source::redacted)
        .collect();
    if !in_values.is_empty() || sources != lock.gpu_operator.apt_sources {
        ui::warn(format!(
            "{} holds what looks like a secret, shown here as `***`; pack again without it",
            described.name
        ));
    }
    lock.gpu_operator.apt_sources = sources;
}

pub fn run(args: &Args) -> Result<()> {
    let mut described = LockSource::open(&args.bundle)?;
    mask_secrets(&mut described);
    let LockSource {
        name, lock, bundle, ..
    } = &described;
    match args.format {
        Format::Cyclonedx => ui::data(serde_json::to_string_pretty(&sbom::document(&described))?),
        Format::Html => ui::data(html::page(&described)),
        Format::Text => {
            let bytes = bundle.as_ref().map(|bundle| bundle.size);
            let text = format!(
                "{name} ({}), packed by gpubundle {}\n\n{}",
                bytes.map_or("its lock".into(), size),
                lock.gpubundle,
                contents::text(lock)
            );
            let signed = bundle.as_ref().map(|bundle| bundle.signature.is_some());
            ui::result(
                json!({"bundle": args.bundle, "size": bytes, "signed": signed, "lock": lock}),
                text,
            )
        }
    }
}

pub fn diff(args: &DiffArgs) -> Result<()> {
    let old = LockSource::open(&args.old)?.lock;
    let new = LockSource::open(&args.new)?.lock;
    // The locks are compared as they are, so that a secret which changed is still named.
    let mut changes = diff::between(&old, &new);
    for change in changes
        .iter_mut()
        .filter(|change| ["selection", "value"].contains(&change.kind))
    {
        change.old = change
            .old
            .as_ref()
            .map(|text| secrets::redact(text, &old.gpu_operator.values));
        change.new = change
            .new
            .as_ref()
            .map(|text| secrets::redact(text, &new.gpu_operator.values));
    }
    ui::result(json!({"changes": changes}), diff::text(&changes))
}
