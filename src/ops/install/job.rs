//! The steps that `install`, `preflight` and `rollback` share.

use std::net::IpAddr;
use std::time::Duration;

use serde_json::Value;

use super::apply::Installer;
use super::found::Found;
use super::logins::{Login, Remembered};
use super::materials::StoredBundle;
use super::report::Report;
use super::upgrade::ReleaseDiff;
use crate::component::gpu_operator::install::plan::{InstallPlan, Surroundings};
use crate::diagnose::rendered;
use crate::error::{Error, Kind, Result};
use crate::facts::Node;
use crate::format::state::{Revision, Site, State};
use crate::helm::command::Helm;
use crate::packages::openpgp::SigningKey;
use crate::text::count;
use crate::ui;

pub struct Job<'a> {
    pub materials: StoredBundle,
    pub site: Site,
    pub namespace: String,
    /// The one with which nodes pull.
    pub login: Option<Login>,
    pub logins: Remembered,
    pub repo_key: SigningKey,
    /// None only when rendering.
    pub found: Option<&'a Found<'a>>,
    pub packages_ip: Option<IpAddr>,
    pub check_nodes: bool,
}

/// A design, and what Helm makes of it.
pub struct Rendered {
    pub design: InstallPlan,
    pub release: Vec<Value>,
    /// The NVIDIADriver of each pool.
    pub pools: Vec<Value>,
}

impl<'a> Job<'a> {
    /// For an install that the cluster remembers.
    pub async fn remembered(found: &'a Found<'a>, working: Revision) -> Result<Self> {
        let logins = Remembered::read(found).await?;
        Ok(Self {
            materials: StoredBundle::from_cluster(found.cluster, &working.bundle).await?,
            namespace: found.cluster.namespace().into(),
            login: logins.of(&working.site).cloned().flatten(),
            logins,
            repo_key: found.repo_key().await?,
            site: working.site,
            found: Some(found),
            packages_ip: None,
            check_nodes: true,
        })
    }

    /// The design of the last install, if it was ours.
    pub async fn installed(found: &'a Found<'a>) -> Result<Option<InstallPlan>> {
        let Some(state) = &found.state else {
            return Ok(None);
        };
        Self::remembered(found, state.goal())
            .await?
            .design(&found.snapshot.nodes)
            .map(Some)
    }

    pub fn design(&self, nodes: &[Node]) -> Result<InstallPlan> {
        let around = Surroundings {
            namespace: &self.namespace,
            nodes,
            foreign_nfd: self.found.and_then(|found| found.foreign_nfd.as_deref()),
            has_service_monitors: self.found.is_some_and(|found| found.has_service_monitors),
            login: self
                .login
                .as_ref()
                .map(|login| (login.username.as_str(), login.password.as_str())),
            repo_key: &self.repo_key,
            packages_ip: self.packages_ip,
            check_nodes: self.check_nodes,
        };
        InstallPlan::new(&self.materials, &self.site, &around)
    }

    /// Refuses the release if anything would be pulled from outside.
    pub async fn render(&self, nodes: &[Node], helm: &Helm) -> Result<Rendered> {
        let design = self.design(nodes)?;
        // The CRDs are applied late, and must not be found faulty only then.
        self.materials
            .chart
            .crds(design.plan.is_on("nfd.enabled"))?;
        let (release, mut pools) = (helm.render(&design.values).await?, Vec::new());
        for pool in &design.pools {
            pools.push(pool.object(helm.render(&pool.values).await?)?);
        }
        let outside = rendered::outside_images(
            &[&release[..], &pools].concat(),
            &design.naming.location,
            &design.available,
        );
        if outside.is_empty() {
            return Ok(Rendered {
                design,
                release,
                pools,
            });
        }
        Err(Error::new(
            Kind::Blocked,
            format!("the chart would still pull images from outside the bundle:\n  {}", outside.join("\n  ")),
        )
        .hint("its values do not set these: switch off what uses them with `--set`, or use NVIDIA's released chart"))
    }

    /// Shows what would change, if there is a release already.
    pub async fn plan(
        &self,
        design: &InstallPlan,
        found: &Found<'_>,
    ) -> Result<Option<ReleaseDiff>> {
        let Some(record) = &found.record else {
            return Ok(None);
        };
        let mut remounts = false;
        for wanted in design
            .package_source
            .iter()
            .map(|source| source.config_maps(None))
            .collect::<Result<Vec<_>>>()?
            .concat()
        {
            let live = found.cluster.find(&wanted).await?;
            remounts |= live.is_some_and(|live| {
                wanted["data"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .any(|(key, _)| live["data"][key].is_null())
            });
        }
        let holders = found.cluster.gpu_holders(None).await?;
        let upgrade = ReleaseDiff::plan(
            record,
            design,
            &self.materials.chart.chart.version,
            remounts,
            &found.snapshot,
            &holders,
        );
        ui::step(if found.state.is_some() {
            "Plan".into()
        } else {
            format!(
                "Plan, adopting release {} with its settings",
                found.cluster.access.release
            )
        });
        ui::detail(upgrade.text());
        Ok(Some(upgrade))
    }

    /// `plan` must have been agreed to.
    pub async fn apply(
        &self,
        rendered: &Rendered,
        helm: &Helm,
        found: &Found<'_>,
        plan: Option<ReleaseDiff>,
        manner: Manner,
    ) -> Result<Report> {
        let goal = Revision {
            site: self.site.clone(),
            bundle: self.materials.installed.clone(),
        };
        let state = State::aiming_at(
            goal,
            found.state.as_ref(),
            &found.cluster.access.release,
            manner.is_rollback,
        );
        let installer = Installer {
            design: &rendered.design,
            rendered,
            materials: &self.materials,
            cluster: found.cluster,
            found,
            logins: &self.logins,
            helm,
            timeout: manner.timeout,
            keeps_crds: manner.is_rollback,
            agreed: plan
                .iter()
                .flat_map(|plan| plan.agreed_nodes(ui::mode().yes))
                .collect(),
        };
        Ok(Report {
            plan,
            ..installer.run(state).await?
        })
    }
}

pub struct Manner {
    pub timeout: Duration,
    pub is_rollback: bool,
}

pub async fn ask_to_evict(upgrade: Option<&ReleaseDiff>) -> Result<()> {
    match upgrade.map_or(0, |upgrade| upgrade.evictions.len()) {
        0 => Ok(()),
        pods => {
            ui::confirm(
                format!("{} would be evicted", count(pods, "GPU pod")),
                "stop those pods first",
            )
            .await
        }
    }
}
