//! Reads logs from a file, a folder or stdin, or a support archive.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::diagnose::support_bundle::{SupportBundle, Text};
use crate::error::{Error, Result};
use crate::files::{self, compression};
use crate::messages::t;
use crate::text;

const MAX_BYTES: u64 = 64 << 20;
const MOST_FILES: usize = 2000;
const MOST_LEVELS: usize = 8;

/// Reads what `--from` names.
pub fn read(path: &Path) -> Result<SupportBundle> {
    let mut reader = Reader {
        texts: Vec::new(),
        bytes_left: MAX_BYTES,
    };
    reader.add(path, 0)?;
    let texts = reader.texts;
    if texts.is_empty() {
        return Err(
            Error::usage(t!(doctor_no_text, path = path.display())).hint(t!(doctor_no_text_hint))
        );
    }
    if let [only] = &texts[..] {
        let archive = SupportBundle::from_archive(&only.body)
            .map_err(|error| error.context(path.display()))?;
        if let Some(bundle) = archive {
            return Ok(bundle);
        }
    }
    Ok(SupportBundle {
        texts,
        ..SupportBundle::default()
    })
}

/// Gathers texts, within the limits.
struct Reader {
    texts: Vec<Text>,
    bytes_left: u64,
}

impl Reader {
    fn add(&mut self, path: &Path, level: usize) -> Result<()> {
        if self.texts.len() >= MOST_FILES || level > MOST_LEVELS {
            let message = t!(
                doctor_too_many_files,
                path = path.display(),
                files = MOST_FILES,
                levels = MOST_LEVELS
            );
            return Err(Error::failed(message).hint(t!(doctor_too_many_files_hint)));
        }
        if !path.is_dir() {
            return self.add_file(path);
        }
        for inner in entries(path)? {
            self.add(&inner, level + 1)?;
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        let source: Box<dyn Read> = if path == "-" {
            Box::new(std::io::stdin())
        } else {
            Box::new(fs_err::File::open(path)?)
        };
        let bytes = files::read_limited(compression::decompress(source)?, self.bytes_left)
            .map_err(|error| error.context(path.display()))?;
        self.bytes_left -= bytes.len() as u64;
        // A log may have a few bytes that are no text.
        let body = match text::decode(&bytes) {
            Ok(decoded) => decoded.text,
            Err(_) => String::from_utf8_lossy(&bytes).into_owned(),
        };
        self.texts.extend(Text::new(
            "-",
            path.display().to_string().replace('\n', " "),
            body,
        ));
        Ok(())
    }
}

/// Lists the files and folders in a folder. A link to a folder could lead in a circle, and is left out.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths: Vec<_> = fs_err::read_dir(folder)?
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.retain(|path| path.is_file() || (path.is_dir() && !path.is_symlink()));
    paths.sort();
    Ok(paths)
}
