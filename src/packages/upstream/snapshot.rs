//! Finds, by date, a day on which Ubuntu's archive still had a kernel.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use url::Url;

use super::List;
use super::apt::{POCKETS, Suite};
use crate::catalog::{Arch, Kernel};
use crate::error::Result;
use crate::net;
use crate::net::Net;
use crate::packages::{Index, PackageManager, kernels};

/// 2023-03-01, the service's first day, in days since 1970.
const FIRST_DAY: u64 = 19_417;
/// The range is fixed, so that the day found does not depend on the day of the search.
const DAYS: u64 = 8192;

pub struct Snapshot {
    /// Such as `20240820T000000Z`.
    pub stamp: String,
    pub suites: Vec<Suite>,
    pub lists: Vec<List>,
}

pub struct Search<'a> {
    pub service: &'a Url,
    pub codename: &'a str,
    pub arch: Arch,
    pub net: &'a Net,
}

impl Search<'_> {
    /// `has_it` says whether an index holds all of the kernel's packages.
    pub async fn find(
        &self,
        kernel: &Kernel,
        has_it: impl Fn(&Index) -> bool,
    ) -> Result<Option<Snapshot>> {
        let last_segment = self
            .service
            .path()
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .unwrap_or_default();
        if last_segment.len() == 16 && last_segment.ends_with('Z') {
            let (snapshot, index) = self.look(self.service, last_segment).await?;
            return Ok(has_it(&index).then_some(snapshot));
        }
        let mut days = FIRST_DAY..FIRST_DAY + DAYS;
        while !days.is_empty() {
            let day = days.start.midpoint(days.end);
            let moment = UNIX_EPOCH + Duration::from_secs(day * 86_400);
            let too_late = moment > SystemTime::now() || {
                let stamp = humantime::format_rfc3339_seconds(moment)
                    .to_string()
                    .replace(['-', ':'], "");
                let (snapshot, index) =
                    self.look(&net::below(self.service, &stamp), &stamp).await?;
                if has_it(&index) {
                    return Ok(Some(snapshot));
                }
                kernels::is_past(kernel, &index)
            };
            days = if too_late {
                days.start..day
            } else {
                day + 1..days.end
            };
        }
        Ok(None)
    }

    /// The release pocket never changes, so only the others are read.
    async fn look(&self, root: &Url, stamp: &str) -> Result<(Snapshot, Index)> {
        let mut snapshot = Snapshot {
            stamp: stamp.into(),
            suites: Vec::new(),
            lists: Vec::new(),
        };
        for pocket in &POCKETS[1..] {
            if let Some(suite) =
                Suite::fetch(root, &format!("{}{pocket}", self.codename), self.net).await?
            {
                snapshot
                    .lists
                    .extend(suite.lists(true, self.arch, self.net).await?);
                snapshot.suites.push(suite);
            }
        }
        let mut packages = Vec::new();
        snapshot
            .lists
            .iter()
            .try_for_each(|list| list.read(PackageManager::Apt, self.arch, &mut packages))?;
        Ok((snapshot, Index::new(PackageManager::Apt, packages)))
    }
}
