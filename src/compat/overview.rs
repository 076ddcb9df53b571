//! The cards of some GPUs, and the drivers, images and operators that go with what was asked.

use serde::Serialize;

use super::{Stack, rules};
use crate::catalog::drivers::{Branch, DRIVERS, Images};
use crate::catalog::gpu_names::Family;
use crate::catalog::gpus;
use crate::catalog::gpus::{Gpu, Listing, Modules};
use crate::catalog::support::{SUPPORT, Span};
use crate::catalog::{Dotted, Version};
use crate::text::{grid, join, unique, wrap};

const COLUMNS: usize = 80;

#[derive(Serialize)]
pub struct Overview {
    gpus: Vec<Card>,
    branches: Vec<BranchRow>,
    driver_images: Vec<ImageRow>,
    operators: Vec<OperatorRow>,
    /// For a driver and no GPU: the products that it lists.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    listed_gpus: Vec<Variant>,
}

#[derive(Serialize)]
struct Card {
    name: String,
    variants: Vec<Variant>,
}

#[derive(Serialize)]
struct Variant {
    pci_id: String,
    name: &'static str,
    architecture: &'static str,
    compute_capability: Option<&'static str>,
    memory_gb: Option<u32>,
    mig_profiles: &'static [String],
    kernel_modules: &'static [Modules],
    /// None where no source says.
    fabric_manager: Option<bool>,
}

#[derive(Serialize)]
struct BranchRow {
    branch: u32,
    #[serde(flatten)]
    facts: &'static Branch,
    /// For each GPU.
    listing: Vec<String>,
}

#[derive(Serialize)]
struct ImageRow {
    driver: Dotted,
    systems: Vec<String>,
}

#[derive(Serialize)]
struct OperatorRow {
    version: Version,
    kubernetes: &'static Span,
    containerd: &'static Span,
    maintained: bool,
    /// For each GPU, whether its documentation has it.
    lists: Vec<bool>,
}

fn variant(gpu: &Gpu) -> Variant {
    Variant {
        pci_id: format!("10de:{}", gpu.id),
        name: &gpu.product.name,
        architecture: &gpu.architecture.name,
        compute_capability: gpu.product.capability.as_deref(),
        memory_gb: gpu.product.memory,
        mig_profiles: &gpu.product.mig,
        kernel_modules: gpu.modules(),
        fabric_manager: gpu.product.nvswitch.then_some(true),
    }
}

fn worst(family: &Family, driver: &Dotted) -> Listing {
    family
        .gpus
        .iter()
        .map(|gpu| gpu.listing(driver))
        .max()
        .unwrap_or(Listing::Unknown)
}

/// From which version on, with no gap, a branch lists all of a family.
fn listed_from(family: &Family, branch: &Dotted) -> String {
    let examined = DRIVERS.examined_in(branch.major()).iter().rev();
    let first = examined
        .take_while(|version| worst(family, version) == Listing::Listed)
        .last();
    let is_some = family
        .gpus
        .iter()
        .any(|gpu| gpu.listing(branch) == Listing::Inferred);
    match (first, worst(family, branch)) {
        (Some(first), _) => format!("{first}+"),
        (_, Listing::Impossible) => "impossible".into(),
        (_, Listing::Inferred) => "inferred".into(),
        _ if is_some => "some variants".into(),
        _ if DRIVERS.examined_in(branch.major()).is_empty() => "not examined".into(),
        _ => "not listed".into(),
    }
}

