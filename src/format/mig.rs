//! MIG layouts: `1g.12gb`, `3g.48gb:1,2g.24gb:2`, `0-3=1g.12gb;4-7=none`.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::catalog::gpu_names::Family;
use crate::catalog::gpus;
use crate::catalog::gpus::Gpu;
use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::oci::Digest;
use crate::text::{excerpt, join, serde_as_text, unique};

pub const CONFIG_LABEL: &str = "nvidia.com/mig.config";
pub const STATE_LABEL: &str = "nvidia.com/mig.config.state";
pub const NAME_PREFIX: &str = "gpubundle-mig-";
pub const DISABLED: &str = "all-disabled";
const MAX_GPUS: u32 = 64;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    /// Every instance is an nvidia.com/gpu
    Single,
    /// Each profile is a resource of its own
    Mixed,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Layout {
    text: String,
    groups: Vec<Group>,
}

#[derive(Debug, Clone, PartialEq)]
struct Group {
    /// Empty for all of a node's GPUs.
    indexes: Vec<u32>,
    /// Empty for no MIG. A lone profile with no count fills the GPU.
    instances: Vec<(String, Option<u32>)>,
}

/// The compute slices and the gigabytes of a profile.
fn shape(profile: &str) -> Option<(u32, u32)> {
    let (compute, rest) = profile.split_once("g.")?;
    let (memory, suffix) = rest.split_once("gb")?;
    let is_plain = suffix
        .chars()
        .all(|c| c.is_ascii_lowercase() || "+-.".contains(c));
    compute
        .parse()
        .ok()
        .zip(memory.parse().ok())
        .filter(|_| is_plain)
}

impl Group {
    fn parse(text: &str) -> Option<Self> {
        let (indexes, instances) = text.split_once('=').unwrap_or(("", text));
        let range = |range: &str| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
            (first <= last && last < MAX_GPUS).then_some(first..=last)
        };
        let ranges = indexes
            .split(',')
            .filter(|range| !range.is_empty())
            .map(range)
            .collect::<Option<Vec<_>>>()?;
        let instance = |text: &str| {
            let (profile, count) = text
                .split_once(':')
                .map_or((text, None), |(profile, count)| (profile, Some(count)));
            let count = count.map(|count| {
                count
                    .parse()
                    .ok()
                    .filter(|count| (1..=7).contains(count))
                    .ok_or(())
            });
            shape(profile).and(Some((
                profile.replace("gb.me", "gb+me"),
                count.transpose().ok()?,
            )))
        };
        let mut instances = match instances.trim_start_matches("all-") {
            "none" | "disabled" => Vec::new(),
            listed => listed.split(',').map(instance).collect::<Option<_>>()?,
        };
        if instances.len() > 1 {
            let total = |profile: &String| {
                instances
                    .iter()
                    .filter(|other| other.0 == *profile)
                    .map(|other| other.1.unwrap_or(1))
                    .sum()
            };
            instances = unique(
                instances
                    .iter()
                    .map(|(profile, _)| (profile.clone(), Some(total(profile)))),
            );
        }
        Some(Self {
            indexes: ranges.into_iter().flatten().collect(),
            instances,
        })
    }

    /// How many of each profile this GPU gets; None if they do not fit. Where instances lie on the GPU is not checked.
    fn on(&self, gpu: &Gpu) -> Option<BTreeMap<&str, u32>> {
        if self.instances.is_empty() {
            return Some(BTreeMap::new());
        }
        let shapes: Vec<_> = gpu
            .product
            .mig
            .iter()
            .filter_map(|profile| shape(profile))
            .collect();
        let unit = shapes.iter().map(|(_, memory)| *memory).min()?;
        let whole = shapes
            .iter()
            .find(|(_, memory)| gpu.product.memory.is_some_and(|all| memory * 10 >= all * 9));
        let mut compute_left = whole.map_or(7, |(compute, _)| *compute);
        let mut memory_left = compute_left.next_power_of_two();
        let mut counts = BTreeMap::new();
        for (profile, count) in &self.instances {
            let (compute, memory) = shape(profile).filter(|_| gpu.product.mig.contains(profile))?;
            let slices = (memory + unit / 2) / unit;
            // One instance takes all the media engines.
            let most = (compute_left / compute)
                .min(memory_left / slices)
                .min(if profile.contains("+me") { 1 } else { 7 });
            let count = Some(count.unwrap_or(most)).filter(|count| (1..=most).contains(count))?;
            (compute_left, memory_left) =
                (compute_left - count * compute, memory_left - count * slices);
            counts.insert(profile.as_str(), count);
        }
        Some(counts)
    }

    /// Its entries for mig-parted. How many instances fill a GPU depends on the model.
    fn entries(&self) -> Vec<Value> {
        let devices = if self.indexes.is_empty() {
            json!("all")
        } else {
            json!(self.indexes)
        };
        let entry =
            |counts: Value| json!({"devices": devices, "mig-enabled": true, "mig-devices": counts});
        match self.instances[..] {
            [] => vec![json!({"devices": devices, "mig-enabled": false})],
            [(_, None)] => {
                let mut filters = BTreeMap::<_, Vec<_>>::new();
                for (gpu, counts) in gpus::all().filter_map(|gpu| Some((gpu, self.on(&gpu)?))) {
                    filters
                        .entry(counts)
                        .or_default()
                        .push(format!("0x{}10DE", gpu.id.to_uppercase()));
                }
                let filtered = |(counts, filter)| {
                    crate::values::merged(&entry(json!(counts)), &json!({"device-filter": filter}))
                };
                filters.into_iter().map(filtered).collect()
            }
            _ => vec![entry(json!(
                self.instances.iter().cloned().collect::<BTreeMap<_, _>>()
            ))],
        }
    }
}

