//! One part of a MIG layout: some of a node's GPUs, and the instances that each of them is divided into.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::MAX_GPUS;
use crate::catalog::gpus;
use crate::catalog::gpus::Gpu;

/// No GPU has more compute slices than this, and so none has more instances.
const MAX_INSTANCES: u32 = 7;

/// A group is written as `0-3=3g.48gb:1,2g.24gb:2`.
#[derive(Debug, Clone, PartialEq)]
pub struct Group {
    /// An empty list means all of a node's GPUs.
    pub indexes: Vec<u32>,
    /// An empty list means no MIG.
    pub instances: Vec<Instances>,
}

/// These are the instances of one profile on one GPU.
#[derive(Debug, Clone, PartialEq)]
pub struct Instances {
    pub profile: String,
    /// Only a lone profile may have no count, and then it fills the GPU.
    count: Option<u32>,
}

/// A profile such as `3g.48gb` has this size.
struct Size {
    compute_slices: u32,
    gigabytes: u32,
}

impl Size {
    fn of(profile: &str) -> Option<Self> {
        let (compute_slices, rest) = profile.split_once("g.")?;
        let (gigabytes, suffix) = rest.split_once("gb")?;
        if !suffix
            .chars()
            .all(|c| c.is_ascii_lowercase() || "+-.".contains(c))
        {
            return None;
        }
        Some(Self {
            compute_slices: compute_slices.parse().ok()?,
            gigabytes: gigabytes.parse().ok()?,
        })
    }
}

/// This is the part of a GPU that no instance has taken yet.
struct FreeSlices {
    compute: u32,
    memory: u32,
    gigabytes_per_slice: u32,
}

impl FreeSlices {
    /// Returns all slices of a GPU, or None if it has no MIG.
    fn of(gpu: &Gpu) -> Option<Self> {
        let sizes: Vec<Size> = gpu
            .product
            .mig
            .iter()
            .filter_map(|profile| Size::of(profile))
            .collect();
        // The profile with at least nine tenths of the memory is the whole GPU.
        let whole = sizes.iter().find(|size| {
            gpu.product
                .memory
                .is_some_and(|all| size.gigabytes * 10 >= all * 9)
        });
        let compute = whole.map_or(MAX_INSTANCES, |size| size.compute_slices);
        Some(Self {
            compute,
            memory: compute.next_power_of_two(),
            gigabytes_per_slice: sizes.iter().map(|size| size.gigabytes).min()?,
        })
    }

    /// Takes the slices for some instances. Returns how many instances that is, or None if they do not fit.
    fn take(&mut self, instances: &Instances) -> Option<u32> {
        let size = Size::of(&instances.profile)?;
        let memory_slices =
            (size.gigabytes + self.gigabytes_per_slice / 2) / self.gigabytes_per_slice;
        // One instance takes all the media engines.
        let limit = if instances.profile.contains("+me") {
            1
        } else {
            MAX_INSTANCES
        };
        let most = limit
            .min(self.compute / size.compute_slices)
            .min(self.memory / memory_slices);
        let count = instances.count.unwrap_or(most);
        if !(1..=most).contains(&count) {
            return None;
        }
        self.compute -= count * size.compute_slices;
        self.memory -= count * memory_slices;
        Some(count)
    }
}

impl Group {
    /// Reads a group that is in lower case and has no blanks.
    pub fn parse(text: &str) -> Option<Self> {
        let (ranges, instances) = text.split_once('=').unwrap_or(("", text));
        let mut indexes = Vec::new();
        for range in ranges.split(',').filter(|range| !range.is_empty()) {
            indexes.extend(parse_range(range)?);
        }
        let instances = match instances.trim_start_matches("all-") {
            "none" | "disabled" => Vec::new(),
            listed => listed
                .split(',')
                .map(parse_instances)
                .collect::<Option<_>>()?,
        };
        Some(Self {
            indexes,
            instances: summed(instances),
        })
    }

