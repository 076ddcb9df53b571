//! The ways of using the GPUs, as values and objects for any release.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::resolve::{ResolvedChart, ResolvedRelease};
use crate::catalog::gpus::Modules;
use crate::catalog::rules::RULES;
use crate::catalog::{Target, Version, releases};
use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::format::features::{GpuFeatures, Rdma};
use crate::format::mig::{Layout, Strategy};
use crate::object::own;
use crate::oci::Digest;
use crate::text::{unique, yaml};
use crate::values;
use crate::values::Chart;
use crate::values::Key;

pub const GPU_RESOURCE: &str = "nvidia.com/gpu";
pub const DASHBOARD: &str = "gpubundle-dashboard";
pub const DMA_BUF_KERNEL: (u32, u32) = (5, 12);
const MAX_REPLICAS: u32 = 1000;
/// The device plugin reads these only under `sharing.timeSlicing` or `sharing.mps`.
const SHARING_KEYS: [&str; 3] = [
    "renameByDefault",
    "failRequestsGreaterThanOne",
    "timeSlicing",
];

/// The modules that a plan's driver will load, unless it chooses for itself.
pub fn modules_in(plan: &ResolvedChart) -> Option<Modules> {
    if plan.operator >= RULES.module_type_since {
        return serde_json::from_value(plan.effective["driver"]["kernelModuleType"].clone()).ok();
    }
    plan.is_on("driver.useOpenKernelModules")
        .then_some(Modules::Open)
}

impl GpuFeatures {
    pub fn replicas(&self) -> u32 {
        self.time_slicing.unwrap_or(1)
    }

    pub fn strategy(&self) -> Result<Option<Strategy>> {
        self.mig.as_ref().map_or(Ok(self.mig_strategy), |layout| {
            layout.strategy(self.mig_strategy).map(Some)
        })
    }

    /// What was chosen, or what the rest demands. GDS takes the open modules from the release that has them.
    pub fn modules(&self, chart: Version) -> Result<Option<Modules>> {
        let demands = [
            (
                "--gds",
                self.gds == Some(true) && chart >= RULES.open_modules_since,
            ),
            ("--rdma dma-buf", self.rdma == Some(Rdma::DmaBuf)),
        ];
        let demand = demands
            .into_iter()
            .find_map(|(flag, is_on)| is_on.then_some(flag));
        if let Some(flag) = demand.filter(|_| self.kernel_modules == Some(Modules::Proprietary)) {
            return Err(
                Error::usage(format!("`{flag}` needs the open kernel modules"))
                    .hint("leave out `--kernel-modules proprietary`"),
            );
        }
        let is_open_only = self
            .gpus
            .iter()
            .flat_map(|family| &family.gpus)
            .any(|gpu| gpu.modules() == [Modules::Open]);
        Ok(self
            .kernel_modules
            .or((demand.is_some() || is_open_only).then_some(Modules::Open)))
    }

    fn sharing(&self) -> Result<Option<Value>> {
        if !(1..=MAX_REPLICAS).contains(&self.replicas()) {
            return Err(
                Error::usage(format!("`--time-slicing` takes from 1 to {MAX_REPLICAS}"))
                    .hint("1 turns it off"),
            );
        }
        let instances = self.mig.as_ref().filter(|_| {
            self.strategy()
                .is_ok_and(|strategy| strategy == Some(Strategy::Mixed))
        });
        let names = [GPU_RESOURCE.to_owned()]
            .into_iter()
            .chain(instances.into_iter().flat_map(Layout::resources));
        let resources: Vec<_> = names
            .map(|name| json!({"name": name, "replicas": self.replicas()}))
            .collect();
        let config = yaml::write(
            &json!({"version": "v1", "sharing": {"timeSlicing": {"resources": resources}}}),
        )?;
        // The plugin reads its configuration once, so a change must bring a new name.
        let name = format!("gpubundle-sharing-{}", Digest::of(&config).short());
        Ok((self.replicas() > 1).then(
            || json!({"create": true, "name": name, "default": "any", "data": {"any": config}}),
        ))
    }

