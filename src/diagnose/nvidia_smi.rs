//! Reads the output of `nvidia-smi`, which may stand among other lines of a pod's log.

use itertools::Itertools;

/// `nvidia-smi topo -m` has these names for the path between two devices, from the nearest to the farthest.
const DISTANCES: [&str; 5] = ["PIX", "PXB", "PHB", "NODE", "SYS"];

/// Counts the MIG instances in the output of `nvidia-smi -L` or, if it has none, the GPUs.
pub fn devices_listed(output: &str) -> Option<u64> {
    for kind in ["MIG ", "GPU "] {
        let count = output
            .lines()
            .map(str::trim)
            .filter(|line| line.starts_with(kind) && line.contains("(UUID: "))
            .unique()
            .count();
        if count > 0 {
            return Some(count as u64);
        }
    }
    None
}

/// Reads from the output of `nvidia-smi topo -m` how far the first GPU is from its nearest network card.
pub fn nic_distance(output: &str) -> Option<&'static str> {
    let output = console::strip_ansi_codes(output);
    // Two lines start with `GPU0`: the heading, whose corner is empty, and that GPU's own row.
    let mut lines = output
        .lines()
        .filter(|line| line.split_whitespace().next() == Some("GPU0"));
    let columns = lines.next()?.split_whitespace();
    let cells = lines.next()?.split_whitespace().skip(1);
    let to_cards: Vec<&str> = columns
        .zip(cells)
        .filter(|(column, _)| column.starts_with("NIC") || column.starts_with("mlx"))
        .map(|(_, cell)| cell)
        .collect();
    DISTANCES
        .into_iter()
        .find(|distance| to_cards.contains(distance))
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// A test pod prints this on a node with one GPU and two network cards.
    pub const POD_OUTPUT: &str = "GPU 0: NVIDIA H20 (UUID: GPU-1)\n\
        memlock: 8192\n\
        infiniband: rdma_cm uverbs0\n\
        \t\x1b[4mGPU0\tNIC0\tNIC1\tCPU Affinity\tNUMA Affinity\x1b[0m\n\
        GPU0\t X \tSYS\tPXB\t0-47\t0\n\
        NIC0\tSYS\t X \tSYS\n";

    #[test]
    fn mig_instances_are_counted_in_place_of_their_gpu() {
        let divided = "GPU 0: A (UUID: GPU-1)\n  MIG 1g.12gb Device 0: (UUID: MIG-1)\n  MIG 1g.12gb Device 1: (UUID: MIG-2)";
        assert_eq!(devices_listed(POD_OUTPUT), Some(1));
        assert_eq!(devices_listed(divided), Some(2));
        assert_eq!(devices_listed("No devices were found"), None);
    }

    #[test]
    fn the_nearest_network_card_gives_the_distance() {
        assert_eq!(nic_distance(POD_OUTPUT), Some("PXB"));
        assert_eq!(nic_distance("\tGPU0\tCPU Affinity\nGPU0\t X \t0-7"), None);
    }
}
