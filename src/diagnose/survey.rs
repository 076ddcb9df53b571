//! From nodes to a site file's contents, with no name or address of theirs.

use crate::component::gpu_operator::nodes::candidates;
use crate::component::gpu_operator::runtime::recognise;
use crate::facts::Node;
use crate::format::profile::Profile;
use crate::text::{count, unique};

/// With what could not be seen.
pub fn describe(nodes: &[Node]) -> (Profile, Vec<String>) {
    let mut nodes = candidates(nodes);
    let gpus_are_known = nodes.iter().any(|node| node.has_gpu());
    nodes.retain(|node| node.has_gpu() || !gpus_are_known);
    let kernels = nodes.iter().flat_map(|node| {
        [&node.kernel]
            .into_iter()
            .chain(node.host.iter().flat_map(|host| &host.newer_kernels))
    });
    let runtime = |node: &&Node| {
        let name = recognise(node)
            .map(|runtime| runtime.name.clone())
            .filter(|name| name != "containerd");
        name.into_iter().chain(
            node.containerd()
                .map(|version| format!("containerd {version}")),
        )
    };
    let oldest = nodes
        .iter()
        .filter_map(|node| node.kubelet.parse::<crate::catalog::Dotted>().ok())
        .min();
    let mut site = Profile {
        os: unique(nodes.iter().filter_map(|node| node.os())),
        kernels: unique(kernels.filter_map(|kernel| kernel.parse().ok())),
        arch: unique(nodes.iter().filter_map(|node| node.arch.parse().ok())),
        kubernetes: oldest.and_then(|version| {
            format!("{}.{}", version.major(), version.series().1)
                .parse()
                .ok()
        }),
        runtimes: unique(nodes.iter().flat_map(runtime)),
        ..Profile::default()
    };
    let mut seen = std::collections::BTreeMap::new();
    let mut models = |node: &Node| {
        let key = (
            node.label("nvidia.com/gpu.product").map(str::to_owned),
            node.host.as_ref().map(|host| host.gpus.clone()),
        );
        seen.entry(key).or_insert_with(|| node.models()).clone()
    };
    let models: Vec<_> = nodes.iter().map(|node| models(node)).collect();
    site.usage.gpus = unique(models.concat());

    let lacking = |what: &str, number: usize| {
        (number > 0).then(|| format!("{what}, on {}", count(number, "node")))
    };
    let unseen = [
        (!gpus_are_known).then(|| "which nodes have GPUs, so all that may are described".into()),
        lacking(
            "the GPU model",
            models.iter().filter(|models| models.is_empty()).count(),
        ),
        lacking(
            "the OS",
            nodes.iter().filter(|node| node.os().is_none()).count(),
        ),
        lacking(
            "kernels that are installed and not yet booted",
            nodes.iter().filter(|node| node.host.is_none()).count(),
        ),
        site.kubernetes
            .is_none()
            .then(|| "Kubernetes and its runtime".into()),
    ];
    (site, unseen.into_iter().flatten().collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::host::Host;

    #[test]
    fn only_gpu_nodes_are_described_and_none_is_named() {
        let host = Host {
            gpus: vec!["2329".into(); 8],
            newer_kernels: vec!["6.8.0-45-generic".into()],
            ..Host::default()
        };
        let mut nodes = [
            Node {
                kubelet: "v1.31.2+k3s1".into(),
                ..Node::sample("gpu-1.corp", "")
            },
            Node {
                os_image: "Rocky Linux 9.5".into(),
                ..Node::sample("control", "")
            },
        ];
        assert_eq!(describe(&nodes).1.len(), 3);
        crate::facts::add_hosts(
            &mut nodes,
            [
                ("gpu-1.corp".into(), host),
                ("control".into(), Host::default()),
            ]
            .into(),
        );
        let (site, unseen) = describe(&nodes);
        assert_eq!(
            crate::format::site::write(&site, &unseen),
            std::fs::read_to_string("tests/data/formats/site-1.toml").unwrap()
        );
    }
}
