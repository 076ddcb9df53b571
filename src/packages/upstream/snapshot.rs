//! Finds a day on which Ubuntu's archive still had a kernel, by a binary search of its snapshot service.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use url::Url;

use super::PackageList;
use super::apt::{Components, POCKETS, Suite};
use crate::catalog::{Arch, Kernel};
use crate::error::Result;
use crate::net;
use crate::net::Net;
use crate::packages::{PackageIndex, PackageManager, kernels};

/// The service's first day is 2023-03-01. This is in days since 1970.
const FIRST_DAY: u64 = 19_417;
/// The range is fixed, so that the day found does not depend on the day of the search.
const DAYS: u64 = 8192;
const SECONDS_A_DAY: u64 = 86_400;

/// The archive as it was at one moment.
pub struct ArchiveSnapshot {
    /// The stamp names the moment, as in `20240820T000000Z`.
    pub stamp: String,
    pub suites: Vec<Suite>,
    pub lists: Vec<PackageList>,
}

/// Says where to search, and for which release and architecture.
pub struct SnapshotSearch<'a> {
    pub service: &'a Url,
    pub codename: &'a str,
    pub arch: Arch,
    pub net: &'a Net,
}

impl SnapshotSearch<'_> {
    /// Returns a snapshot that has `kernel`. `has_kernel` tells whether an index holds all of its packages.
    pub async fn find(
        &self,
        kernel: &Kernel,
        has_kernel: impl Fn(&PackageIndex) -> bool,
    ) -> Result<Option<ArchiveSnapshot>> {
        if let Some(stamp) = stamp_in(self.service) {
            let snapshot = self.fetch(self.service, stamp).await?;
            if has_kernel(&self.index(&snapshot)?) {
                return Ok(Some(snapshot));
            }
            return Ok(None);
        }
        let mut days = FIRST_DAY..FIRST_DAY + DAYS;
        while !days.is_empty() {
            let day = days.start.midpoint(days.end);
            let moment = UNIX_EPOCH + Duration::from_secs(day * SECONDS_A_DAY);
            if moment > SystemTime::now() {
                days.end = day;
                continue;
            }
            let stamp = stamp_of(moment);
            let snapshot = self
                .fetch(&net::below(self.service, &stamp), &stamp)
                .await?;
            let index = self.index(&snapshot)?;
            if has_kernel(&index) {
                return Ok(Some(snapshot));
            }
            if kernels::is_past(kernel, &index) {
                days.end = day;
            } else {
                days.start = day + 1;
            }
        }
        Ok(None)
    }

    async fn fetch(&self, root: &Url, stamp: &str) -> Result<ArchiveSnapshot> {
        let mut snapshot = ArchiveSnapshot {
            stamp: stamp.into(),
            suites: Vec::new(),
            lists: Vec::new(),
        };
        // The release pocket never changes, so only the others are read.
        for pocket in POCKETS.iter().filter(|pocket| !pocket.is_empty()) {
            let name = format!("{}{pocket}", self.codename);
            if let Some(suite) = Suite::fetch(root, &name, self.net).await? {
                let lists = suite.lists(Components::Main, self.arch, self.net).await?;
                snapshot.lists.extend(lists);
                snapshot.suites.push(suite);
            }
        }
        Ok(snapshot)
    }

    fn index(&self, snapshot: &ArchiveSnapshot) -> Result<PackageIndex> {
        let mut packages = Vec::new();
        for list in &snapshot.lists {
            list.read(PackageManager::Apt, self.arch, &mut packages)?;
        }
        Ok(PackageIndex::new(PackageManager::Apt, packages))
    }
}

fn stamp_of(moment: SystemTime) -> String {
    let time = humantime::format_rfc3339_seconds(moment).to_string();
    time.replace(['-', ':'], "")
}

/// Returns the stamp at the end of `url`, if the user named one snapshot instead of the service.
fn stamp_in(url: &Url) -> Option<&str> {
    let last = url.path().trim_end_matches('/').rsplit('/').next()?;
    if last.len() == "20240820T000000Z".len() && last.ends_with('Z') {
        Some(last)
    } else {
        None
    }
}
