//! The reasons for and against one stack.

use std::collections::BTreeMap;

use super::Verdict::{Impossible, Supported, Untested};
use super::{Reason, Stack, Verdict};
use crate::catalog::drivers::{DRIVERS, Images};
use crate::catalog::gpus::{Gpu, Listing};
use crate::catalog::rules::RULES;
use crate::catalog::runtimes::RUNTIMES;
use crate::catalog::support;
use crate::catalog::support::{SUPPORT, Span};
use crate::catalog::{Dotted, Os, Version, releases, systems};
use crate::finding::Finding;
use crate::text::{join, unique};

const PRODUCTS: &str = "NVIDIA/open-gpu-kernel-modules, table of products";
const ARCHITECTURES: &str = "NVIDIA, CUDA Toolkit, Driver, and Architecture Matrix";
const BRANCHES: &str = "NVIDIA, Supported Drivers and CUDA Toolkit Versions";
const IMAGES: &str = "NVIDIA/gpu-driver-container, release jobs";
const DOCUMENTATION: &str = "NVIDIA, GPU Operator platform support";

fn because(verdict: Verdict, finding: Finding, source: &str) -> Reason {
    Reason {
        verdict,
        finding: finding.from(source),
    }
}

fn listed(is_listed: bool, lister: impl ToString, subject: impl ToString, source: &str) -> Reason {
    let (verdict, finding) = if is_listed {
        (Supported, Finding::of("listed"))
    } else {
        (Untested, Finding::of("unlisted"))
    };
    because(
        verdict,
        finding.with("lister", lister).with("subject", subject),
        source,
    )
}

/// The variants of each family, grouped by what `outcome` says of them. A whole family goes by its own name.
fn grouped<T: Ord>(stack: &Stack, outcome: impl Fn(&Gpu) -> T) -> Vec<(T, String, Gpu)> {
    let mut all = Vec::new();
    for family in &stack.gpus {
        let mut groups = BTreeMap::<T, Vec<Gpu>>::new();
        family
            .gpus
            .iter()
            .for_each(|gpu| groups.entry(outcome(gpu)).or_default().push(*gpu));
        let name = |gpus: &[Gpu]| {
            if gpus.len() == family.gpus.len() {
                family.title()
            } else {
                join(gpus, ", ")
            }
        };
        all.extend(
            groups
                .into_iter()
                .map(|(outcome, gpus)| (outcome, name(&gpus), gpus[0])),
        );
    }
    all
}

/// The parts that gpubundle chooses. Without `images`, whether the driver has an image is left to the registry.
pub fn of_software(stack: &Stack, images: Option<&Images>) -> Vec<Reason> {
    let unknown = stack.gpus.iter().filter(|family| family.gpus.is_empty());
    let mut reasons: Vec<_> = unknown
        .map(|family| {
            because(
                Untested,
                Finding::of("gpu-unknown").with("gpu", family),
                PRODUCTS,
            )
        })
        .collect();
    if let Some(driver) = &stack.driver {
        reasons.extend(gpus_under(driver, stack));
        reasons.extend(branch(driver, stack));
    }
    if let Some((os, images)) = stack
        .os
        .as_ref()
        .zip(images)
        .filter(|_| !stack.driver_is_on_hosts)
    {
        reasons.extend(image(os, stack, images));
    }
    if let Some(modules) = stack.modules {
        let refusing = grouped(stack, |gpu| gpu.modules().contains(&modules))
            .into_iter()
            .filter(|(runs, ..)| !runs);
        let finding = |gpu| {
            Finding::of("modules-unsupported")
                .with("gpu", gpu)
                .with("modules", modules)
        };
        reasons.extend(refusing.map(|(_, gpu, _)| {
            because(
                Impossible,
                finding(gpu),
                "NVIDIA, Driver Installation Guide",
            )
        }));
    }
    reasons.extend(
        stack
            .operator
            .into_iter()
            .flat_map(|version| operator(version, stack)),
    );
    reasons
}

/// The parts that a site has already.
pub fn of_site(stack: &Stack) -> Vec<Reason> {
    let mut reasons = Vec::new();
    if let Some(support) = stack.operator.and_then(support::of) {
        let within = |name: &str, span: &Span, version: &Dotted| {
            let lister = format!("GPU Operator {} ({name} {span})", support.version);
            listed(
                span.has(version),
                lister,
                format!("{name} {version}"),
                DOCUMENTATION,
            )
        };
        let kubernetes = support.kubernetes(stack.os.as_ref());
        reasons.extend(
            stack
                .kubernetes
                .iter()
                .map(|version| within("Kubernetes", kubernetes, version)),
        );
        reasons.extend(
            stack
                .containerd
                .iter()
                .map(|version| within("containerd", &support.containerd, version)),
        );
        reasons.extend(
            stack
                .containerd
                .iter()
                .filter_map(|version| toolkit(version, support.version, stack)),
        );
    }
    if let Some(os) = stack.os.as_ref() {
        let known = systems::kernel_series(os);
        for (major, minor) in unique(stack.kernels.iter().filter_map(|kernel| kernel.series())) {
            let is_listed = known.iter().any(|series| series.series() == (major, minor));
            reasons.push(listed(
                is_listed,
                "NVIDIA",
                format!("Linux {major}.{minor} + {os}"),
                DOCUMENTATION,
            ));
        }
    }
    reasons.extend(stack.cuda.iter().flat_map(|version| cuda(version, stack)));
    reasons
}

