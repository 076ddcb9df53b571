//! Where a planned bundle goes, and whether it fits there.

use super::disk;
use super::outline::Outline;
use super::output::{Output, Place};
use crate::error::Result;

/// Describes the bundle's place on the disk, as it was when the plan was made.
pub struct Destination {
    pub(super) output: Output,
    pub place: Place,
    /// The estimated size of the bundle.
    pub size: u64,
    pub free: u64,
}

impl Destination {
    /// Names the bundle after its outline, unless the user gave a name.
    pub(super) fn choose(mut output: Output, outline: &Outline, size: u64) -> Result<Self> {
        if output.is_default_name {
            output.path.push(outline.default_name());
            output.check_unfinished()?;
        }
        let free = disk::free_bytes(&output.path)?;
        let place = output.place(&|other| outline.may_become(other))?;
        Ok(Self {
            output,
            place,
            size,
            free,
        })
    }

    /// Returns the number of parts, if the bundle is split.
    pub fn parts(&self) -> Option<u64> {
        Some(self.size.div_ceil(self.output.split?))
    }

    /// Fails if the disk cannot hold the bundle.
    pub fn require_room(&self) -> Result<()> {
        disk::require_room(&self.output.path, self.output.split, self.size)
    }
}
