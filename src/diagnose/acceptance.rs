//! Judges what `check` sees of one node.

use std::collections::BTreeMap;

use super::checklist::Checklist;
use crate::component::gpu_operator::features::{DMA_BUF_KERNEL, GPU_RESOURCE};
use crate::facts::Node;
use crate::finding::Finding;
use crate::format::features::GpuFeatures;
use crate::format::mig;
use crate::format::mig::Strategy;
use crate::text::join;

/// Run in the test pod before the test itself, with the same GPU.
pub const LOOK_AROUND: &str = "nvidia-smi -L; echo \"memlock: $(ulimit -l)\"; echo infiniband: $(ls /dev/infiniband); nvidia-smi topo -m; true";
/// From nearest to farthest.
const DISTANCES: [&str; 5] = ["PIX", "PXB", "PHB", "NODE", "SYS"];

/// In the output of `nvidia-smi -L`: its MIG instances or, with none, its GPUs.
pub fn devices_listed(output: &str) -> Option<u64> {
    let count = |kind: &str| {
        let lines = output
            .lines()
            .map(str::trim)
            .filter(|line| line.starts_with(kind) && line.contains("(UUID: "));
        Some(crate::text::unique(lines).len() as u64).filter(|count| *count > 0)
    };
    count("MIG ").or_else(|| count("GPU "))
}

/// In the output of `nvidia-smi topo -m`: how far the first GPU is from its nearest network card.
fn nic_distance(output: &str) -> Option<&'static str> {
    let output = console::strip_ansi_codes(output);
    let mut rows = output
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>())
        .filter(|row| row.first() == Some(&"GPU0"));
    let (heading, gpu) = (rows.next()?, rows.next()?);
    let cells = heading
        .iter()
        .zip(&gpu[1..])
        .filter(|(name, _)| name.starts_with("NIC") || name.starts_with("mlx"));
    cells
        .filter_map(|(_, cell)| DISTANCES.iter().position(|known| known == cell))
        .min()
        .map(|nearest| DISTANCES[nearest])
}

/// What a node with `cards` GPUs should offer.
fn expected(node: &Node, usage: &GpuFeatures, cards: u32) -> Option<BTreeMap<String, u64>> {
    let whole = BTreeMap::from([(GPU_RESOURCE.to_owned(), u64::from(cards))]);
    let mut devices =
        match usage.mig.as_ref().filter(|layout| {
            !layout.is_off() && node.label("nvidia.com/mig.capable") == Some("true")
        }) {
            Some(layout) => layout.devices(node.models().first()?.gpus.first()?, cards)?,
            // Someone else has divided it.
            None if node
                .label(mig::CONFIG_LABEL)
                .is_some_and(|config| config != mig::DISABLED) =>
            {
                return None;
            }
            None => whole,
        };
    if usage.strategy().ok()? != Some(Strategy::Mixed) {
        devices = [(GPU_RESOURCE.into(), devices.values().sum())].into();
    }
    // Sharing that was set up through values shows only in this label.
    let labelled = node
        .label("nvidia.com/gpu.replicas")
        .and_then(|replicas| replicas.parse().ok());
    devices
        .values_mut()
        .for_each(|count| *count *= u64::from(usage.time_slicing.or(labelled).unwrap_or(1).max(1)));
    Some(devices)
}

pub fn allocatable(list: &mut Checklist, node: &Node, usage: &GpuFeatures, cards: Option<u32>) {
    let show = |devices: &BTreeMap<String, u64>| {
        if devices.is_empty() {
            "0".into()
        } else {
            join(
                devices
                    .iter()
                    .map(|(name, count)| format!("{count} {name}")),
                ", ",
            )
        }
    };
    let on_bus = node
        .host
        .as_ref()
        .map(|host| host.gpus.len() as u32)
        .filter(|count| *count > 0);
    let (name, found) = (Some(node.name.as_str()), show(&node.gpus));
    let differs = |wanted: String| {
        Finding::of("allocatable-differs")
            .with("found", &found)
            .with("expected", wanted)
    };
    let renamed: BTreeMap<_, _> = node
        .gpus
        .iter()
        .map(|(name, count)| (name.trim_end_matches(".shared").to_owned(), *count))
        .collect();
    match cards.or(on_bus).map(|cards| expected(node, usage, cards)) {
        Some(Some(wanted)) => list.add(
            "allocatable",
            name,
            &found,
            (wanted != renamed).then(|| differs(show(&wanted))),
        ),
        _ if node.gpus.is_empty() => list.add("allocatable", name, &found, [differs(">0".into())]),
        Some(None) => list.skip(
            "allocatable",
            name,
            format!("{found}; what its MIG layout should give is not known"),
        ),
        None => list.skip(
            "allocatable",
            name,
            format!("{found}; give --expect-gpus to compare"),
        ),
    }
    if let Some(layout) = usage
        .mig
        .as_ref()
        .filter(|_| node.label("nvidia.com/mig.capable") == Some("true"))
    {
        let [config, state] =
            [mig::CONFIG_LABEL, mig::STATE_LABEL].map(|key| node.label(key).unwrap_or("-"));
        let wrong = Finding::of("mig-not-applied")
            .with("layout", layout)
            .with("found", format!("{config}, {state}"));
        list.add(
            "MIG layout",
            name,
            layout,
            (config != layout.label() || state != "success").then_some(wrong),
        );
    }
}

pub fn rdma_resource(node: &Node) -> Option<&String> {
    node.other_resources.iter().find(|name| {
        ["rdma", "mlnx", "mellanox", "hca", "hostdev", "roce"]
            .iter()
            .any(|word| name.contains(word))
    })
}