fn gpus_under(driver: &Dotted, stack: &Stack) -> Vec<Reason> {
    let is_documented = |gpu: &Gpu| {
        SUPPORT.release.iter().any(|release| {
            release.drivers.contains(driver) && gpu.is_documented_by(release.version)
        })
    };
    let outcome = |gpu: &Gpu| {
        let too_early = gpu
            .product
            .documented_from
            .as_ref()
            .filter(|first| !driver.is_major_only() && driver < *first);
        let listing = gpu.listing(driver);
        (
            listing,
            listing == Listing::Inferred && is_documented(gpu),
            too_early.cloned(),
        )
    };
    let reason = |((listing, is_documented, minimum), name, gpu): (
        (Listing, bool, Option<Dotted>),
        String,
        Gpu,
    )| {
        let (verdict, finding, source) = match (listing, minimum) {
            (Listing::Impossible, _) => {
                let end = |branch: Option<u32>| {
                    branch
                        .map(|number| format!("R{number}"))
                        .unwrap_or_default()
                };
                let span = format!(
                    "{}..{}",
                    end(gpu.architecture.first_branch),
                    end(gpu.architecture.last_branch)
                );
                let finding =
                    Finding::of("branch-impossible").with("architecture", &gpu.architecture.name);
                (Impossible, finding.with("span", span), ARCHITECTURES)
            }
            (_, Some(minimum)) => (
                Untested,
                Finding::of("driver-below-minimum").with("minimum", minimum),
                DOCUMENTATION,
            ),
            (Listing::Listed, _) => {
                return listed(true, format!("driver {driver}"), name, PRODUCTS);
            }
            (Listing::Unlisted, _) => (Untested, Finding::of("gpu-unlisted"), PRODUCTS),
            (Listing::Inferred, _) if is_documented => {
                (Supported, Finding::of("listing-documented"), DOCUMENTATION)
            }
            (Listing::Inferred, _) => (Untested, Finding::of("listing-inferred"), PRODUCTS),
            (Listing::Unknown, _) => (Untested, Finding::of("listing-unknown"), PRODUCTS),
        };
        because(
            verdict,
            finding
                .with("gpu", name)
                .with("driver", driver)
                .with("branch", driver.major()),
            source,
        )
    };
    grouped(stack, outcome).into_iter().map(reason).collect()
}

fn branch(driver: &Dotted, stack: &Stack) -> Vec<Reason> {
    let mut reasons = Vec::new();
    if stack.gpus.is_empty() && stack.operator.is_none() {
        let witnesses = [
            (
                DRIVERS.examined_in(driver.major()).contains(driver),
                PRODUCTS,
            ),
            (
                SUPPORT
                    .release
                    .iter()
                    .any(|release| release.drivers.contains(driver)),
                DOCUMENTATION,
            ),
            (
                driver.is_major_only() && DRIVERS.branch(driver).is_some(),
                BRANCHES,
            ),
        ];
        let source = witnesses
            .into_iter()
            .find_map(|(has_it, source)| has_it.then_some(source));
        reasons.push(listed(
            source.is_some(),
            "NVIDIA",
            format!("driver {driver}"),
            source.unwrap_or(DOCUMENTATION),
        ));
    }
    if DRIVERS.branch(driver).is_some_and(|branch| branch.ended) {
        reasons.push(because(
            Supported,
            Finding::of("branch-ended").with("branch", driver.major()),
            BRANCHES,
        ));
    }
    reasons
}

/// The suffixes that the operator may give a driver's tag.
pub fn os_tags(os: &Os, operator: Option<Version>) -> Vec<String> {
    unique(
        operator
            .map_or([releases::oldest(), releases::newest()], |only| [only; 2])
            .map(|version| systems::tag(os, version)),
    )
}

