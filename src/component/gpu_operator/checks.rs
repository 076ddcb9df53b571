//! What `pack` and `preflight` say of a selection: its verdict, its known-bad components and their advisories.

use itertools::Itertools;

use super::resolve::slots::Slot;
use super::resolve::{ResolvedChart, ResolvedRelease};
use crate::catalog::gpu_names::Family;
use crate::catalog::rules::{Fault, RULES};
use crate::catalog::runtimes::{RUNTIMES, ToolkitFault};
use crate::catalog::{Dotted, Os, Version, advisories, support};
use crate::compat::{Reason, Stack, rules};
use crate::finding::{Finding, finding};
use crate::format::features::GpuFeatures;
use crate::format::profile::Profile;

const ADVISORY_SOURCE: &str = "NVIDIA/product-security";

fn version_of(slot: &Slot) -> Option<Version> {
    Version::leading(slot.named.tag.as_deref()?)
}

/// Returns the stack that a resolved chart would run on these GPUs, for `compat` to judge.
pub fn stack(resolved: &ResolvedChart, features: &GpuFeatures, gpus: &[Family]) -> Stack {
    let toolkit = resolved.toolkit_slot().and_then(version_of);
    let mut stack = Stack {
        gpus: gpus.to_vec(),
        os: resolved.target.os.clone(),
        arch: resolved.target.arch,
        kernels: resolved.target.kernels.clone(),
        // A release that the tables lack has a finding of its own.
        operator: support::of(resolved.operator).map(|support| support.version),
        toolkit: Some(toolkit.unwrap_or(Version::FAULTLESS)),
        ..Stack::default()
    };
    if resolved.manages_driver() {
        stack.driver = resolved.driver_version().parse().ok();
        stack.modules = resolved.kernel_modules();
    } else {
        stack.driver_is_on_hosts = true;
        stack.driver = features.host_driver.clone();
        stack.modules = features.kernel_modules;
    }
    stack
}

/// Returns the findings of the reasons that `keep` picks. Whether the driver's image exists is for the registry to say.
fn compat_findings(stack: &Stack, keep: fn(&Reason) -> bool) -> Vec<Finding> {
    rules::all(stack, None)
        .iter()
        .filter(|reason| keep(reason))
        .map(Reason::finding)
        .collect()
}

/// Returns what is unlisted or impossible. Inside the air gap, it is too late to hear that a branch has ended.
pub fn doubts(stack: &Stack) -> Vec<Finding> {
    compat_findings(stack, Reason::is_doubt)
}

/// Returns all that `pack` has to say of a release, given what the profile knows of the site.
pub fn judge(release: &ResolvedRelease, profile: &Profile) -> Vec<Finding> {
    let mut findings = Vec::new();
    for resolved in release.iter() {
        let mut stack = stack(resolved, &profile.usage, &profile.usage.gpus);
        stack.kubernetes = profile.kubernetes.clone();
        stack.containerd = newest_containerd(&profile.runtimes);
        // Each kernel is given to every OS, and belongs to one.
        if release.systems().len() > 1 {
            stack.kernels.clear();
        }
        findings.extend(compat_findings(&stack, Reason::is_warning));
        findings.extend(faults(resolved));
        if let Some(toolkit) = resolved.toolkit_slot() {
            findings.extend(toolkit_faults(toolkit, &profile.runtimes));
            if let Some(finding) = toolkit_advisories(toolkit) {
                findings.push(finding);
            }
        }
    }
    findings.into_iter().unique().collect()
}

fn newest_containerd(runtimes: &[String]) -> Option<Dotted> {
    runtimes
        .iter()
        .filter_map(|runtime| runtime.strip_prefix("containerd")?.parse().ok())
        .max()
}

/// Returns a finding for each component whose version is known to be bad with these values.
pub fn faults(resolved: &ResolvedChart) -> Vec<Finding> {
    let mut findings = Vec::new();
    for fault in &RULES.fault {
        if let Some(version) = resolved.active(&fault.key).and_then(version_of)
            && version.within(Some(fault.since), Some(fault.before))
            && resolved.meets(&fault.when)
            && shows_on(fault, resolved.target.os.as_ref())
        {
            findings.push(Finding::of(&fault.finding).with("version", version));
        }
    }
    findings
}

fn shows_on(fault: &Fault, os: Option<&Os>) -> bool {
    fault.systems.is_empty()
        || os.is_some_and(|os| fault.systems.contains(&format!("{}{}", os.id, os.major())))
}

/// Blocks for a runtime that the site is known to have, and warns of the others.
fn toolkit_faults(slot: &Slot, site_runtimes: &[String]) -> Vec<Finding> {
    let Some(toolkit) = version_of(slot) else {
        return Vec::new();
    };
    let mut findings = Vec::new();
    for fault in &RUNTIMES.toolkit_fault {
        if !toolkit.within(fault.since, fault.before) {
            continue;
        }
        let broken_at_site = fault
            .runtimes
            .iter()
            .find(|name| site_runtimes.contains(name));
        findings.push(match broken_at_site {
            Some(runtime) => Finding::of(&fault.finding)
                .with("toolkit", toolkit)
                .with("runtime", runtime)
                .with("use", &fault.instead),
            None => finding!(
                toolkit_known_bad,
                toolkit,
                runtime = broken_runtimes(fault),
                r#use = fault.instead
            ),
        });
    }
    findings
}

/// Names all that a fault breaks, such as `containerd 2` or `k3s, rke2`.
fn broken_runtimes(fault: &ToolkitFault) -> String {
    let mut names = Vec::new();
    if let Some(engine) = &fault.engine {
        names.push(match fault.engine_since {
            Some(since) => format!("{engine} {}", since.major()),
            None => engine.clone(),
        });
    }
    names.extend_from_slice(&fault.runtimes);
    names.join(", ")
}

/// Returns one finding for all advisories of the toolkit, with the version that fixes them all.
fn toolkit_advisories(slot: &Slot) -> Option<Finding> {
    let affecting = advisories::affecting("toolkit", &slot.named);
    let fixed = affecting.iter().map(|(_, fixed)| *fixed).max()?;
    let advisories = affecting
        .iter()
        .map(|(advisory, _)| &advisory.id)
        .join(", ");
    let toolkit = slot.named.tag.as_deref()?;
    Some(finding!(toolkit_vulnerable, toolkit, advisories, fixed).from(ADVISORY_SOURCE))
}
