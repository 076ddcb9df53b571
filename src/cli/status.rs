//! `gpubundle status`

use serde_json::json;

use super::access::ClusterArgs;
use super::connection::parse;
use crate::catalog::Kernel;
use crate::component::gpu_operator::nodes;
use crate::component::gpu_operator::nodes::Coverage;
use crate::component::gpu_operator::readiness::{Expected, assess, gpu_nodes};
use crate::error::{Error, Result};
use crate::facts::Node;
use crate::finding::Finding;
use crate::ops::Policy;
use crate::ops::install::job::Job;
use crate::text::{join, table, unique};
use crate::ui;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gpubundle status\n  gpubundle status --kernel 6.8.0-49-generic"
)]
pub struct Args {
    /// Answer whether the GPU nodes may boot this kernel
    #[arg(long, value_name = "RELEASE")]
    kernel: Option<String>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn nothing_installed(namespace: &str) -> Error {
    Error::failed(format!(
        "gpubundle has installed nothing in namespace {namespace}"
    ))
    .hint("check `-n`; `gpubundle install` adopts a release that was installed by hand")
}

/// None where that is not up to the bundle.
fn may_boot(
    kernel: &Kernel,
    coverage: &Coverage,
    nodes: &[Node],
) -> (Option<bool>, String, Vec<Finding>) {
    if coverage.plans.first.active("driver").is_none() {
        return (
            None,
            "Not known: the driver is on the hosts, and must be built again there.".into(),
            Vec::new(),
        );
    }
    let covered: Vec<_> = coverage
        .plans
        .iter()
        .filter(|plan| nodes::has_kernel(plan, kernel.as_str()))
        .map(|plan| &plan.target)
        .collect();
    match (coverage.kernels_are_fixed, covered.is_empty()) {
        (false, _) => (
            None,
            format!(
                "Not known: the driver's packages come from the site's own source, which must have those of {kernel}."
            ),
            Vec::new(),
        ),
        (true, false) => (
            Some(true),
            format!(
                "Yes: the site has what the driver needs for {kernel} on {}.",
                join(covered, ", ")
            ),
            Vec::new(),
        ),
        (true, true) => {
            let command = coverage.top_up(
                gpu_nodes(nodes).next().unwrap_or(&Node::default()),
                kernel.as_str(),
            );
            let bundled = join(
                unique(coverage.plans.iter().flat_map(|plan| &plan.target.kernels)),
                ", ",
            );
            let finding = Finding::of("kernel-not-covered")
                .with("kernel", kernel)
                .with("bundled", bundled)
                .with("command", command);
            (
                Some(false),
                format!("No: do not boot {kernel} yet."),
                vec![finding],
            )
        }
    }
}

pub async fn run(args: Args, _policy: Policy) -> Result<()> {
    let kernel: Option<Kernel> = parse("--kernel", args.kernel.as_ref())?;
    let cluster = args.cluster.connect().await?;
    let found = cluster.look().await?;
    let (design, state) = Job::installed(&found)
        .await?
        .zip(found.state.as_ref())
        .ok_or_else(|| nothing_installed(cluster.namespace()))?;
    let (all, coverage) = (&found.snapshot.nodes, &design.coverage);
    if let Some(kernel) = kernel {
        let (answer, text, findings) = may_boot(&kernel, coverage, all);
        ui::listing(&findings)?;
        ui::result(json!({"kernel": kernel, "may_boot": answer}), text)?;
        return ui::judged(&findings);
    }
    let (assessment, findings) = (
        assess(&found.snapshot, &Expected::of_plan(&design.plan)),
        nodes::check(all, coverage),
    );
    let stages = || {
        gpu_nodes(all)
            .zip(&assessment.stages)
            .map(|(node, (_, stage, _))| (node, stage))
    };
    let is_covered = |node: &Node| {
        !findings
            .iter()
            .any(|finding| finding.blocks() && finding.node.as_ref() == Some(&node.name))
    };
    let driver = design
        .plan
        .active("driver")
        .map(|_| design.plan.text("driver.version"));
    let targets = coverage.plans.targets();
    let way_back = match (state.previous(), &found.adoption) {
        (Some(previous), _) => format!(
            "{} (operator {})",
            previous.bundle.name, previous.bundle.operator
        ),
        (None, Some(adoption)) => format!(
            "revision {}, which was installed by hand",
            adoption.revision
        ),
        (None, None) => "nothing".into(),
    };
    let facts = [
        (
            "Release",
            format!(
                "{} in {}, revision {}",
                cluster.access.release,
                cluster.namespace(),
                join(state.release.iter().map(|release| release.revision), "")
            ),
        ),
        (
            "Bundle",
            format!("{} ({})", state.bundle.name, state.bundle.lock.short()),
        ),
        ("Operator", design.plan.operator.to_string()),
        ("Driver", driver.unwrap_or("on the hosts").into()),
        ("Registry", state.site.registry.to_string()),
        (
            "Covers",
            join(
                targets
                    .iter()
                    .map(|target| format!("{target} {}", join(&target.kernels, " "))),
                "\n",
            ),
        ),
        (
            "Last run",
            if state.is_settled() {
                "ended well"
            } else {
                "did not end: run it again, or `gpubundle rollback`"
            }
            .into(),
        ),
        ("Rollback to", way_back),
        (
            "State",
            assessment
                .stuck
                .as_ref()
                .map_or("ready".into(), |stuck| stuck.what.clone()),
        ),
    ];
    let rows = stages().map(|(node, stage)| {
        [
            node.name.clone(),
            node.kernel.clone(),
            if is_covered(node) { "yes" } else { "NO" }.into(),
            stage.clone(),
        ]
    });
    let text = format!(
        "{}\n\n{}",
        table(facts.map(|(name, value)| [name.into(), value])),
        table(
            [["NODE", "KERNEL", "COVERED", "STAGE"].map(String::from)]
                .into_iter()
                .chain(rows)
        )
    );
    let nodes = stages().map(|(node, stage)| json!({"name": node.name, "kernel": node.kernel, "covered": is_covered(node), "stage": stage, "allocatable": node.gpus}));
    let document = json!({
        "release": cluster.access.release, "namespace": cluster.namespace(), "revision": state.release.as_ref().map(|release| release.revision),
        "bundle": state.bundle, "operator": design.plan.operator, "driver": driver, "registry": state.site.registry, "targets": targets,
        "settled": state.is_settled(), "previous": state.previous().map(|previous| &previous.bundle), "ready": assessment.stuck.is_none(),
        "nodes": nodes.collect::<Vec<_>>(),
    });
    ui::listing(&findings)?;
    ui::result(document, text)?;
    ui::judged(&findings)
}
