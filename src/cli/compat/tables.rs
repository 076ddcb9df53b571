//! The overview as tables that fit in 80 columns. Several of them have a column for each GPU that was asked about.

use itertools::Itertools;

use crate::compat::overview::{BranchRow, Card, OperatorRow, Overview, Variant};
use crate::messages::t;
use crate::text::{grid, wrap};

const COLUMNS: usize = 80;
/// The first column of the GPUs' table, and that of the images' with its gap, is this wide.
const LABEL_WIDTH: usize = 14;
/// The columns before the names of the listed GPUs are this wide together.
const LISTED_LABEL_WIDTH: usize = 20;
const GAP: usize = 2;
const MIN_CARD_WIDTH: usize = 18;

type Row = Vec<String>;
/// A fact gives one property of a variant as text.
type Fact = fn(&Variant) -> String;

/// Returns each table that has rows.
pub fn all(overview: &Overview) -> Vec<String> {
    let tables = [
        gpus(&overview.gpus),
        branches(overview),
        images(overview),
        operators(overview),
        listed_gpus(overview),
    ];
    // The first row is the heading.
    tables
        .iter()
        .filter(|rows| rows.len() > 1)
        .map(|rows| grid(rows))
        .collect()
}

/// Appends the name of each GPU to a heading.
fn with_gpu_columns(mut heading: Row, cards: &[Card]) -> Row {
    heading.extend(cards.iter().map(|card| card.name.clone()));
    heading
}

fn gpus(cards: &[Card]) -> Vec<Row> {
    if cards.is_empty() {
        return Vec::new();
    }
    let width = ((COLUMNS - LABEL_WIDTH) / cards.len())
        .saturating_sub(GAP)
        .max(MIN_CARD_WIDTH);
    let mut ids = vec![t!(compat_gpu_ids)];
    ids.extend(cards.iter().map(|card| wrap(&pci_ids(card), width, "")));
    let mut rows = vec![with_gpu_columns(vec![String::new()], cards), ids];

    let facts: [(String, Fact); 6] = [
        (t!(compat_gpu_architecture), |variant| {
            variant.architecture.into()
        }),
        (t!(compat_gpu_capability), capability),
        (t!(compat_gpu_memory), memory),
        (t!(compat_gpu_mig_profiles), mig_profiles),
        (t!(compat_gpu_modules), modules),
        (t!(compat_gpu_fabric_manager), fabric_manager),
    ];
    for (label, fact) in facts {
        let mut row = vec![label];
        row.extend(
            cards
                .iter()
                .map(|card| wrap(&fact_of_card(card, fact), width, "")),
        );
        rows.push(row);
    }
    rows
}

fn pci_ids(card: &Card) -> String {
    card.variants
        .iter()
        .map(|variant| format!("{} {}", variant.pci_id, variant.name))
        .join("\n")
}

/// Where the variants differ, each value gets a line, and is followed by the ids that have it.
fn fact_of_card(card: &Card, fact: Fact) -> String {
    let mut ids_by_value: Vec<(String, Vec<&str>)> = Vec::new();
    for variant in &card.variants {
        let value = fact(variant);
        match ids_by_value.iter_mut().find(|(known, _)| *known == value) {
            Some((_, ids)) => ids.push(variant.device_id()),
            None => ids_by_value.push((value, vec![variant.device_id()])),
        }
    }
    match &ids_by_value[..] {
        [] => t!(compat_unknown),
        [(only, _)] => only.clone(),
        several => several
            .iter()
            .map(|(value, ids)| format!("{value} [{}]", ids.join(", ")))
            .join("\n"),
    }
}

fn capability(variant: &Variant) -> String {
    match variant.compute_capability {
        Some(capability) => capability.into(),
        None => t!(compat_unknown),
    }
}

fn memory(variant: &Variant) -> String {
    match variant.memory_gb {
        Some(gigabytes) => t!(compat_gigabytes, gigabytes),
        None => t!(compat_unknown),
    }
}

fn mig_profiles(variant: &Variant) -> String {
    if variant.mig_profiles.is_empty() {
        t!(compat_no_mig_profiles)
    } else {
        variant.mig_profiles.join(" ")
    }
}

fn modules(variant: &Variant) -> String {
    match variant.kernel_modules {
        [one, other] => t!(compat_either_modules, one, other),
        kinds => kinds.iter().join(", "),
    }
}

fn fabric_manager(variant: &Variant) -> String {
    match variant.fabric_manager {
        Some(_) => t!(compat_fabric_manager_needed),
        None => t!(compat_fabric_manager_with_nvswitch),
    }
}

