//! Reads facts about a host from its files. It runs nothing and changes nothing.

use std::fs;
use std::path::{Path, PathBuf};

use crate::catalog::Os;
use crate::facts::host::Host;
use crate::text::unique;

const MODULES: [&str; 4] = ["nouveau", "nvidia", "nvidia_peermem", "nv_peer_mem"];
const SECURE_BOOT: &str =
    "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c";
const LIBRARY_FOLDERS: [&str; 3] = [
    "usr/lib/x86_64-linux-gnu",
    "usr/lib/aarch64-linux-gnu",
    "usr/lib64",
];
const IMAGE_STORES: [&str; 6] = ["rancher", "k0s", "containerd", "containers", "docker", ""];
/// The bridges of HGX-2, A100 and H100 baseboards.
const NVSWITCHES: [&str; 3] = ["0x1ac2", "0x1af1", "0x22a3"];
/// The answer must fit a termination log's 4 KiB.
const MOST_ITEMS: usize = 32;

/// Empty if it cannot be read.
fn text(path: PathBuf) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default())
        .trim()
        .to_owned()
}

fn names(folder: PathBuf) -> Vec<String> {
    let mut names: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    names.sort();
    names
}

fn os(root: &Path) -> Option<Os> {
    let release = ["etc/os-release", "usr/lib/os-release"]
        .map(|path| text(root.join(path)))
        .into_iter()
        .find(|text| !text.is_empty())?;
    let field = |name: &str| {
        release
            .lines()
            .find_map(|line| Some(line.strip_prefix(name)?.trim().trim_matches(['"', '\''])))
    };
    format!("{}{}", field("ID=")?, field("VERSION_ID=")?)
        .parse()
        .ok()
}

fn numbers(release: &str) -> Vec<u64> {
    release
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|number| number.parse().ok())
        .collect()
}

fn add_pci(host: &mut Host, root: &Path) {
    let devices = root.join("sys/bus/pci/devices");
    for device in names(devices.clone())
        .into_iter()
        .map(|name| devices.join(name))
        .filter(|device| text(device.join("vendor")) == "0x10de")
    {
        let id = text(device.join("device"));
        host.nvswitch |= NVSWITCHES.contains(&id.as_str());
        if text(device.join("class")).starts_with("0x03") && host.gpus.len() < MOST_ITEMS {
            host.gpus.push(id.trim_start_matches("0x").into());
            host.gpu_drivers.extend(
                fs::read_link(device.join("driver")).map(|target| crate::files::name_of(&target)),
            );
        }
    }
    host.gpu_drivers = unique(std::mem::take(&mut host.gpu_drivers));
}

pub fn look(root: &Path) -> Host {
    let at = |path: &str| root.join(path);
    let (kernel, loaded) = (
        text(at("proc/sys/kernel/osrelease")),
        text(at("proc/modules")),
    );
    let is_loaded = |name: &&str| {
        at(&format!("sys/module/{name}")).exists()
            || loaded
                .lines()
                .any(|line| line.split(' ').next() == Some(name))
    };
    let installed = names(at("boot"))
        .into_iter()
        .filter_map(|name| Some(name.strip_prefix("vmlinuz-")?.to_owned()));
    let libraries = LIBRARY_FOLDERS.iter().flat_map(|folder| names(at(folder)));
    let versions = libraries
        .filter_map(|name| Some(name.strip_prefix("libnvidia-ml.so.")?.to_owned()))
        .filter(|version| version.contains('.'));
    let store = IMAGE_STORES
        .iter()
        .map(|name| at(&format!("var/lib/{name}")))
        .find(|path| path.exists());
    let ports = names(at("sys/class/infiniband"))
        .into_iter()
        .flat_map(|card| {
            let folder = at(&format!("sys/class/infiniband/{card}/ports"));
            names(folder.clone()).into_iter().map(move |port| {
                (
                    format!("{card}/{port}"),
                    text(folder.join(port).join("state")).ends_with(" ACTIVE"),
                )
            })
        });
    let mut host = Host {
        os: os(root),
        newer_kernels: installed
            .filter(|other| numbers(other) > numbers(&kernel))
            .take(MOST_ITEMS / 4)
            .collect(),
        modules: MODULES
            .into_iter()
            .filter(is_loaded)
            .map(str::to_owned)
            .collect(),
        // The variable's value follows four bytes of attributes. A BIOS has no Secure Boot.
        secure_boot: match fs::read(at(SECURE_BOOT)) {
            Ok(variable) => variable.last().map(|value| *value == 1),
            Err(_)
                if at("sys/firmware/efi").exists()
                    && names(at("sys/firmware/efi/efivars")).is_empty() =>
            {
                None
            }
            Err(_) => Some(false),
        },
        selinux_enforcing: text(at("sys/fs/selinux/enforce")) == "1",
        loaded_driver: Some(text(at("sys/module/nvidia/version")))
            .filter(|version| !version.is_empty()),
        driver_is_open: text(at("proc/driver/nvidia/version")).contains("Open Kernel Module"),
        installed_driver: versions.max_by_key(|version| numbers(version)),
        has_toolkit: ["usr/bin/nvidia-ctk", "usr/bin/nvidia-container-runtime"]
            .iter()
            .any(|path| at(path).exists()),
        fabric_manager_runs: names(at("proc")).iter().any(|process| {
            text(at(&format!("proc/{process}/comm"))).starts_with("nv-fabricmanage")
        }),
        has_subscription: [
            "etc/pki/entitlement",
            "etc/rhsm",
            "etc/yum.repos.d/redhat.repo",
        ]
        .iter()
        .all(|path| at(path).exists()),
        upgrades_unattended: text(at("etc/apt/apt.conf.d/20auto-upgrades"))
            .contains("Unattended-Upgrade \"1\""),
        free_bytes: store
            .and_then(|path| rustix::fs::statvfs(path).ok())
            .map(|disk| disk.f_bavail * disk.f_frsize),
        rdma_ports: ports.take(MOST_ITEMS).collect(),
        kernel,
        ..Host::default()
    };
    add_pci(&mut host, root);
    host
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

    /// `files` is `path=content` pairs.
    fn host(files: &str) -> Host {
        let root = tempfile::tempdir().unwrap();
        for (path, content) in format!("{H20};{files}")
            .split(';')
            .filter_map(|file| file.split_once('='))
        {
            crate::files::write(&root.path().join(path), content).unwrap();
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
        for (files, duties, expected) in [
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
            assert_eq!(names(&host(&files).obstacles(duties)), expected, "{files}");
        }
        assert_eq!(host("sys/firmware/efi/runtime=").secure_boot, None);
    }
}
