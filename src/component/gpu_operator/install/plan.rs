//! What an install will do, decided from the bundle, the site's choices and facts about the cluster. No I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde_json::Value;

use super::package_source::PackageSource;
use super::pools;
use super::pools::Pool;
use crate::catalog::Version;
use crate::catalog::runtimes::Runtime;
use crate::component::gpu_operator::nodes::Coverage;
use crate::component::gpu_operator::resolve;
use crate::component::gpu_operator::resolve::{ResolvedChart, rewrite};
use crate::component::gpu_operator::runtime;
use crate::error::Result;
use crate::facts::Node;
use crate::finding::Finding;
use crate::format::features::GpuFeatures;
use crate::format::lock::Role;
use crate::format::profile::DevLinks;
use crate::format::state::Site;
use crate::object::own;
use crate::object::own::Pods;
use crate::oci::naming::Naming;
use crate::oci::{Digest, Reference};
use crate::ops::install::materials::StoredBundle;
use crate::packages::openpgp::SigningKey;
use crate::values;
use crate::values::Key;

pub struct Surroundings<'a> {
    pub namespace: &'a str,
    pub nodes: &'a [Node],
    /// An NFD that someone else installed.
    pub foreign_nfd: Option<&'a str>,
    /// The user name and password with which nodes pull.
    pub login: Option<(&'a str, &'a str)>,
    /// It signs the bundled packages' index.
    pub repo_key: &'a SigningKey,
    pub has_service_monitors: bool,
    pub packages_ip: Option<IpAddr>,
    pub check_nodes: bool,
}

pub struct InstallPlan {
    /// Resolved from the rewritten values, so its images are the site's.
    pub plan: ResolvedChart,
    /// For each kind of node, before the rewriting.
    pub coverage: Coverage,
    pub usage: GpuFeatures,
    /// With several systems, the drivers of each.
    pub pools: Vec<Pool>,
    /// The Docker config in our pull secret.
    pub login: Option<Vec<u8>>,
    /// For Helm.
    pub values: Value,
    /// The registry as the nodes know it.
    pub naming: Naming,
    /// Every name under which a pod may pull an image of the bundle.
    pub available: BTreeSet<Reference>,
    /// In the order in which they are applied. The repository ConfigMap follows them, and then the chart.
    pub objects: Vec<Value>,
    pub pods: Pods,
    pub runtime: Option<&'static Runtime>,
    /// The RuntimeClass that GPU pods must name here.
    pub needed_class: Option<String>,
    pub reused_nfd: Option<String>,
    /// None when it is not we who give the driver its packages.
    pub package_source: Option<PackageSource>,
    pub nodes_were_checked: bool,
    pub dev_links: DevLinks,
    pub agent: Reference,
    pub test_image: Option<Reference>,
    pub findings: Vec<Finding>,
}

