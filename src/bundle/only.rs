//! Finds the bundle that a command means when it names none.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::reader::Bundle;
use crate::error::{Error, Result};
use crate::messages::t;

/// Returns the only bundle in the current folder.
pub fn only_one_here() -> Result<PathBuf> {
    let mut bundles = Vec::new();
    for entry in fs_err::read_dir(".")?.flatten() {
        let name = PathBuf::from(entry.file_name());
        let has_extension = name
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("tar") || end == "001");
        if has_extension && Bundle::resembles(&name) {
            bundles.push(name);
        }
    }
    bundles.sort();
    bundles.dedup_by(|part, whole| is_joined(part, whole));
    let message = match &bundles[..] {
        [only] => return Ok(only.clone()),
        [] => t!(bundle_none_here),
        several => t!(
            bundle_several_here,
            names = several.iter().map(|name| name.display()).join(", ")
        ),
    };
    Err(Error::usage(message).hint(t!(bundle_name_one_hint)))
}

/// Tells whether `whole` is the bundle that starts with `part`, joined. The names alone prove nothing.
fn is_joined(part: &Path, whole: &Path) -> bool {
    if part.with_extension("") != whole {
        return false;
    }
    match (Bundle::open(part, None), Bundle::open(whole, None)) {
        (Ok(split), Ok(joined)) => split.lock_bytes == joined.lock_bytes,
        _ => false,
    }
}
