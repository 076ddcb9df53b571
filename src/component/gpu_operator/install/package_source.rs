//! Where the driver gets its packages at this site, and the objects that bring that about. No I/O.

use std::net::IpAddr;

use serde_json::Value;
use url::Url;

use crate::catalog::systems::PackageManager;
use crate::component::Inputs;
use crate::component::gpu_operator::repo_config;
use crate::component::gpu_operator::repo_config::Content;
use crate::component::gpu_operator::resolve::rewrite::RepoConfig;
use crate::component::gpu_operator::resolve::{ResolvedChart, ResolvedRelease};
use crate::error::{Error, Result};
use crate::facts::Node;
use crate::finding::Finding;
use crate::format::Lock;
use crate::format::apt;
use crate::format::lock::{Packages, Repository, Role};
use crate::object::Object;
use crate::object::own;
use crate::object::own::{PACKAGES, Placement, Pods, REPO_KEY_ENTRY, REPO_KEY_SECRET};
use crate::packages::repository;
use crate::packages::repository::Files;
use crate::values::secrets::has_url_secret;

pub struct PackageSource {
    lock: Lock,
    namespace: String,
    kind: Kind,
}

enum Kind {
    Mirror(Vec<apt::Source>),
    /// The bundle's packages, on a server of the site's.
    Hosted(Files, Url),
    /// The bundle's packages, on our server in the cluster.
    Served(Files, Option<IpAddr>),
}

pub fn parse_url(text: &str) -> Result<Url> {
    if has_url_secret(text) {
        return Err(Error::usage(
            "`--packages-url` cannot hold a login or a token, because it is stored in plain text",
        )
        .hint("allow anonymous reading"));
    }
    crate::net::parse_url(text).map_err(|error| error.context("`--packages-url`"))
}

/// By address it needs no cluster DNS.
pub fn service_url(namespace: &str, address: Option<IpAddr>) -> Result<Url> {
    let host = address.map_or(format!("{PACKAGES}.{namespace}.svc"), |address| {
        std::net::SocketAddr::new(address, 80).to_string()
    });
    crate::net::parse_url(&format!("http://{host}/packages"))
}

/// What tells apt or dnf about a repository that is served below `root`.
pub fn client_source(
    lock: &Lock,
    repository: &Repository,
    manager: PackageManager,
    root: &Url,
    key: &str,
) -> Result<String> {
    let url = crate::net::below(root, &repository.path(""));
    repository::client_source(
        manager,
        &repository.os,
        &lock.arches(),
        url.as_str().trim_end_matches('/'),
        key,
    )
}

/// For the bundle's packages at `url`: a ConfigMap for each OS whose drivers use them.
pub fn config_maps(
    lock: &Lock,
    index: &Files,
    url: &Url,
    namespace: Option<&str>,
) -> Result<Vec<Value>> {
    let config_map = |(repository, packages): (&Repository, &Packages)| {
        let manager = packages.manager;
        let keyring = String::from_utf8_lossy(&index[&repository.path(repository::KEY)]);
        let content = Content {
            manager,
            sources: client_source(
                lock,
                repository,
                manager,
                url,
                &repo_config::keyring_path(manager),
            )?,
            keyring: Some(&keyring),
            direct_host: url.host_str().filter(|host| !host.contains(':')),
        };
        own::config_map(
            namespace,
            &repo_config::config_map_name(repository.folder.as_deref()),
            &content.data(&repository.masks),
        )
    };
    lock.stocked()
        .filter(|(_, packages)| packages.for_driver)
        .map(config_map)
        .collect()
}

