//! The ConfigMap that points the driver container's apt or dnf at a source it can reach, and at no other.

use std::collections::BTreeMap;

use super::resolve::rewrite::RepoConfig;
use super::resolve::{ResolvedChart, ResolvedRelease};
use crate::catalog::systems;
use crate::catalog::systems::PackageManager;
use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::format::apt::Source;

/// Changing this name, or the set of keys, restarts every driver.
pub const CONFIG_MAP: &str = "gpubundle-repo";
const SETTINGS_KEY: &str = "gpubundle.conf";
const KEYRING_KEY: &str = "gpubundle.asc";
const APT_SETTINGS: &str = include_str!("../../../templates/apt.conf");
const MASK: &str = "# Turned off by gpubundle: this source is outside the air gap.\n";
/// On RHEL, older operators mount the host's file of this name, and a key would collide with that.
const HOST_REPO: &str = "redhat.repo";

/// The ConfigMap of the repository in this folder. Its name is also a volume's, which takes no dot.
pub fn config_map_name(folder: Option<&str>) -> String {
    folder.map_or(CONFIG_MAP.into(), |folder| {
        format!("{CONFIG_MAP}-{}", folder.replace(['.', '_'], "-"))
    })
}

/// Keeps the keys that the live ConfigMap has, turned off: losing one would change the driver's mounts, and so restart it.
pub fn keep_keys(config_map: &mut serde_json::Value, live: &serde_json::Value) {
    for key in live["data"]
        .as_object()
        .into_iter()
        .flat_map(|data| data.keys())
    {
        if config_map["data"][key].is_null() {
            config_map["data"][key] = MASK.into();
        }
    }
}

/// Where the operator mounts each key.
pub fn folder(manager: PackageManager) -> &'static str {
    if manager == PackageManager::Apt {
        "/etc/apt/sources.list.d"
    } else {
        "/etc/yum.repos.d"
    }
}

pub fn keyring_path(manager: PackageManager) -> String {
    format!("{}/{KEYRING_KEY}", folder(manager))
}

/// The package manager that this selection's driver pods run.
pub fn manager(plan: &ResolvedChart) -> Option<PackageManager> {
    plan.target
        .os
        .as_ref()
        .filter(|_| plan.builds_driver())
        .and_then(systems::package_manager)
}

/// The name of a repository ConfigMap that the user's values bring.
pub fn users_config_map(plan: &ResolvedChart) -> Option<&str> {
    Some(plan.text("driver.repoConfig.configMapName"))
        .filter(|name| !name.is_empty() && !name.starts_with(CONFIG_MAP))
}

fn host_repo_until(plan: &ResolvedChart) -> Option<crate::catalog::Version> {
    plan.target
        .os
        .as_ref()
        .and_then(systems::find)?
        .host_repo_until
        .filter(|until| plan.operator < *until)
}

/// The source files to turn off: the usual ones of this OS and those found in the images, but none that
/// names only local sources.
pub fn masks<'a>(
    plan: &ResolvedChart,
    found: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Vec<String> {
    let usual = plan
        .target
        .os
        .iter()
        .flat_map(|os| systems::source_files(os, plan.target.arch));
    let mut masked: BTreeMap<String, bool> = usual.map(|name| (name, true)).collect();
    for (name, content) in found {
        let words = content.lines().flat_map(|line| {
            line.split('#')
                .next()
                .unwrap_or_default()
                .split([' ', '\t', '='])
        });
        let local: Vec<bool> = words
            .filter(|word| word.contains(":/"))
            .map(|word| word.starts_with("file:"))
            .collect();
        let is_key = name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        if is_key
            && [".list", ".sources", ".repo"]
                .iter()
                .any(|end| name.ends_with(end))
            && !local.is_empty()
        {
            masked.insert(name.into(), local.contains(&false));
        }
    }
    masked
        .retain(|name, masked| *masked && !(name == HOST_REPO && host_repo_until(plan).is_some()));
    masked.into_keys().collect()
}

pub struct Content<'a> {
    pub manager: PackageManager,
    /// A sources.list or a .repo file.
    pub sources: String,
    pub keyring: Option<&'a str>,
    /// A host inside the cluster, which no proxy can reach.
    pub direct_host: Option<&'a str>,
}

