//! `gpubundle profiles`

use serde_json::json;

use super::selection::profile_text;
use crate::error::Result;
use crate::format::profile;
use crate::format::profile::BUILT_IN;
use crate::ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  gpubundle profiles h20 > mine.toml")]
pub struct Args {
    /// The profile to print, in the form of a profile file
    name: Option<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let document = |name: &str, text: &str| {
        let mut document = serde_json::to_value(profile::parse(text)?)?;
        document["name"] = name.into();
        Ok::<_, crate::error::Error>(document)
    };
    if let Some(given) = &args.name {
        let (name, text) = profile_text(given)?;
        return ui::result(
            document(&name, &text).map_err(|error| error.context(given))?,
            text,
        );
    }
    let profiles = BUILT_IN
        .iter()
        .map(|(name, text)| document(name, text))
        .collect::<Result<Vec<_>>>()?;
    let columns = ["name", "operator", "driver", "description"];
    let rows = profiles
        .iter()
        .map(|profile| columns.map(|column| profile[column].as_str().unwrap_or("-").to_owned()));
    ui::result(
        json!({"profiles": profiles}),
        crate::text::table([columns.map(str::to_uppercase)].into_iter().chain(rows)),
    )
}
