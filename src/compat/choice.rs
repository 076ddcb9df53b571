//! Fills in what a question leaves open, and finds the nearest stack that works.

use std::cmp::Reverse;

use serde::Serialize;

use super::{Reason, Stack, Verdict, rules, verdict};
use crate::catalog::drivers::{DRIVERS, Images};
use crate::catalog::support;
use crate::catalog::support::{SUPPORT, Span};
use crate::catalog::{Arch, Dotted, Os, Version, systems};
use crate::text::{join, unique};

const USUAL_SYSTEMS: [&str; 2] = ["ubuntu22.04", "ubuntu24.04"];

/// Which driver to take among those that are equally well supported.
#[derive(Clone, Copy, PartialEq)]
pub enum Preference {
    LongestLived,
    Newest,
}

#[derive(Serialize)]
pub struct Choice {
    pub verdict: Verdict,
    pub operator: Version,
    pub driver: Dotted,
    pub os: Os,
    pub kubernetes: &'static Span,
    pub containerd: &'static Span,
    pub cuda: Option<&'static Dotted>,
    pub command: String,
}

fn all_reasons(stack: &Stack, images: &Images) -> Vec<Reason> {
    [
        rules::of_software(stack, Some(images)),
        rules::of_site(stack),
    ]
    .concat()
}

/// Those that the question names, or those that its kernels belong to.
fn systems_of(asked: &Stack) -> Vec<Os> {
    let runs = |os: &Os| {
        let has = |kernel: &crate::catalog::Kernel| {
            systems::kernel_series(os)
                .iter()
                .any(|series| Some(series.series()) == kernel.series())
        };
        !asked.kernels.is_empty() && asked.kernels.iter().all(has)
    };
    asked
        .os
        .clone()
        .map_or_else(|| systems::all().filter(runs).collect(), |os| vec![os])
}

fn usual_systems() -> impl Iterator<Item = Os> {
    USUAL_SYSTEMS.into_iter().filter_map(|os| os.parse().ok())
}

/// Judges what was asked. Kubernetes can be judged only against an operator, and an OS against a driver: where
/// the question names none, the most favourable is taken.
pub fn answer(asked: &Stack, images: &Images) -> Vec<Reason> {
    fn or_any<T: Clone>(
        given: &Option<T>,
        is_needed: bool,
        any: impl Iterator<Item = T>,
    ) -> Vec<Option<T>> {
        if given.is_none() && is_needed {
            any.map(Some).collect()
        } else {
            vec![given.clone()]
        }
    }
    let needs_operator = asked.kubernetes.is_some() || asked.containerd.is_some();
    let needs_driver = asked.os.is_some() || asked.cuda.is_some();
    let kernel_systems = Some(systems_of(asked))
        .filter(|found| !found.is_empty())
        .unwrap_or_else(|| usual_systems().collect());
    let mut stacks = Vec::new();
    for operator in or_any(
        &asked.operator,
        needs_operator,
        SUPPORT.release.iter().rev().map(|release| release.version),
    ) {
        let drivers: Vec<Dotted> = match operator.and_then(support::of) {
            Some(support) => support.drivers.clone(),
            None => images.tags.keys().cloned().collect(),
        };
        for driver in or_any(
            &asked.driver,
            needs_driver && !drivers.is_empty(),
            drivers.iter().rev().cloned(),
        ) {
            let systems = or_any(
                &asked.os,
                !asked.kernels.is_empty(),
                kernel_systems.iter().cloned(),
            );
            stacks.extend(systems.into_iter().map(|os| Stack {
                operator,
                driver: driver.clone(),
                os,
                ..asked.clone()
            }));
        }
    }
    let judged = stacks.iter().map(|stack| all_reasons(stack, images));
    judged
        .min_by_key(|reasons| (verdict(reasons), doubts(reasons), warnings(reasons)))
        .unwrap_or_default()
}

fn doubts(reasons: &[Reason]) -> usize {
    reasons
        .iter()
        .filter(|reason| reason.verdict != Verdict::Supported)
        .count()
}