impl InstallPlan {
    pub fn new(materials: &StoredBundle, site: &Site, around: &Surroundings<'_>) -> Result<Self> {
        let (lock, chart) = (&materials.lock, &materials.chart.chart);
        let usage = site.usage.clone().over(lock.gpu_operator.features.clone());
        let mut given = values::merged(&lock.gpu_operator.values, &site.values);
        let reused_nfd = around
            .foreign_nfd
            .filter(|_| site.values["nfd"]["enabled"] != true)
            .map(str::to_owned);
        if reused_nfd.is_some() {
            values::set(&mut given, &Key::dotted("nfd.enabled"), false.into());
        }
        // Without its CRD, a ServiceMonitor keeps the ClusterPolicy from ever being ready.
        let monitor = Key::dotted("dcgmExporter.serviceMonitor.enabled");
        if usage.monitoring == Some(true) && values::get(&given, &monitor).is_null() {
            values::set(&mut given, &monitor, around.has_service_monitors.into());
        }
        let upstream = usage.resolve(chart, &given, &lock.targets)?;
        let mut findings = upstream.findings();
        findings.extend(
            reused_nfd
                .iter()
                .map(|name| Finding::of("nfd-reused").with("name", name)),
        );
        findings.extend(
            crate::component::gpu_operator::checks::faults(&upstream.first)
                .into_iter()
                .filter(Finding::blocks),
        );

        let package_source = PackageSource::choose(lock, site, &upstream, around, &mut findings)?;
        let kernels_are_fixed = !upstream.first.builds_driver()
            || package_source
                .as_ref()
                .is_some_and(PackageSource::is_bundled);
        let (runtime, toolkit_findings) = runtime::detect(
            around.nodes,
            site.runtime.as_deref().map(str::parse).transpose()?,
            &upstream.first,
        );
        findings.extend(toolkit_findings);

        let naming = Naming {
            location: site
                .pull_registry
                .as_ref()
                .unwrap_or(&site.registry)
                .clone(),
            keep_paths: site.keep_paths,
        };
        naming.location.require_image_prefix()?;
        let mut objects = vec![own::namespace(around.namespace)?];
        let mut pull_secret = site.pull_secret.as_deref();
        let login = around.login.filter(|_| pull_secret.is_none());
        let login = login.map(|(username, password)| {
            own::docker_config(&naming.location.host, username, password)
        });
        if let Some(config) = login.clone() {
            objects.push(own::pull_secret(
                around.namespace,
                own::PULL_SECRET,
                config,
            )?);
            pull_secret = Some(own::PULL_SECRET);
        }
        objects.extend(usage.config_maps(around.namespace)?);

        let bundled: BTreeMap<Reference, Digest> = lock
            .images
            .iter()
            .map(|locked| (locked.reference.clone(), locked.top().digest))
            .collect();
        let rewritten = |plan: &ResolvedChart| {
            let repo_config = package_source
                .as_ref()
                .and_then(|source| source.settings(plan));
            rewrite::for_site(
                plan,
                &rewrite::Site {
                    naming: &naming,
                    bundled: &bundled,
                    pull_secret,
                    runtime,
                    repo_config: repo_config.as_ref(),
                },
            )
        };
        let mut each = upstream.iter().map(rewritten).collect::<Result<Vec<_>>>()?;
        let plan = resolve::resolve(chart, &each[0], &upstream.first.target)?;
        each.iter_mut().for_each(|values| {
            rewrite::quote_driver_branch(values, &plan, Version::leading(&chart.version))
        });
        let pools = pools::of(&upstream, &each);
        let mut values = each.remove(0);
        if !pools.is_empty() {
            values::set(
                &mut values,
                &Key::dotted(pools::DEFAULT_OBJECT),
                false.into(),
            );
        }

        let operator_secrets = plan.effective["operator"]["imagePullSecrets"]
            .as_array()
            .into_iter()
            .flatten();
        let pods = Pods {
            namespace: around.namespace.into(),
            pull_secrets: operator_secrets
                .filter_map(|name| name.as_str().map(str::to_owned))
                .collect(),
            tolerations: plan.effective["daemonsets"]["tolerations"]
                .as_array()
                .cloned()
                .unwrap_or_default(),
            priority_class: Some(plan.text("daemonsets.priorityClassName").to_owned())
                .filter(|class| !class.is_empty()),
        };
        if let Some(source) = &package_source {
            objects.extend(source.objects(&pods, &naming, around)?);
        }
        // A driver on the host makes its device nodes in /dev itself.
        let dev_links = if plan.active("driver").is_some() {
            site.dev_links.unwrap_or(lock.gpu_operator.dev_links)
        } else {
            DevLinks::Never
        };
        let agent = naming.destination(&lock.own_image(Role::Agent)?.reference);
        if dev_links == DevLinks::Always {
            objects.push(pods.dev_links(&agent)?);
        }
        let names = |(image, digest): (&Reference, &Digest)| {
            [
                naming.destination(image),
                Reference {
                    digest: Some(*digest),
                    ..naming.relocate(image)
                },
            ]
        };
        Ok(Self {
            needed_class: runtime::runtime_class(&plan)
                .filter(|_| runtime::pods_need_class(&plan, runtime))
                .map(str::to_owned),
            available: bundled.iter().flat_map(names).collect(),
            test_image: lock
                .gpu_operator
                .test_image
                .as_ref()
                .map(|image| naming.destination(image)),
            package_source,
            nodes_were_checked: around.check_nodes && !around.nodes.is_empty(),
            plan,
            coverage: Coverage {
                plans: upstream,
                kernels_are_fixed,
                name: materials.installed.name.clone(),
            },
            usage,
            pools,
            login,
            values,
            naming,
            objects,
            pods,
            runtime,
            reused_nfd,
            dev_links,
            agent,
            findings,
        })
    }

    /// With the repository ConfigMap, as far as it can be known before the cluster has given the Service an address.
    pub fn all_objects(&self) -> Result<Vec<Value>> {
        let config_map = self
            .package_source
            .as_ref()
            .map(|source| source.config_maps(None))
            .transpose()?;
        Ok(self
            .objects
            .iter()
            .cloned()
            .chain(config_map.into_iter().flatten())
            .collect())
    }
}
