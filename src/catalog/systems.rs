//! Operating systems, and the tag that the operator derives from each.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{Arch, Dotted, Os, Version};
use crate::error::{Error, Result};
use crate::text::{embedded, excerpt, nearest};

#[derive(Deserialize)]
struct Table {
    system: Vec<System>,
    host_only: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub struct System {
    id: String,
    /// How the node's `osImage` starts.
    name: String,
    versions: Vec<String>,
    #[serde(default)]
    codenames: BTreeMap<String, String>,
    #[serde(default)]
    kernels: BTreeMap<String, Vec<Dotted>>,
    cuda_repo: Option<String>,
    pub packages: Option<PackageManager>,
    #[serde(default)]
    source_files: Vec<String>,
    /// Its apt archive, by version or else by architecture.
    #[serde(default)]
    pub archive: BTreeMap<String, String>,
    pub snapshots: Option<String>,
    #[serde(default)]
    pub host_prep: Vec<String>,
    /// The first operator whose driver pods no longer get the host's redhat.repo.
    pub host_repo_until: Option<Version>,
    /// The first operator that can mount a repository ConfigMap for this system.
    pub repo_config_since: Option<Version>,
    #[serde(default)]
    major_only: Vec<MajorOnly>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PackageManager {
    Apt,
    Dnf,
}

#[derive(Deserialize)]
struct MajorOnly {
    since: Version,
    #[serde(default)]
    from_major: u32,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| embedded(include_str!("../../vendor-manifests/systems.toml")));

pub fn find(os: &Os) -> Option<&'static System> {
    TABLE.system.iter().find(|system| system.id == os.id)
}

pub fn package_manager(os: &Os) -> Option<PackageManager> {
    find(os)?.packages
}

pub fn codename(os: &Os) -> Option<&'static str> {
    find(os)?.codenames.get(&os.version).map(String::as_str)
}

fn fill(pattern: &str, os: &Os, arch: Arch) -> String {
    pattern
        .replace("{tag}", &os.to_string().replace('.', ""))
        .replace("{major}", os.major())
        .replace(
            "{cuda_arch}",
            if arch == Arch::Arm64 {
                "sbsa"
            } else {
                "x86_64"
            },
        )
}

/// The package source files that driver images of this OS are known to have.
pub fn source_files(os: &Os, arch: Arch) -> Vec<String> {
    find(os)
        .into_iter()
        .flat_map(|system| &system.source_files)
        .map(|pattern| fill(pattern, os, arch))
        .collect()
}

/// Its folder in NVIDIA's CUDA repository, such as `ubuntu2204/x86_64`.
pub fn cuda_repo(os: &Os, arch: Arch) -> Option<String> {
    let pattern = find(os)
        .and_then(|system| system.cuda_repo.as_ref())
        .or(TABLE.host_only.get(&os.id))?;
    Some(fill(&format!("{pattern}/{{cuda_arch}}"), os, arch))
}

pub fn kernel_series(os: &Os) -> &'static [Dotted] {
    let listed = find(os).and_then(|system| {
        system
            .kernels
            .get(&os.version)
            .or(system.kernels.get(os.major()))
    });
    listed.map_or(&[], Vec::as_slice)
}

/// Every known version of every system.
pub fn all() -> impl Iterator<Item = Os> {
    TABLE.system.iter().flat_map(|system| {
        system.versions.iter().map(|version| Os {
            id: system.id.clone(),
            version: version.clone(),
        })
    })
}

/// A system with no driver image, named as in `Kylin Linux Advanced Server V10` or `openeuler`.
pub fn host_only(typed: &str) -> Option<Os> {
    let typed = typed
        .trim()
        .to_lowercase()
        .replace("麒麟", "kylin")
        .replace("欧拉", "openeuler");
    let id = TABLE
        .host_only
        .keys()
        .find(|id| typed.trim_start_matches("银河").starts_with(*id))?;
    let mut numbers = typed.split(|c: char| !c.is_ascii_digit() && c != '.');
    Some(Os {
        id: id.clone(),
        version: numbers
            .find(|number| !number.is_empty())
            .unwrap_or_default()
            .into(),
    })
}

pub fn unknown(typed: &str) -> Error {
    if host_only(typed).is_some() {
        return Error::usage(format!("NVIDIA publishes no driver image for `{}`", excerpt(typed)))
            .hint("put the driver on the hosts: `--host-driver VERSION` carries it, and `--driver host` uses one that is there");
    }
    let tags: Vec<String> = all().map(|os| os.to_string()).collect();
    let by_codename = TABLE.system.iter().find_map(|system| {
        let (version, _) = system
            .codenames
            .iter()
            .find(|(version, name)| *name == typed || *version == typed)?;
        Some(format!("{}{version}", system.id))
    });
    let suggestion = by_codename
        .as_deref()
        .or_else(|| nearest(typed, tags.iter().map(String::as_str)))
        .unwrap_or_default();
    Error::usage(format!("unknown OS `{}`", excerpt(typed)))
        .hint(format!("did you mean `{suggestion}`? It is ID and VERSION_ID from a GPU node's /etc/os-release, joined"))
}

