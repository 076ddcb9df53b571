//! Compares the nodes with what the bundle was packed for.

use super::resolve::{ResolvedChart, ResolvedRelease};
use crate::catalog::{Os, systems};
use crate::facts::Node;
use crate::finding::Finding;
use crate::text::join;

/// The nodes that will run operands, or may do so once NFD has looked at them.
pub fn candidates(nodes: &[Node]) -> Vec<&Node> {
    nodes
        .iter()
        .filter(|node| !node.opted_out() && (node.has_gpu() || !node.is_discovered()))
        .collect()
}

/// What a bundle can drive.
pub struct Coverage {
    pub plans: ResolvedRelease,
    /// The bundle serves only its own kernels; otherwise a mirror may serve more.
    pub kernels_are_fixed: bool,
    /// The bundle's file.
    pub name: String,
}

impl Coverage {
    /// The command that packs only what such a node lacks.
    pub fn top_up(&self, node: &Node, kernel: &str) -> String {
        let plan = nearest_plan(node, &self.plans);
        let mut command = format!("gpubundle pack --since {}.lock", self.name);
        if let Some(os) = node.os().filter(|os| !same_tag(Some(os), plan)) {
            command.extend(
                self.plans
                    .systems()
                    .into_iter()
                    .chain([&os])
                    .map(|os| format!(" --os {os}")),
            );
        }
        if !node.arch.is_empty() && node.arch != plan.target.arch.as_str() {
            command.extend(
                self.plans
                    .arches()
                    .iter()
                    .map(|arch| format!(" --arch {arch}")),
            );
            command += &format!(" --arch {0} --installer gpubundle-{0}", node.arch);
        }
        format!("{command} --kernel {kernel}")
    }
}

fn same_tag(os: Option<&Os>, plan: &ResolvedChart) -> bool {
    let tag = |os: Option<&Os>| os.map(|os| systems::tag(os, plan.operator));
    tag(os) == tag(plan.target.os.as_ref())
}

pub fn has_kernel(plan: &ResolvedChart, release: &str) -> bool {
    plan.target
        .kernels
        .iter()
        .any(|kernel| kernel.as_str().eq_ignore_ascii_case(release) || kernel.label() == release)
}

pub fn check(nodes: &[Node], coverage: &Coverage) -> Vec<Finding> {
    let checked: Vec<_> = candidates(nodes)
        .into_iter()
        .map(|node| (node, mismatches(node, coverage)))
        .collect();
    // A node that may have no GPU blocks only if no node at all is covered.
    let some_covered = checked
        .iter()
        .any(|(_, findings)| !findings.iter().any(Finding::blocks));
    let judge = |(node, findings): (&Node, Vec<Finding>)| {
        let excused = some_covered && !node.has_gpu() && findings.iter().any(Finding::blocks);
        let found = format!("{}, {}, {}", node.os_image, node.kernel, node.arch);
        let findings = if excused {
            vec![Finding::of("node-uncovered").with("found", found)]
        } else {
            findings
        };
        findings
            .into_iter()
            .map(|finding| finding.on(&node.name))
            .collect::<Vec<_>>()
    };
    checked.into_iter().flat_map(judge).collect()
}

pub fn nearest_plan<'a>(node: &Node, plans: &'a ResolvedRelease) -> &'a ResolvedChart {
    let os = node.os();
    let distance = |plan: &&ResolvedChart| {
        (
            node.arch != plan.target.arch.as_str(),
            !same_tag(os.as_ref(), plan),
            os != plan.target.os,
        )
    };
    plans.iter().min_by_key(distance).unwrap_or(&plans.first)
}