impl FromStr for Layout {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let text: String = typed.to_lowercase().split_whitespace().collect();
        let groups: Option<Vec<Group>> = text
            .split(';')
            .take(MAX_GPUS as usize)
            .map(Group::parse)
            .collect();
        let is_clear = |groups: &Vec<Group>| {
            let indexes: Vec<_> = groups.iter().flat_map(|group| &group.indexes).collect();
            unique(&indexes).len() == indexes.len()
                && (groups.len() == 1 || groups.iter().all(|group| !group.indexes.is_empty()))
        };
        groups.filter(is_clear).map(|groups| Self { text: text.clone(), groups }).ok_or_else(|| {
            Error::usage(format!("`{}` is not a MIG layout", excerpt(typed)))
                .hint("write `1g.12gb`, `3g.48gb:1,2g.24gb:2`, `0-3=1g.12gb;4-7=none` with each GPU once, or `none`")
        })
    }
}

impl Layout {
    pub fn is_off(&self) -> bool {
        self.groups.iter().all(|group| group.instances.is_empty())
    }

    fn profiles(&self) -> Vec<&String> {
        unique(
            self.groups
                .iter()
                .flat_map(|group| &group.instances)
                .map(|(profile, _)| profile),
        )
    }

    pub fn strategy(&self, chosen: Option<Strategy>) -> Result<Strategy> {
        let is_uniform = self.is_off()
            || (self.profiles().len() == 1
                && self.groups.iter().all(|group| !group.instances.is_empty()));
        match chosen {
            Some(Strategy::Single) if !is_uniform => Err(Error::usage(format!(
                "the `single` MIG strategy takes one profile on every GPU, and the layout is `{self}`"
            ))
            .hint("use `--mig-strategy mixed`")),
            _ => Ok(chosen.unwrap_or(if is_uniform { Strategy::Single } else { Strategy::Mixed })),
        }
    }

    /// What each profile is called under the `mixed` strategy.
    pub fn resources(&self) -> Vec<String> {
        self.profiles()
            .into_iter()
            .map(|profile| resource(profile))
            .collect()
    }

    /// The devices that `count` GPUs of this model become, by their `mixed` names.
    pub fn devices(&self, gpu: &Gpu, count: u32) -> Option<BTreeMap<String, u64>> {
        let mut devices = BTreeMap::new();
        for index in 0..count {
            let group = self
                .groups
                .iter()
                .find(|group| group.indexes.is_empty() || group.indexes.contains(&index));
            let instances = group.map_or(Some(BTreeMap::new()), |group| group.on(gpu))?;
            let whole = instances
                .is_empty()
                .then(|| ("nvidia.com/gpu".to_owned(), 1));
            for (name, count) in instances
                .into_iter()
                .map(|(profile, count)| (resource(profile), count))
                .chain(whole)
            {
                *devices.entry(name).or_default() += u64::from(count);
            }
        }
        Some(devices)
    }

    /// Of the ConfigMap. It follows the content, so that the MIG manager restarts with a new layout.
    pub fn name(&self) -> String {
        format!("{NAME_PREFIX}{}", Digest::of(&self.text).short())
    }

    /// The value of `CONFIG_LABEL` that asks for it.
    pub fn label(&self) -> String {
        if self.is_off() {
            DISABLED.into()
        } else {
            self.name()
        }
    }

    /// mig-parted's configuration.
    pub fn config(&self) -> Value {
        let entries: Vec<_> = self.groups.iter().flat_map(Group::entries).collect();
        json!({"version": "v1", "mig-configs": {self.name(): entries, DISABLED: [{"devices": "all", "mig-enabled": false}]}})
    }