/// `inside` is the output of `LOOK_AROUND`, if the pod ran.
pub fn rdma(list: &mut Checklist, node: &Node, inside: Option<&str>) {
    let name = Some(node.name.as_str());
    if let Some(host) = &node.host {
        let has_dma_buf = host.driver_is_open
            && host
                .kernel
                .parse::<crate::catalog::Kernel>()
                .is_ok_and(|kernel| kernel.series() >= Some(DMA_BUF_KERNEL));
        let way = [
            (
                host.has_module("nvidia_peermem") || host.has_module("nv_peer_mem"),
                "peermem",
            ),
            (has_dma_buf, "DMA-BUF"),
        ];
        let way = join(
            way.into_iter().filter_map(|(has, way)| has.then_some(way)),
            ", ",
        );
        list.add(
            "GPUDirect",
            name,
            &way,
            way.is_empty().then(|| Finding::of("rdma-no-way")),
        );
        let active = host
            .rdma_ports
            .values()
            .filter(|is_active| **is_active)
            .count();
        let down = Finding::of("rdma-ports-down").with("ports", host.rdma_ports.len());
        list.add(
            "RDMA ports",
            name,
            format!("{active} of {} active", host.rdma_ports.len()),
            (active == 0).then_some(down),
        );
    } else {
        ["GPUDirect", "RDMA ports"]
            .into_iter()
            .for_each(|check| list.skip(check, name, "the probe did not run"));
    }
    let resource = rdma_resource(node);
    list.add(
        "RDMA resource",
        name,
        join(resource, ""),
        resource
            .is_none()
            .then(|| Finding::of("rdma-plugin-absent")),
    );
    let line = |label: &str| {
        inside?
            .lines()
            .find_map(|line| Some(line.strip_prefix(label)?.trim()))
    };
    match line("infiniband:") {
        Some(devices) => list.add(
            "RDMA devices",
            name,
            devices,
            (!devices.contains("uverbs")).then(|| Finding::of("rdma-devices-absent")),
        ),
        None => list.skip("RDMA devices", name, "the pod did not run"),
    }
    match line("memlock:") {
        Some(limit) => list.add(
            "memlock",
            name,
            limit,
            (limit != "unlimited").then(|| Finding::of("memlock-limited").with("limit", limit)),
        ),
        None => list.skip("memlock", name, "the pod did not run"),
    }
    match inside.and_then(nic_distance) {
        Some(distance) => list.add(
            "GPU to NIC",
            name,
            distance,
            (distance == "SYS").then(|| Finding::of("nic-far")),
        ),
        None => list.skip("GPU to NIC", name, "nvidia-smi showed no network card"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::host::Host;
    use crate::finding::names;

    const INSIDE: &str = "GPU 0: NVIDIA H20 (UUID: GPU-1)\nmemlock: 8192\ninfiniband: rdma_cm uverbs0\n\
                          \t\x1b[4mGPU0\tNIC0\tNIC1\tCPU Affinity\tNUMA Affinity\x1b[0m\nGPU0\t X \tSYS\tPXB\t0-47\t0\nNIC0\tSYS\t X \tSYS\n";

    #[test]
    fn the_output_of_nvidia_smi_is_read() {
        assert_eq!(
            (devices_listed(INSIDE), nic_distance(INSIDE)),
            (Some(1), Some("PXB"))
        );
        assert_eq!(
            devices_listed(
                "GPU 0: A (UUID: GPU-1)\n  MIG 1g.12gb Device 0: (UUID: MIG-1)\n  MIG 1g.12gb Device 1: (UUID: MIG-2)"
            ),
            Some(2)
        );
        assert_eq!(
            (
                devices_listed("No devices were found"),
                nic_distance("\tGPU0\tCPU Affinity\nGPU0\t X \t0-7")
            ),
            (None, None)
        );
    }

    #[test]
    fn the_count_follows_the_cards_the_layout_and_the_sharing() {
        let host = Some(Host {
            gpus: vec!["2329".into(); 8],
            ..Host::default()
        });
        let node = Node {
            host,
            ..Node::sample("a", "nvidia.com/mig.capable=true")
        };
        let usage = |text: &str| crate::format::profile::parse(text).unwrap().usage;
        assert_eq!(
            expected(&node, &usage("time_slicing=4"), 8),
            Some([(GPU_RESOURCE.into(), 32)].into())
        );
        assert_eq!(
            expected(&node, &usage("mig='1g.12gb'"), 8),
            Some([(GPU_RESOURCE.into(), 56)].into())
        );
        assert_eq!(
            expected(&node, &usage("mig='3g.48gb'\nmig_strategy='mixed'"), 8),
            Some([("nvidia.com/mig-3g.48gb".into(), 16)].into())
        );
        let mut list = Checklist::default();
        allocatable(
            &mut list,
            &Node {
                gpus: [(GPU_RESOURCE.into(), 7)].into(),
                ..node
            },
            &GpuFeatures::default(),
            None,
        );
        assert_eq!(names(&list.findings), ["allocatable-differs"]);
    }

    #[test]
    fn rdma_needs_a_way_a_port_and_locked_memory() {
        let host = Host {
            driver_is_open: true,
            kernel: "6.8.0-40-generic".into(),
            rdma_ports: [("mlx5_0/1".into(), true)].into(),
            ..Host::default()
        };
        let mut list = Checklist::default();
        rdma(
            &mut list,
            &Node {
                host: Some(host),
                other_resources: vec!["rdma/ib".into()],
                ..Node::sample("a", "")
            },
            Some(INSIDE),
        );
        assert_eq!(names(&list.findings), ["memlock-limited"]);
    }
}
