//! Compares the name that someone typed with the names of products, word by word.

use crate::catalog::gpus;
use crate::catalog::gpus::Gpu;

/// These words say nothing about the model.
const BRANDS: [&str; 6] = ["nvidia", "tesla", "geforce", "hgx", "dgx", "generation"];
/// A name may leave these out.
const SERIES: [&str; 3] = ["quadro", "rtx", "gtx"];
const FORM_FACTORS: [&str; 7] = ["pcie", "nvl", "fhhl", "dgxs", "active", "ls", "lc"];

/// A name is split into the model and the words that only choose among its variants.
pub struct Words {
    pub model: String,
    variant: Vec<String>,
}

impl Words {
    /// Splits a name: `Tesla V100-SXM2-32GB` is the model `v100`, in the variant `sxm2` and `32gb`.
    pub fn of(name: &str) -> Self {
        let name = format!("{name} ")
            .to_lowercase()
            .replace(" gb ", "gb ")
            .replace("pci-e", "pcie");
        let mut model = String::new();
        let mut variant = Vec::new();
        for word in name.split(|c: char| !c.is_alphanumeric()) {
            if let Some(gigabytes) = memory_in(word) {
                variant.push(format!("{gigabytes}gb"));
            } else if FORM_FACTORS.contains(&word)
                || word.starts_with("sxm")
                || word.starts_with("hbm")
            {
                variant.push(word.into());
            } else if !BRANDS.contains(&word) {
                model += word;
            }
        }
        Self { model, variant }
    }

    /// Returns the GPUs of this model and variant. The series is ignored only if no GPU matches with it.
    pub fn matching_gpus(&self) -> Vec<Gpu> {
        if self.model.is_empty() {
            return Vec::new();
        }
        let exact = self.gpus_where(|name| name.model == self.model);
        if !exact.is_empty() {
            return exact;
        }
        self.gpus_where(|name| name.model_without_series() == self.model_without_series())
    }

    fn model_without_series(&self) -> &str {
        let mut model = self.model.as_str();
        for series in SERIES {
            model = model.strip_prefix(series).unwrap_or(model);
        }
        model
    }

    /// Returns the GPUs of this variant that have a name for which `is_same_model` holds.
    fn gpus_where(&self, is_same_model: impl Fn(&Self) -> bool) -> Vec<Gpu> {
        let mut found = Vec::new();
        for gpu in gpus::all() {
            let names: Vec<Self> = gpu
                .names()
                .map(|name| Self::of(name))
                .filter(&is_same_model)
                .collect();
            if names.is_empty() {
                continue;
            }
            let mut known: Vec<String> = names.into_iter().flat_map(|name| name.variant).collect();
            if let Some(gigabytes) = gpu.product.memory {
                known.push(format!("{gigabytes}gb"));
            }
            if self.variant.iter().all(|word| has_word(&known, word)) {
                found.push(gpu);
            }
        }
        found
    }
}

/// Returns the number in `80gb` or `80g`.
fn memory_in(word: &str) -> Option<&str> {
    let number = word.strip_suffix("gb").or(word.strip_suffix('g'))?;
    number.parse::<u16>().ok()?;
    Some(number)
}

/// Says whether `known` has the word. A bare `sxm` stands for any generation of that socket.
fn has_word(known: &[String], word: &str) -> bool {
    known
        .iter()
        .any(|other| other == word || (word == "sxm" && other.starts_with("sxm")))
}