/// Refuses an OS that is not listed. A new minor version, or a version past the newest, may well exist.
pub fn require_known(os: &Os) -> Result<()> {
    let numbers = |version: &str| {
        version
            .split('.')
            .map(|part| part.parse::<u32>().ok())
            .collect::<Option<Vec<_>>>()
    };
    let plausible = find(os)
        .zip(numbers(&os.version))
        .is_some_and(|(system, typed)| {
            let listed: Vec<Vec<u32>> = system
                .versions
                .iter()
                .filter_map(|version| numbers(version))
                .collect();
            let newer = listed
                .iter()
                .max()
                .is_some_and(|newest| typed.len() == newest.len() && typed > *newest);
            let new_minor = system.codenames.is_empty()
                && typed.len() <= 2
                && listed.iter().any(|known| known[0] == typed[0]);
            listed.contains(&typed) && (system.codenames.is_empty() || codename(os).is_some())
                || newer
                || new_minor
        });
    if plausible {
        Ok(())
    } else {
        Err(unknown(&os.to_string()))
    }
}

/// The suffix that this operator puts on driver tags.
pub fn tag(os: &Os, operator: Version) -> String {
    let major: u32 = os.major().parse().unwrap_or_default();
    let shortened = |rule: &MajorOnly| operator >= rule.since && major >= rule.from_major;
    if find(os).is_some_and(|system| system.major_only.iter().any(shortened)) {
        format!("{}{major}", os.id)
    } else {
        os.to_string()
    }
}

/// Whether `os` lacks a minor version that nodes report and this operator would put in the tag.
pub fn lacks_minor(os: &Os, operator: Version) -> bool {
    let with_minor = Os {
        id: os.id.clone(),
        version: format!("{}.0", os.version),
    };
    let has_minors = find(os).is_some_and(|system| !system.major_only.is_empty());
    has_minors && !os.version.contains('.') && tag(&with_minor, operator) != os.to_string()
}

/// Reads a node's `osImage`, such as `Ubuntu 22.04.4 LTS`, for use before NFD has labelled it.
pub fn from_os_image(os_image: &str) -> Option<Os> {
    if let Some(os) = host_only(os_image) {
        return Some(os);
    }
    let system = TABLE
        .system
        .iter()
        .filter(|system| os_image.starts_with(&system.name))
        .max_by_key(|system| system.name.len())?;
    let number = os_image
        .split_whitespace()
        .find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
    let parts = system.versions.last()?.split('.').count();
    let mut version = number.split('.').take(parts).collect::<Vec<_>>().join(".");
    if let Some((_, service_pack)) = os_image.split_once(" SP") {
        version = format!("{version}.{service_pack}");
    }
    Some(Os {
        id: system.id.clone(),
        version,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn os(text: &str) -> Os {
        text.parse().unwrap()
    }

    #[test]
    fn tags_follow_the_release() {
        for (node, tags) in [
            ("rhel9.4", ["rhel9.4", "rhel9.4", "rhel9"]),
            ("rhel10.0", ["rhel10.0", "rhel10", "rhel10"]),
            ("rocky9.5", ["rocky9.5", "rocky9", "rocky9"]),
            ("ol9.5", ["ol9.5", "ol9.5", "ol9"]),
            ("sles15.6", ["sles15.6"; 3]),
        ] {
            assert_eq!(
                [Version(25, 10, 1), Version(26, 3, 0), Version(26, 7, 0)]
                    .map(|operator| tag(&os(node), operator)),
                tags
            );
        }
    }

    #[test]
    fn slips_get_the_nearest_tag() {
        for typed in [
            "ubunto22.04",
            "ubuntu2204",
            "ubuntu22.4",
            "ubuntu22",
            "ubuntu22.04.4",
        ] {
            assert!(
                require_known(&os(typed))
                    .unwrap_err()
                    .hint
                    .unwrap()
                    .contains("`ubuntu22.04`"),
                "{typed}"
            );
        }
        assert!(
            "jammy"
                .parse::<Os>()
                .unwrap_err()
                .hint
                .unwrap()
                .contains("`ubuntu22.04`")
        );
        for typed in ["ubuntu28.04", "rhel9.12", "rhel9", "centos7"] {
            assert!(require_known(&os(typed)).is_ok(), "{typed}");
        }
    }

    #[test]
    fn os_images_are_read() {
        for (image, tag) in [
            ("Ubuntu 22.04.4 LTS", "ubuntu22.04"),
            ("Red Hat Enterprise Linux 9.4 (Plow)", "rhel9.4"),
            ("CentOS Linux 7 (Core)", "centos7"),
            ("SUSE Linux Enterprise Server 15 SP6", "sles15.6"),
            ("Debian GNU/Linux 12 (bookworm)", "debian12"),
            ("Kylin Linux Advanced Server V10 (Lance)", "kylin10"),
        ] {
            assert_eq!(from_os_image(image), Some(os(tag)));
        }
        assert_eq!(from_os_image("Talos (v1.9.0)"), None);
    }
}