    /// Says whether the GPU at this index of a node is in the group.
    pub fn includes(&self, index: u32) -> bool {
        self.indexes.is_empty() || self.indexes.contains(&index)
    }

    /// Returns how many of each profile this GPU gets, or None if they do not fit. Where instances lie on the GPU is
    /// not checked.
    pub fn counts_on(&self, gpu: &Gpu) -> Option<BTreeMap<&str, u32>> {
        let mut counts = BTreeMap::new();
        if self.instances.is_empty() {
            return Some(counts);
        }
        let mut free = FreeSlices::of(gpu)?;
        for instances in &self.instances {
            if !gpu.product.mig.contains(&instances.profile) {
                return None;
            }
            counts.insert(instances.profile.as_str(), free.take(instances)?);
        }
        Some(counts)
    }

    /// Returns the group's entries in the configuration of mig-parted.
    pub fn entries(&self) -> Vec<Value> {
        match &self.instances[..] {
            [] => vec![json!({"devices": self.devices(), "mig-enabled": false})],
            [Instances { count: None, .. }] => self.entries_by_model(),
            counted => {
                let counts: BTreeMap<_, _> = counted
                    .iter()
                    .map(|instances| (&instances.profile, instances.count))
                    .collect();
                vec![self.entry(&json!(counts))]
            }
        }
    }

    /// How many instances fill a GPU depends on the model, so each count gets an entry for its device ids.
    fn entries_by_model(&self) -> Vec<Value> {
        let mut ids_by_counts = BTreeMap::<_, Vec<String>>::new();
        for gpu in gpus::all() {
            if let Some(counts) = self.counts_on(&gpu) {
                let id = format!("0x{}10DE", gpu.id.to_uppercase());
                ids_by_counts.entry(counts).or_default().push(id);
            }
        }
        let mut entries = Vec::new();
        for (counts, ids) in ids_by_counts {
            let mut entry = self.entry(&json!(counts));
            entry["device-filter"] = json!(ids);
            entries.push(entry);
        }
        entries
    }

    fn entry(&self, counts: &Value) -> Value {
        json!({"devices": self.devices(), "mig-enabled": true, "mig-devices": counts})
    }

    fn devices(&self) -> Value {
        if self.indexes.is_empty() {
            json!("all")
        } else {
            json!(self.indexes)
        }
    }
}

/// Reads `2` or `0-3`.
fn parse_range(text: &str) -> Option<RangeInclusive<u32>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let first: u32 = first.parse().ok()?;
    let last: u32 = last.parse().ok()?;
    if first > last || last >= MAX_GPUS {
        return None;
    }
    Some(first..=last)
}

/// Reads `1g.12gb` or `1g.12gb:2`.
fn parse_instances(text: &str) -> Option<Instances> {
    let (profile, count) = match text.split_once(':') {
        Some((profile, count)) => (profile, Some(count.parse().ok()?)),
        None => (text, None),
    };
    if Size::of(profile).is_none()
        || count.is_some_and(|count| !(1..=MAX_INSTANCES).contains(&count))
    {
        return None;
    }
    Some(Instances {
        // A resource's name has a dot where the profile has a plus.
        profile: profile.replace("gb.me", "gb+me"),
        count,
    })
}

/// Adds up the counts of each profile. In a list of several, a profile with no count is one instance.
fn summed(listed: Vec<Instances>) -> Vec<Instances> {
    if listed.len() <= 1 {
        return listed;
    }
    let mut sums: Vec<Instances> = Vec::new();
    for Instances { profile, count } in listed {
        let count = count.unwrap_or(1);
        match sums.iter_mut().find(|sum| sum.profile == profile) {
            Some(sum) => sum.count = sum.count.map(|so_far| so_far + count),
            None => sums.push(Instances {
                profile,
                count: Some(count),
            }),
        }
    }
    sums
}
