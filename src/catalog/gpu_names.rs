//! GPUs as people name them, and as `lspci` and `nvidia-smi -L` print them.

use std::str::FromStr;

use super::gpus;
use super::gpus::Gpu;
use crate::error::{Error, Result};
use crate::text::{excerpt, join, nearest, serde_as_text, unique};

const BRANDS: [&str; 6] = ["nvidia", "tesla", "geforce", "hgx", "dgx", "generation"];
/// A name may leave these out.
const SERIES: [&str; 3] = ["quadro", "rtx", "gtx"];
const FORM_FACTORS: [&str; 7] = ["pcie", "nvl", "fhhl", "dgxs", "active", "ls", "lc"];

/// A name, and every device id that it covers. An id that the tables lack covers none.
#[derive(Debug, Clone)]
pub struct Family {
    pub name: String,
    pub gpus: Vec<Gpu>,
}

/// A name, split into the model and the words that only choose among its variants.
struct Words {
    model: String,
    variant: Vec<String>,
}

impl Words {
    fn of(name: &str) -> Self {
        let mut words = Self {
            model: String::new(),
            variant: Vec::new(),
        };
        let name = format!("{name} ")
            .to_lowercase()
            .replace(" gb ", "gb ")
            .replace("pci-e", "pcie");
        for word in name
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !BRANDS.contains(word))
        {
            let amount = word
                .strip_suffix("gb")
                .or(word.strip_suffix('g'))
                .filter(|n| n.parse::<u16>().is_ok());
            match amount {
                Some(amount) => words.variant.push(format!("{amount}gb")),
                None if FORM_FACTORS.contains(&word)
                    || word.starts_with("sxm")
                    || word.starts_with("hbm") =>
                {
                    words.variant.push(word.into());
                }
                None => words.model += word,
            }
        }
        words
    }

    fn bare_model(&self) -> &str {
        SERIES.iter().fold(&self.model, |model, series| {
            model.strip_prefix(series).unwrap_or(model)
        })
    }

    fn chooses(&self, gpu: &Gpu, is_model: impl Fn(&Self) -> bool) -> bool {
        let names: Vec<Self> = gpu
            .names()
            .map(|name| Self::of(name))
            .filter(is_model)
            .collect();
        let memory = gpu.product.memory.map(|amount| format!("{amount}gb"));
        let known = || names.iter().flat_map(|name| &name.variant).chain(&memory);
        let has = |word: &String| {
            known().any(|other| other == word || (word == "sxm" && other.starts_with("sxm")))
        };
        !names.is_empty() && self.variant.iter().all(has)
    }
}

