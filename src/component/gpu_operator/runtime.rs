//! Which container runtime the GPU nodes have, and whether the toolkit suits it.

use std::collections::BTreeMap;

use super::nodes::candidates;
use super::resolve::ResolvedChart;
use crate::catalog::Version;
use crate::catalog::runtimes::{RUNTIMES, Runtime, ToolkitFault};
use crate::facts::Node;
use crate::finding::Finding;
use crate::text::join;

pub fn recognise(node: &Node) -> Option<&'static Runtime> {
    RUNTIMES.runtime.iter().find(|runtime| {
        let unmarked = runtime.kubelet_marks.is_empty() && runtime.label_marks.is_empty();
        let marked = runtime
            .kubelet_marks
            .iter()
            .any(|mark| node.kubelet.contains(mark))
            || runtime
                .label_marks
                .iter()
                .any(|mark| node.labels.contains_key(mark));
        node.runtime.split("://").next() == Some(&runtime.engine) && (unmarked || marked)
    })
}

fn toolkit_variable<'a>(plan: &'a ResolvedChart, name: &str) -> Option<&'a str> {
    plan.effective["toolkit"]["env"]
        .as_array()?
        .iter()
        .find(|variable| variable["name"] == name)?["value"]
        .as_str()
}

/// `chosen` is `--runtime`, which wins over what the nodes say.
pub fn detect(
    nodes: &[Node],
    chosen: Option<&'static Runtime>,
    plan: &ResolvedChart,
) -> (Option<&'static Runtime>, Vec<Finding>) {
    let mut nodes = candidates(nodes);
    let gpus_are_known = nodes.iter().any(|node| node.has_gpu());
    nodes.retain(|node| node.has_gpu() || !gpus_are_known);
    let found: BTreeMap<&str, &'static Runtime> = nodes
        .iter()
        .filter_map(|node| recognise(node))
        .map(|runtime| (runtime.name.as_str(), runtime))
        .collect();
    let runtime = chosen.or_else(|| {
        found
            .values()
            .copied()
            .max_by_key(|runtime| runtime.engine == "containerd")
    });
    // With NRI the toolkit leaves the runtime's configuration alone.
    let Some(toolkit) = plan
        .active("toolkit")
        .filter(|_| !plan.is_on("cdi.nriPluginEnabled"))
    else {
        return (runtime, Vec::new());
    };
    let Some(runtime) = runtime else {
        return (None, vec![Finding::of("runtime-unknown")]);
    };

    let mut findings = Vec::new();
    if found.len() > 1 && chosen.is_none() {
        findings.push(Finding::of("runtimes-mixed").with("runtimes", join(found.keys(), ", ")));
    }
    if let Some(path) =
        toolkit_variable(plan, "CONTAINERD_CONFIG").filter(|path| path.ends_with(".tmpl"))
    {
        findings.push(
            Finding::of("toolkit-template")
                .with("path", path)
                .with("runtime", &runtime.name),
        );
    }
    let Some(version) = toolkit.named.tag.as_deref().and_then(Version::leading) else {
        return (Some(runtime), findings);
    };
    for fault in RUNTIMES
        .toolkit_fault
        .iter()
        .filter(|fault| applies(fault, version, runtime))
    {
        let finding = |name: String| {
            Finding::of(&fault.finding)
                .with("toolkit", version)
                .with("runtime", name)
                .with("use", &fault.instead)
        };
        let Some(since) = fault.engine_since else {
            findings.push(finding(runtime.name.clone()));
            continue;
        };
        for node in &nodes {
            let engine = node
                .runtime
                .split_once("://")
                .filter(|(engine, _)| *engine == runtime.engine);
            if engine
                .and_then(|(_, version)| Version::leading(version))
                .is_some_and(|version| version >= since)
            {
                findings.push(finding(node.runtime.replace("://", " ")).on(&node.name));
            }
        }
    }
    (Some(runtime), findings)
}

fn applies(fault: &ToolkitFault, toolkit: Version, runtime: &Runtime) -> bool {
    toolkit.within(fault.since, fault.before)
        && fault
            .engine
            .as_ref()
            .is_none_or(|engine| *engine == runtime.engine)
        && (fault.runtimes.is_empty() || fault.runtimes.contains(&runtime.name))
}

