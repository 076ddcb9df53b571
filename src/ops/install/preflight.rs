//! The checks before an install that change nothing. Those that need a pod are in `probe`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::found::Found;
use super::job::Rendered;
use super::ownership;
use crate::catalog::gpu_names::Family;
use crate::catalog::{Version, systems};
use crate::compat::Stack;
use crate::component::gpu_operator::checks;
use crate::component::gpu_operator::install::plan::InstallPlan;
use crate::component::gpu_operator::nodes;
use crate::component::gpu_operator::nodes::nearest_plan;
use crate::component::gpu_operator::repo_config;
use crate::diagnose::checklist::Checklist;
use crate::error::Result;
use crate::facts::Node;
use crate::facts::host::NodeRole;
use crate::finding::Finding;
use crate::format::Lock;
use crate::format::lock::{LockedImage, Role};
use crate::kube::{crd, named};
use crate::object::own;
use crate::text::join;

const CONFIG_MAP_KEYS: [&str; 3] = [
    "driver.repoConfig.configMapName",
    "driver.certConfig.name",
    "driver.kernelModuleConfig.name",
];
const RIGHTS: [[&str; 3]; 6] = [
    [
        "create",
        "apiextensions.k8s.io",
        "customresourcedefinitions",
    ],
    ["create", "rbac.authorization.k8s.io", "clusterrolebindings"],
    ["create", "apps", "daemonsets"],
    ["create", "", "namespaces"],
    ["create", "", "pods"],
    ["patch", "", "nodes"],
];

/// What is in the way of the release itself. These are never skipped.
pub async fn conflicts(rendered: &Rendered, found: &Found<'_>) -> Result<Vec<Finding>> {
    let design = &rendered.design;
    let (cluster, namespace, mut findings) = (found.cluster, found.cluster.namespace(), Vec::new());
    let ours = Some((cluster.access.release.clone(), namespace.into()));
    if let Some(policy) = found
        .snapshot
        .policy
        .as_ref()
        .filter(|policy| policy.release != ours)
    {
        let (release, namespace) = policy.release.clone().unwrap_or(("?".into(), "?".into()));
        findings.push(
            Finding::of("operator-elsewhere")
                .with("release", release)
                .with("namespace", namespace),
        );
    }
    let is_absent = async |kind: &str, name: &str| {
        let is_made = rendered
            .release
            .iter()
            .chain(&design.objects)
            .any(|object| object["kind"] == kind && object["metadata"]["name"] == name);
        Ok::<_, crate::error::Error>(
            !name.is_empty()
                && !is_made
                && cluster
                    .find(&named("v1", kind, Some(namespace), name))
                    .await?
                    .is_none(),
        )
    };
    for key in CONFIG_MAP_KEYS
        .into_iter()
        .filter(|_| design.plan.active("driver").is_some())
    {
        let name = design.plan.text(key);
        if !(name.starts_with(repo_config::CONFIG_MAP) && design.package_source.is_some())
            && is_absent("ConfigMap", name).await?
        {
            findings.push(
                Finding::of("config-map-missing")
                    .with("name", name)
                    .with("namespace", namespace)
                    .with("key", key),
            );
        }
    }
    for name in &design.pods.pull_secrets {
        if is_absent("Secret", name).await? {
            findings.push(
                Finding::of("pull-secret-absent")
                    .with("name", name)
                    .with("namespace", namespace),
            );
        }
    }
    findings.extend(
        ownership::findings(
            &[design.all_objects()?, rendered.pools.clone()].concat(),
            cluster,
        )
        .await?,
    );
    Ok(findings)
}

pub async fn of_cluster(design: &InstallPlan, found: &Found<'_>) -> Result<Checklist> {
    let (cluster, mut list) = (found.cluster, Checklist::default());
    let mut lacking = Vec::new();
    for [verb, group, resource] in RIGHTS {
        lacking.extend(
            (!cluster.may(verb, group, resource).await?).then(|| format!("{verb} {resource}")),
        );
    }
    list.add(
        "permissions",
        None,
        "",
        (!lacking.is_empty())
            .then(|| Finding::of("permission-lacking").with("action", lacking.join(", "))),
    );

    let name = "clusterpolicies.nvidia.com";
    let stale =
        cluster.find(&crd(name)).await?.and_then(
            |live| match live["metadata"]["deletionTimestamp"] {
                Value::Null => (found.snapshot.policy.is_none() && !own::is_ours(&live))
                    .then(|| Finding::of("crds-left-over")),
                _ => Some(Finding::of("crd-terminating")),
            },
        );
    list.add(
        "CRDs",
        None,
        "",
        stale.map(|finding| finding.with("name", name)),
    );
    let plugins = if design.plan.active("devicePlugin").is_some() {
        cluster.foreign_plugins().await?
    } else {
        Vec::new()
    };
    list.add(
        "other plugins",
        None,
        "",
        plugins
            .iter()
            .map(|name| Finding::of("plugin-elsewhere").with("name", name)),
    );
    let stack = Stack {
        operator: Some(design.plan.operator),
        kubernetes: cluster.version.parse().ok(),
        ..Stack::default()
    };
    list.add("Kubernetes", None, &cluster.version, checks::doubts(&stack));
    Ok(list)
}