    /// Resolves `given` over the values that these choices stand for.
    pub fn resolve(
        &self,
        chart: &Chart,
        given: &Value,
        targets: &[Target],
    ) -> Result<ResolvedRelease> {
        let release = Version::leading(&chart.app_version).unwrap_or_else(releases::newest);
        let (mut tree, mut findings) = (json!({}), Vec::new());
        let mut set = |key: &str, value: Value| {
            if !value.is_null() {
                values::set(&mut tree, &Key::dotted(key), value);
            }
        };
        let mut require = |feature: &str, since: Version| {
            let finding = Finding::of("feature-too-new")
                .with("chart", &chart.version)
                .with("feature", feature)
                .with("since", since);
            findings.extend((release < since).then_some(finding));
            release >= since
        };
        let has_driver = values::get(given, &Key::dotted("driver.enabled")) != false;
        set("devicePlugin.config", json!(self.sharing()?));
        set("mig.strategy", json!(self.strategy()?));
        set("migManager.enabled", json!(self.mig.as_ref().map(|_| true)));
        set(
            "migManager.config.name",
            json!(self.mig.as_ref().map(Layout::name)),
        );
        set(
            "dcgmExporter.enabled",
            json!(self.monitoring.filter(|is_on| *is_on)),
        );
        set(
            "driver.rdma.enabled",
            json!(self.rdma.map(|rdma| rdma == Rdma::Peermem && has_driver)),
        );
        set("driver.rdma.useHostMofed", json!(self.host_mofed));
        set("gds.enabled", json!(self.gds));
        set(
            "gdrcopy.enabled",
            json!(
                self.gdrcopy
                    .filter(|is_on| *is_on && require("GDRCopy", RULES.gdrcopy_since))
            ),
        );
        match self.modules(release)?.filter(|_| has_driver) {
            Some(modules) if release >= RULES.module_type_since => {
                set("driver.kernelModuleType", json!(modules))
            }
            Some(Modules::Open) if require("open kernel modules", RULES.open_modules_since) => {
                set("driver.useOpenKernelModules", true.into())
            }
            _ => {}
        }
        // A ClusterPolicy gives every node the driver image of the first.
        if has_driver && unique(targets.iter().map(|target| &target.os)).len() > 1 {
            set("driver.nvidiaDriverCRD.enabled", true.into());
        }
        if !has_driver && (self.gds == Some(true) || self.gdrcopy == Some(true)) {
            return Err(Error::usage(
                "`--gds` and `--gdrcopy` run beside the operator's driver, and the driver is on the hosts",
            )
            .hint("install them on the hosts too, and leave these flags out"));
        }

        let mut plans = ResolvedRelease::resolve(chart, &values::merged(&tree, given), targets)?;
        findings.extend(self.mig.iter().flat_map(|layout| layout.check(&self.gpus)));
        let kernels = targets
            .iter()
            .flat_map(|target| &target.kernels)
            .filter(|_| self.rdma == Some(Rdma::DmaBuf));
        let too_old = kernels.filter(|kernel| {
            kernel
                .series()
                .is_some_and(|series| series < DMA_BUF_KERNEL)
        });
        findings.extend(too_old.map(|kernel| Finding::of("dma-buf-kernel").with("kernel", kernel)));
        findings.extend(misplaced_sharing(&plans.first));
        plans.first.findings.extend(findings);
        Ok(plans)
    }

    pub fn config_maps(&self, namespace: &str) -> Result<Vec<Value>> {
        let one = |name: &str, key: &str, content: String| {
            own::config_map(
                Some(namespace),
                name,
                &BTreeMap::from([(key.into(), content)]),
            )
        };
        let mut maps = Vec::new();
        if let Some(layout) = &self.mig {
            maps.push(one(
                &layout.name(),
                "config.yaml",
                yaml::write(&layout.config())?,
            )?);
        }
        if self.monitoring == Some(true) {
            let mut map = one(
                DASHBOARD,
                "gpubundle.json",
                include_str!("../../../templates/dashboard.json").into(),
            )?;
            map["metadata"]["labels"]["grafana_dashboard"] = "1".into();
            maps.push(map);
        }
        Ok(maps)
    }
}

fn misplaced_sharing(plan: &ResolvedChart) -> Vec<Finding> {
    let entries = plan.effective["devicePlugin"]["config"]["data"]
        .as_object()
        .into_iter()
        .flat_map(|data| data.values());
    let mut findings = Vec::new();
    for config in entries.filter_map(|entry| yaml::parse(entry.as_str()?).ok()) {
        values::walk(&config, &mut |key, _| {
            let is_misplaced =
                SHARING_KEYS.contains(&key.last_name()) && !key.to_string().starts_with("sharing.");
            findings
                .extend(is_misplaced.then(|| Finding::of("sharing-misplaced").with("key", key)));
            !is_misplaced
        });
    }
    findings
}
