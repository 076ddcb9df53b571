//! Which packages a kernel needs, and which kernels an index has.

use std::cmp::Ordering;

use super::need::{Dependency, compare};
use super::{Index, Package, PackageManager, rpm};
use crate::catalog::{Kernel, Latest, Os};
use crate::error::{Error, Result};
use crate::text::join;

/// What the driver container fetches for one kernel, as names with a version where that matters.
pub struct KernelPackages {
    /// Installed, so their dependencies count.
    pub installed: Vec<(String, String)>,
    /// Only unpacked.
    pub unpacked: Vec<String>,
    /// The one that holds the kernel's `.config`.
    pub with_config: String,
}

impl KernelPackages {
    pub fn of(kernel: &Kernel, os: &Os, manager: PackageManager) -> Self {
        if manager == PackageManager::Apt {
            let [headers, image, modules] =
                ["headers", "image", "modules"].map(|part| format!("linux-{part}-{kernel}"));
            return Self {
                installed: vec![(headers.clone(), String::new())],
                unpacked: vec![image, modules],
                with_config: headers,
            };
        }
        // 5.14.0-427.el9.aarch64+64k is version 5.14.0-427.el9 of kernel-64k.
        let (release, stem) = kernel
            .as_str()
            .split_once('+')
            .map_or((kernel.as_str(), "kernel".into()), |(release, variant)| {
                (release, format!("kernel-{variant}"))
            });
        let version = release
            .trim_end_matches(".x86_64")
            .trim_end_matches(".aarch64");
        let mut names = vec![
            "kernel-headers".into(),
            format!("{stem}-devel"),
            format!("{stem}-core"),
        ];
        names.extend((os.major() != "8").then(|| stem.clone()));
        let tools = ["elfutils-libelf", "elfutils-libelf-devel"]
            .map(|name| (name.to_owned(), String::new()));
        let installed = tools
            .into_iter()
            .chain(names.into_iter().map(|name| (name, version.to_owned())))
            .collect();
        Self {
            installed,
            unpacked: Vec::new(),
            with_config: format!("{stem}-devel"),
        }
    }

    pub fn needs(&self) -> Vec<Dependency<'_>> {
        self.installed
            .iter()
            .map(|(name, version)| {
                if version.is_empty() {
                    Dependency::name(name)
                } else {
                    Dependency::exactly(name, version)
                }
            })
            .collect()
    }

    /// The kernel's own packages, by exact name; or the names that the index lacks.
    pub fn find<'a>(&self, index: &'a Index) -> Result<Vec<&'a Package>, Vec<String>> {
        let own = self
            .installed
            .iter()
            .filter(|(name, _)| !name.starts_with("elfutils"))
            .map(|(name, version)| (name, version.as_str()));
        let (mut found, mut lacking) = (Vec::new(), Vec::new());
        for (name, version) in own.chain(self.unpacked.iter().map(|name| (name, ""))) {
            match index
                .versions(name)
                .into_iter()
                .find(|package| version.is_empty() || *package.version == *version)
            {
                Some(package) => found.push(package),
                None => lacking.push(format!("{name} {version}").trim().to_owned()),
            }
        }
        if lacking.is_empty() {
            Ok(found)
        } else {
            Err(lacking)
        }
    }
}

/// The kernel that a package is the headers of (`headers`), or the bootable part of.
pub fn kernel_of(package: &Package, headers: bool) -> Option<Kernel> {
    let release = match (&*package.name, headers) {
        ("kernel-devel", true) | ("kernel-core", false) => {
            format!("{}.{}", package.version, package.arch)
        }
        (name, _) => name
            .strip_prefix(if headers {
                "linux-headers-"
            } else {
                "linux-image-"
            })
            .filter(|_| *package.arch != *"all")?
            .to_owned(),
    };
    release
        .parse()
        .ok()
        .filter(|kernel: &Kernel| kernel.latest().is_none())
}