impl Content<'_> {
    pub fn of_mirror(sources: &[Source]) -> Self {
        Self {
            manager: PackageManager::Apt,
            sources: sources.iter().map(|source| format!("{source}\n")).collect(),
            keyring: None,
            direct_host: None,
        }
    }

    pub fn data<'a>(
        &self,
        masks: impl IntoIterator<Item = &'a String>,
    ) -> BTreeMap<String, String> {
        let mut data: BTreeMap<_, _> = masks
            .into_iter()
            .map(|name| (name.clone(), MASK.to_owned()))
            .collect();
        data.extend(
            self.keyring
                .map(|keyring| (KEYRING_KEY.into(), keyring.into())),
        );
        if self.manager == PackageManager::Dnf {
            data.insert("gpubundle.repo".into(), self.sources.clone());
            return data;
        }
        let direct = self
            .direct_host
            .map(|host| format!("Acquire::http::Proxy::{host} \"DIRECT\";\n"))
            .unwrap_or_default();
        data.insert("gpubundle.list".into(), self.sources.clone());
        data.insert(SETTINGS_KEY.into(), format!("{APT_SETTINGS}{direct}"));
        data
    }
}

/// What the values must say for the ConfigMap to take effect.
pub fn settings(manager: PackageManager, repository_folder: Option<&str>) -> RepoConfig {
    let variable = (manager == PackageManager::Apt).then(|| {
        (
            "APT_CONFIG".into(),
            format!("{}/{SETTINGS_KEY}", folder(manager)),
        )
    });
    RepoConfig {
        name: config_map_name(repository_folder),
        env: variable.into_iter().collect(),
    }
}

/// Judges where the driver will get its packages: from `sources`, from the bundle or by the user's ConfigMap.
pub fn judge(
    plans: &ResolvedRelease,
    sources: &[Source],
    bundled: impl Fn(&ResolvedChart) -> bool,
) -> Result<Vec<Finding>> {
    if !sources.is_empty() && plans.systems().len() > 1 {
        return Err(
            Error::usage("`--apt-source` is for one OS, and there are several")
                .hint("leave it out, and the packages of each are carried"),
        );
    }
    Ok(plans
        .iter()
        .map(|plan| judge_one(plan, sources, bundled(plan)))
        .collect::<Result<Vec<_>>>()?
        .concat())
}

fn judge_one(plan: &ResolvedChart, sources: &[Source], bundled: bool) -> Result<Vec<Finding>> {
    if !sources.is_empty() && manager(plan) != Some(PackageManager::Apt) {
        return Err(Error::usage("`--apt-source` was given, but no driver in this selection runs apt")
            .hint("it is for a driver that is compiled on Ubuntu or Debian: check `--os`, or leave it out"));
    }
    if let Some(name) = users_config_map(plan).filter(|_| !sources.is_empty()) {
        return Err(Error::usage(format!(
            "both `--apt-source` and the ConfigMap `{name}` give the driver its packages"
        ))
        .hint("leave out `--apt-source`, or add `--set driver.repoConfig.configMapName=`"));
    }
    let Some(os) = plan.target.os.as_ref().filter(|_| plan.builds_driver()) else {
        return Ok(Vec::new());
    };
    if sources.is_empty() && !bundled && users_config_map(plan).is_none() {
        return Ok(vec![Finding::of("packages-absent").with("os", os)]);
    }
    let too_old = systems::find(os)
        .and_then(|system| system.repo_config_since)
        .filter(|since| plan.operator < *since);
    let unsupported = too_old.map(|since| {
        Finding::of("repo-config-unsupported")
            .with("os", os)
            .with("since", since)
    });
    let host_repo =
        host_repo_until(plan).map(|since| Finding::of("host-repository").with("since", since));
    Ok(unsupported
        .into_iter()
        .chain(host_repo)
        .map(|finding| finding.with("operator", plan.operator))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::component::gpu_operator::resolve::tests::plan;

    #[test]
    fn only_network_sources_are_masked() {
        let found = [
            (
                "vendor.sources",
                "Types: deb\nURIs: http://archive.ubuntu.com/ubuntu/\n",
            ),
            (
                "cuda.list",
                "# see https://nvidia.com\ndeb [trusted=yes] file:///usr/local/repos ./\n",
            ),
            (
                "old.list.save",
                "deb https://developer.download.nvidia.com/ /\n",
            ),
            (
                "other.repo",
                "[a]\nmirrorlist=https://mirrors.example/list\ngpgkey=file:///key\n",
            ),
        ];
        assert_eq!(
            masks(&plan("v24.9.0", ""), found),
            [
                "cuda-ubuntu2204-x86_64.list",
                "other.repo",
                "ubuntu.sources",
                "vendor.sources"
            ]
        );
    }
}
