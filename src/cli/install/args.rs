//! The flags of `install`, and what stands in for those that were left out.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::bundle::Bundle;
use crate::catalog::runtimes::Runtime;
use crate::cli::access::{ClusterArgs, object_name};
use crate::cli::connection::{PullLogin, parse, parse_all};
use crate::cli::package_args::RepoKey;
use crate::cli::push::{PushArgs, registry_location};
use crate::cli::selection::ValuesArgs;
use crate::cli::usage::SharingArgs;
use crate::component::gpu_operator::install::package_source;
use crate::error::{Error, Result};
use crate::files::Guard;
use crate::format::Lock;
use crate::format::profile::DevLinks;
use crate::format::state::Site;
use crate::oci::Location;
use crate::ops::install::found::Found;
use crate::ops::install::upgrade;
use crate::{text, ui};

/// Those that `preflight` has too.
#[derive(clap::Args)]
pub struct SiteArgs {
    /// The bundle [default: the only one in this folder]
    bundle: Option<PathBuf>,
    /// The site's registry [default: the last install's, then GPUBUNDLE_REGISTRY]
    #[arg(long, value_name = "HOST[/PATH]")]
    registry: Option<String>,
    /// The same registry as the nodes know it, if that differs
    #[arg(long, value_name = "HOST[/PATH]")]
    pull_registry: Option<String>,
    /// A pull secret of your own, instead of one made from the login
    #[arg(long, value_name = "NAME", value_parser = object_name, conflicts_with = "pull_username")]
    pull_secret: Option<String>,
    #[command(flatten)]
    values: ValuesArgs,
    /// Forget the values, sharing and package sources given to earlier installs
    #[arg(long)]
    reset_values: bool,
    /// A line of sources.list for the site's own apt mirror (repeatable)
    #[arg(long, value_name = "'deb ...'")]
    apt_source: Vec<String>,
    /// Where the site serves the packages that `extract` wrote, instead of our server
    #[arg(
        long,
        value_name = "URL",
        requires = "repo_key",
        conflicts_with = "apt_source"
    )]
    packages_url: Option<String>,
    /// The package server's cluster IP [default: the cluster chooses]
    #[arg(long, value_name = "IP")]
    pub packages_ip: Option<std::net::IpAddr>,
    #[command(flatten)]
    pub key: RepoKey,
    /// containerd, k3s, rke2, microk8s, k0s, cri-o or docker [default: from the nodes]
    #[arg(long, value_name = "NAME")]
    runtime: Option<String>,
    /// When to link /dev/nvidia* on the nodes [default: the bundle's]
    #[arg(long, value_name = "WHEN", ignore_case = true)]
    dev_links: Option<DevLinks>,
    /// Only confirm that the registry has the images, as with `gpubundle serve`
    #[arg(long, conflicts_with_all = ["overwrite", "create_project"])]
    pub no_push: bool,
    /// Run this Helm instead of the bundle's
    #[arg(long, value_name = "FILE")]
    pub helm: Option<PathBuf>,
    #[command(flatten)]
    pub pushing: PushArgs,
    #[command(flatten)]
    pub pull_login: PullLogin,
    #[command(flatten)]
    sharing: SharingArgs,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

/// Whether `whole` is the bundle that starts with `part`, joined. The names alone prove nothing.
fn is_joined(part: &Path, whole: &Path) -> bool {
    if part.with_extension("") != whole {
        return false;
    }
    match (Bundle::open(part, None), Bundle::open(whole, None)) {
        (Ok(split), Ok(joined)) => split.lock_bytes == joined.lock_bytes,
        _ => false,
    }
}

impl SiteArgs {
    /// Protects `bundle`, and every file that these flags name.
    pub fn guard(&self, bundle: &Bundle) -> Result<Guard> {
        let mut inputs = vec![bundle.first_file()];
        inputs.extend(self.values.inputs());
        inputs.extend(self.helm.clone());
        inputs.extend(self.pull_login.pull_password_file.clone());
        inputs.extend(self.pushing.opening.inputs());
        inputs.extend(self.pushing.connection.settings()?.ca_files);
        inputs.extend(self.cluster.access().kubeconfig);
        Ok(Guard::new(inputs).with_key(self.key.path()))
    }

