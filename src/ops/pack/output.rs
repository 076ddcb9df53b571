//! Decides which name a bundle gets, and what it replaces there.
//!
//! A name that the user gave may replace any bundle but one that the new bundle builds on. A default name replaces
//! only the same bundle, and otherwise gives way to `NAME-2.tar`, `NAME-3.tar` and so on.

use std::path::{Path, PathBuf};

use super::bases::Bases;
use super::earlier::Earlier;
use super::journal::Journal;
use crate::bundle::Writer;
use crate::bundle::existing::{Existing, Form, lock_path, starts_as_bundle};
use crate::bundle::signature::PrivateKey;
use crate::error::{Error, Result};
use crate::files;
use crate::files::Guard;
use crate::files::split::{MAX_PARTS, part_path};
use crate::format::Lock;
use crate::messages::t;

const MAX_NAMES: usize = 1000;

/// Says how the user wants the bundle to be written.
pub struct OutputOptions {
    /// It names the bundle, or a folder for it.
    pub path: Option<PathBuf>,
    /// This is the size of each part but the last.
    pub split: Option<u64>,
    pub key: Option<PrivateKey>,
    /// `pack` reads these files, and must not replace them.
    pub inputs: Vec<PathBuf>,
}

/// Holds the name that was asked for, and knows which files must not be replaced.
pub struct Output {
    /// The unfinished bundle is named after this, whichever name it ends with. So a second run finds it again.
    ///
    /// With a default name, it is only the folder until the bundle is planned.
    pub(super) path: PathBuf,
    pub(super) is_default_name: bool,
    pub(super) split: Option<u64>,
    pub(super) key: Option<PrivateKey>,
    guard: Guard,
    bases: Bases,
}

/// Says where the finished bundle goes.
pub struct Place {
    pub path: PathBuf,
    /// These files must go, so that the name stands for one bundle only.
    pub obsolete: Vec<PathBuf>,
    /// These say in words what is replaced.
    pub replaced: Vec<String>,
}

impl Place {
    /// Tells the user what is replaced, if anything is.
    pub fn describe_replaced(&self) -> Option<String> {
        let all = self.replaced.iter().cloned();
        let replaced = all.reduce(|first, second| t!(pack_and, first, second))?;
        Some(t!(pack_replaces, replaced))
    }
}

impl Output {
    /// Fails if a bundle with the given name would harm a file. It uses no network, so it can come first.
    pub fn new(options: OutputOptions, earlier: &Earlier) -> Result<Self> {
        let is_default_name = options.path.as_deref().is_none_or(names_a_folder);
        let path = options.path.unwrap_or_default();
        let base = earlier.base();
        // The two would meet in one folder at the site.
        if let Some(base) = &base
            && !is_default_name
            && base.name == files::name_of(&path)
        {
            let message = t!(pack_name_of_base, name = base.name);
            return Err(Error::usage(message).hint(t!(pack_other_name_hint)));
        }

        let folder = if is_default_name {
            &path
        } else {
            files::folder_of(&path)
        };
        let mut folders = vec![folder];
        folders.extend(earlier.folder.as_deref());
        let bases = Bases::trace(base, earlier.since.as_ref(), &folders);

        let mut inputs = options.inputs;
        if let Some(locked) = &earlier.locked
            && let Some(bundle) = &locked.bundle
        {
            inputs.push(bundle.first_file());
        }
        let output = Self {
            path,
            is_default_name,
            split: options.split,
            key: options.key,
            guard: Guard::new(inputs),
            bases,
        };
        if !is_default_name {
            output.replaceable(&output.path)?;
            output.check_unfinished()?;
        }
        Ok(output)
    }

    /// Chooses the bundle's name. `is_same` tells whether an older lock is that of the new bundle.
    pub(super) fn place(&self, is_same: &dyn Fn(&Lock) -> bool) -> Result<Place> {
        if !self.is_default_name {
            return Ok(self.take(&self.path, &self.replaceable(&self.path)?, is_same));
        }
        for number in 1..=MAX_NAMES {
            let path = numbered(&self.path, number);
            if let Ok(existing) = self.replaceable(&path)
                && self.loses_nothing(&existing, is_same)?
            {
                return Ok(self.take(&path, &existing, is_same));
            }
        }
        let message = t!(pack_no_free_name, path = self.path.display());
        Err(Error::usage(message).hint(t!(pack_no_free_name_hint)))
    }

