//! Settles which name a bundle gets, and what it replaces there.
//!
//! A name that the user gave may replace any bundle but one that the new bundle builds on. A default name replaces
//! only the same bundle, and otherwise gives way to `NAME-2.tar`, `NAME-3.tar` and so on.

use std::path::{Path, PathBuf};

use super::bases::Bases;
use super::journal::Journal;
use crate::bundle::existing::{Existing, Form, lock_path, starts_as_bundle};
use crate::bundle::signature::PrivateKey;
use crate::bundle::{LockSource, Writer};
use crate::error::{Error, Result};
use crate::files;
use crate::files::Guard;
use crate::files::split::{MAX_PARTS, part_path};
use crate::format::Lock;

const MAX_NAMES: usize = 1000;

pub struct Output {
    /// The unfinished bundle is named after this, whichever name it ends with. So a second run finds it again.
    pub path: PathBuf,
    pub is_default_name: bool,
    /// The size of each part but the last.
    pub split: Option<u64>,
    pub key: Option<PrivateKey>,
    pub guard: Guard,
    pub bases: Bases,
}

/// Where the finished bundle goes.
pub struct Place {
    pub path: PathBuf,
    /// The files that must go, so that the name stands for one bundle only.
    pub obsolete: Vec<PathBuf>,
    /// What is replaced, in words.
    pub replaced: Vec<String>,
}

impl Output {
    /// Fails if packing would harm a file. A default name can fail only for its unfinished bundle.
    pub fn check(&self) -> Result<()> {
        if !self.is_default_name {
            self.replaceable(&self.path)?;
        }
        self.check_unfinished()
    }

    /// `is_same` tells whether an older lock is that of the new bundle.
    pub fn place(&self, is_same: &dyn Fn(&Lock) -> bool) -> Result<Place> {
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
        Err(
            Error::usage(format!("no name like {} is free", self.path.display()))
                .hint("choose a name with `-o`"),
        )
    }

    fn replaceable(&self, path: &Path) -> Result<Existing> {
        let existing = Existing::at(path, self.split.is_some(), &self.guard)?;
        if let Some(base) = existing.locks().find(|other| self.bases.include(other)) {
            let message = format!(
                "a delta cannot have the name of {}, which it needs: that would replace {} (lock {})",
                files::name_of(path),
                path.display(),
                base.digest.short()
            );
            return Err(Error::usage(message).hint("choose another name with `-o`"));
        }
        Ok(existing)
    }

    /// Whether all that is there is the new bundle already, with no signature that the new one would lack.
    fn loses_nothing(&self, existing: &Existing, is_same: &dyn Fn(&Lock) -> bool) -> Result<bool> {
        let has_unknown_form =
            existing.lock.is_none() && existing.forms.iter().any(|form| form.described.is_none());
        if has_unknown_form || !existing.locks().all(|other| is_same(&other.lock)) {
            return Ok(false);
        }
        let Some(other) = existing.locks().next() else {
            return Ok(true);
        };
        let lock = other.lock.to_bytes()?;
        for signature in existing
            .forms
            .iter()
            .filter_map(Form::signature)
            .chain(&existing.signature)
        {
            let Some(key) = &self.key else {
                return Ok(false);
            };
            if key
                .public()?
                .require_signed(&lock, Some(signature))
                .is_err()
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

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
            if is_other_form
                && is_unsigned
                && form
                    .described
                    .as_ref()
                    .is_some_and(|other| is_same(&other.lock))
            {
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
            place.replaced.push(format!(
                "{} (lock {})",
                lock_path(path).display(),
                beside.digest.short()
            ));
        }
        place
    }

    /// The unfinished bundle and its journal are written in place. Either can be damaged, so each speaks for both.
    fn check_unfinished(&self) -> Result<()> {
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
                    .check_in_place(&path, "an unfinished bundle", |_| is_ours)?;
            }
        }
        Ok(())
    }
}

/// `a.tar` is the first name, and `a-2.tar` the second.
fn numbered(path: &Path, number: usize) -> PathBuf {
    if number == 1 {
        return path.into();
    }
    files::with_suffix(&path.with_extension(""), &format!("-{number}.tar"))
}

/// None for empty files, whose loss is not worth a word.
fn describe(path: &Path, form: &Form) -> Option<String> {
    if form
        .files
        .iter()
        .all(|file| files::start_of(file, 1).is_empty())
    {
        return None;
    }
    let name = if form.is_split {
        format!("the parts of {}", path.display())
    } else {
        path.display().to_string()
    };
    Some(match &form.described {
        Some(LockSource { digest, .. }) if form.signature().is_some() => {
            format!("{name} (signed, lock {})", digest.short())
        }
        Some(LockSource { digest, .. }) => format!("{name} (lock {})", digest.short()),
        None => format!("{name} (damaged or incomplete)"),
    })
}
