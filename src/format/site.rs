//! The site file: what `survey` saw, in few enough words to retype.

use super::profile::Profile;
use crate::error::{Error, Result};
use crate::text::join;
use crate::text::toml;
use crate::text::toml::Schema;

const SCHEMA: Schema = Schema {
    name: "site",
    format: 1,
    keys: &[
        "format",
        "os",
        "kernels",
        "arch",
        "gpus",
        "kubernetes",
        "runtimes",
    ],
    hint: "each line of a site file is `key = value`, with commas between several values",
};

/// Someone who retypes a line may leave out its quotes and brackets, or use a colon.
fn tidy(line: &str) -> String {
    let line = line
        .split('#')
        .next()
        .unwrap_or_default()
        .replace('，', ",")
        .replace(['"', '\'', '“', '”', '[', ']'], "");
    let Some((key, value)) = line.split_once(['=', ':', '：']) else {
        return line.trim().into();
    };
    let items: Vec<_> = value
        .split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
        .collect();
    match items[..] {
        [] => String::new(),
        [only] => format!("{} = '{only}'", key.trim()),
        _ => format!("{} = ['{}']", key.trim(), items.join("', '")),
    }
}

pub fn parse(text: &str) -> Result<Profile> {
    // A list that runs over several lines is TOML as it stands.
    let is_toml = ::toml::from_str::<::toml::Table>(text).is_ok() && !text.contains('，');
    let text = if is_toml {
        text.into()
    } else {
        join(text.lines().map(tidy), "\n")
    };
    let site: Profile = toml::parse(&text, &SCHEMA)?;
    if site == Profile::default() {
        return Err(
            Error::usage("it describes no site").hint("write one with `gpubundle survey -o FILE`")
        );
    }
    Ok(site)
}

/// `unseen` becomes comments.
pub fn write(site: &Profile, unseen: &[String]) -> String {
    fn line<T: ToString>(key: &str, items: impl IntoIterator<Item = T>) -> String {
        match &items
            .into_iter()
            .map(|item| serde_json::json!(item.to_string()))
            .collect::<Vec<_>>()[..]
        {
            [] => String::new(),
            [only] => format!("{key} = {only}\n"),
            several => format!("{key} = [{}]\n", join(several, ", ")),
        }
    }
    let lines = [
        format!("format = {}\n", SCHEMA.format),
        line("os", &site.os),
        line("kernels", &site.kernels),
        line("arch", &site.arch),
        line("gpus", &site.usage.gpus),
        line("kubernetes", &site.kubernetes),
        line("runtimes", &site.runtimes),
    ];
    lines
        .into_iter()
        .chain(unseen.iter().map(|what| format!("# Not seen: {what}\n")))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sample_of_format_1_opens_whole_however_it_was_retyped() {
        let sample = std::fs::read_to_string("tests/data/formats/site-1.toml").unwrap();
        let site = parse(&sample).unwrap();
        assert_eq!(write(&site, &[]), sample);
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..50 {
            let slips = [
                ("\"", ""),
                ("[", ""),
                (" = ", ": "),
                (", ", "，"),
                ("kernels", "Kernel"),
                ("\n", " \n\n"),
            ];
            let typed = slips
                .iter()
                .filter(|_| random.bool())
                .fold(sample.clone(), |text, (from, to)| text.replace(from, to));
            assert_eq!(parse(&typed).unwrap(), site, "{typed}");
        }
        assert!(
            parse("os = ubuntu22.04\nkernl = 6.8.0-1")
                .unwrap_err()
                .to_string()
                .starts_with("line 2: unknown key `kernl`")
        );
    }
}
