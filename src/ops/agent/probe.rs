//! Reads facts about a host from its files. It runs nothing there, and changes nothing.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::catalog::Os;
use crate::error::Result;
use crate::facts::host::Host;
use crate::files::{self, Guard};
use crate::messages::t;

const MODULES: [&str; 4] = ["nouveau", "nvidia", "nvidia_peermem", "nv_peer_mem"];
const SECURE_BOOT: &str =
    "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c";
const LIBRARY_FOLDERS: [&str; 3] = [
    "usr/lib/x86_64-linux-gnu",
    "usr/lib/aarch64-linux-gnu",
    "usr/lib64",
];
const IMAGE_STORES: [&str; 6] = ["rancher", "k0s", "containerd", "containers", "docker", ""];
/// These are the device ids of the bridges on HGX-2, A100 and H100 baseboards.
const NVSWITCHES: [&str; 3] = ["0x1ac2", "0x1af1", "0x22a3"];
/// The answer must fit a termination log's 4 KiB.
const MAX_ITEMS: usize = 32;
const MAX_KERNELS: usize = 8;
const NVIDIA_VENDOR_ID: &str = "0x10de";
const DISPLAY_CLASS: &str = "0x03";
const TOOLKIT_PROGRAMS: [&str; 2] = ["usr/bin/nvidia-ctk", "usr/bin/nvidia-container-runtime"];
const SUBSCRIPTION_PATHS: [&str; 3] = [
    "etc/pki/entitlement",
    "etc/rhsm",
    "etc/yum.repos.d/redhat.repo",
];

/// Writes the facts of the host at `root` to `output`, as JSON.
pub fn write(root: &Path, output: &Path) -> Result<()> {
    if output.is_file() {
        Guard::new(Vec::new()).check(output, &t!(agent_probe_file_kind), is_probe_output)?;
    }
    // The termination log is a mount point, so it can only be written in place.
    fs_err::write(output, serde_json::to_vec(&look(root))?)?;
    Ok(())
}

fn is_probe_output(path: &Path) -> bool {
    let text = files::start_text(path);
    text.is_empty() || text.starts_with(r#"{"os":"#)
}

/// Returns the facts of the host whose file system is at `root`.
pub fn look(root: &Path) -> Host {
    let kernel = read_text(&root.join("proc/sys/kernel/osrelease"));
    let driver_banner = read_text(&root.join("proc/driver/nvidia/version"));
    let apt_settings = read_text(&root.join("etc/apt/apt.conf.d/20auto-upgrades"));
    let mut host = Host {
        os: os(root),
        newer_kernels: newer_kernels(root, &kernel),
        kernel,
        modules: loaded_modules(root),
        secure_boot: secure_boot(root),
        selinux_enforcing: read_text(&root.join("sys/fs/selinux/enforce")) == "1",
        loaded_driver: loaded_driver(root),
        driver_is_open: driver_banner.contains("Open Kernel Module"),
        installed_driver: installed_driver(root),
        has_toolkit: TOOLKIT_PROGRAMS.iter().any(|path| root.join(path).exists()),
        fabric_manager_runs: fabric_manager_runs(root),
        has_subscription: SUBSCRIPTION_PATHS
            .iter()
            .all(|path| root.join(path).exists()),
        upgrades_unattended: apt_settings.contains("Unattended-Upgrade \"1\""),
        free_bytes: free_bytes_for_images(root),
        rdma_ports: rdma_ports(root),
        ..Host::default()
    };
    add_pci_devices(&mut host, root);
    host
}

/// Returns a file's trimmed text, which is empty if the file cannot be read.
fn read_text(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default())
        .trim()
        .to_owned()
}

/// Returns the sorted names in a folder. There are none if it cannot be read.
fn names_in(folder: &Path) -> Vec<String> {
    let Ok(entries) = fs::read_dir(folder) else {
        return Vec::new();
    };
    let mut names: Vec<_> = entries
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    names.sort();
    names
}

/// Returns the numbers in a version, by which versions compare.
fn numbers(version: &str) -> Vec<u64> {
    version
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|number| number.parse().ok())
        .collect()
}

fn os(root: &Path) -> Option<Os> {
    let mut release = read_text(&root.join("etc/os-release"));
    if release.is_empty() {
        release = read_text(&root.join("usr/lib/os-release"));
    }
    let id = release_field(&release, "ID=")?;
    let version = release_field(&release, "VERSION_ID=")?;
    format!("{id}{version}").parse().ok()
}

