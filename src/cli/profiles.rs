//! `gpubundle profiles` lists the built-in profiles, or prints one.

use serde_json::{Value, json};

use super::selection::ProfileFile;
use crate::error::Result;
use crate::format::profile;
use crate::format::profile::{BUILT_IN, Profile};
use crate::messages::t;
use crate::{text, ui};

#[derive(clap::Args)]
#[command(after_help = t!(help_profiles_examples))]
pub struct Args {
    #[arg(help = t!(help_profiles_name))]
    name: Option<String>,
}

/// Prints the named profile, or a table of all.
pub fn run(args: &Args) -> Result<()> {
    let Some(given) = &args.name else {
        return list();
    };
    let file = ProfileFile::read(given)?;
    ui::result(document(&file.name, &file.profile)?, file.text)
}

fn list() -> Result<()> {
    let mut documents = Vec::new();
    let mut rows = vec![[
        t!(profile_column_name),
        t!(profile_column_operator),
        t!(profile_column_driver),
        t!(profile_column_description),
    ]];
    for (name, text) in BUILT_IN {
        let profile = profile::parse(text)?;
        documents.push(document(name, &profile)?);
        rows.push([
            name.to_string(),
            or_dash(profile.operator),
            or_dash(profile.driver),
            profile.description,
        ]);
    }
    ui::result(json!({"profiles": documents}), text::table(rows))
}

fn document(name: &str, profile: &Profile) -> Result<Value> {
    let mut document = serde_json::to_value(profile)?;
    document["name"] = name.into();
    Ok(document)
}

fn or_dash(value: Option<impl ToString>) -> String {
    match value {
        Some(value) => value.to_string(),
        None => "-".into(),
    }
}
