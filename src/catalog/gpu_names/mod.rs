//! GPUs as people name them.
//!
//! A name such as `H100` covers several PCI device ids, so it stands for a [`Family`]. `words` compares names,
//! and `pasted` reads the output of `lspci` and `nvidia-smi -L`.

mod pasted;
mod words;

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use super::gpus;
use super::gpus::Gpu;
use crate::error::{Error, Result};
use crate::messages::t;
use crate::text::{excerpt, nearest, serde_as_text};
use words::Words;

const MAX_SUGGESTIONS: usize = 4;

/// A family is a name, and every device id that the name covers.
#[derive(Debug, Clone)]
pub struct Family {
    pub name: String,
    /// This is empty for a device id or a stored name that the table lacks.
    pub gpus: Vec<Gpu>,
}

impl Family {
    /// Returns the GPU that has this PCI device id, such as `2329`.
    pub fn of_id(id: &str) -> Self {
        Self {
            name: format!("10de:{id}"),
            gpus: gpus::all().filter(|gpu| gpu.id == id).collect(),
        }
    }

    /// Reads a name that a driver printed, which means that product and not its variants.
    pub fn of_product(name: &str) -> Result<Self> {
        let wanted = normalized_product(name);
        let gpus: Vec<Gpu> = gpus::all()
            .filter(|gpu| gpu.names().any(|known| normalized_product(known) == wanted))
            .collect();
        match gpus[..] {
            [] => name.parse(),
            [only] => Ok(Self::of_id(only.id)),
            _ => Ok(Self {
                name: name.trim().into(),
                gpus,
            }),
        }
    }

    /// Reads a name from a lock or the cluster's state. It was checked when it was typed, perhaps against another
    /// table, so it is kept as it is and never refused.
    pub fn stored(name: String) -> Self {
        let gpus = Self::find(&name)
            .map(|family| family.gpus)
            .unwrap_or_default();
        Self { name, gpus }
    }

    /// Returns the name to show: the product's if all variants share one, and otherwise the family's in capitals.
    pub fn title(&self) -> String {
        let mut names = self.gpus.iter().map(|gpu| &gpu.product.name);
        match names.next() {
            Some(first) if names.all(|name| name == first) => first.clone(),
            _ => self.name.to_uppercase(),
        }
    }

    /// Says whether some variant has MIG.
    pub fn has_mig(&self) -> bool {
        self.gpus.iter().any(Gpu::has_mig)
    }

    fn find(typed: &str) -> Option<Self> {
        let name = normalized(typed);
        if let Some(id) = id_with_prefix(&name) {
            return Some(Self::of_id(id));
        }
        let mut gpus = Words::of(&name).matching_gpus();
        if gpus.iter().any(Gpu::was_sold) {
            gpus.retain(Gpu::was_sold);
        }
        if !gpus.is_empty() {
            return Some(Self {
                name: typed.trim().into(),
                gpus,
            });
        }
        // A bare id comes last, because names such as `A100` and `4090` are four hexadecimal digits too.
        if gpus::all().any(|gpu| gpu.id == name) {
            return Some(Self::of_id(&name));
        }
        None
    }
}

fn normalized(typed: &str) -> String {
    typed.trim().trim_matches(['[', ']']).to_lowercase()
}

fn normalized_product(name: &str) -> String {
    name.to_lowercase()
        .replace('-', " ")
        .trim()
        .trim_start_matches("nvidia ")
        .to_owned()
}

fn is_id(text: &str) -> bool {
    text.len() == 4 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Returns the device id in `10de:2329`, `0x2329` or `0x232910de`.
fn id_with_prefix(name: &str) -> Option<&str> {
    let id = match name.strip_prefix("0x") {
        Some(digits) => digits.strip_suffix("10de").unwrap_or(digits),
        None => name.strip_prefix("10de:")?,
    };
    if is_id(id) { Some(id) } else { None }
}

impl FromStr for Family {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        Self::find(typed).ok_or_else(|| unknown(typed))
    }
}

/// Returns the error for a name that the table lacks. It suggests the products of the nearest model.
fn unknown(typed: &str) -> Error {
    let products: Vec<(String, &String)> = gpus::all()
        .map(|gpu| (Words::of(&gpu.product.name).model, &gpu.product.name))
        .collect();
    let typed_model = Words::of(&normalized(typed)).model;
    let nearest_model = nearest(
        &typed_model,
        products.iter().map(|(model, _)| model.as_str()),
    );
    let suggestions = products
        .iter()
        .filter(|(model, _)| Some(model.as_str()) == nearest_model)
        .map(|(_, name)| name)
        .unique()
        .take(MAX_SUGGESTIONS)
        .join("`, `");
    Error::usage(t!(catalog_gpu_unknown, name = excerpt(typed)))
        .hint(t!(catalog_gpu_unknown_hint, suggestions))
}

impl PartialEq for Family {
    fn eq(&self, other: &Self) -> bool {
        self.name.eq_ignore_ascii_case(&other.name)
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

serde_as_text!(Family);

#[cfg(test)]
mod tests {
    use super::*;

    pub fn ids(family: &Family) -> String {
        family.gpus.iter().map(|gpu| gpu.id).join(" ")
    }

    #[test]
    fn names_cover_their_variants_and_no_other_model() {
        for (typed, expected) in [
            ("H20", "2329"),
            ("nvidia h20 96G", "2329"),
            ("h20-3e", "232c"),
            ("H200", "2335 233b"),
            ("h100 sxm", "2330 2339"),
            ("A100 80GB", "20b2 20b5"),
            ("a10", "2236"),
            ("rtx4090", "2684"),
            ("4090D", "2685"),
            ("Tesla V100-SXM2-32GB", "1db5"),
            ("10DE:2329", "2329"),
            ("0x232910DE", "2329"),
            ("10de:ffff", ""),
        ] {
            assert_eq!(ids(&typed.parse().unwrap()), expected, "{typed}");
        }
        for typed in ["", "nvidia", "80gb", "h20 pcie", "h2000"] {
            assert!(typed.parse::<Family>().is_err(), "{typed}");
        }
    }

    #[test]
    fn every_product_is_found_by_its_name_in_any_case() {
        let mut random = fastrand::Rng::with_seed(6);
        for gpu in gpus::all().filter(|gpu| gpu.was_sold() && random.u8(..8) == 0) {
            let typed = format!(
                "NVIDIA {}",
                gpu.product.name.to_uppercase().replace(' ', "-")
            );
            assert!(ids(&typed.parse().unwrap()).contains(gpu.id), "{typed}");
        }
    }

    #[test]
    fn a_stored_name_keeps_its_spelling_and_need_not_be_known() {
        assert_eq!(ids(&Family::stored("H20".into())), "2329");
        let unknown = Family::stored("Z9000 Ultra".into());
        assert_eq!(unknown.to_string(), "Z9000 Ultra");
        assert!(unknown.gpus.is_empty());
    }
}
