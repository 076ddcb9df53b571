//! What the user asked for: a profile with the flags laid over it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::resolve::ResolvedRelease;
use crate::catalog::runtimes::Runtime;
use crate::catalog::{Arch, Target, Version, releases, systems};
use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::format::profile::Profile;
use crate::oci::Reference;
use crate::text::unique;
use crate::values;
use crate::values::Chart;
use crate::values::Key;

#[derive(Debug, Clone)]
pub struct Selection {
    pub profile_name: Option<String>,
    /// Its `values`, `driver` and `toolkit` are already in `values` below, and its systems and kernels in `targets`.
    pub profile: Profile,
    /// `--operator` was given, so a chart of another release is a mistake.
    pub operator_is_explicit: bool,
    /// `--kernel` was given, so no other kernel is guessed at.
    pub kernels_are_explicit: bool,
    pub values: Value,
    /// Each OS with each architecture.
    pub targets: Vec<Target>,
}

fn targets(profile: &Profile) -> Vec<Target> {
    let systems = if profile.os.is_empty() {
        vec![None]
    } else {
        profile.os.iter().cloned().map(Some).collect()
    };
    let arches = if profile.arch.is_empty() {
        &[Arch::default()]
    } else {
        &profile.arch[..]
    };
    let on = |os: &Option<_>, arch: &Arch| Target {
        os: os.clone(),
        kernels: profile.kernels.clone(),
        arch: *arch,
    };
    unique(
        systems
            .iter()
            .flat_map(|os| arches.iter().map(move |arch| on(os, arch))),
    )
}

impl Selection {
    /// `flags` holds the command line in a profile's shape.
    pub fn new(profile_name: Option<String>, base: Profile, flags: Profile) -> Result<Self> {
        let (kernels_are_explicit, operator_is_explicit) =
            (!flags.kernels.is_empty(), flags.operator.is_some());
        let mut profile = flags.over(base)?;
        profile.kernels.sort();
        profile.kernels.dedup();
        for runtime in &mut profile.runtimes {
            *runtime = runtime.trim().to_lowercase().replace("://", " ");
            runtime
                .split(' ')
                .next()
                .unwrap_or_default()
                .parse::<&Runtime>()?;
        }
        let mut values = json!(std::mem::take(&mut profile.values));
        for (component, version) in [
            (
                "driver",
                profile.driver.as_ref().map(|driver| &driver.version),
            ),
            ("toolkit", profile.toolkit.as_ref()),
        ] {
            let Some(version) = version.map(|version| version.trim()) else {
                continue;
            };
            let (enabled, is_on_hosts) = (
                Key::dotted(component).child("enabled"),
                version.eq_ignore_ascii_case("host"),
            );
            if is_on_hosts || values::get(&values, &enabled) == false {
                values::set(&mut values, &enabled, (!is_on_hosts).into());
            }
            if !is_on_hosts {
                values::set(
                    &mut values,
                    &Key::dotted(component).child("version"),
                    version.into(),
                );
            }
        }
        Ok(Self {
            targets: targets(&profile),
            profile_name,
            profile,
            operator_is_explicit,
            kernels_are_explicit,
            values,
        })
    }

    /// Adds the kernels of an earlier bundle, as nodes may still run them.
    pub fn keep_kernels(&mut self, earlier: &[Target]) {
        for target in &mut self.targets {
            target.kernels.extend(
                target
                    .among(earlier)
                    .into_iter()
                    .flat_map(|old| old.kernels.clone()),
            );
            target.kernels.sort();
            target.kernels.dedup();
        }
    }

    pub fn operator(&self) -> Version {
        self.profile.operator.unwrap_or_else(releases::newest)
    }

    pub fn test_image(&self) -> Option<&Reference> {
        self.profile.test_image.as_ref()?.0.as_ref()
    }

    pub fn resolve(&self, chart: &Chart) -> Result<ResolvedRelease> {
        let mut plans = self
            .profile
            .usage
            .resolve(chart, &self.values, &self.targets)?;
        // A driver on the hosts, or one that the user built, can be for any system.
        let from_nvidia = plans.first.active("driver").is_some()
            && plans.first.effective["driver"]["repository"]
                == chart.defaults["driver"]["repository"];
        plans
            .systems()
            .into_iter()
            .filter(|_| from_nvidia)
            .try_for_each(systems::require_known)?;
        let plan = &mut plans.first;
        let differs = |wanted: &Version| {
            Version::leading(&chart.version) != Some(*wanted) && plan.operator != *wanted
        };
        match self.profile.operator.filter(differs) {
            Some(wanted) if self.operator_is_explicit => {
                return Err(Error::usage(format!("`--operator` is {wanted}, but the chart is {}", chart.version))
                    .hint(format!("use the chart of {wanted}, leave out `--operator`, or pair them with `--set operator.version={wanted}`")));
            }
            Some(wanted) => plan.findings.push(
                Finding::of("chart-overrides-profile")
                    .with("wanted", wanted)
                    .with("chart", &chart.version),
            ),
            None => {}
        }
        Ok(plans)
    }

    /// The release's images, the test image and the extra ones, each with what asks for it.
    pub fn images(&self, plans: &ResolvedRelease) -> BTreeMap<Reference, BTreeSet<String>> {
        let mut images = plans.images();
        let extras = self.profile.images.iter().map(|image| (image, "--image"));
        for (image, flag) in extras.chain(self.test_image().map(|image| (image, "--test-image"))) {
            images.entry(image.clone()).or_default().insert(flag.into());
        }
        images
    }
}
