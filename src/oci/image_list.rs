//! Lists of images, as people keep them and as skopeo takes them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Reference;
use crate::error::{Error, Result};

/// Flags of `docker`, `crictl`, `ctr`, `nerdctl` and `podman pull` that take the next word.
const FLAGS_WITH_VALUE: [&str; 9] = [
    "--platform",
    "--creds",
    "--auth",
    "--user",
    "-u",
    "--hosts-dir",
    "--arch",
    "--os",
    "--authfile",
];
/// Commands that stand among the pulls in a script, and name nothing new.
const OTHER_COMMANDS: [&str; 8] = [
    "tag", "push", "save", "export", "login", "set", "echo", "rmi",
];

/// One reference a line, perhaps in a pull command, a YAML list or quotes.
pub fn parse(text: &str) -> Result<Vec<Reference>> {
    let mut images = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        for command in line.split('#').next().unwrap_or_default().split([';', '&']) {
            let words = command
                .split_whitespace()
                .map(|word| word.trim_matches(['"', '\'', ',', '\\', '`']));
            let words: Vec<_> = words
                .filter(|word| !["", "-", "$", "image:"].contains(word))
                .collect();
            let named: Vec<&str> = match words.iter().position(|word| *word == "pull") {
                Some(pull) => {
                    let pairs = words[pull..].windows(2);
                    pairs
                        .filter(|pair| {
                            !FLAGS_WITH_VALUE.contains(&pair[0]) && !pair[1].starts_with('-')
                        })
                        .map(|pair| pair[1])
                        .collect()
                }
                None if words.len() > 1
                    && words.iter().any(|word| OTHER_COMMANDS.contains(word)) =>
                {
                    continue;
                }
                None => words,
            };
            // The line is not quoted, as it may hold a password.
            let unclear = || {
                Error::usage(format!("line {number} does not name one image"))
                    .hint("write one reference a line, or `docker pull REFERENCE`")
            };
            match named[..] {
                [] => {}
                [only] => images.push(
                    only.trim_start_matches("docker://")
                        .parse()
                        .map_err(|_| unclear())?,
                ),
                _ => return Err(unclear()),
            }
        }
    }
    if images.is_empty() {
        Err(Error::usage("it names no image").hint("write one reference a line"))
    } else {
        Ok(images)
    }
}

/// For `skopeo sync --src yaml`.
pub fn for_skopeo<'a>(images: impl IntoIterator<Item = &'a Reference>) -> Value {
    let mut hosts = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for image in images {
        hosts
            .entry(image.host.as_str())
            .or_default()
            .entry(&image.repository)
            .or_default()
            .push(image.selector());
    }
    hosts
        .into_iter()
        .map(|(host, images)| (host, json!({"images": images})))
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn lists_are_read_as_people_keep_them() {
        let text = "#!/bin/sh\nset -e\n\n  a.io/x:1 # one\nsudo crictl pull --creds me:secret a.io/x:2\n- \"a.io/x:3\"\n\
                    ctr -n k8s.io images pull --platform linux/amd64 a.io/x:4 && docker tag a.io/x:4 b.io/x:4\n";
        assert_eq!(
            crate::text::join(super::parse(text).unwrap(), " "),
            "a.io/x:1 a.io/x:2 a.io/x:3 a.io/x:4"
        );
        assert_eq!(
            super::parse("a.io/x:1\nthese are images")
                .unwrap_err()
                .message,
            "line 2 does not name one image"
        );
    }
}
