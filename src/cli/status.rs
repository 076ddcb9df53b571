//! `gpubundle status` shows what is installed, and answers whether a kernel may be booted.

use itertools::Itertools;
use serde_json::json;

use super::access::ClusterArgs;
use super::connection::parse;
use crate::catalog::Kernel;
use crate::error::Result;
use crate::messages::t;
use crate::ops::Policy;
use crate::ops::status::{self, KernelAnswer, Status};
use crate::text::table;
use crate::ui;

#[derive(clap::Args)]
#[command(after_help = t!(help_status_examples))]
pub struct Args {
    #[arg(long, value_name = "RELEASE", help = t!(help_status_kernel))]
    kernel: Option<String>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

/// Runs `status`.
pub async fn run(args: Args, policy: Policy) -> Result<()> {
    let kernel: Option<Kernel> = parse("--kernel", args.kernel.as_ref())?;
    let installed = status::read(args.cluster.options()).await?;
    if let Some(kernel) = kernel {
        return print_answer(&kernel, installed.may_boot(&kernel), &policy);
    }
    let status = installed.status();
    ui::listing(&status.findings)?;
    ui::result(
        &status,
        format!("{}\n\n{}", summary(&status), node_table(&status)),
    )?;
    policy.judge(&status.findings)
}

fn print_answer(kernel: &Kernel, answer: KernelAnswer, policy: &Policy) -> Result<()> {
    let mut findings = Vec::new();
    let (may_boot, text) = match answer {
        KernelAnswer::Yes(targets) => (
            Some(true),
            t!(status_may_boot, targets = targets.iter().join(", "), kernel),
        ),
        KernelAnswer::No(finding) => {
            findings.push(finding);
            (Some(false), t!(status_must_not_boot, kernel))
        }
        KernelAnswer::DriverOnHosts => (None, t!(status_boot_host_driver)),
        KernelAnswer::SitesPackages => (None, t!(status_boot_sites_packages, kernel)),
    };
    ui::listing(&findings)?;
    ui::result(json!({"kernel": kernel, "may_boot": may_boot}), text)?;
    policy.judge(&findings)
}

fn summary(status: &Status) -> String {
    let release = t!(
        status_release,
        release = status.release,
        namespace = status.namespace,
        revision = status.revision.iter().join("")
    );
    let covers = status
        .targets
        .iter()
        .map(|target| format!("{target} {}", target.kernels.iter().join(" ")))
        .join("\n");
    let last_run = if status.settled {
        t!(status_ended_well)
    } else {
        t!(status_did_not_end)
    };
    let way_back = match (&status.previous, status.adopted_revision) {
        (Some(bundle), _) => t!(
            status_previous_bundle,
            bundle = bundle.name,
            operator = bundle.operator
        ),
        (None, Some(revision)) => t!(status_adopted_revision, revision),
        (None, None) => t!(status_no_way_back),
    };
    table([
        [t!(status_row_release), release],
        [
            t!(status_row_bundle),
            format!("{} ({})", status.bundle.name, status.bundle.lock.short()),
        ],
        [t!(status_row_operator), status.operator.to_string()],
        [
            t!(status_row_driver),
            status
                .driver
                .clone()
                .unwrap_or_else(|| t!(status_driver_on_hosts)),
        ],
        [t!(status_row_registry), status.registry.to_string()],
        [t!(status_row_covers), covers],
        [t!(status_row_last_run), last_run],
        [t!(status_row_rollback), way_back],
        [
            t!(status_row_state),
            status.not_ready.clone().unwrap_or_else(|| t!(status_ready)),
        ],
    ])
}

fn node_table(status: &Status) -> String {
    let mut rows = vec![[
        t!(status_column_node),
        t!(status_column_kernel),
        t!(status_column_covered),
        t!(status_column_stage),
    ]];
    for node in &status.nodes {
        let covered = if node.covered {
            t!(status_covered)
        } else {
            t!(status_not_covered)
        };
        rows.push([
            node.name.clone(),
            node.kernel.clone(),
            covered,
            node.stage.clone(),
        ]);
    }
    table(rows)
}
