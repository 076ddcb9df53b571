//! RPM's formats: headers, package files, the database of an image, and repomd indexes.

pub mod database;
pub mod file;
mod header;
pub mod primary;

use crate::catalog::Arch;

/// A module's packages are a last resort: dnf hides them unless their stream is enabled.
pub const MODULAR_RANK: u8 = 200;

pub fn arch_name(arch: Arch) -> &'static str {
    if arch == Arch::Arm64 {
        "aarch64"
    } else {
        "x86_64"
    }
}

fn runs_on(name: &str, arch: Arch) -> bool {
    name == "noarch" || name == arch_name(arch)
}

/// rpm meets `rpmlib(...)` itself. The others are a kernel's tens of thousands of symbols, which only
/// out-of-tree module packages ask for.
fn is_noise(name: &str) -> bool {
    [
        "rpmlib(",
        "kernel(",
        "ksym(",
        "kmod(",
        "modalias(",
        "firmware(",
    ]
    .iter()
    .any(|prefix| name.starts_with(prefix))
}

/// The files that packages commonly depend on, which repomd lists in the primary index.
fn is_primary_file(path: &str) -> bool {
    path.starts_with("/etc/") || path.contains("bin/")
}

fn full_version(epoch: &str, version: &str, release: &str) -> String {
    let epoch = if epoch.is_empty() || epoch == "0" {
        String::new()
    } else {
        format!("{epoch}:")
    };
    format!(
        "{epoch}{version}{}{release}",
        if release.is_empty() { "" } else { "-" }
    )
}

/// repomd's names for the operators.
const OPERATORS: [(&str, &str); 5] = [
    ("EQ", "="),
    ("LT", "<"),
    ("GT", ">"),
    ("LE", "<="),
    ("GE", ">="),
];