impl Overview {
    pub fn of(asked: &Stack, images: &Images) -> Self {
        let is_asked = |driver: &Dotted| {
            asked.driver.as_ref().is_none_or(|asked| {
                asked == driver || (asked.is_major_only() && asked.major() == driver.major())
            })
        };
        let tags = asked
            .os
            .as_ref()
            .map(|os| rules::os_tags(os, asked.operator));
        let runs = |driver: &Dotted| {
            asked
                .gpus
                .iter()
                .all(|family| worst(family, driver) <= Listing::Inferred)
        };
        let mut driver_images: Vec<ImageRow> = Vec::new();
        for (driver, systems) in images
            .tags
            .iter()
            .rev()
            .filter(|(driver, _)| is_asked(driver) && runs(driver))
        {
            let is_wanted = |tag: &&String| {
                tags.as_ref()
                    .is_none_or(|tags| tags.iter().any(|other| other == tag.trim_end_matches('?')))
            };
            let systems: Vec<String> = systems.iter().filter(is_wanted).cloned().collect();
            driver_images.extend((!systems.is_empty()).then(|| ImageRow {
                driver: driver.clone(),
                systems,
            }));
        }
        let branches = DRIVERS.branches().rev().filter(|(number, _)| {
            asked
                .driver
                .as_ref()
                .is_none_or(|driver| driver.major() == number.major())
                && (asked.os.is_none()
                    || driver_images
                        .iter()
                        .any(|row| row.driver.major() == number.major()))
                && (asked.gpus.is_empty()
                    || asked
                        .gpus
                        .iter()
                        .any(|family| worst(family, number) != Listing::Impossible))
        });
        let branch = |(number, facts): (&Dotted, &'static Branch)| BranchRow {
            branch: number.major(),
            facts,
            listing: asked
                .gpus
                .iter()
                .map(|family| listed_from(family, number))
                .collect(),
        };
        let operators = SUPPORT.release.iter().rev().filter(|support| {
            asked
                .operator
                .is_none_or(|operator| operator == support.version)
                && support.drivers.iter().any(is_asked)
                && asked
                    .os
                    .as_ref()
                    .is_none_or(|os| support.lists(os, asked.arch))
                && asked
                    .kubernetes
                    .as_ref()
                    .is_none_or(|version| support.kubernetes(asked.os.as_ref()).has(version))
                && asked
                    .containerd
                    .as_ref()
                    .is_none_or(|version| support.containerd.has(version))
        });
        let operators = operators.map(|support| OperatorRow {
            version: support.version,
            kubernetes: support.kubernetes(asked.os.as_ref()),
            containerd: &support.containerd,
            maintained: support.version >= SUPPORT.maintained_since,
            lists: asked
                .gpus
                .iter()
                .map(|family| {
                    family
                        .gpus
                        .iter()
                        .any(|gpu| gpu.is_documented_by(support.version))
                })
                .collect(),
        });
        let driver = asked.driver.as_ref().filter(|_| asked.gpus.is_empty());
        let listed = gpus::all()
            .filter(|gpu| driver.is_some_and(|driver| gpu.listing(driver) <= Listing::Inferred));
        let card = |family: &Family| Card {
            name: family.title(),
            variants: family.gpus.iter().map(variant).collect(),
        };
        Self {
            gpus: asked.gpus.iter().map(card).collect(),
            branches: branches.map(branch).collect(),
            operators: operators.collect(),
            listed_gpus: listed.map(|gpu| variant(&gpu)).collect(),
            driver_images,
        }
    }

    pub fn text(&self) -> String {
        let heading = |names: &[&str]| {
            names
                .iter()
                .map(|name| name.to_string())
                .chain(self.gpus.iter().map(|card| card.name.clone()))
                .collect()
        };
        // Three GPUs fit in `COLUMNS` only without the branch's kind.
        let fitting = |mut row: Vec<String>| {
            if self.gpus.len() > 2 {
                row.remove(1);
            }
            row
        };
        let branches = self.branches.iter().map(
            |BranchRow {
                 branch,
                 facts,
                 listing,
             }| {
                let end = [facts.ended.then_some("ended"), facts.end_of_life.as_deref()]
                    .into_iter()
                    .flatten();
                let facts = vec![
                    format!("R{branch}"),
                    facts.kind.clone(),
                    facts.cuda.to_string(),
                    join(end, " "),
                ];
                fitting([facts, listing.clone()].concat())
            },
        );
        let is_alike = |a: &OperatorRow, b: &OperatorRow| {
            (a.kubernetes, a.containerd, a.maintained, &a.lists)
                == (b.kubernetes, b.containerd, b.maintained, &b.lists)
        };
        let operators = self.operators.chunk_by(is_alike).map(|rows| {
            let (first, yes) = (&rows[0], |is: bool| {
                String::from(if is { "yes" } else { "no" })
            });
            let versions = join(unique([rows[rows.len() - 1].version, first.version]), "-");
            let facts = [
                versions,
                first.kubernetes.to_string(),
                first.containerd.to_string(),
                yes(first.maintained),
            ];
            facts
                .into_iter()
                .chain(
                    first
                        .lists
                        .iter()
                        .map(|lists| if *lists { "listed" } else { "not listed" }.into()),
                )
                .collect()
        });
        let newest = self
            .driver_images
            .chunk_by(|a, b| a.driver.major() == b.driver.major())
            .map(|rows| &rows[0]);
        let images = newest.map(|row| {
            vec![
                row.driver.to_string(),
                wrap(&by_system(&row.systems), COLUMNS - 14, ""),
            ]
        });
        let listed = self
            .listed_gpus
            .chunk_by(|a, b| a.architecture == b.architecture)
            .map(|variants| {
                let names = unique(
                    variants
                        .iter()
                        .filter(|variant| variant.memory_gb.is_some())
                        .map(|variant| variant.name),
                );
                vec![
                    variants[0].architecture.into(),
                    variants.len().to_string(),
                    wrap(&join(names, ", "), COLUMNS - 20, ""),
                ]
            });
        let section = |heading: Vec<String>, rows: Vec<Vec<String>>| {
            (!rows.is_empty()).then(|| grid(&[vec![heading], rows].concat()))
        };
        let sections = [
            section(heading(&[""]), self.card_rows()),
            section(
                fitting(heading(&["BRANCH", "KIND", "CUDA", "END OF LIFE"])),
                branches.collect(),
            ),
            section(
                vec![
                    "DRIVER".into(),
                    "IMAGES (the newest of each branch; ? marks weak evidence)".into(),
                ],
                images.collect(),
            ),
            section(
                heading(&["OPERATOR", "KUBERNETES", "CONTAINERD", "FIXES"]),
                operators.collect(),
            ),
            section(
                ["GPUS", "IDS", "AMONG THEM (--json has all)"]
                    .map(String::from)
                    .into(),
                listed.collect(),
            ),
        ];
        join(sections.into_iter().flatten(), "\n\n")
    }

