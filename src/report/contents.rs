//! What a bundle holds, in the terms that every form of paperwork shares.

use crate::catalog::Version;
use crate::catalog::advisories;
use crate::catalog::advisories::Advisory;
use crate::format::Lock;
use crate::format::lock::{Input, LockedImage, Role};
use crate::text::{count, join, size, table, unique};

fn uses(lock: &Lock) -> String {
    let mut choices = serde_json::json!(lock.gpu_operator.features);
    crate::values::merge(&mut choices, &serde_json::json!(lock.upstream));
    choices["keep_paths"] = lock.keep_paths.into();
    let made = choices
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, value)| {
            !value.is_null() && **value != false && !["gpus", "host_driver"].contains(&key.as_str())
        });
    join(
        made.map(|(key, value)| format!("{key}={}", value.to_string().trim_matches('"'))),
        ", ",
    )
}

/// The selection, as names and values.
pub fn facts(lock: &Lock) -> Vec<(String, String)> {
    let facts = [
        ("Profile", join(&lock.profile, "")),
        ("Operator", lock.gpu_operator.version.to_string()),
        (
            "Driver",
            lock.gpu_operator
                .driver
                .clone()
                .unwrap_or("on the hosts".into()),
        ),
        (
            "OS",
            join(
                unique(lock.targets.iter().flat_map(|target| &target.os)),
                ", ",
            ),
        ),
        ("Architecture", join(lock.arches(), ", ")),
        ("apt source", join(&lock.gpu_operator.apt_sources, "; ")),
        ("Test image", join(&lock.gpu_operator.test_image, "")),
        ("GPUs", join(&lock.gpu_operator.features.gpus, ", ")),
        ("Use", uses(lock)),
        (
            "Device links",
            format!("{:?}", lock.gpu_operator.dev_links).to_lowercase(),
        ),
        (
            "Host driver",
            join(&lock.gpu_operator.features.host_driver, ""),
        ),
    ];
    let kernels = lock.targets.iter().map(|target| {
        (
            if lock.targets.len() > 1 {
                format!("Kernels, {target}")
            } else {
                "Kernels".into()
            },
            join(&target.kernels, ", "),
        )
    });
    facts
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .chain(kernels)
        .filter(|(_, value)| !value.is_empty())
        .collect()
}

/// Each with its name and, where that is known, its version.
pub fn programs(lock: &Lock) -> Vec<(&str, Option<&str>, &Input)> {
    let own = [
        ("gpubundle", Some(lock.gpubundle.as_str()), &lock.installer),
        ("helm", None, &lock.helm),
        (
            "gpu-operator chart",
            Some(&lock.gpu_operator.chart.version),
            &lock.gpu_operator.chart.input,
        ),
    ];
    let for_hosts = lock
        .host_files
        .iter()
        .map(|host| (host.file.as_str(), None, &host.input));
    unique(own.into_iter().chain(for_hosts))
}

/// All but the chart and Helm, which only travel in that form.
pub fn images(lock: &Lock) -> impl Iterator<Item = &LockedImage> {
    lock.images
        .iter()
        .filter(|locked| !matches!(locked.role, Role::Chart | Role::Helm))
}

/// Each with an image that has the fault, and the version that mends it.
pub fn advisories(lock: &Lock) -> Vec<(&'static Advisory, &LockedImage, Version)> {
    let mut found = Vec::new();
    for locked in &lock.images {
        let affecting = locked
            .used_by
            .iter()
            .flat_map(|key| advisories::affecting(key, &locked.reference));
        found.extend(affecting.map(|(advisory, fixed)| (advisory, locked, fixed)));
    }
    found.sort_by_key(|(advisory, ..)| &advisory.id);
    found
}

/// Whether a delta leaves all of this image's layers out.
pub fn is_omitted(lock: &Lock, locked: &LockedImage) -> bool {
    locked.blobs().all(|blob| lock.omits(blob.digest))
}

pub fn text(lock: &Lock) -> String {
    let mut facts = facts(lock);
    facts.push((
        "Chart".into(),
        format!(
            "{} from {}",
            lock.gpu_operator.chart.version, lock.gpu_operator.chart.input.origin
        ),
    ));
    facts.push(("Helm".into(), lock.helm.origin.clone()));
    facts.extend(
        lock.base
            .iter()
            .map(|base| ("Delta on".into(), base.name.clone())),
    );
    for (_, packages) in lock.stocked() {
        for group in packages.files.chunk_by(|a, b| a.group == b.group) {
            let left_out = group.iter().all(|package| {
                package
                    .stored
                    .is_some_and(|stored| lock.omits(stored.layer))
            });
            let bytes = if left_out {
                "left out".into()
            } else {
                size(group.iter().map(|package| package.input.content.size).sum())
            };
            let snapshot = packages
                .snapshots
                .iter()
                .find(|(kernel, _)| kernel.as_str() == group[0].group);
            let snapshot = snapshot
                .map(|(_, stamp)| format!(", snapshot {stamp}"))
                .unwrap_or_default();
            facts.push((
                "Packages".into(),
                format!("{} for {} ({bytes}{snapshot})", group.len(), group[0].group),
            ));
        }
    }
    let (attached, images): (Vec<_>, Vec<_>) =
        images(lock).partition(|locked| locked.subject.is_some());
    facts.extend(lock.upstream.signatures.then(|| {
        (
            "Attached".into(),
            count(attached.len(), "upstream signature or referrer"),
        )
    }));
    let row = |locked: &LockedImage| {
        let bytes = if is_omitted(lock, locked) {
            "left out".into()
        } else {
            size(locked.size())
        };
        [
            bytes,
            locked.top().digest.short(),
            locked.reference.to_string(),
        ]
    };
    let heading = ["SIZE", "DIGEST", "IMAGE"].map(String::from);
    format!(
        "{}\n\n{}",
        table(facts.into_iter().map(Into::into)),
        table([heading].into_iter().chain(images.into_iter().map(row)))
    )
}