fn is_id(text: &str) -> bool {
    text.len() == 4 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Family {
    pub fn of_id(id: &str) -> Self {
        Self {
            name: format!("10de:{id}"),
            gpus: gpus::all().filter(|gpu| gpu.id == id).collect(),
        }
    }

    /// A name that a driver printed means that product, and not its family.
    pub fn of_product(name: &str) -> Result<Self> {
        let plain = |name: &str| {
            name.to_lowercase()
                .replace('-', " ")
                .trim()
                .trim_start_matches("nvidia ")
                .to_owned()
        };
        let gpus: Vec<Gpu> = gpus::all()
            .filter(|gpu| gpu.names().any(|known| plain(known) == plain(name)))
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

    /// For a heading.
    pub fn title(&self) -> String {
        match &self.gpus[..] {
            [first, rest @ ..]
                if rest
                    .iter()
                    .all(|gpu| gpu.product.name == first.product.name) =>
            {
                first.product.name.clone()
            }
            _ => self.name.to_uppercase(),
        }
    }

    /// Each kind of GPU in the output of `lspci`, `lspci -nn` or `nvidia-smi -L`, or named on a line of its own.
    pub fn pasted(text: &str) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        let is_listing = text
            .lines()
            .any(|line| line.contains("UUID") || line.contains("NVIDIA Corporation"))
            || text.contains("10de:");
        for line in unique(
            text.lines()
                .map(str::trim)
                .filter(|line| !line.is_empty())
                .take(10_000),
        ) {
            let lower = line.to_lowercase();
            let after = |mark: &str| {
                lower
                    .split_once(mark)
                    .and_then(|(_, rest)| rest.get(..4))
                    .filter(|id| is_id(id))
            };
            let is_display = ["3d controller", "vga compatible", " 0300:", " 0302:"]
                .iter()
                .any(|class| lower.contains(class));
            if lower.starts_with("subsystem") {
                continue;
            } else if let Some(id) = after("10de:").or(after("nvidia corporation device ")) {
                let family = Self::of_id(id);
                found.extend(
                    (is_display || !family.gpus.is_empty() || lower == family.name)
                        .then_some(family),
                );
            } else if let Some((_, rest)) =
                line.split_once(": ").filter(|_| lower.starts_with("gpu "))
            {
                found.push(Self::of_product(
                    rest.split(" (").next().unwrap_or_default(),
                )?);
            } else if let Some((_, rest)) = line
                .rsplit_once('[')
                .filter(|_| is_display && lower.contains("nvidia"))
            {
                found.push(Self::of_product(
                    rest.split(']').next().unwrap_or_default(),
                )?);
            } else if !is_listing {
                found.push(line.parse()?);
            }
        }
        if found.is_empty() {
            return Err(Error::usage("the input names no NVIDIA GPU")
                .hint("paste what `lspci -nn` or `nvidia-smi -L` prints"));
        }
        Ok(unique(found))
    }
}

impl FromStr for Family {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let lower = typed.trim().trim_matches(['[', ']']).to_lowercase();
        let id = lower.strip_prefix("10de:").or(lower
            .strip_prefix("0x")
            .map(|id| id.strip_suffix("10de").unwrap_or(id)));
        if let Some(id) = id.filter(|id| is_id(id)) {
            return Ok(Self::of_id(id));
        }
        let words = Words::of(&lower);
        let matching = |is_model: &dyn Fn(&Words) -> bool| -> Vec<Gpu> {
            gpus::all()
                .filter(|gpu| !words.model.is_empty() && words.chooses(gpu, is_model))
                .collect()
        };
        let mut gpus = matching(&|name| name.model == words.model);
        if gpus.is_empty() {
            gpus = matching(&|name| name.bare_model() == words.bare_model());
        }
        if gpus.iter().any(Gpu::was_sold) {
            gpus.retain(Gpu::was_sold);
        }
        match gpus.is_empty() {
            false => Ok(Self {
                name: typed.trim().into(),
                gpus,
            }),
            true if is_id(&lower) && !Self::of_id(&lower).gpus.is_empty() => {
                Ok(Self::of_id(&lower))
            }
            true => Err(unknown(typed, &words)),
        }
    }
}

fn unknown(typed: &str, words: &Words) -> Error {
    let models: Vec<_> = gpus::all()
        .map(|gpu| (Words::of(&gpu.product.name).model, &gpu.product.name))
        .collect();
    let model = nearest(&words.model, models.iter().map(|(model, _)| model.as_str()));
    let names = unique(
        models
            .iter()
            .filter(|(other, _)| Some(other.as_str()) == model)
            .map(|(_, name)| name),
    );
    Error::usage(format!("unknown GPU `{}`", excerpt(typed))).hint(format!(
        "did you mean `{}`? A PCI id from `lspci -nn`, such as 10de:2329, works too",
        join(names.iter().take(4), "`, `")
    ))
}

impl PartialEq for Family {
    fn eq(&self, other: &Self) -> bool {
        self.name.eq_ignore_ascii_case(&other.name)
    }
}

impl std::fmt::Display for Family {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

serde_as_text!(Family);

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(family: &Family) -> String {
        join(family.gpus.iter().map(|gpu| gpu.id), " ")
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
    fn pasted_listings_give_each_gpu_once() {
        for (text, expected) in [
            (
                "$ lspci -nn\n05:00.0 Bridge [0680]: NVIDIA Corporation Device [10de:22a3] (rev a1)\n\
                 18:00.0 3D controller [0302]: NVIDIA Corporation Device [10de:2329] (rev a1)\n\
                 \tSubsystem: NVIDIA Corporation Device [10de:1db5]\n\
                 19:00.0 3D controller [0302]: NVIDIA Corporation Device [10de:2329] (rev a1)\n\
                 1a:00.0 VGA compatible controller [0300]: ASPEED Technology [1a03:2000]",
                "2329",
            ),
            (
                "GPU 0: NVIDIA H800 (UUID: GPU-1)\n  MIG 1g.10gb Device 0: (UUID: MIG-1)\nGPU 1: Tesla T4 (UUID: GPU-2)",
                "2324, 1eb8",
            ),
            (
                "07:00.0 3D controller: NVIDIA Corporation GA100 [A100 SXM4 80GB] (rev a1)",
                "20b2",
            ),
            (
                "07:00.0 3D controller: NVIDIA Corporation Device 232c (rev a1)",
                "232c",
            ),
        ] {
            assert_eq!(
                join(Family::pasted(text).unwrap().iter().map(ids), ", "),
                expected
            );
        }
    }
}