/// The RuntimeClass that the operator creates, unless it works without one.
pub fn runtime_class(plan: &ResolvedChart) -> Option<&str> {
    let name = Some(plan.text("operator.runtimeClass"))
        .filter(|name| !name.is_empty())
        .unwrap_or("nvidia");
    (!plan.is_on("cdi.nriPluginEnabled") && !plan.is_on("gpuCluster.deployCR")).then_some(name)
}

/// Whether a pod gets its GPU only by naming the RuntimeClass. CRI-O and Docker have no such handler.
pub fn pods_need_class(plan: &ResolvedChart, runtime: Option<&Runtime>) -> bool {
    let Some(runtime) = runtime.filter(|runtime| runtime.engine == "containerd") else {
        return false;
    };
    let injected_by_cdi = plan.is_on("cdi.enabled") && !runtime.needs_runtime_class;
    let not_default = ["CONTAINERD_SET_AS_DEFAULT", "NVIDIA_RUNTIME_SET_AS_DEFAULT"]
        .iter()
        .any(|name| toolkit_variable(plan, name) == Some("false"));
    !injected_by_cdi
        && (runtime.needs_runtime_class || not_default || plan.active("toolkit").is_none())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::component::gpu_operator::resolve::tests::plan;
    use crate::finding::names;

    fn node(kubelet: &str, runtime: &str, labels: &str) -> Node {
        Node {
            kubelet: kubelet.into(),
            runtime: runtime.into(),
            ..Node::sample("a", labels)
        }
    }

    #[test]
    fn each_runtime_is_recognised_and_the_broken_toolkit_refused() {
        let (own, pinned) = (
            plan("v24.9.0", ""),
            plan("v24.9.0", "toolkit.version=v1.17.8-ubuntu20.04"),
        );
        for (node, name, needs_class, refusal) in [
            (
                node("v1.31.2", "containerd://1.7.23", ""),
                "containerd",
                false,
                vec![],
            ),
            (
                node("v1.33.0", "containerd://2.0.5", ""),
                "containerd",
                false,
                vec!["toolkit-containerd-2"],
            ),
            (
                node("v1.31.2+k3s1", "containerd://1.7.23-k3s2", ""),
                "k3s",
                true,
                vec!["toolkit-breaks-runtime"],
            ),
            (
                node("v1.31.2+rke2r1", "containerd://1.7.23-k3s2", ""),
                "rke2",
                true,
                vec!["toolkit-breaks-runtime"],
            ),
            (
                node("v1.31.2+k0s", "containerd://1.7.23", ""),
                "k0s",
                true,
                vec!["toolkit-breaks-runtime"],
            ),
            (
                node("v1.31.2", "containerd://1.6.28", "microk8s.io/cluster=true"),
                "microk8s",
                false,
                vec!["toolkit-breaks-runtime"],
            ),
            (
                node("v1.31.2", "cri-o://1.31.1", ""),
                "cri-o",
                false,
                vec![],
            ),
            (
                node("v1.31.2+k3s1", "docker://27.3.1", ""),
                "docker",
                false,
                vec![],
            ),
        ] {
            let nodes = [node];
            let (runtime, findings) = detect(&nodes, None, &own);
            assert_eq!(
                (runtime.unwrap().name.as_str(), names(&findings)),
                (name, refusal)
            );
            assert_eq!(pods_need_class(&pinned, runtime), needs_class, "{name}");
            assert!(detect(&nodes, None, &pinned).1.is_empty(), "{name}");
        }
    }

    #[test]
    fn only_gpu_nodes_decide_once_they_are_known() {
        let plan = plan("v25.3.4", "");
        let nodes = |labels| {
            [
                node("v1.31.2", "containerd://1.7.23", ""),
                node("v1.31.2", "cri-o://1.31.1", labels),
            ]
        };
        assert_eq!(
            names(&detect(&nodes(""), None, &plan).1),
            ["runtimes-mixed"]
        );
        assert_eq!(
            detect(&nodes("nfd/pci-0302_10de.present=true"), None, &plan),
            (Some("crio".parse().unwrap()), vec![])
        );
    }
}
