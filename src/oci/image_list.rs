//! Reads lists of images as people keep them, and writes them as skopeo takes them.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};

use super::Reference;
use crate::error::{Error, Result};
use crate::messages::t;

/// These flags of `docker`, `crictl`, `ctr`, `nerdctl` and `podman pull` take the next word.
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
/// These commands stand among the pulls in a script, and name nothing new.
const OTHER_COMMANDS: [&str; 8] = [
    "tag", "push", "save", "export", "login", "set", "echo", "rmi",
];

/// Reads one reference a line, which may be in a pull command, a YAML list or quotes.
pub fn parse(text: &str) -> Result<Vec<Reference>> {
    let mut images = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        let code = line.split('#').next().unwrap_or_default();
        for command in code.split([';', '&']) {
            match image_words(command)[..] {
                [] => {}
                [word] => {
                    let reference = word.trim_start_matches("docker://").parse();
                    images.push(reference.map_err(|_| unclear_line(number))?);
                }
                _ => return Err(unclear_line(number)),
            }
        }
    }
    if images.is_empty() {
        return Err(Error::usage(t!(oci_list_empty)).hint(t!(oci_list_empty_hint)));
    }
    Ok(images)
}

/// The line is neither quoted nor kept in a source, as it may hold a password.
fn unclear_line(number: usize) -> Error {
    Error::usage(t!(oci_list_unclear_line, number)).hint(t!(oci_list_unclear_line_hint))
}

/// Returns the words of a command that should name images.
fn image_words(command: &str) -> Vec<&str> {
    let words: Vec<_> = command
        .split_whitespace()
        .map(|word| word.trim_matches(['"', '\'', ',', '\\', '`']))
        .filter(|word| !["", "-", "$", "image:"].contains(word))
        .collect();
    if let Some(pull) = words.iter().position(|word| *word == "pull") {
        return operands(&words[pull..]);
    }
    if words.len() > 1 && words.iter().any(|word| OTHER_COMMANDS.contains(word)) {
        return Vec::new();
    }
    words
}

/// Returns the words after the first that are neither flags nor the values of flags.
fn operands<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let mut operands = Vec::new();
    for (previous, word) in words.iter().tuple_windows() {
        if !FLAGS_WITH_VALUE.contains(previous) && !word.starts_with('-') {
            operands.push(*word);
        }
    }
    operands
}

/// Returns the list in the form that `skopeo sync --src yaml` takes.
pub fn for_skopeo<'a>(images: impl IntoIterator<Item = &'a Reference>) -> Value {
    let mut hosts = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for image in images {
        let repositories = hosts.entry(image.host.as_str()).or_default();
        let selectors = repositories.entry(&image.repository).or_default();
        selectors.push(image.selector());
    }
    hosts
        .into_iter()
        .map(|(host, images)| (host, json!({"images": images})))
        .collect()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    #[test]
    fn lists_are_read_as_people_keep_them() {
        let text = "#!/bin/sh\nset -e\n\n  a.io/x:1 # one\nsudo crictl pull --creds me:secret a.io/x:2\n- \"a.io/x:3\"\n\
                    ctr -n k8s.io images pull --platform linux/amd64 a.io/x:4 && docker tag a.io/x:4 b.io/x:4\n";
        assert_eq!(
            super::parse(text).unwrap().iter().join(" "),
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
