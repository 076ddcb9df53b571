//! Turns a plan into the values that Helm gets inside the air gap.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::ResolvedChart;
use super::slots::Slot;
use crate::catalog::Version;
use crate::catalog::rules::{Form, RULES};
use crate::catalog::runtimes::Runtime;
use crate::error::{Error, Kind, Result};
use crate::oci::naming::Naming;
use crate::oci::{Digest, Reference};
use crate::text::join;
use crate::values;
use crate::values::{Key, Step};

pub struct Site<'a> {
    /// The registry as the nodes know it.
    pub naming: &'a Naming,
    /// The bundle's images by upstream name, with the digest that each has in the registry.
    pub bundled: &'a BTreeMap<Reference, Digest>,
    pub pull_secret: Option<&'a str>,
    pub runtime: Option<&'a Runtime>,
    pub repo_config: Option<&'a RepoConfig>,
}

/// The ConfigMap that gives the driver its package source.
pub struct RepoConfig {
    pub name: String,
    pub env: Vec<(String, String)>,
}

/// Edits overrides with the effective values in view, because Helm replaces lists whole.
struct Editor<'a> {
    overrides: Value,
    effective: &'a Value,
}

impl Editor<'_> {
    fn set(&mut self, key: &Key, value: impl Into<Value>) {
        if let Some(depth) = key.0.iter().position(|step| matches!(step, Step::Index(_))) {
            let list = Key(key.0[..depth].to_vec());
            let items = self.list(&list);
            values::set(&mut self.overrides, &list, items.into());
        }
        values::set(&mut self.overrides, key, value.into());
    }

    fn list(&self, key: &Key) -> Vec<Value> {
        [&self.overrides, self.effective]
            .iter()
            .find_map(|tree| values::get(tree, key).as_array())
            .cloned()
            .unwrap_or_default()
    }

    /// Appends `item` unless the list has one of that name: the user's own entry wins.
    fn add(&mut self, key: &Key, item: Value) {
        let name = |item: &Value| item.get("name").unwrap_or(item).clone();
        let mut items = self.list(key);
        if !items.iter().any(|other| name(other) == name(&item)) {
            items.push(item);
        }
        self.set(key, items);
    }
}

pub fn for_site(plan: &ResolvedChart, site: &Site<'_>) -> Result<Value> {
    require_bundled(plan, site)?;
    let mut editor = Editor {
        overrides: plan.overrides.clone(),
        effective: &plan.effective,
    };
    for slot in &plan.slots {
        relocate(&mut editor, slot, site);
        if let Some((secret, key)) = site.pull_secret.zip(secrets_key(slot)) {
            editor.add(
                &key,
                if slot.form == Form::Tagged {
                    json!({"name": secret})
                } else {
                    secret.into()
                },
            );
        }
    }
    if let Some(runtime) = site
        .runtime
        .filter(|_| plan.active("toolkit").is_some() && !plan.is_on("cdi.nriPluginEnabled"))
    {
        for variable in runtime
            .env
            .iter()
            .filter(|variable| plan.operator.within(variable.since, None))
        {
            editor.add(
                &Key::dotted("toolkit.env"),
                json!({"name": variable.name, "value": variable.value}),
            );
        }
    }
    if let Some(config) = site.repo_config {
        editor.set(
            &Key::dotted("driver.repoConfig.configMapName"),
            config.name.as_str(),
        );
        for component in plan.builders().filter_map(|slot| slot.rule) {
            for (name, value) in &config.env {
                editor.add(
                    &Key::dotted(&component.key).child("env"),
                    json!({"name": name, "value": value}),
                );
            }
        }
    }
    Ok(editor.overrides)
}

/// Older charts print an NVIDIADriver's version bare, so a branch must bring its own quotes.
pub fn quote_driver_branch(values: &mut Value, plan: &ResolvedChart, chart: Option<Version>) {
    let version = plan.text("driver.version");
    let printed_bare = plan.is_on("driver.nvidiaDriverCRD.enabled")
        && chart.is_some_and(|chart| chart < RULES.driver_crd_quotes_version);
    if printed_bare && version.parse::<f64>().is_ok() {
        values::set(
            values,
            &Key::dotted("driver.version"),
            format!("\"{version}\"").into(),
        );
    }
}

/// The digest in the registry of an image that the values name by its upstream or its site name.
fn bundled_digest(reference: &Reference, site: &Site<'_>) -> Option<Digest> {
    let at_site = |(upstream, digest): &(&Reference, &Digest)| {
        in_registry(upstream, Some(**digest), site) == *reference
    };
    site.bundled
        .get(reference)
        .or_else(|| site.bundled.iter().find(at_site).map(|(_, digest)| digest))
        .copied()
}

/// Only one platform's manifest is pushed, so a pin to an index's digest moves to that manifest's.
fn in_registry(upstream: &Reference, pushed: Option<Digest>, site: &Site<'_>) -> Reference {
    Reference {
        digest: upstream.digest.map(|pinned| pushed.unwrap_or(pinned)),
        ..site.naming.relocate(upstream)
    }
}

fn require_bundled(plan: &ResolvedChart, site: &Site<'_>) -> Result<()> {
    let missing: Vec<String> = plan
        .images()
        .into_iter()
        .filter(|(image, _)| bundled_digest(image, site).is_none())
        .map(|(image, keys)| format!("\n  {image} (for `{}`)", join(keys, "`, `")))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(Error::new(
        Kind::Blocked,
        format!(
            "these values need images that are not in the bundle:{}",
            missing.concat()
        ),
    )
    .hint("install without those values, or give them to `pack` and make a new bundle"))
}

fn relocate(editor: &mut Editor<'_>, slot: &Slot, site: &Site<'_>) {
    let already_there = slot
        .pulls
        .iter()
        .any(|image| !site.bundled.contains_key(image));
    if already_there {
        return;
    }
    let image = in_registry(&slot.named, bundled_digest(&slot.named, site), site);
    let name = format!("{}/{}", image.host, image.repository);
    let pinned = image.digest.map(|digest| {
        image
            .tag
            .as_ref()
            .map_or(digest.to_string(), |tag| format!("{tag}@{digest}"))
    });
    let version_key = match slot.form {
        Form::Whole => return editor.set(&slot.key, image.to_string()),
        Form::Tagged => {
            editor.set(&slot.key.child("repository"), name);
            "tag"
        }
        Form::Triple => {
            let (folder, last) = name.rsplit_once('/').unwrap_or_default();
            editor.set(&slot.key.child("repository"), folder);
            if values::get(editor.effective, &slot.key)["image"] != last {
                editor.set(&slot.key.child("image"), last);
            }
            "version"
        }
    };
    if let Some(version) = pinned {
        editor.set(&slot.key.child(version_key), version);
    }
}

fn secrets_key(slot: &Slot) -> Option<Key> {
    match (slot.rule, slot.form) {
        (Some(rule), _) => match rule.secrets.as_deref() {
            Some("") => None,
            Some(key) => Some(Key::dotted(key)),
            None => Some(Key::dotted(&rule.key).child("imagePullSecrets")),
        },
        // An unknown component most likely follows the operator's habit, or a subchart that of `helm create`.
        (None, Form::Triple) => Some(slot.key.child("imagePullSecrets")),
        (None, Form::Tagged) => Some(
            Key(slot.key.0[..slot.key.0.len().saturating_sub(1)].to_vec())
                .child("imagePullSecrets"),
        ),
        (None, Form::Whole) => None,
    }
}
