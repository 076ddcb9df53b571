//! The places in the values that name an image, and what the operator pulls for each.

use serde_json::Value;

use crate::catalog::rules::{Component, Form, RULES};
use crate::catalog::{Target, Version, systems};
use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::oci::Reference;
use crate::values;
use crate::values::Chart;
use crate::values::Key;

#[derive(Debug)]
pub struct Slot {
    pub key: Key,
    pub form: Form,
    pub rule: Option<&'static Component>,
    /// The image as the values name it, before any suffix.
    pub named: Reference,
    /// Empty when the component is off.
    pub pulls: Vec<Reference>,
}

pub fn resolve(
    chart: &Chart,
    effective: &Value,
    target: &Target,
    operator: Version,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Slot>> {
    let mut slots = Vec::new();
    for rule in RULES
        .component
        .iter()
        .filter(|rule| operator.within(rule.since, rule.before))
    {
        let key = Key::dotted(&rule.key);
        // A chart passes on only the components that it has.
        if values::get(&chart.defaults, &key)
            .get("repository")
            .is_none()
        {
            continue;
        }
        let active = rule
            .when
            .iter()
            .all(|condition| holds(condition, effective));
        let default_version = if rule.versioned_with_operator {
            chart.app_version.as_str()
        } else {
            ""
        };
        match read(effective, &key, rule.form, default_version) {
            Ok((key, form, named)) => {
                let pulls = if active {
                    suffixed(&named, rule, effective, target, operator)?
                } else {
                    Vec::new()
                };
                slots.push(Slot {
                    key,
                    form,
                    rule: Some(rule),
                    named,
                    pulls,
                });
            }
            Err(error) if active => return Err(error),
            Err(_) => {}
        }
    }
    for (key, form, switched_on) in unlisted(effective) {
        let parent = slots
            .iter()
            .rev()
            .find(|slot| slot.rule.is_some() && slot.key.0.first() == key.0.first());
        let active = switched_on && parent.is_none_or(|parent| !parent.pulls.is_empty());
        match read(effective, &key, form, &chart.app_version) {
            Ok((key, form, named)) => {
                if active && key.last_name() != "url" {
                    findings.push(
                        Finding::of("image-unknown")
                            .with("key", &key)
                            .with("image", &named),
                    );
                }
                let pulls = if active {
                    vec![named.clone()]
                } else {
                    Vec::new()
                };
                slots.push(Slot {
                    key,
                    form,
                    rule: None,
                    named,
                    pulls,
                });
            }
            Err(error) if active => return Err(error),
            Err(_) => {}
        }
    }
    Ok(slots)
}

pub fn holds(condition: &str, effective: &Value) -> bool {
    condition.split('|').any(
        |term| match (term.strip_prefix('!'), term.split_once('=')) {
            (Some(key), _) => !values::is_on(effective, key),
            (None, Some((key, text))) => values::text(effective, key) == text,
            (None, None) => values::is_on(effective, term),
        },
    )
}

/// Reads the reference at `key`. A triple with only an `image` is a whole reference under that key.
fn read(
    effective: &Value,
    key: &Key,
    form: Form,
    default_version: &str,
) -> Result<(Key, Form, Reference)> {
    let node = values::get(effective, key);
    let part = |name: &str| {
        node[name]
            .as_str()
            .unwrap_or_default()
            .trim()
            .trim_end_matches('/')
    };
    let version = |name: &str| {
        Some(part(name))
            .filter(|version| !version.is_empty())
            .unwrap_or(default_version)
    };
    let text = match form {
        Form::Whole => node.as_str().unwrap_or_default().to_owned(),
        Form::Tagged => format!("{}:{}", part("repository"), version("tag")),
        Form::Triple
            if part("repository").is_empty()
                && part("version").is_empty()
                && part("image").contains('/') =>
        {
            return read(effective, &key.child("image"), Form::Whole, "");
        }
        Form::Triple if [part("repository"), part("image"), version("version")].contains(&"") => {
            return Err(Error::usage(format!(
                "`{key}` is in use, but the values do not name its image"
            ))
            .hint(format!(
                "set `{key}.repository`, `{key}.image` and `{key}.version`"
            )));
        }
        Form::Triple => {
            let separator = if version("version").starts_with("sha256:") {
                '@'
            } else {
                ':'
            };
            format!(
                "{}/{}{separator}{}",
                part("repository"),
                part("image"),
                version("version")
            )
        }
    };
    let named = text
        .parse()
        .map_err(|error: Error| error.context(format!("the value `{key}`")))?;
    Ok((key.clone(), form, named))
}

fn suffixed(
    named: &Reference,
    rule: &Component,
    effective: &Value,
    target: &Target,
    operator: Version,
) -> Result<Vec<Reference>> {
    if !rule.os_suffix || named.digest.is_some() {
        return Ok(vec![named.clone()]);
    }
    let os = target.os.as_ref().ok_or_else(|| {
        Error::usage(format!(
            "the `{}` image depends on the GPU nodes' OS, which was not given",
            rule.key
        ))
        .hint("add `--os`, such as `--os ubuntu22.04`, or a `--profile`")
    })?;
    if systems::lacks_minor(os, operator) {
        return Err(Error::usage(format!(
            "operator {operator} puts the node's minor version in the tag, and `{os}` has none"
        ))
        .hint(format!(
            "give the OS as the node reports it, such as `--os {os}.4`"
        )));
    }
    let os = systems::tag(os, operator);
    if rule.key != "driver" || !values::is_on(effective, "driver.usePrecompiled") {
        return Ok(vec![format!("{named}-{os}").parse()?]);
    }
    if target.kernels.is_empty() {
        return Err(Error::usage(
            "a precompiled driver is one image for each kernel, and no kernel was given",
        )
        .hint("add `--kernel` with what `uname -r` prints on the GPU nodes"));
    }
    target
        .kernels
        .iter()
        .map(|kernel| format!("{named}-{}-{os}", kernel.label()).parse())
        .collect()
}

/// Finds whatever looks like an image and has no rule, and whether all of its ancestors are enabled.
fn unlisted(effective: &Value) -> Vec<(Key, Form, bool)> {
    let mut found: Vec<(Key, Form, bool)> = Vec::new();
    let mut covered: Vec<Key> = RULES
        .component
        .iter()
        .map(|rule| Key::dotted(&rule.key))
        .collect();
    values::walk(effective, &mut |key, node| {
        let parent = Key(key.0[..key.0.len().saturating_sub(1)].to_vec());
        let is_artifact = key.last_name() == "url" && parent.last_name() == "artifacts";
        let is_whole = (key.last_name() == "image" || is_artifact)
            && node.as_str().is_some_and(|text| text.contains(['/', ':']));
        let has = |name: &str| node[name].as_str().is_some_and(|text| !text.is_empty());
        let form = match () {
            () if covered.contains(key) => None,
            () if has("repository") && has("image") => Some(Form::Triple),
            () if has("repository") && has("tag") => Some(Form::Tagged),
            () => (is_whole && !covered.contains(&parent)).then_some(Form::Whole),
        };
        if let Some(form) = form {
            let enabled = |depth: usize| {
                values::get(effective, &Key(key.0[..depth].to_vec()))["enabled"] != false
            };
            found.push((key.clone(), form, (0..=key.0.len()).all(enabled)));
            covered.push(key.clone());
        }
        true
    });
    found
}
