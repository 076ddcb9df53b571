//! The made-up cards in a lab node's sysfs.

use std::fs;
use std::path::Path;

/// `sysfs` is where the pod has the node's /sys.
pub fn count_gpus(sysfs: &str) -> usize {
    let Ok(devices) = fs::read_dir(Path::new(sysfs).join("bus/pci/devices")) else {
        return 0;
    };
    let mut count = 0;
    for device in devices.flatten() {
        let vendor = fs::read_to_string(device.path().join("vendor")).unwrap_or_default();
        let class = fs::read_to_string(device.path().join("class")).unwrap_or_default();
        if vendor.trim() == "0x10de" && class.starts_with("0x03") {
            count += 1;
        }
    }
    count
}