fn mismatches(node: &Node, coverage: &Coverage) -> Vec<Finding> {
    let plan = nearest_plan(node, &coverage.plans);
    let mend = |finding: Finding| finding.with("command", coverage.top_up(node, &node.kernel));
    let target = &plan.target;
    let mut findings = Vec::new();
    if !node.arch.is_empty() && node.arch != target.arch.as_str() {
        findings.push(
            mend(Finding::of("node-arch"))
                .with("found", &node.arch)
                .with("bundled", target.arch),
        );
    }
    if plan.active("driver").is_none()
        || node
            .deploy_label("driver")
            .is_some_and(|label| label != "true")
    {
        return findings;
    }
    match (node.os(), &target.os) {
        (Some(found), Some(bundled)) if !same_tag(Some(&found), plan) => findings.push(
            mend(Finding::of("node-os"))
                .with("found", found)
                .with("bundled", bundled),
        ),
        (None, Some(bundled)) => findings.push(
            Finding::of("node-os-unknown")
                .with("found", &node.os_image)
                .with("bundled", bundled),
        ),
        _ => {}
    }
    // A precompiled driver is chosen by NFD's label; one that is built follows the running kernel.
    let found = if plan.builds_driver() && !node.kernel.is_empty() {
        &node.kernel
    } else {
        node.kernel_label()
    };
    if target.kernels.is_empty() {
        return findings;
    }
    let kernel = |finding: Finding, found: &str| {
        finding
            .with("found", found)
            .with("bundled", join(&target.kernels, ", "))
    };
    if !has_kernel(plan, found) && !found.is_empty() {
        let finding = if coverage.kernels_are_fixed {
            mend(Finding::of("node-kernel"))
        } else {
            Finding::of("node-kernel-unlisted")
        };
        findings.push(kernel(finding, found));
    }
    let waiting = node
        .host
        .iter()
        .flat_map(|host| &host.newer_kernels)
        .filter(|next| coverage.kernels_are_fixed && !has_kernel(plan, next));
    findings.extend(waiting.map(|next| {
        kernel(Finding::of("kernel-waiting"), next).with("command", coverage.top_up(node, next))
    }));
    findings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::component::gpu_operator::resolve::tests::plan;
    use crate::finding::names;

    const GPU: &str = "nfd/pci-10de.present=true";

    fn coverage(kernels_are_fixed: bool) -> Coverage {
        Coverage {
            plans: plan("v24.9.0", "").into(),
            kernels_are_fixed,
            name: "a.tar".into(),
        }
    }

    #[test]
    fn the_top_up_keeps_the_systems_that_the_site_has() {
        let node = Node {
            os_image: "Ubuntu 24.04.1 LTS".into(),
            ..Node::sample("a", GPU)
        };
        assert_eq!(
            coverage(true).top_up(&node, "6.8.0-1-generic"),
            "gpubundle pack --since a.tar.lock --os ubuntu22.04 --os ubuntu24.04 --kernel 6.8.0-1-generic"
        );
    }

    #[test]
    fn gpu_nodes_are_compared_with_the_bundle() {
        let other_kernel = Node {
            kernel: "5.15.0-1-generic".into(),
            ..Node::sample("a", GPU)
        };
        let other_os = Node::sample(
            "a",
            &format!("{GPU} nfd/system-os_release.ID=rhel nfd/system-os_release.VERSION_ID=9.4"),
        );
        let other_arch = Node {
            arch: "arm64".into(),
            ..Node::sample("a", GPU)
        };
        for (node, fixed, expected) in [
            (Node::sample("a", GPU), true, vec![]),
            (other_kernel.clone(), true, vec!["node-kernel"]),
            (other_kernel, false, vec!["node-kernel-unlisted"]),
            (other_os, false, vec!["node-os"]),
            (other_arch, false, vec!["node-arch"]),
        ] {
            assert_eq!(names(&check(&[node], &coverage(fixed))), expected);
        }
    }

    #[test]
    fn a_node_that_may_have_no_gpu_blocks_only_when_no_other_is_covered() {
        let rocky = |labels| Node {
            os_image: "Rocky Linux 9.5 (Blue Onyx)".into(),
            ..Node::sample("control", labels)
        };
        assert_eq!(names(&check(&[rocky("")], &coverage(true))), ["node-os"]);
        assert_eq!(
            names(&check(&[rocky(""), Node::sample("b", "")], &coverage(true))),
            ["node-uncovered"]
        );
        assert!(
            check(
                &[rocky("nfd/cpu-model.id=1"), rocky("deploy/operands=false")],
                &coverage(true)
            )
            .is_empty()
        );
    }
}
