//! `pack --locked`: the choices of an earlier bundle, and the proof that this one came out the same.

use url::Url;

use crate::catalog::Version;
use crate::component::gpu_operator::selection::Selection;
use crate::error::{Error, Result};
use crate::format::Lock;
use crate::format::lock::Input;
use crate::format::profile::{Profile, TestImage};
use crate::net;
use crate::text::{join, unique};

/// The choices of a lock, but for its kernels.
pub fn profile(lock: &Lock) -> Profile {
    let extras = lock
        .images
        .iter()
        .filter(|locked| locked.used_by.contains("--image"));
    Profile {
        operator: Version::leading(&lock.gpu_operator.chart.version),
        os: unique(lock.targets.iter().filter_map(|target| target.os.clone())),
        arch: lock.arches(),
        images: extras.map(|locked| locked.reference.clone()).collect(),
        test_image: Some(TestImage(lock.gpu_operator.test_image.clone())),
        dev_links: Some(lock.gpu_operator.dev_links),
        apt_sources: lock.gpu_operator.apt_sources.clone(),
        usage: lock.gpu_operator.features.clone(),
        values: lock
            .gpu_operator
            .values
            .as_object()
            .cloned()
            .unwrap_or_default(),
        ..Profile::default()
    }
}

pub fn selection(lock: &Lock) -> Result<Selection> {
    Ok(Selection {
        targets: lock.targets.clone(),
        ..Selection::new(lock.profile.clone(), profile(lock), Profile::default())?
    })
}

/// Where an input came from. Of a local file the lock has only the name, so it must be given again.
pub fn origin(input: &Input, flag: &str) -> Result<Url> {
    let url = net::parse_url(&input.origin);
    url.map_err(|_| {
        Error::usage(format!("the lock was made with the file {}", input.origin))
            .hint(format!("give it again with `{flag}`"))
    })
}

/// Inputs that are the same may have come by another way: the lock keeps the first.
pub fn adopt(new: &mut Lock, old: &Lock) -> Result<()> {
    let pairs = [
        ("gpubundle", &mut new.installer, &old.installer),
        (
            "chart",
            &mut new.gpu_operator.chart.input,
            &old.gpu_operator.chart.input,
        ),
        ("Helm", &mut new.helm, &old.helm),
    ];
    let mut changed = Vec::new();
    for (what, new, old) in pairs {
        if new.content != old.content {
            changed.push(format!(
                "{what} ({}) is {}, and was {}",
                new.origin,
                new.content.digest.short(),
                old.content.digest.short()
            ));
        }
        new.origin.clone_from(&old.origin);
    }
    if changed.is_empty() {
        return Ok(());
    }
    Err(Error::failed(format!(
        "the bundle cannot be made again, because its inputs have changed:\n  {}",
        join(changed, "\n  ")
    ))
    .hint("take them from the old bundle with `gpubundle extract`, or pack without `--locked`"))
}

pub fn require_same(new: &Lock, old: &Lock) -> Result<()> {
    let (new, old) = (serde_json::to_value(new)?, serde_json::to_value(old)?);
    let differing: Vec<_> = old
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, value)| new[key] != **value)
        .map(|(key, _)| key)
        .collect();
    if differing.is_empty() {
        return Ok(());
    }
    Err(Error::failed(format!(
        "the new bundle differs from the lock in `{}`",
        join(differing, "`, `")
    ))
    .hint("use the gpubundle that made the lock"))
}