fn duties(node: &Node, design: &InstallPlan, lock: &Lock) -> NodeRole {
    let plan = nearest_plan(node, &design.coverage.plans);
    let is_managed = |key: &str, label: &str| {
        plan.active(key).is_some() && node.deploy_label(label) != Some("false")
    };
    let until = plan
        .target
        .os
        .as_ref()
        .and_then(systems::find)
        .and_then(|system| system.host_repo_until);
    NodeRole {
        driver: is_managed("driver", "driver"),
        builds_driver: plan.builds_driver(),
        toolkit: is_managed("toolkit", "container-toolkit") || plan.is_on("gpuCluster.deployCR"),
        mounts_subscription: plan.builds_driver()
            && until.is_some_and(|until| plan.operator < until)
            && !node.runtime.starts_with("cri-o"),
        image_bytes: lock
            .images
            .iter()
            .filter(|locked| locked.role == Role::Upstream)
            .map(LockedImage::size)
            .sum(),
    }
}

/// No I/O.
pub fn of_nodes(design: &InstallPlan, lock: &Lock, nodes: &[Node]) -> Checklist {
    let (mut list, mut mismatches) = (Checklist::default(), BTreeMap::<_, Vec<_>>::new());
    nodes::check(nodes, &design.coverage)
        .into_iter()
        .for_each(|finding| {
            mismatches
                .entry(finding.node.clone())
                .or_default()
                .push(finding)
        });
    let any_has_gpu = nodes.iter().any(Node::has_gpu);
    if !nodes.is_empty() && nodes.iter().all(|node| node.host.is_some()) {
        let count = nodes.iter().filter(|node| node.has_gpu()).count();
        list.add(
            "GPU nodes",
            None,
            count,
            (!any_has_gpu).then(|| Finding::of("no-gpu-seen")),
        );
    }
    // Most nodes are alike, and judging a kind of node costs more than looking it up.
    let mut judged = BTreeMap::new();
    for node in nodes::candidates(nodes) {
        let name = Some(node.name.as_str());
        let seen = format!("{} {} {}", join(node.os(), ""), node.kernel, node.arch);
        list.add(
            "OS and kernel",
            name,
            seen,
            mismatches
                .remove(&Some(node.name.clone()))
                .unwrap_or_default(),
        );
        let kind = (
            node.label("nvidia.com/gpu.product"),
            node.host.as_ref().map(|host| &host.gpus),
            &node.runtime,
        );
        let (models, of_gpus, of_runtime) = judged.entry(kind).or_insert_with(|| {
            let (models, operator) = (node.models(), Some(design.plan.operator));
            let stack = Stack {
                os: None,
                kernels: Vec::new(),
                operator: None,
                ..checks::stack(&design.coverage.plans.first, &design.usage, &models)
            };
            let layout = design.usage.mig.iter().filter(|_| {
                models
                    .iter()
                    .flat_map(|family| &family.gpus)
                    .any(|gpu| !gpu.product.mig.is_empty())
            });
            let of_gpus = [
                checks::doubts(&stack),
                layout.flat_map(|layout| layout.check(&models)).collect(),
            ]
            .concat();
            // The toolkit's faults are among the design's own findings.
            let runtime = Stack {
                operator,
                containerd: node.containerd(),
                toolkit: Some(Version::FAULTLESS),
                ..Stack::default()
            };
            (
                join(models.iter().map(Family::title), ", "),
                of_gpus,
                checks::doubts(&runtime),
            )
        });
        match models.is_empty() {
            true => list.skip("GPU and driver", name, "no GPU model is known"),
            false => list.add("GPU and driver", name, models, of_gpus.clone()),
        }
        list.add("runtime", name, &node.runtime, of_runtime.clone());
        match &node.host {
            Some(host) if node.has_gpu() || !any_has_gpu => {
                list.add("host", name, "", host.obstacles(duties(node, design, lock)))
            }
            Some(_) => list.skip("host", name, "it has no GPU"),
            None => list.skip("host", name, "the probe did not run"),
        }
        if node
            .host
            .as_ref()
            .is_some_and(|host| host.secure_boot.is_none())
        {
            list.skip("Secure Boot", name, "efivars is not mounted");
        }
    }
    list
}
