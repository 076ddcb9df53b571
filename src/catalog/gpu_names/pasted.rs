//! Finds the GPUs in what `lspci` or `nvidia-smi -L` printed.

use itertools::Itertools;

use super::{Family, is_id};
use crate::error::{Error, Result};
use crate::messages::t;

const MAX_LINES: usize = 10_000;
/// `lspci` marks a GPU with one of these classes, by name or by number.
const DISPLAY_CLASSES: [&str; 4] = ["3d controller", "vga compatible", " 0300:", " 0302:"];
/// Text with one of these came from a program, and is not a list of names.
const MARKS_OF_OUTPUT: [&str; 3] = ["UUID", "NVIDIA Corporation", "10de:"];

/// A line of pasted text is one of these.
enum Line {
    Gpu(Family),
    /// The line is about a bridge, a subsystem or some other device that is no GPU.
    OtherDevice,
    Unrecognized,
}

impl Family {
    /// Returns each kind of GPU in the output of `lspci`, `lspci -nn` or `nvidia-smi -L`, or named on a line of
    /// its own.
    pub fn pasted(text: &str) -> Result<Vec<Self>> {
        let is_list_of_names = !MARKS_OF_OUTPUT.iter().any(|mark| text.contains(mark));
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let mut found = Vec::new();
        for line in lines.take(MAX_LINES).unique() {
            match read_line(line)? {
                Line::Gpu(family) => found.push(family),
                Line::Unrecognized if is_list_of_names => found.push(line.parse()?),
                Line::Unrecognized | Line::OtherDevice => {}
            }
        }
        if found.is_empty() {
            return Err(
                Error::usage(t!(catalog_no_gpu_pasted)).hint(t!(catalog_no_gpu_pasted_hint))
            );
        }
        Ok(found
            .into_iter()
            .unique_by(|family| family.name.to_ascii_lowercase())
            .collect())
    }
}

fn read_line(line: &str) -> Result<Line> {
    let lowercase = line.to_lowercase();
    if lowercase.starts_with("subsystem") {
        return Ok(Line::OtherDevice);
    }
    let is_display = DISPLAY_CLASSES
        .iter()
        .any(|class| lowercase.contains(class));

    // `lspci -nn` always prints the id, and plain `lspci` does for a device whose name it lacks.
    let id = id_after(&lowercase, "10de:").or(id_after(&lowercase, "nvidia corporation device "));
    if let Some(id) = id {
        let family = Family::of_id(id);
        if is_display || !family.gpus.is_empty() || lowercase == family.name {
            return Ok(Line::Gpu(family));
        }
        return Ok(Line::OtherDevice);
    }
    // `nvidia-smi -L` prints `GPU 0: NVIDIA H800 (UUID: GPU-1)`.
    if lowercase.starts_with("gpu ")
        && let Some((_, rest)) = line.split_once(": ")
    {
        let product = rest.split(" (").next().unwrap_or_default();
        return Family::of_product(product).map(Line::Gpu);
    }
    // Plain `lspci` prints `3D controller: NVIDIA Corporation GA100 [A100 SXM4 80GB]`.
    if is_display
        && lowercase.contains("nvidia")
        && let Some((_, rest)) = line.rsplit_once('[')
    {
        let product = rest.split(']').next().unwrap_or_default();
        return Family::of_product(product).map(Line::Gpu);
    }
    Ok(Line::Unrecognized)
}

fn id_after<'a>(line: &'a str, mark: &str) -> Option<&'a str> {
    let (_, rest) = line.split_once(mark)?;
    rest.get(..4).filter(|id| is_id(id))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::gpu_names::tests::ids;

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
                Family::pasted(text).unwrap().iter().map(ids).join(", "),
                expected
            );
        }
    }
}
