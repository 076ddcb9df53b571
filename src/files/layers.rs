//! Reads files out of image layers without unpacking them to disk.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};

use super::compression::decompress;
use super::range::FileRange;
use crate::error::{Error, Result};
use crate::files;
use crate::messages::t;

/// Holds the contents of files, by path.
type Contents = BTreeMap<String, Vec<u8>>;

/// Returns an entry's path, with no `./` before it and no slash at either end.
pub fn entry_path<R: Read>(entry: &tar::Entry<'_, R>) -> String {
    String::from_utf8_lossy(&entry.path_bytes())
        .trim_start_matches("./")
        .trim_matches('/')
        .to_owned()
}

/// Hands the program called `name` in a layer or release archive to `consume`.
pub fn with_program<T>(
    layer: FileRange,
    name: &str,
    consume: impl FnOnce(&mut dyn Read) -> Result<T>,
) -> Result<T> {
    for entry in tar::Archive::new(decompress(layer)?).entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file()
            && entry_path(&entry).rsplit('/').next() == Some(name)
        {
            return consume(&mut entry);
        }
    }
    Err(Error::failed(t!(files_no_program, name)))
}

/// Returns the files that `wanted` selects, as a container would see them once the layers and their whiteouts are applied.
pub fn read_files(
    layers: impl IntoIterator<Item = impl Read>,
    limit: u64,
    wanted: impl Fn(&str) -> bool,
) -> Result<Contents> {
    let mut visible = Contents::new();
    for mut layer in layers {
        apply_layer(&mut visible, &mut layer, limit, &wanted)?;
        // A layer that streams from a registry is checked at its end.
        std::io::copy(&mut layer, &mut std::io::sink())?;
    }
    Ok(visible)
}

fn apply_layer(
    visible: &mut Contents,
    layer: impl Read,
    limit: u64,
    wanted: impl Fn(&str) -> bool,
) -> Result<()> {
    // A whiteout hides only the files of lower layers, so this layer's own are kept apart.
    let mut added = Contents::new();
    let used = visible.values().map(|content| content.len() as u64).sum();
    let mut room = limit.saturating_sub(used);
    let source = BufReader::with_capacity(128 << 10, decompress(layer)?);
    for entry in tar::Archive::new(source).entries()? {
        let mut entry = entry?;
        let path = entry_path(&entry);
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        if name == ".wh..wh..opq" {
            visible.retain(|other, _| !other.starts_with(folder));
        } else if let Some(removed) = name.strip_prefix(".wh.") {
            let removed = format!("{folder}{removed}");
            visible.retain(|other, _| !is_at_or_below(other, &removed));
        } else if wanted(&path) {
            visible.remove(&path);
            if entry.header().entry_type().is_file() {
                let content =
                    files::read_limited(&mut entry, room).map_err(|error| error.context(&path))?;
                room -= content.len() as u64;
                added.insert(path, content);
            }
        }
    }
    visible.append(&mut added);
    Ok(())
}

fn is_at_or_below(path: &str, ancestor: &str) -> bool {
    path.strip_prefix(ancestor)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layer(entries: &[(&str, &str)]) -> FileRange {
        let file = tempfile::tempfile().unwrap();
        let mut archive = tar::Builder::new(zstd::Encoder::new(file, 1).unwrap());
        for (name, content) in entries {
            let mut header = tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            archive
                .append_data(&mut header, name, content.as_bytes())
                .unwrap();
        }
        FileRange::whole(fs_err::File::from_parts(
            archive.into_inner().unwrap().finish().unwrap(),
            "layer",
        ))
        .unwrap()
    }

    #[test]
    fn upper_layers_replace_and_remove() {
        let lower = layer(&[
            ("a/kept", "1"),
            ("a/gone", "1"),
            ("a/gone2", "1"),
            ("b/old", "1"),
            ("c/d/e", "1"),
        ]);
        let upper = layer(&[
            ("a/kept", "2"),
            ("a/.wh.gone", ""),
            ("b/new", "2"),
            ("b/.wh..wh..opq", ""),
            (".wh.c", ""),
        ]);
        let files = read_files([lower.clone(), upper], 100, |_| true).unwrap();
        let expected = [("a/gone2", b"1"), ("a/kept", b"2"), ("b/new", b"2")];
        assert_eq!(
            files,
            expected
                .map(|(name, content)| (name.to_owned(), content.to_vec()))
                .into()
        );
        assert!(read_files([lower], 4, |_| true).is_err());
    }
}