fn release_field<'a>(release: &'a str, prefix: &str) -> Option<&'a str> {
    let value = release.lines().find_map(|line| line.strip_prefix(prefix))?;
    Some(value.trim().trim_matches(['"', '\'']))
}

fn newer_kernels(root: &Path, running: &str) -> Vec<String> {
    names_in(&root.join("boot"))
        .iter()
        .filter_map(|name| name.strip_prefix("vmlinuz-"))
        .filter(|kernel| numbers(kernel) > numbers(running))
        .take(MAX_KERNELS)
        .map(str::to_owned)
        .collect()
}

fn loaded_modules(root: &Path) -> Vec<String> {
    let table = read_text(&root.join("proc/modules"));
    let mut loaded = Vec::new();
    for module in MODULES {
        let is_in_table = table
            .lines()
            .any(|line| line.split(' ').next() == Some(module));
        if is_in_table || root.join("sys/module").join(module).exists() {
            loaded.push(module.to_owned());
        }
    }
    loaded
}

/// Returns whether Secure Boot is on, or None if the firmware's variables cannot be read.
fn secure_boot(root: &Path) -> Option<bool> {
    if let Ok(variable) = fs::read(root.join(SECURE_BOOT)) {
        // The variable's value follows four bytes of attributes.
        return variable.last().map(|value| *value == 1);
    }
    let efi = root.join("sys/firmware/efi");
    if efi.exists() && names_in(&efi.join("efivars")).is_empty() {
        return None;
    }
    // A BIOS has no Secure Boot.
    Some(false)
}

fn loaded_driver(root: &Path) -> Option<String> {
    let version = read_text(&root.join("sys/module/nvidia/version"));
    if version.is_empty() {
        None
    } else {
        Some(version)
    }
}

/// Returns the newest version of the driver's libraries on the host.
fn installed_driver(root: &Path) -> Option<String> {
    let mut versions = Vec::new();
    for folder in LIBRARY_FOLDERS {
        for name in names_in(&root.join(folder)) {
            // `libnvidia-ml.so.1` is only a link to the library.
            if let Some(version) = name.strip_prefix("libnvidia-ml.so.")
                && version.contains('.')
            {
                versions.push(version.to_owned());
            }
        }
    }
    versions.into_iter().max_by_key(|version| numbers(version))
}

fn fabric_manager_runs(root: &Path) -> bool {
    let processes = root.join("proc");
    // The kernel cuts a program's name to 15 characters.
    names_in(&processes).iter().any(|process| {
        read_text(&processes.join(process).join("comm")).starts_with("nv-fabricmanage")
    })
}

fn free_bytes_for_images(root: &Path) -> Option<u64> {
    let store = IMAGE_STORES
        .iter()
        .map(|name| root.join("var/lib").join(name))
        .find(|path| path.exists())?;
    let disk = rustix::fs::statvfs(store).ok()?;
    Some(disk.f_bavail * disk.f_frsize)
}

fn rdma_ports(root: &Path) -> BTreeMap<String, bool> {
    let cards = root.join("sys/class/infiniband");
    let mut is_active = BTreeMap::new();
    for card in names_in(&cards) {
        let ports = cards.join(&card).join("ports");
        for port in names_in(&ports) {
            if is_active.len() == MAX_ITEMS {
                return is_active;
            }
            let state = read_text(&ports.join(&port).join("state"));
            is_active.insert(format!("{card}/{port}"), state.ends_with(" ACTIVE"));
        }
    }
    is_active
}

