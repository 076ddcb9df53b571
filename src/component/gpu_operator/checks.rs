//! What `pack` and `preflight` say of a selection: its verdict, its known-bad components and their advisories.

use super::features;
use super::resolve::{ResolvedChart, ResolvedRelease, slots};
use crate::catalog::advisories;
use crate::catalog::drivers::Images;
use crate::catalog::gpu_names::Family;
use crate::catalog::rules::RULES;
use crate::catalog::runtimes::RUNTIMES;
use crate::catalog::{Dotted, Driver, Version};
use crate::compat::{Preference, Reason, Stack, Verdict, nearest, rules};
use crate::error::{Error, Result};
use crate::finding::{Finding, Severity};
use crate::format::features::GpuFeatures;
use crate::format::profile::Profile;
use crate::text::{join, unique};

fn version_of(plan: &ResolvedChart, key: &str) -> Option<Version> {
    Version::leading(plan.active(key)?.named.tag.as_deref()?)
}

pub fn stack(plan: &ResolvedChart, usage: &GpuFeatures, gpus: &[Family]) -> Stack {
    let driver_is_on_hosts = plan.active("driver").is_none();
    Stack {
        gpus: gpus.to_vec(),
        driver: if driver_is_on_hosts {
            usage.host_driver.clone()
        } else {
            plan.text("driver.version").parse().ok()
        },
        driver_is_on_hosts,
        modules: if driver_is_on_hosts {
            usage.kernel_modules
        } else {
            features::modules_in(plan)
        },
        os: plan.target.os.clone(),
        arch: plan.target.arch,
        kernels: plan.target.kernels.clone(),
        // A release that the tables lack has a finding of its own.
        operator: Some(plan.operator)
            .filter(|version| crate::catalog::support::of(*version).is_some()),
        toolkit: Some(version_of(plan, "toolkit").unwrap_or(Version::FAULTLESS)),
        ..Stack::default()
    }
}

/// Whether the driver's image exists is for the registry to say.
fn findings(stack: &Stack, keep: impl Fn(&Reason) -> bool) -> Vec<Finding> {
    [rules::of_software(stack, None), rules::of_site(stack)]
        .concat()
        .into_iter()
        .filter(keep)
        .map(|reason| reason.finding)
        .collect()
}

/// What is unlisted or impossible. Inside the air gap, it is too late to hear that a branch has ended.
pub fn doubts(stack: &Stack) -> Vec<Finding> {
    findings(stack, |reason| reason.verdict != Verdict::Supported)
}

pub fn judge(plans: &ResolvedRelease, profile: &Profile) -> Vec<Finding> {
    let containerd = profile
        .runtimes
        .iter()
        .filter_map(|runtime| runtime.strip_prefix("containerd")?.parse::<Dotted>().ok())
        .max();
    let of = |plan: &ResolvedChart| {
        let stack = stack(plan, &profile.usage, &profile.usage.gpus);
        // Each kernel is given to every OS, and belongs to one.
        let kernels = if plans.systems().len() > 1 {
            Vec::new()
        } else {
            stack.kernels.clone()
        };
        let stack = Stack {
            kernels,
            kubernetes: profile.kubernetes.clone(),
            containerd: containerd.clone(),
            ..stack
        };
        [
            findings(&stack, |reason| reason.finding.severity() != Severity::Note),
            faults(plan),
            toolkit_faults(plan, &profile.runtimes),
            vulnerabilities(plan),
        ]
        .concat()
    };
    unique(plans.iter().flat_map(of))
}

pub fn faults(plan: &ResolvedChart) -> Vec<Finding> {
    let system = join(
        plan.target
            .os
            .iter()
            .map(|os| format!("{}{}", os.id, os.major())),
        "",
    );
    let found = RULES.fault.iter().filter_map(|fault| {
        let version = version_of(plan, &fault.key)
            .filter(|version| version.within(Some(fault.since), Some(fault.before)))?;
        let applies = fault
            .when
            .iter()
            .all(|condition| slots::holds(condition, &plan.effective))
            && (fault.systems.is_empty() || fault.systems.contains(&system));
        applies.then(|| Finding::of(&fault.finding).with("version", version))
    });
    found.collect()
}

/// Blocks for a runtime that the site is known to have, and warns of the others.
fn toolkit_faults(plan: &ResolvedChart, at_site: &[String]) -> Vec<Finding> {
    let Some(toolkit) = version_of(plan, "toolkit") else {
        return Vec::new();
    };
    let faults = RUNTIMES
        .toolkit_fault
        .iter()
        .filter(|fault| toolkit.within(fault.since, fault.before));
    let finding = |fault: &'static crate::catalog::runtimes::ToolkitFault| {
        let engine = fault.engine.iter().map(|engine| {
            format!(
                "{engine}{}",
                join(fault.engine_since.map(|since| format!(" {}", since.0)), "")
            )
        });
        let (finding, runtime) = match fault.runtimes.iter().find(|name| at_site.contains(name)) {
            Some(name) => (Finding::of(&fault.finding), name.clone()),
            None => (
                Finding::of("toolkit-known-bad"),
                join(engine.chain(fault.runtimes.iter().cloned()), ", "),
            ),
        };
        finding
            .with("toolkit", toolkit)
            .with("runtime", runtime)
            .with("use", &fault.instead)
    };
    faults.map(finding).collect()
}

fn vulnerabilities(plan: &ResolvedChart) -> Vec<Finding> {
    let Some(toolkit) = plan.active("toolkit") else {
        return Vec::new();
    };
    let affecting = advisories::affecting("toolkit", &toolkit.named);
    let finding = |fixed: Version| {
        Finding::of("toolkit-vulnerable")
            .with("toolkit", join(&toolkit.named.tag, ""))
            .with(
                "advisories",
                join(affecting.iter().map(|(advisory, _)| &advisory.id), ", "),
            )
            .with("fixed", fixed)
            .from("NVIDIA/product-security")
    };
    affecting
        .iter()
        .map(|(_, fixed)| *fixed)
        .max()
        .map(finding)
        .into_iter()
        .collect()
}

/// `--latest`: the newest supported operator and driver for `wanted`, whose own pins stay.
pub fn latest(wanted: &Profile) -> Result<Profile> {
    let asked = Stack {
        gpus: wanted.usage.gpus.clone(),
        modules: wanted.usage.kernel_modules,
        os: wanted.os.first().cloned(),
        arch: wanted.arch.first().copied().unwrap_or_default(),
        operator: wanted.operator,
        kubernetes: wanted.kubernetes.clone(),
        ..Stack::default()
    };
    let choice = nearest(&asked, &Images::known(), Preference::Newest)
        .filter(|choice| asked.os.as_ref().is_none_or(|os| *os == choice.os));
    let choice = choice.ok_or_else(|| {
        Error::usage("`--latest` knows no supported stack for these GPUs on this OS")
            .hint("see `gpubundle compat GPU --os OS`")
    })?;
    let driver = Driver {
        version: choice.driver.to_string(),
        os: None,
    };
    Ok(Profile {
        operator: Some(choice.operator),
        driver: Some(driver),
        ..Profile::default()
    })
}