fn warnings(reasons: &[Reason]) -> usize {
    reasons
        .iter()
        .filter(|reason| reason.finding.severity() != crate::finding::Severity::Note)
        .count()
}

/// The best supported stack for the GPUs that keeps most of what was asked. None if no stack can drive them all.
pub fn nearest(asked: &Stack, images: &Images, taste: Preference) -> Option<Choice> {
    let host_only = asked
        .os
        .as_ref()
        .filter(|os| rules::lacks_any_image(os, images));
    let systems = match host_only {
        Some(os) => vec![os.clone()],
        None => unique(systems_of(asked).into_iter().chain(usual_systems())),
    };
    let driver_is_on_hosts = asked.driver_is_on_hosts || host_only.is_some();
    let mut candidates = Vec::new();
    for support in SUPPORT.release.iter().rev() {
        for (driver, os) in support
            .drivers
            .iter()
            .flat_map(|driver| systems.iter().map(move |os| (driver, os)))
        {
            let (operator, toolkit) = (Some(support.version), None);
            let stack = Stack {
                operator,
                toolkit,
                driver: Some(driver.clone()),
                os: Some(os.clone()),
                driver_is_on_hosts,
                ..asked.clone()
            };
            let (software, site) = (
                rules::of_software(&stack, Some(images)),
                rules::of_site(&stack),
            );
            let moved = |differs: Option<bool>| usize::from(differs == Some(true));
            // Software is changed with a flag; what the site runs is not.
            let distance = moved(asked.operator.map(|asked| asked != support.version))
                + moved(asked.driver.as_ref().map(|asked| asked != driver))
                + 3 * (moved(asked.os.as_ref().map(|asked| asked != os)) + doubts(&site));
            let branch = DRIVERS.branch(driver);
            let life = branch
                .and_then(|branch| branch.end_of_life.as_ref())
                .filter(|_| taste == Preference::LongestLived);
            let fitness = (
                verdict(&software),
                doubts(&software),
                distance,
                warnings(&software),
            );
            candidates.push((
                (fitness, Reverse((support.version, life, driver))),
                support,
                driver,
                os,
            ));
        }
    }
    let ((fitness, _), support, driver, os) =
        candidates.into_iter().min_by(|a, b| a.0.cmp(&b.0))?;
    let kernels = asked
        .kernels
        .iter()
        .filter(|_| asked.os.as_ref().is_none_or(|asked| asked == os));
    let command = format!(
        "gpubundle pack{} --operator {} --{}driver {driver} --os {os}{}{}",
        join(
            asked.gpus.iter().map(|family| format!(
                " --gpu {}",
                family
                    .name
                    .replace(|c: char| !c.is_alphanumeric() && c != ':', "-")
            )),
            ""
        ),
        support.version,
        if driver_is_on_hosts { "host-" } else { "" },
        join(kernels.map(|kernel| format!(" --kernel {kernel}")), ""),
        if asked.arch == Arch::Amd64 {
            ""
        } else {
            " --arch arm64"
        },
    );
    (fitness.0 != Verdict::Impossible).then(|| Choice {
        verdict: fitness.0,
        operator: support.version,
        driver: driver.clone(),
        os: os.clone(),
        kubernetes: support.kubernetes(Some(os)),
        containerd: &support.containerd,
        cuda: DRIVERS.branch(driver).map(|branch| &branch.cuda),
        command: format!(
            "{command} --test-image {}",
            crate::catalog::sources::SOURCES.test_image
        ),
    })
}

impl Choice {
    pub fn text(&self) -> String {
        let cuda = self
            .cuda
            .map(|cuda| format!(", CUDA up to {cuda}"))
            .unwrap_or_default();
        format!(
            "  GPU Operator {}, driver {}, {} ({})\n  Kubernetes {}, containerd {}{cuda}\n\n  {}",
            self.operator,
            self.driver,
            self.os,
            self.verdict,
            self.kubernetes,
            self.containerd,
            self.command
                .replace(" --operator", " \\\n    --operator")
                .replace(" --test-image", " \\\n    --test-image"),
        )
    }
}