    pub fn open_bundle(&self) -> Result<Bundle> {
        if let Some(path) = &self.bundle {
            return self.pushing.opening.open(path);
        }
        let names = fs_err::read_dir(".")?
            .flatten()
            .map(|entry| PathBuf::from(entry.file_name()));
        let mut bundles: Vec<_> = names
            .filter(|name| {
                name.extension()
                    .is_some_and(|end| end.eq_ignore_ascii_case("tar") || end == "001")
                    && Bundle::resembles(name)
            })
            .collect();
        bundles.sort();
        bundles.dedup_by(|part, whole| is_joined(part, whole));
        match &bundles[..] {
            [only] => self.pushing.opening.open(only),
            [] => Err(Error::usage("there is no bundle in this folder")
                .hint("name one: `gpubundle install BUNDLE`")),
            many => Err(Error::usage(format!(
                "there are several bundles in this folder: {}",
                text::join(many.iter().map(|name| name.display()), ", ")
            ))
            .hint("name one: `gpubundle install BUNDLE`")),
        }
    }

    async fn registry(&self, last: Option<&Site>) -> Result<Location> {
        if let (None, Some(last)) = (&self.registry, last) {
            return Ok(last.registry.clone());
        }
        let typed = self
            .registry
            .clone()
            .or_else(|| std::env::var("GPUBUNDLE_REGISTRY").ok())
            .filter(|typed| !typed.is_empty());
        let typed = if typed.is_some() {
            typed
        } else {
            ui::ask("The site's registry, as HOST[/PATH]:").await
        };
        let typed = typed.ok_or_else(|| {
            Error::usage("no registry was given")
                .hint("add `--registry HOST[/PATH]`, or set GPUBUNDLE_REGISTRY")
        })?;
        registry_location("--registry", &typed)
    }

    /// The flags, over the choices of the last install. What describes a registry holds only for that registry.
    pub async fn site(&self, found: Option<&Found<'_>>, lock: &Lock) -> Result<Site> {
        let last = found
            .and_then(|found| found.state.as_ref())
            .map(|state| &state.site);
        let registry = self.registry(last).await?;
        let same = last.filter(|last| last.registry.to_string() == registry.to_string());
        let kept = last.filter(|_| !self.reset_values);
        let by_hand = found
            .and_then(|found| found.record.as_ref())
            .filter(|_| last.is_none() && !self.reset_values);
        let mut values = kept
            .map(|last| last.values.clone())
            .or(by_hand.map(upgrade::adopted))
            .unwrap_or(json!({}));
        self.values.apply(&mut values)?;
        let mut apt_sources = parse_all("--apt-source", &self.apt_source)?;
        if let Some(last) = kept.filter(|_| apt_sources.is_empty() && self.packages_url.is_none()) {
            apt_sources.clone_from(&last.apt_sources);
        }
        let packages_url = self
            .packages_url
            .as_deref()
            .map(package_source::parse_url)
            .transpose()?;
        let packages_url = packages_url
            .map(String::from)
            .or_else(|| kept?.packages_url.clone());
        let pull_registry = self
            .pull_registry
            .as_ref()
            .map(|typed| registry_location("--pull-registry", typed))
            .transpose()?;
        // Another name for the host alone means the same path on it.
        let pull_registry = pull_registry.map(|pull| {
            if pull.path.is_empty() {
                Location {
                    path: registry.path.clone(),
                    ..pull
                }
            } else {
                pull
            }
        });
        let runtime: Option<&Runtime> = parse("--runtime", self.runtime.as_ref())?;
        Ok(Site {
            plain_http: registry.plain_http
                || (self.registry.is_none() && same.is_some_and(|last| last.plain_http)),
            pull_registry: pull_registry.or_else(|| same?.pull_registry.clone()),
            keep_paths: self.pushing.keep_paths
                || lock.keep_paths
                || same.is_some_and(|last| last.keep_paths),
            pull_secret: self
                .pull_secret
                .clone()
                .or_else(|| same?.pull_secret.clone()),
            runtime: runtime
                .map(|runtime| runtime.name.clone())
                .or_else(|| last?.runtime.clone()),
            registry,
            apt_sources,
            packages_url,
            values,
            usage: self
                .sharing
                .read()?
                .over(kept.map(|last| last.usage.clone()).unwrap_or_default()),
            dev_links: self.dev_links.or(kept.and_then(|last| last.dev_links)),
        })
    }
}
