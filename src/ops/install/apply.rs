//! Carries a design out, once its images are in the registry. Every step is safe to repeat.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::ops::ControlFlow::{Break, Continue};
use std::time::Duration;

use serde_json::Value;

use super::found::Found;
use super::gpu_test;
use super::gpu_test::Verdict;
use super::job::Rendered;
use super::logins::Remembered;
use super::materials;
use super::materials::StoredBundle;
use super::report;
use super::report::Report;
use super::wait::Waiter;
use super::{ownership, workarounds};
use crate::component::gpu_operator::install::plan::InstallPlan;
use crate::component::gpu_operator::readiness;
use crate::component::gpu_operator::repo_config;
use crate::error::{Error, Result};
use crate::facts::NotReady;
use crate::format::profile::DevLinks;
use crate::format::state::{Release, State};
use crate::helm::command::Helm;
use crate::kube::{Cluster, describe, named};
use crate::net::Backoff;
use crate::object::own;
use crate::object::own::{DEV_LINKS, OURS, PACKAGES};
use crate::oci::Digest;
use crate::text::join;
use crate::ui;

/// The test gets at least this long, however much of the timeout the operands took.
const LEAST_TEST_TIME: Duration = Duration::from_secs(120);

pub struct Installer<'a> {
    pub design: &'a InstallPlan,
    pub rendered: &'a Rendered,
    pub materials: &'a StoredBundle,
    pub cluster: &'a Cluster,
    pub found: &'a Found<'a>,
    pub logins: &'a Remembered,
    pub helm: &'a Helm,
    pub timeout: Duration,
    /// An older schema would drop fields from objects that are stored, so a rollback leaves the newer one.
    pub keeps_crds: bool,
    /// The nodes from which GPU pods may be evicted.
    pub agreed: BTreeSet<String>,
}

