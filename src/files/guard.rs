//! Decides whether a command may write to a path.
//!
//! Every command asks about all of its outputs before it writes the first. An output may replace only an empty file,
//! or an earlier output of its own kind. It never replaces a file that the same command reads.

use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use crate::error::{Error, Result};

const NEXT_STEP: &str = "write to another name or folder, or move that file away";

pub struct Guard {
    inputs: Vec<PathBuf>,
    new_key: Option<PathBuf>,
}

impl Guard {
    /// `inputs` are the files that the command reads. Those that do not exist are ignored.
    pub fn new(inputs: Vec<PathBuf>) -> Self {
        Self {
            inputs,
            new_key: None,
        }
    }

    /// Also protects the place of a key that the command may have yet to make.
    pub fn with_key(mut self, key: Option<&Path>) -> Self {
        self.inputs.extend(key.map(Path::to_owned));
        self.new_key = key.map(Path::to_owned);
        self
    }

    /// Fails unless a new file may take the name `output`. `is_ours` tells whether the file that is there now is
    /// `kind`, such as "a site file", and came from gpubundle.
    pub fn check(
        &self,
        output: &Path,
        kind: &str,
        is_ours: impl FnOnce(&Path) -> bool,
    ) -> Result<()> {
        let place = resolve_folders(output)?;
        if let Some(key) = &self.new_key
            && place.starts_with(resolve_folders(key)?)
        {
            return Err(replaces_input(output, key));
        }
        let existing = match fs_err::metadata(&place) {
            Ok(existing) => existing,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            Err(error) => return Err(Error::from(error).or_hint("check the path")),
        };
        if !existing.is_file() {
            return Err(
                Error::usage(format!("{} is not an ordinary file", output.display()))
                    .hint(NEXT_STEP),
            );
        }
        for input in &self.inputs {
            if input
                .metadata()
                .is_ok_and(|input| is_same_file(&input, &existing))
            {
                return Err(replaces_input(output, input));
            }
        }
        // `mktemp` leaves an empty file. A link to an empty file is something else, such as /dev/stdout.
        let is_placeholder = existing.len() == 0 && !place.is_symlink();
        if is_placeholder || is_ours(&place) {
            return Ok(());
        }
        let message = format!(
            "will not replace {}: it is not {kind} that gpubundle wrote",
            output.display()
        );
        Err(Error::usage(message).hint(NEXT_STEP))
    }

    /// As `check`, for a file that is written in place. Writing to a link would change the file behind it.
    pub fn check_in_place(
        &self,
        output: &Path,
        kind: &str,
        is_ours: impl FnOnce(&Path) -> bool,
    ) -> Result<()> {
        self.check(output, kind, is_ours)?;
        if output
            .symlink_metadata()
            .is_ok_and(|existing| existing.is_symlink() || existing.nlink() > 1)
        {
            let message = format!(
                "will not write to {}: it is a link to another file",
                output.display()
            );
            return Err(Error::usage(message).hint(NEXT_STEP));
        }
        Ok(())
    }
}

/// Fails if anything has this name. A new key replaces nothing, and least of all an older key.
pub fn require_free(path: &Path) -> Result<()> {
    if resolve_folders(path)?.symlink_metadata().is_ok() {
        return Err(Error::failed(format!("{} exists already", path.display()))
            .hint("choose another name for the key"));
    }
    Ok(())
}

fn replaces_input(output: &Path, input: &Path) -> Error {
    let mut message = format!(
        "will not replace {}: it is an input of this command",
        output.display()
    );
    if output != input {
        message += &format!(", given as {}", input.display());
    }
    Error::usage(message).hint("write to another name or folder")
}

fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    one.dev() == other.dev() && one.ino() == other.ino()
}

/// Where `path` will lead once its missing folders are made. `new/../key` names no file now, but would then.
fn resolve_folders(path: &Path) -> Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        if let Ok(real) = resolved.canonicalize() {
            resolved = real;
        }
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
    }
    Ok(resolved)
}