    /// With no GPU named, some known one must take it.
    pub fn check(&self, families: &[Family]) -> Vec<Finding> {
        let fits = |gpu: &&Gpu| self.groups.iter().all(|group| group.on(gpu).is_some());
        let any = [Family {
            name: "any known GPU".into(),
            gpus: gpus::all()
                .filter(|gpu| !gpu.product.mig.is_empty())
                .collect(),
        }];
        let asked = if families.is_empty() {
            &any[..]
        } else {
            families
        };
        // GPUs with no MIG are left whole, as long as some other has it.
        let has_mig = |family: &Family| family.gpus.iter().any(|gpu| !gpu.product.mig.is_empty());
        let judged = asked.iter().filter(|family| {
            !family.gpus.is_empty() && (has_mig(family) || !asked.iter().any(has_mig))
        });
        let finding = |family: &Family| match family.gpus.iter().filter(fits).collect::<Vec<_>>() {
            fitting if fitting.is_empty() => {
                let profiles = unique(family.gpus.iter().flat_map(|gpu| &gpu.product.mig));
                let profiles = if profiles.is_empty() {
                    "-".into()
                } else {
                    join(profiles, " ")
                };
                Some(
                    Finding::of("mig-impossible")
                        .with("gpu", family.title())
                        .with("profiles", profiles),
                )
            }
            fitting if fitting.len() == family.gpus.len() || families.is_empty() => None,
            fitting => Some(Finding::of("mig-some-variants").with("gpu", join(fitting, ", "))),
        };
        judged
            .filter_map(finding)
            .map(|finding| finding.with("layout", self))
            .collect()
    }
}

fn resource(profile: &str) -> String {
    format!("nvidia.com/mig-{}", profile.replace('+', "."))
}

impl std::fmt::Display for Layout {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

serde_as_text!(Layout);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::finding::names;

    fn devices(layout: &str, gpu: &str, count: u32) -> String {
        let devices = layout
            .parse::<Layout>()
            .unwrap()
            .devices(&gpu.parse::<Family>().unwrap().gpus[0], count);
        join(
            devices
                .into_iter()
                .flatten()
                .map(|(name, count)| format!("{count} {}", &name[11..])),
            ", ",
        )
    }

    #[test]
    fn a_profile_fills_each_gpu_as_far_as_its_slices_go() {
        for (layout, gpu, expected) in [
            ("1g.12gb", "h20", "7 mig-1g.12gb"),
            ("all-1G.24GB", "h20", "4 mig-1g.24gb"),
            ("1g.10gb", "A100-SXM4-40GB", "4 mig-1g.10gb"),
            ("1g.10gb", "A100-SXM4-80GB", "7 mig-1g.10gb"),
            ("3g.71gb", "h200", "2 mig-3g.71gb"),
            ("1g.6gb", "a30", "4 mig-1g.6gb"),
            ("1g.12gb+me", "h20", "1 mig-1g.12gb.me"),
            (
                "3g.48gb, 1g.12gb, 2g.24gb, 1g.12gb",
                "h20",
                "2 mig-1g.12gb, 1 mig-2g.24gb, 1 mig-3g.48gb",
            ),
            ("3g.48gb:2,1g.12gb:1", "h20", ""),
        ] {
            assert_eq!(devices(layout, gpu, 1), expected, "{layout} on {gpu}");
        }
        assert_eq!(
            devices("0-1=3g.48gb;2,3=none", "h20", 4),
            "2 gpu, 4 mig-3g.48gb"
        );
    }

    #[test]
    fn layouts_are_checked_against_the_gpu() {
        for (layout, gpus, expected) in [
            ("1g.12gb", "h20 t4", vec![]),
            ("1g.10gb", "h20", vec!["mig-impossible"]),
            ("1g.12gb", "l20", vec!["mig-impossible"]),
            ("1g.5gb", "a100", vec!["mig-some-variants"]),
            ("1g.11gb", "", vec!["mig-impossible"]),
            ("none", "l20", vec![]),
        ] {
            let gpus: Vec<Family> = gpus
                .split_whitespace()
                .map(|gpu| gpu.parse().unwrap())
                .collect();
            assert_eq!(
                names(&layout.parse::<Layout>().unwrap().check(&gpus)),
                expected,
                "{layout}"
            );
        }
    }

    #[test]
    fn any_layout_that_parses_reads_back_and_fits_in_one_gpu() {
        let pieces = [
            "1g.12gb", "3g.48gb", "0g.0gb", "none", ":2", ":9", ",", ";", "0-3=", "4=", "+me",
        ];
        let (mut random, h20) = (
            fastrand::Rng::with_seed(6),
            "h20".parse::<Family>().unwrap().gpus[0],
        );
        let texts = (0..3000).map(|_| {
            (0..random.usize(1..6))
                .map(|_| random.choice(pieces).unwrap())
                .collect::<String>()
        });
        let layouts: Vec<Layout> = texts.filter_map(|text| text.parse().ok()).collect();
        assert!(layouts.len() > 100);
        for layout in layouts {
            assert_eq!(layout.to_string().parse::<Layout>().unwrap(), layout);
            assert!(
                layout
                    .devices(&h20, 1)
                    .unwrap_or_default()
                    .values()
                    .sum::<u64>()
                    <= 7
            );
        }
    }
}
