//! Keeps a link in the host's /dev for each of the driver container's device nodes that is missing there.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use crate::error::Result;
use crate::util::signals;
use crate::{files, ui};

/// Lists the links that are ours. It lies in /dev, so that a reboot takes it away with them.
const LEDGER: &str = ".gpubundle-links";

pub struct Links {
    /// The host's /dev, as mounted here.
    pub host_dev: PathBuf,
    /// The same path here and on the host.
    pub driver_dev: PathBuf,
}

impl Links {
    /// Runs until it is told to stop, and then removes its links.
    pub async fn run(&self) -> Result<()> {
        let mut stop = std::pin::pin!(signals::stop_requested()?);
        let mut last = Value::Null;
        loop {
            let state = self.reconcile(&self.devices())?;
            if state != last {
                ui::record(&state)?;
                last = state;
            }
            if tokio::time::timeout(Duration::from_secs(1), &mut stop)
                .await
                .is_ok()
            {
                return self.reconcile(&BTreeSet::new()).map(drop);
            }
        }
    }

    /// Empty until the driver has mounted its root.
    fn devices(&self) -> BTreeSet<String> {
        let entries = fs_err::read_dir(&self.driver_dev)
            .into_iter()
            .flatten()
            .flatten();
        entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| name.starts_with("nvidia"))
            .collect()
    }

    fn reconcile(&self, devices: &BTreeSet<String>) -> Result<Value> {
        let ledger = self.host_dev.join(LEDGER);
        let recorded: BTreeSet<String> = fs_err::read_to_string(&ledger)
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect();
        // An entry that someone has since replaced is no longer ours.
        let still_ours = |name: &&String| {
            fs_err::read_link(self.host_dev.join(name))
                .is_ok_and(|target| target == self.driver_dev.join(name))
        };
        let (mut kept, dangling): (BTreeSet<&String>, _) = recorded
            .iter()
            .filter(still_ours)
            .partition(|name| devices.contains(*name));
        for name in dangling {
            fs_err::remove_file(self.host_dev.join(name))?;
        }
        let missing: Vec<&String> = devices
            .iter()
            .filter(|name| {
                !self.host_dev.join(name).is_symlink() && !self.host_dev.join(name).exists()
            })
            .collect();
        kept.extend(&missing);
        // Recorded first, so that a kill in between leaves no link that nobody owns.
        if !kept.iter().copied().eq(&recorded) {
            record(&ledger, &kept)?;
        }
        for name in missing {
            fs_err::os::unix::fs::symlink(self.driver_dev.join(name), self.host_dev.join(name))?;
        }
        Ok(
            json!({"devices": devices.len(), "links": kept.len(), "nvidiactl": self.host_dev.join("nvidiactl").exists()}),
        )
    }
}

fn record(ledger: &Path, names: &BTreeSet<&String>) -> Result<()> {
    if names.is_empty() {
        Ok(fs_err::remove_file(ledger)?)
    } else {
        files::write(ledger, crate::text::join(names, "\n"))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_missing_entries_are_linked_and_only_our_own_are_removed() {
        let (host, driver) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let links = Links {
            host_dev: host.path().into(),
            driver_dev: driver.path().into(),
        };
        let names = || {
            fs::read_dir(host.path())
                .unwrap()
                .map(|entry| entry.unwrap().file_name().into_string().unwrap())
                .collect::<BTreeSet<_>>()
        };
        for name in ["nvidiactl", "nvidia0", "nvidia1", "nvidia2", "null"] {
            fs::write(driver.path().join(name), "").unwrap();
        }
        fs::write(host.path().join("nvidia0"), "the host's own").unwrap();
        std::os::unix::fs::symlink(driver.path().join("nvidia1"), host.path().join("nvidia1"))
            .unwrap();

        assert_eq!(
            links.reconcile(&links.devices()).unwrap(),
            json!({"devices": 4, "links": 2, "nvidiactl": true})
        );
        fs::remove_file(driver.path().join("nvidia2")).unwrap();
        links.reconcile(&links.devices()).unwrap();
        assert_eq!(
            names(),
            [LEDGER, "nvidia0", "nvidia1", "nvidiactl"]
                .map(String::from)
                .into()
        );
        links.reconcile(&BTreeSet::new()).unwrap();
        assert_eq!(names(), ["nvidia0", "nvidia1"].map(String::from).into());
    }
}