pub fn lacks_any_image(os: &Os, images: &Images) -> bool {
    let is_of_it = |tag: &String| {
        tag.strip_prefix(&os.id)
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    !images.tags.values().flatten().any(is_of_it)
}

fn image(os: &Os, stack: &Stack, images: &Images) -> Option<Reason> {
    let source = images.registry.as_deref().unwrap_or(IMAGES);
    if lacks_any_image(os, images) {
        return Some(because(
            Untested,
            Finding::of("os-without-image").with("os", os),
            source,
        ));
    }
    let driver = stack
        .driver
        .as_ref()
        .filter(|driver| !driver.is_major_only())?;
    let (wanted, offered) = (os_tags(os, stack.operator), images.of(driver));
    if let Some(tag) = wanted.iter().find(|tag| offered.contains(tag)) {
        let lister = images.registry.as_deref().unwrap_or("NVIDIA");
        return Some(listed(
            true,
            lister,
            format!("nvcr.io/nvidia/driver:{driver}-{tag}"),
            source,
        ));
    }
    let tag = format!("{driver}-{}", wanted[0]);
    Some(
        match images.registry.as_ref().or(DRIVERS.missing.get(&tag)) {
            Some(witness) => because(
                Impossible,
                Finding::of("driver-image-missing").with("tag", tag),
                witness,
            ),
            None => because(
                Untested,
                Finding::of("driver-image-unknown").with("tag", tag),
                source,
            ),
        },
    )
}

fn operator(version: Version, stack: &Stack) -> Vec<Reason> {
    let lister = format!("GPU Operator {version}");
    let Some(support) = support::of(version) else {
        let too_old = Finding::of("operator-too-old")
            .with("component", "operator")
            .with("version", version);
        return vec![match version < RULES.oldest_usable {
            true => because(Impossible, too_old, "NVIDIA/gpu-operator issue 409"),
            false => listed(false, "gpubundle", lister, DOCUMENTATION),
        }];
    };
    let mut claims: Vec<(bool, String)> = grouped(stack, |gpu| gpu.is_documented_by(version))
        .into_iter()
        .map(|(lists, name, _)| (lists, name))
        .collect();
    if let Some(driver) = stack.driver.as_ref().filter(|_| !stack.driver_is_on_hosts) {
        let is_it = |other: &Dotted| {
            other == driver || (driver.is_major_only() && other.major() == driver.major())
        };
        claims.push((
            support.drivers.iter().any(is_it),
            format!("driver {driver}"),
        ));
    }
    claims.extend(stack.os.iter().map(|os| {
        (
            support.lists(os, stack.arch),
            format!("{os}/{}", stack.arch),
        )
    }));
    let together = |lists: bool| {
        let subjects = join(
            claims
                .iter()
                .filter(|claim| claim.0 == lists)
                .map(|claim| &claim.1),
            ", ",
        );
        (!subjects.is_empty()).then(|| listed(lists, &lister, subjects, DOCUMENTATION))
    };
    let unmaintained = (version < SUPPORT.maintained_since).then(|| {
        let finding = Finding::of("operator-unmaintained")
            .with("operator", version)
            .with("since", SUPPORT.maintained_since);
        because(Supported, finding, "NVIDIA, GPU Operator life cycle policy")
    });
    [true, false]
        .into_iter()
        .filter_map(together)
        .chain(unmaintained)
        .collect()
}

fn toolkit(containerd: &Dotted, operator: Version, stack: &Stack) -> Option<Reason> {
    let engine = Version(containerd.major(), containerd.series().1, 0);
    let mut faults = RUNTIMES
        .toolkit_fault
        .iter()
        .filter(|fault| fault.engine_since.is_some_and(|since| engine >= since))
        .peekable();
    faults.peek()?;
    let toolkit = stack.toolkit.or_else(|| {
        Version::leading(
            releases::defaults(operator)?
                .get("toolkit.version")?
                .as_str()?,
        )
    })?;
    let fault = faults.find(|fault| toolkit.within(fault.since, fault.before))?;
    let finding = Finding::of(&fault.finding)
        .with("toolkit", toolkit)
        .with("use", &fault.instead);
    Some(because(
        Impossible,
        finding.with("runtime", format!("containerd {containerd}")),
        "NVIDIA/nvidia-container-toolkit, release notes",
    ))
}

fn cuda(version: &Dotted, stack: &Stack) -> Vec<Reason> {
    let mut reasons = Vec::new();
    for (_, name, gpu) in grouped(stack, |gpu| &gpu.architecture.name) {
        let architecture = gpu.architecture;
        reasons.push(
            match architecture
                .dropped_by_cuda
                .as_ref()
                .filter(|dropped| version.series() >= dropped.series())
            {
                Some(dropped) => because(
                    Impossible,
                    Finding::of("cuda-dropped-gpu")
                        .with("gpu", name)
                        .with("cuda", dropped),
                    ARCHITECTURES,
                ),
                None => {
                    let knows = architecture
                        .first_cuda
                        .as_ref()
                        .is_none_or(|first| version.series() >= first.series());
                    listed(knows, format!("CUDA {version}"), name, ARCHITECTURES)
                }
            },
        );
    }
    if let Some(driver) = &stack.driver {
        let offered = DRIVERS.branch(driver).map(|branch| &branch.cuda);
        let beyond = |finding: Finding, most: &Dotted| {
            finding
                .with("cuda", version)
                .with("driver", driver)
                .with("most", most)
        };
        reasons.push(match offered {
            Some(most) if version.major() > most.major() => because(
                Impossible,
                beyond(Finding::of("cuda-major-newer"), most),
                BRANCHES,
            ),
            Some(most) if version.series() > most.series() => because(
                Untested,
                beyond(Finding::of("cuda-minor-newer"), most),
                BRANCHES,
            ),
            _ => listed(
                offered.is_some(),
                format!("R{}", driver.major()),
                format!("CUDA {version}"),
                BRANCHES,
            ),
        });
    }
    reasons
}