    /// Returns what has this name now. It fails if that must not be replaced.
    fn replaceable(&self, path: &Path) -> Result<Existing> {
        let existing = Existing::at(path, self.split, &self.guard)?;
        if let Some(base) = existing.locks().find(|other| self.bases.include(other)) {
            let message = t!(
                pack_replaces_base,
                name = files::name_of(path),
                path = path.display(),
                lock = base.digest.short()
            );
            return Err(Error::usage(message).hint(t!(pack_other_name_hint)));
        }
        Ok(existing)
    }

    /// Tells whether all that is there is the new bundle already, with no signature that the new one would lack.
    fn loses_nothing(&self, existing: &Existing, is_same: &dyn Fn(&Lock) -> bool) -> Result<bool> {
        let has_unknown_form =
            existing.lock.is_none() && existing.forms.iter().any(|form| form.source.is_none());
        if has_unknown_form || !existing.locks().all(|other| is_same(&other.lock)) {
            return Ok(false);
        }
        let Some(other) = existing.locks().next() else {
            return Ok(true);
        };
        let lock = other.lock.to_bytes()?;
        let inside = existing.forms.iter().filter_map(Form::signature);
        for signature in inside.chain(&existing.signature) {
            let Some(key) = &self.key else {
                return Ok(false);
            };
            let is_ours = key.public()?.require_signed(&lock, Some(signature)).is_ok();
            if !is_ours {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Returns the place at `path`, with what the new bundle replaces there.
    fn take(&self, path: &Path, existing: &Existing, is_same: &dyn Fn(&Lock) -> bool) -> Place {
        let mut place = Place {
            path: path.into(),
            obsolete: Vec::new(),
            replaced: Vec::new(),
        };
        for form in &existing.forms {
            let is_other_form = form.is_split != self.split.is_some();
            // No two signatures are alike, so only unsigned bundles can have the same bytes.
            let is_unsigned = self.key.is_none() && form.signature().is_none();
            let source = form.source.as_ref();
            let has_same_lock = source.is_some_and(|other| is_same(&other.lock));
            if is_other_form && is_unsigned && has_same_lock {
                continue;
            }
            // One whole file replaces another in a single rename.
            if is_other_form || form.is_split {
                place.obsolete.extend(form.files.iter().cloned());
            }
            place.replaced.extend(describe(path, form));
        }
        if let Some(beside) = &existing.lock
            && !is_same(&beside.lock)
        {
            let name = lock_path(path);
            let lock = beside.digest.short();
            place
                .replaced
                .push(t!(pack_replaced_unsigned, name = name.display(), lock));
        }
        place
    }

    /// Fails if another file has the name of the unfinished bundle or its journal, which are written in place.
    ///
    /// Either can be damaged, so one that is ours vouches for both.
    pub(super) fn check_unfinished(&self) -> Result<()> {
        let partial = Writer::partial_path(&self.path);
        let journal = Journal::path_for(&partial);
        // A run that was killed at its very start has claimed the space, and written nothing.
        let start = files::start_of(&partial, 512);
        let is_blank = journal.exists() && !start.is_empty() && start.iter().all(|byte| *byte == 0);
        let is_ours = starts_as_bundle(&partial) || Journal::is_at(&journal) || is_blank;
        let more_parts = (1..MAX_PARTS).map(|index| part_path(&partial, index));
        for path in more_parts.chain([partial.clone(), journal]) {
            if path.symlink_metadata().is_ok() {
                self.guard
                    .check_in_place(&path, &t!(pack_unfinished_bundle), |_| is_ours)?;
            }
        }
        Ok(())
    }
}

fn names_a_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with('/')
}

/// Numbers a name: `a.tar` is the first name, and `a-2.tar` the second.
fn numbered(path: &Path, number: usize) -> PathBuf {
    if number == 1 {
        return path.into();
    }
    files::with_suffix(&path.with_extension(""), &format!("-{number}.tar"))
}

/// Describes a bundle that is replaced. Returns None for empty files, whose loss is not worth a word.
fn describe(path: &Path, form: &Form) -> Option<String> {
    if form
        .files
        .iter()
        .all(|file| files::start_of(file, 1).is_empty())
    {
        return None;
    }
    let name = if form.is_split {
        t!(pack_replaced_parts, path = path.display())
    } else {
        path.display().to_string()
    };
    let Some(source) = &form.source else {
        return Some(t!(pack_replaced_damaged, name));
    };
    let lock = source.digest.short();
    Some(match form.signature() {
        Some(_) => t!(pack_replaced_signed, name, lock),
        None => t!(pack_replaced_unsigned, name, lock),
    })
}