fn branches(overview: &Overview) -> Vec<Row> {
    // Three GPUs fit in `COLUMNS` only without the branch's kind.
    let shows_kind = overview.gpus.len() < 3;
    let mut heading = vec![t!(compat_column_branch)];
    if shows_kind {
        heading.push(t!(compat_column_kind));
    }
    heading.push(t!(compat_column_cuda));
    heading.push(t!(compat_column_end_of_life));

    let mut rows = vec![with_gpu_columns(heading, &overview.gpus)];
    for branch in &overview.branches {
        let mut row = vec![format!("R{}", branch.branch)];
        if shows_kind {
            row.push(branch.facts.kind.clone());
        }
        row.push(branch.facts.cuda.to_string());
        row.push(end_of_life(branch));
        row.extend_from_slice(&branch.listing);
        rows.push(row);
    }
    rows
}

fn end_of_life(branch: &BranchRow) -> String {
    match &branch.facts.end_of_life {
        Some(date) if branch.facts.ended => t!(compat_ended_on, date),
        Some(date) => date.clone(),
        None if branch.facts.ended => t!(compat_ended),
        None => String::new(),
    }
}

fn images(overview: &Overview) -> Vec<Row> {
    let mut rows = vec![vec![t!(compat_column_driver), t!(compat_column_images)]];
    let newest_of_each_branch = overview
        .driver_images
        .iter()
        .unique_by(|row| row.driver.major());
    for image in newest_of_each_branch {
        let systems = wrap(&abbreviated(&image.systems), COLUMNS - LABEL_WIDTH, "");
        rows.push(vec![image.driver.to_string(), systems]);
    }
    rows
}

/// Writes `rhel8.10 rhel9.4` as `rhel8.10/9.4`, but Ubuntu's tags in full, and puts the last system first.
fn abbreviated(tags: &[String]) -> String {
    let mut words: Vec<String> = Vec::new();
    let mut previous_id = None;
    for tag in tags {
        let Some(first_digit) = tag.find(|c: char| c.is_ascii_digit()) else {
            continue;
        };
        let (id, version) = tag.split_at(first_digit);
        // OpenShift is not supported, so its tags are left out.
        if id == "rhcos" && tags.len() > 1 {
            continue;
        }
        match words.last_mut() {
            Some(word) if previous_id == Some(id) && id != "ubuntu" => {
                *word += &format!("/{version}")
            }
            _ => words.push(tag.clone()),
        }
        previous_id = Some(id);
    }
    words.iter().rev().join(" ")
}

/// Releases that follow each other and are alike share a row.
fn operators(overview: &Overview) -> Vec<Row> {
    let heading = vec![
        t!(compat_column_operator),
        t!(compat_column_kubernetes),
        t!(compat_column_containerd),
        t!(compat_column_fixes),
    ];
    let mut rows = vec![with_gpu_columns(heading, &overview.gpus)];
    for releases in overview.operators.chunk_by(are_alike) {
        let [newest, older @ ..] = releases else {
            continue;
        };
        let versions = match older.last() {
            Some(oldest) => format!("{}-{}", oldest.version, newest.version),
            None => newest.version.to_string(),
        };
        let fixes = if newest.maintained {
            t!(compat_maintained)
        } else {
            t!(compat_unmaintained)
        };
        let mut row = vec![
            versions,
            newest.kubernetes.to_string(),
            newest.containerd.to_string(),
            fixes,
        ];
        for &is_listed in &newest.lists {
            row.push(if is_listed {
                t!(compat_listed)
            } else {
                t!(compat_not_listed)
            });
        }
        rows.push(row);
    }
    rows
}

fn are_alike(one: &OperatorRow, other: &OperatorRow) -> bool {
    one.kubernetes == other.kubernetes
        && one.containerd == other.containerd
        && one.maintained == other.maintained
        && one.lists == other.lists
}

/// There are hundreds of GPUs, so each architecture gets one row, which names those whose memory is known.
fn listed_gpus(overview: &Overview) -> Vec<Row> {
    let mut rows = vec![vec![
        t!(compat_column_gpus),
        t!(compat_column_ids),
        t!(compat_column_among_them),
    ]];
    for variants in overview
        .listed_gpus
        .chunk_by(|one, other| one.architecture == other.architecture)
    {
        let names = variants
            .iter()
            .filter(|variant| variant.memory_gb.is_some())
            .map(|variant| variant.name)
            .unique()
            .join(", ");
        rows.push(vec![
            variants[0].architecture.into(),
            variants.len().to_string(),
            wrap(&names, COLUMNS - LISTED_LABEL_WIDTH, ""),
        ]);
    }
    rows
}