/// `6.8.0-40-generic-64k` is series `6.8.0` and flavour `generic-64k`.
fn series_and_flavour(kernel: &Kernel) -> (&str, &str) {
    let mut parts = kernel.as_str().splitn(3, '-');
    (
        parts.next().unwrap_or_default(),
        parts.nth(1).unwrap_or_default(),
    )
}

fn order(a: &Kernel, b: &Kernel) -> Ordering {
    compare(
        PackageManager::Dnf,
        &a.as_str().replace('-', "."),
        &b.as_str().replace('-', "."),
    )
}

/// The kernels in `index` that most resemble `wanted`, oldest first: of its series and flavour if there are any.
fn relatives(wanted: &Kernel, index: &Index) -> Vec<Kernel> {
    let (series, flavour) = series_and_flavour(wanted);
    let likeness = |kernel: &Kernel| {
        (
            series_and_flavour(kernel).1 == flavour,
            series_and_flavour(kernel).0 == series,
        )
    };
    let mut all: Vec<Kernel> = index
        .packages
        .iter()
        .filter_map(|package| kernel_of(package, true))
        .collect();
    let best = all.iter().map(likeness).max();
    all.retain(|kernel| Some(likeness(kernel)) == best);
    all.sort_by(order);
    all.dedup();
    all
}

/// Whether an archive that lacks `wanted` has moved past it already.
pub fn is_past(wanted: &Kernel, index: &Index) -> bool {
    let same_flavour =
        |kernel: &&Kernel| series_and_flavour(kernel).1 == series_and_flavour(wanted).1;
    relatives(wanted, index)
        .last()
        .filter(same_flavour)
        .is_some_and(|newest| order(newest, wanted) == Ordering::Greater)
}

pub fn not_found(wanted: &Kernel, lacking: &[String], index: &Index) -> Error {
    let mut known = relatives(wanted, index);
    known.retain(|kernel| kernel != wanted);
    let place = known.partition_point(|kernel| order(kernel, wanted) == Ordering::Less);
    let nearest = match &known[place.saturating_sub(2)..known.len().min(place + 2)] {
        [] => "the sources have no other kernel".into(),
        nearest => format!("the nearest that exist are {}", join(nearest, ", ")),
    };
    Error::failed(format!(
        "kernel {wanted} is in no package source (missing: {})",
        lacking.join(", ")
    ))
    .hint(format!(
        "{nearest}. Check `uname -r` and `--os`, or add its packages with `--package FILE`"
    ))
}

pub fn latest(which: Latest, os: &Os, arch: crate::catalog::Arch, index: &Index) -> Option<Kernel> {
    if index.manager == PackageManager::Dnf {
        // A repository may also hold later minor releases, whose kernels say so: el9_5.
        let of_this_minor = |package: &&Package| {
            package
                .version
                .ends_with(&format!(".el{}", os.version.replace('.', "_")))
        };
        let versions = index.versions("kernel-devel");
        let newest = versions
            .iter()
            .copied()
            .find(of_this_minor)
            .or(versions.first().copied())
            .filter(|_| which == Latest::Ga)?;
        return format!("{}.{}", newest.version, rpm::arch_name(arch))
            .parse()
            .ok();
    }
    let suffix = if which == Latest::Hwe {
        format!("generic-hwe-{}", os.version)
    } else {
        "generic".into()
    };
    ["linux-headers", "linux-image", "linux"]
        .iter()
        .find_map(|stem| pointed_at(&format!("{stem}-{suffix}"), index, 3))
}

/// Follows a metapackage to the kernel that it stands for.
fn pointed_at(name: &str, index: &Index, hops: u32) -> Option<Kernel> {
    let package = *index.versions(name).first()?;
    let mut dependencies = package
        .requires
        .split([',', '|'])
        .filter_map(|entry| entry.split_whitespace().next())
        .filter(|name| name.starts_with("linux-"));
    kernel_of(package, true)
        .or_else(|| kernel_of(package, false))
        .or_else(|| dependencies.find_map(|name| pointed_at(name, index, hops.checked_sub(1)?)))
}
