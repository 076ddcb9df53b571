//! Keeps a link in the host's /dev for each of the driver container's device nodes that is missing there.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::error::Result;
use crate::util::signals;
use crate::{files, ui};

/// This file lists the links that are ours. It lies in /dev, so that a reboot takes it away with them.
const LINK_LIST: &str = ".gpubundle-links";
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// This keeps the links from one /dev to the other.
pub struct Links {
    /// The host's /dev, as mounted here.
    pub host_dev: PathBuf,
    /// The driver container's /dev, which has the same path here and on the host.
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
            let is_stopped = tokio::time::timeout(POLL_INTERVAL, &mut stop).await.is_ok();
            if is_stopped {
                self.reconcile(&BTreeSet::new())?;
                return Ok(());
            }
        }
    }

    /// Returns the names of NVIDIA's device nodes. There are none until the driver has mounted its root.
    fn devices(&self) -> BTreeSet<String> {
        let Ok(entries) = fs_err::read_dir(&self.driver_dev) else {
            return BTreeSet::new();
        };
        entries
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| name.starts_with("nvidia"))
            .collect()
    }

    /// Makes our links match `devices`, and returns the state that `install` reads from the pod's log.
    fn reconcile(&self, devices: &BTreeSet<String>) -> Result<Value> {
        let list = self.host_dev.join(LINK_LIST);
        let list_text = fs_err::read_to_string(&list).unwrap_or_default();
        let recorded: BTreeSet<&str> = list_text.lines().collect();
        let mut ours = BTreeSet::new();
        for &name in &recorded {
            // An entry that someone has since replaced is not ours any more.
            if !self.links_to_driver(name) {
                continue;
            }
            if devices.contains(name) {
                ours.insert(name);
            } else {
                fs_err::remove_file(self.host_dev.join(name))?;
            }
        }
        let missing: Vec<&str> = devices
            .iter()
            .map(String::as_str)
            .filter(|name| self.host_dev.join(name).symlink_metadata().is_err())
            .collect();
        ours.extend(&missing);
        // They are recorded first, so that a kill in between leaves no link that nobody owns.
        if ours != recorded {
            write_list(&list, &ours)?;
        }
        for name in missing {
            fs_err::os::unix::fs::symlink(self.driver_dev.join(name), self.host_dev.join(name))?;
        }
        let has_control_device = self.host_dev.join("nvidiactl").exists();
        Ok(json!({"devices": devices.len(), "links": ours.len(), "nvidiactl": has_control_device}))
    }

    fn links_to_driver(&self, name: &str) -> bool {
        fs_err::read_link(self.host_dev.join(name))
            .is_ok_and(|target| target == self.driver_dev.join(name))
    }
}

fn write_list(path: &Path, names: &BTreeSet<&str>) -> Result<()> {
    if names.is_empty() {
        Ok(fs_err::remove_file(path)?)
    } else {
        files::write(path, names.iter().join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_missing_entries_are_linked_and_only_our_own_are_removed() {
        let host = tempfile::tempdir().unwrap();
        let driver = tempfile::tempdir().unwrap();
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
            [LINK_LIST, "nvidia0", "nvidia1", "nvidiactl"]
                .map(String::from)
                .into()
        );
        links.reconcile(&BTreeSet::new()).unwrap();
        assert_eq!(names(), ["nvidia0", "nvidia1"].map(String::from).into());
    }
}