    /// Where variants differ, each value is followed by the ids that have it.
    fn card_rows(&self) -> Vec<Vec<String>> {
        type Fact = fn(&Variant) -> String;
        fn or_unknown(value: Option<impl ToString>) -> String {
            value.map_or("unknown".into(), |value| value.to_string())
        }
        let facts: [(&str, Fact); 6] = [
            ("Architecture", |variant| variant.architecture.into()),
            ("Capability", |variant| {
                or_unknown(variant.compute_capability)
            }),
            ("Memory", |variant| {
                or_unknown(variant.memory_gb.map(|amount| format!("{amount} GB")))
            }),
            ("MIG profiles", |variant| {
                if variant.mig_profiles.is_empty() {
                    "none listed".into()
                } else {
                    variant.mig_profiles.join(" ")
                }
            }),
            ("Modules", |variant| join(variant.kernel_modules, " or ")),
            ("Fabric Manager", |variant| {
                variant
                    .fabric_manager
                    .map_or("only with NVSwitch", |_| "needed (NVSwitch)")
                    .into()
            }),
        ];
        let width = ((COLUMNS - 14) / self.gpus.len().max(1))
            .saturating_sub(2)
            .max(18);
        let cell = |card: &Card, fact: Fact| {
            let values = unique(card.variants.iter().map(fact));
            let ids = |value: &String| {
                join(
                    card.variants
                        .iter()
                        .filter(|variant| fact(variant) == *value)
                        .map(|variant| &variant.pci_id[5..]),
                    ", ",
                )
            };
            let lines = values.iter().map(|value| {
                if values.len() == 1 {
                    value.clone()
                } else {
                    format!("{value} [{}]", ids(value))
                }
            });
            if values.is_empty() {
                "unknown".into()
            } else {
                wrap(&join(lines, "\n"), width, "")
            }
        };
        let ids = |card: &Card| {
            wrap(
                &join(
                    card.variants
                        .iter()
                        .map(|variant| format!("{} {}", variant.pci_id, variant.name)),
                    "\n",
                ),
                width,
                "",
            )
        };
        let row = |name: &str, cells: Vec<String>| [vec![name.to_owned()], cells].concat();
        let rows = facts.map(|(name, fact)| {
            row(
                name,
                self.gpus.iter().map(|card| cell(card, fact)).collect(),
            )
        });
        [row("PCI ids", self.gpus.iter().map(ids).collect())]
            .into_iter()
            .chain(rows)
            .filter(|_| !self.gpus.is_empty())
            .collect()
    }
}

/// `rhel8.10 rhel9.4` as `rhel8.10/9.4`, but Ubuntu's in full. OpenShift is not supported, so its tags are left out.
fn by_system(tags: &[String]) -> String {
    let split = |tag: &String| {
        tag.find(|c: char| c.is_ascii_digit())
            .map(|at| (tag[..at].to_owned(), tag[at..].to_owned()))
    };
    let tags: Vec<_> = tags
        .iter()
        .filter_map(split)
        .filter(|(id, _)| id != "rhcos" || tags.len() == 1)
        .collect();
    let systems = tags.chunk_by(|a, b| a.0 == b.0 && a.0 != "ubuntu").rev();
    join(
        systems.map(|tags| format!("{}{}", tags[0].0, join(tags.iter().map(|tag| &tag.1), "/"))),
        " ",
    )
}