/// Adds NVIDIA's GPUs, the kernel drivers that hold them, and whether there is an NVSwitch.
fn add_pci_devices(host: &mut Host, root: &Path) {
    let devices = root.join("sys/bus/pci/devices");
    for address in names_in(&devices) {
        let device = devices.join(address);
        if read_text(&device.join("vendor")) != NVIDIA_VENDOR_ID {
            continue;
        }
        let id = read_text(&device.join("device"));
        if NVSWITCHES.contains(&id.as_str()) {
            host.nvswitch = true;
        }
        let is_gpu = read_text(&device.join("class")).starts_with(DISPLAY_CLASS);
        if !is_gpu || host.gpus.len() == MAX_ITEMS {
            continue;
        }
        host.gpus.push(id.trim_start_matches("0x").into());
        if let Ok(target) = fs::read_link(device.join("driver")) {
            let driver = files::name_of(&target);
            if !host.gpu_drivers.contains(&driver) {
                host.gpu_drivers.push(driver);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::host::NodeRole;
    use crate::finding::names;

    const H20: &str = "sys/bus/pci/devices/a/vendor=0x10de;sys/bus/pci/devices/a/device=0x2329;sys/bus/pci/devices/a/class=0x030200;\
                       sys/bus/pci/devices/b/vendor=0x10de;sys/bus/pci/devices/b/device=0x22a3;sys/bus/pci/devices/b/class=0x068000";
    const DRIVER: &str =
        "usr/lib64/libnvidia-ml.so.1=;usr/lib64/libnvidia-ml.so.570.133.07=;usr/bin/nvidia-ctk=";

    /// Probes a host that has an H20 and `files`, which are `path=content` pairs.
    fn host(files: &str) -> Host {
        let root = tempfile::tempdir().unwrap();
        for (path, content) in format!("{H20};{files}")
            .split(';')
            .filter_map(|file| file.split_once('='))
        {
            files::write(&root.path().join(path), content).unwrap();
        }
        look(root.path())
    }

    #[test]
    fn a_tree_of_proc_and_sys_is_read() {
        let host = host(
            "etc/os-release=ID=\"openEuler\"\nVERSION_ID=\"22.03\";proc/sys/kernel/osrelease=6.8.0-40-generic\n;\
             boot/vmlinuz-6.8.0-9-generic=;boot/vmlinuz-6.8.0-101-generic=;boot/vmlinuz-0-rescue-1=;\
             sys/class/infiniband/mlx5_0/ports/1/state=4: ACTIVE;sys/class/infiniband/mlx5_1/ports/1/state=1: DOWN",
        );
        assert_eq!(
            (host.os.unwrap().to_string(), host.gpus, host.nvswitch),
            ("openeuler22.03".into(), vec!["2329".into()], true)
        );
        assert_eq!(host.newer_kernels, ["6.8.0-101-generic"]);
        assert_eq!(
            host.rdma_ports,
            [("mlx5_0/1".into(), true), ("mlx5_1/1".into(), false)].into()
        );
    }

    #[test]
    fn each_obstacle_is_found_and_a_clean_host_has_none() {
        let all = NodeRole {
            driver: true,
            builds_driver: true,
            toolkit: true,
            ..NodeRole::default()
        };
        let on_hosts = NodeRole::default();
        for (files, role, expected) in [
            (String::new(), all, vec![]),
            (
                "proc/modules=nouveau 1 0 - Live".into(),
                all,
                vec!["host-nouveau"],
            ),
            (
                format!("{SECURE_BOOT}=\x06\0\0\0\x01"),
                all,
                vec!["host-secure-boot"],
            ),
            (format!("{SECURE_BOOT}=\x06\0\0\0\0"), all, vec![]),
            (
                format!("{SECURE_BOOT}=\x06\0\0\0\x01"),
                NodeRole {
                    builds_driver: false,
                    ..all
                },
                vec![],
            ),
            (
                "sys/fs/selinux/enforce=1".into(),
                NodeRole {
                    mounts_subscription: true,
                    ..all
                },
                vec!["host-selinux", "host-subscription"],
            ),
            (
                String::new(),
                on_hosts,
                vec!["host-lacks-driver", "host-lacks-toolkit"],
            ),
            (
                DRIVER.into(),
                all,
                vec!["host-has-driver", "host-has-toolkit", "host-fabric-manager"],
            ),
            (
                format!(
                    "{DRIVER};proc/7/comm=nv-fabricmanage;sys/module/nvidia/version=570.124.06"
                ),
                on_hosts,
                vec!["host-driver-differs"],
            ),
            (
                "var/lib/x=".into(),
                NodeRole {
                    image_bytes: 1 << 55,
                    ..all
                },
                vec!["host-disk"],
            ),
        ] {
            assert_eq!(names(&host(&files).obstacles(role)), expected, "{files}");
        }
        assert_eq!(host("sys/firmware/efi/runtime=").secure_boot, None);
    }
}