impl Installer<'_> {
    pub async fn run(&self, mut state: State) -> Result<Report> {
        let Self {
            design, cluster, ..
        } = *self;
        cluster.require_no_other_helm().await?;
        cluster.sweep_abandoned().await;
        let links = named("apps/v1", "DaemonSet", Some(cluster.namespace()), DEV_LINKS);
        ui::step(format!(
            "Applying {}",
            join(design.all_objects()?.iter().map(describe), ", ")
        ));
        let service_address = self.apply_objects(&state).await?;
        self.materials.keep(cluster).await?;
        cluster.save_state(&state).await?;
        let [class, kernel, mut linked] = workarounds::planned(design);
        let has_links = cluster
            .find(&links)
            .await?
            .is_some_and(|live| own::is_ours(&live));
        match design.dev_links {
            DevLinks::Never if has_links => cluster.delete(&links).await?,
            DevLinks::Auto if has_links => {
                cluster
                    .apply(&design.pods.dev_links(&design.agent)?)
                    .await?;
                linked = workarounds::linking("an earlier install did");
            }
            _ => {}
        }

        let waiter = Waiter::new(cluster, self.timeout);
        self.offer_packages(service_address, &waiter).await?;
        let release = self.release(state.release.take(), &waiter).await?;
        let revision = release.revision;
        state.release = Some(release);
        cluster.save_state(&state).await?;
        self.prune(
            &named("nvidia.com/v1alpha1", "NVIDIADriver", None, ""),
            &[""],
            &self.rendered.pools,
        )
        .await?;
        for pool in &self.rendered.pools {
            cluster.apply(pool).await?;
        }

        ui::step(format!(
            "Waiting up to {} for the GPU nodes",
            humantime::format_duration(self.timeout)
        ));
        let mut snapshot = waiter.ready(design, &self.agreed).await?;
        let class = workarounds::prove_runtime_class(class, design, cluster).await?;
        let left = waiter
            .deadline
            .saturating_duration_since(std::time::Instant::now());
        let waiter = Waiter::new(
            cluster,
            Duration::from_secs(left.as_secs()).max(LEAST_TEST_TIME.min(self.timeout)),
        );
        let test = loop {
            match gpu_test::run(design, &snapshot.nodes, &waiter).await? {
                Verdict::Done(outcome) => break outcome,
                Verdict::LacksDeviceNodes(error)
                    if linked.applied || design.dev_links == DevLinks::Never =>
                {
                    return Err(error);
                }
                Verdict::LacksDeviceNodes(_) => {
                    ui::step("The test pod found no /dev/nvidia* on the node: linking them");
                    cluster
                        .apply(&design.pods.dev_links(&design.agent)?)
                        .await?;
                    linked = workarounds::linking("the test pod failed without them");
                    snapshot = waiter.ready(design, &self.agreed).await?;
                }
            }
        };
        if linked.applied {
            linked = workarounds::prove_links(linked, cluster, &snapshot).await;
        } else if test.proven && design.plan.active("driver").is_some() {
            linked = linked.seen(true, "the test pod got its devices without links");
        }
        state.settle();
        cluster.save_state(&state).await?;
        self.logins.keep_former(&state, true, cluster).await?;
        if self.is_adopting() {
            cluster.end_adoption().await?;
        }
        materials::prune(&state, cluster).await?;
        let optional = [
            crate::format::mig::NAME_PREFIX,
            crate::component::gpu_operator::features::DASHBOARD,
        ];
        self.prune(
            &named("v1", "ConfigMap", Some(cluster.namespace()), ""),
            &optional,
            &design.objects,
        )
        .await?;
        Ok(Report {
            release: cluster.access.release.clone(),
            namespace: cluster.namespace().into(),
            revision,
            operator: design.plan.operator.to_string(),
            nodes: report::nodes(&snapshot.nodes),
            workarounds: vec![
                class,
                workarounds::prove_kernel(kernel, design, &snapshot),
                linked,
            ],
            test,
            runtime_class: design.needed_class.clone(),
            plan: None,
        })
    }

    /// Whether the release was installed by hand, and no install of ours has worked on it yet.
    fn is_adopting(&self) -> bool {
        self.found.adoption.is_some() || (self.found.state.is_none() && self.found.record.is_some())
    }

    /// Applies all that goes before the chart. Gives the address of the package server's Service, if there is one.
    async fn apply_objects(&self, state: &State) -> Result<Option<IpAddr>> {
        if let (None, None, Some(record)) =
            (&self.found.state, &self.found.adoption, &self.found.record)
        {
            self.cluster.begin_adoption(record.revision).await?;
        }
        ownership::prepare_namespace(self.design, self.found).await?;
        // The pull secret is about to be replaced. A run that is killed now must still have the earlier logins.
        self.logins.keep_former(state, false, self.cluster).await?;
        let mut service_address = None;
        for object in self
            .design
            .objects
            .iter()
            .filter(|object| object["kind"] != "Namespace")
        {
            let applied = self.cluster.apply(object).await?;
            if let Some(address) = applied["spec"]["clusterIP"].as_str() {
                service_address = address.parse().ok();
            }
        }
        Ok(service_address)
    }

    /// Deletes our objects of this kind whose names start with one of `starts`, but for those in `wanted`.
    async fn prune(&self, like: &Value, starts: &[&str], wanted: &[Value]) -> Result<()> {
        for live in self
            .cluster
            .find_all(like, &format!("{}={}", OURS.0, OURS.1))
            .await?
        {
            let name = crate::values::text(&live, "metadata.name");
            if starts.iter().any(|start| name.starts_with(start))
                && !wanted
                    .iter()
                    .any(|object| describe(object) == describe(&live))
            {
                self.cluster.delete(&live).await?;
            }
        }
        Ok(())
    }

    /// apt does not try a refused address again, so the server must be ready before any driver starts.
    async fn offer_packages(
        &self,
        service_address: Option<IpAddr>,
        waiter: &Waiter<'_>,
    ) -> Result<()> {
        let Some(source) = &self.design.package_source else {
            return Ok(());
        };
        if service_address.is_some() {
            ui::step("Waiting for the package server");
            let look = async || {
                Ok(
                    readiness::awaited(PACKAGES, &self.cluster.snapshot().await?)
                        .map_or(Break(()), |stuck| Continue(Some(stuck))),
                )
            };
            waiter.until(look).await?;
        }
        for mut config_map in source.config_maps(service_address)? {
            let live = self.cluster.find(&config_map).await?.unwrap_or_default();
            repo_config::keep_keys(&mut config_map, &live);
            self.cluster.apply(&config_map).await?;
        }
        Ok(())
    }

    /// Brings the Helm release to this chart and these values. If it is there already, nothing restarts.
    async fn release(&self, last: Option<Release>, waiter: &Waiter<'_>) -> Result<Release> {
        let fingerprint = Digest::of(format!(
            "{} {}",
            Digest::of(&self.materials.chart.bytes),
            self.design.values
        ));
        let deployed = async || {
            let revision = self
                .cluster
                .revision()
                .await?
                .filter(|revision| revision.status == "deployed");
            Ok::<_, Error>(revision.map(|revision| Release {
                revision: revision.number,
                fingerprint,
            }))
        };
        if let Some(release) = deployed()
            .await?
            .filter(|release| Some(release) == last.as_ref())
            && self.release_is_whole().await?
        {
            ui::step(format!(
                "Helm release {} is up to date",
                self.cluster.access.release
            ));
            return Ok(release);
        }
        if !self.keeps_crds {
            self.apply_crds(waiter).await?;
        }
        ui::step(format!("Running Helm {}", self.helm.version));
        let upgrade = async || {
            let revision = self.cluster.clear_own_pending_revision().await?;
            self.helm
                .upgrade(&self.design.values, revision, self.timeout)
                .await
        };
        if let Err(error) = Backoff::new(3).run(upgrade).await {
            return Err(self.with_stuck_hook(error, waiter).await);
        }
        deployed().await?.ok_or_else(|| {
            Error::failed("Helm reported success, but the release is not deployed")
                .hint("run the same command again")
        })
    }

    /// Whether every object of the release still exists.
    async fn release_is_whole(&self) -> Result<bool> {
        for object in self
            .rendered
            .release
            .iter()
            .filter(|object| object["metadata"]["annotations"]["helm.sh/hook"].is_null())
        {
            if self.cluster.find_rendered(object).await?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Helm never updates CRDs, and a stale schema silently drops new fields.
    async fn apply_crds(&self, waiter: &Waiter<'_>) -> Result<()> {
        for mut crd in self
            .materials
            .chart
            .crds(self.design.plan.is_on("nfd.enabled"))?
        {
            // A CRD that was there before stays its maker's, unless it came with a release that we take over.
            if self.is_adopting()
                || self
                    .cluster
                    .find(&crd)
                    .await?
                    .is_none_or(|live| own::is_ours(&live))
            {
                own::mark_ours(&mut crd);
            }
            self.cluster.apply(&crd).await?;
            waiter
                .until(async || {
                    let live = self.cluster.find(&crd).await?.unwrap_or_default();
                    let established = live["status"]["conditions"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .any(|condition| {
                            condition["type"] == "Established" && condition["status"] == "True"
                        });
                    Ok(if established {
                        Break(())
                    } else {
                        Continue(Some(NotReady::new(format!(
                            "{} is not established",
                            describe(&crd)
                        ))))
                    })
                })
                .await?;
        }
        Ok(())
    }

    /// Helm says only that a hook timed out; its pod says why.
    async fn with_stuck_hook(&self, error: Error, waiter: &Waiter<'_>) -> Error {
        let pods = self.cluster.pods().await.unwrap_or_default();
        match pods
            .iter()
            .find(|pod| pod.labels.contains_key("job-name") && (pod.faulty || !pod.finished))
            .filter(|_| error.message.contains("hook"))
        {
            Some(pod) => waiter
                .explain(&NotReady::on_pod(pod))
                .await
                .context(format!("{}\nthe hook is stuck", error.message)),
            None => error,
        }
    }
}