impl PackageSource {
    /// What was said at `install` wins over what was said at `pack`.
    pub fn choose(
        inputs: &Inputs,
        plans: &ResolvedRelease,
        findings: &mut Vec<Finding>,
    ) -> Result<Option<Self>> {
        let lock = &inputs.bundle.lock;
        let site = &inputs.site;
        let ours_to_give = |plan: &ResolvedChart| {
            repo_config::manager(plan).is_some() && repo_config::users_config_map(plan).is_none()
        };
        let sources = if site.apt_sources.is_empty() && ours_to_give(&plans.first) {
            &lock.gpu_operator.apt_sources
        } else {
            &site.apt_sources
        };
        let is_bundled = |plan: &ResolvedChart| {
            ours_to_give(plan) && lock.serves_driver(plan.target.os.as_ref())
        };
        let bundled = plans
            .iter()
            .any(is_bundled)
            .then(|| lock.package_index(&inputs.repo_key))
            .transpose()?;
        findings.extend(repo_config::judge(plans, sources, is_bundled)?);
        let kind = match (bundled, &site.packages_url) {
            _ if !sources.is_empty() => Kind::Mirror(sources.clone()),
            (Some(index), Some(url)) => Kind::Hosted(index, parse_url(url)?),
            (Some(index), None) => Kind::Served(index, inputs.packages_ip),
            (None, _) => return Ok(None),
        };
        Ok(Some(Self {
            lock: lock.clone(),
            namespace: inputs.release.namespace.clone(),
            kind,
        }))
    }

    /// What the values of this plan's drivers must say, if they have a source.
    pub fn settings(&self, plan: &ResolvedChart) -> Option<RepoConfig> {
        let os = plan.target.os.as_ref();
        let folder = self
            .lock
            .repository(os)
            .and_then(|repository| repository.folder.as_deref())
            .filter(|_| self.is_bundled());
        let manager = repo_config::manager(plan)
            .filter(|_| !self.is_bundled() || self.lock.serves_driver(os))?;
        Some(repo_config::settings(manager, folder))
    }

    pub fn is_bundled(&self) -> bool {
        !matches!(self.kind, Kind::Mirror(_))
    }

    pub fn describe(&self) -> String {
        match &self.kind {
            Kind::Mirror(_) => "the site's mirror".into(),
            Kind::Hosted(_, url) => url.to_string(),
            Kind::Served(..) => format!("the bundle's packages in Service {PACKAGES}"),
        }
    }

    /// All but the ConfigMaps.
    pub fn objects(&self, pods: &Pods, inputs: &Inputs, nodes: &[Node]) -> Result<Vec<Object>> {
        let key = own::secret(
            &self.namespace,
            REPO_KEY_SECRET,
            "Opaque",
            [(REPO_KEY_ENTRY, inputs.repo_key.secret()?.into())],
        )?;
        let (index, address) = match &self.kind {
            Kind::Mirror(_) => return Ok(Vec::new()),
            Kind::Hosted(..) => return Ok(vec![key]),
            Kind::Served(index, address) => (index, *address),
        };
        if index.values().map(Vec::len).sum::<usize>() > own::MAX_SECRET_BYTES {
            return Err(Error::failed("the package index is too large for a Secret")
                .hint("serve the folder that `extract` writes, and give `--packages-url`"));
        }
        let arches = self.lock.arches();
        let replicas = nodes
            .iter()
            .filter(|node| arches.iter().any(|arch| node.arch == arch.as_str()))
            .count();
        // With no knowledge of the nodes, two is right for most clusters and harmless on one node.
        let placement = Placement {
            replicas: if replicas == 1 { 1 } else { 2 },
            arches: &arches,
            address,
        };
        let image = inputs
            .site
            .pull_naming()
            .destination(&self.lock.own_image(Role::Packages)?.reference);
        Ok([key]
            .into_iter()
            .chain(pods.package_server(&image, index, &placement)?)
            .collect())
    }

    pub fn config_maps(&self, service_address: Option<IpAddr>) -> Result<Vec<Value>> {
        let namespace = Some(self.namespace.as_str());
        match &self.kind {
            Kind::Mirror(sources) => {
                let data = Content::of_mirror(sources).data(
                    self.lock
                        .repositories
                        .iter()
                        .flat_map(|repository| &repository.masks),
                );
                Ok(vec![own::config_map(
                    namespace,
                    repo_config::CONFIG_MAP,
                    &data,
                )?])
            }
            Kind::Hosted(index, url) => config_maps(&self.lock, index, url, namespace),
            Kind::Served(index, chosen) => config_maps(
                &self.lock,
                index,
                &service_url(&self.namespace, service_address.or(*chosen))?,
                namespace,
            ),
        }
    }
}
