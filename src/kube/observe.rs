//! Reading the cluster. Each call tries once: those who wait call again.

use k8s_openapi::api::apps::v1::{DaemonSet, Deployment};
use k8s_openapi::api::core::v1 as api;
use kube::Api;
use kube::api::{ListParams, LogParams};

use super::{Cluster, named, summarize};
use crate::error::{Result, or_none};
use crate::facts::{Node, Pod, Policy, Snapshot};
use crate::text::{excerpt, flatten};

const PAGE: u32 = 2000;
const MAX_LOG_BYTES: i64 = 512 << 10;

impl Cluster {
    pub async fn nodes(&self) -> Result<Vec<Node>> {
        Ok(self
            .list(
                "nodes",
                Api::all(self.client.clone()),
                ListParams::default(),
            )
            .await?
            .into_iter()
            .map(summarize::node)
            .collect())
    }

    pub async fn node(&self, name: &str) -> Result<Node> {
        self.once(
            &format!("read node {name}"),
            Api::all(self.client.clone()).get(name),
        )
        .await
        .map(summarize::node)
    }

    pub async fn pods(&self) -> Result<Vec<Pod>> {
        Ok(self
            .list("pods", self.api(), ListParams::default())
            .await?
            .into_iter()
            .map(summarize::pod)
            .collect())
    }

    pub async fn pods_labelled(&self, labels: &str) -> Result<Vec<Pod>> {
        Ok(self
            .list("pods", self.api(), ListParams::default().labels(labels))
            .await?
            .into_iter()
            .map(summarize::pod)
            .collect())
    }

    /// With the object itself.
    pub async fn pod(&self, name: &str) -> Result<Option<(Pod, serde_json::Value)>> {
        let found = self
            .once(
                &format!("read pod {name}"),
                self.api::<api::Pod>().get_opt(name),
            )
            .await?;
        found
            .map(|pod| Ok((summarize::pod(pod.clone()), serde_json::to_value(pod)?)))
            .transpose()
    }

    /// The pods of every namespace that hold a GPU, on one node or on any.
    pub async fn gpu_holders(&self, node: Option<&str>) -> Result<Vec<Pod>> {
        let place = node.map_or("spec.nodeName!=".into(), |node| {
            format!("spec.nodeName={node}")
        });
        let (all, mut holders) = (Api::<api::Pod>::all(self.client.clone()), Vec::new());
        let mut filter = ListParams::default().fields(&place).limit(PAGE);
        loop {
            let page = self.once("list pods", all.list(&filter)).await?;
            holders.extend(
                page.items
                    .into_iter()
                    .map(summarize::pod)
                    .filter(|pod| !pod.finished && !pod.gpus.is_empty()),
            );
            match page.metadata.continue_.filter(|token| !token.is_empty()) {
                Some(token) => filter = filter.continue_token(&token),
                None => return Ok(holders),
            }
        }
    }

    /// That of our last install, or of the one that made the ClusterPolicy in our namespace.
    pub(super) async fn release_name(&self) -> String {
        let made_by = self
            .policy()
            .await
            .ok()
            .flatten()
            .and_then(|policy| policy.release);
        let name = match made_by.filter(|(_, namespace)| namespace == self.namespace()) {
            Some((name, _)) => Some(name),
            None => self
                .state()
                .await
                .ok()
                .flatten()
                .map(|state| state.release_name),
        };
        name.unwrap_or_else(|| self.access.release.clone())
    }

    /// Device plugins of NVIDIA's that no operator made, as `namespace/name`.
    pub async fn foreign_plugins(&self) -> Result<Vec<String>> {
        let sets: Vec<DaemonSet> = self
            .list(
                "DaemonSets",
                Api::all(self.client.clone()),
                ListParams::default(),
            )
            .await?;
        let is_foreign = |set: &DaemonSet| {
            let mut images = set
                .spec
                .iter()
                .flat_map(|spec| summarize::images(&spec.template));
            images.any(|image| image.contains("/k8s-device-plugin"))
                && set
                    .metadata
                    .owner_references
                    .iter()
                    .flatten()
                    .all(|owner| !owner.api_version.starts_with("nvidia.com/"))
                && set
                    .status
                    .as_ref()
                    .is_some_and(|status| status.desired_number_scheduled > 0)
        };
        Ok(sets
            .into_iter()
            .filter(is_foreign)
            .filter_map(|set| {
                Some(format!(
                    "{}/{}",
                    set.metadata.namespace?, set.metadata.name?
                ))
            })
            .collect())
    }

    /// Through the API server, so that this machine needs no route to pods.
    pub async fn metrics(&self, pod: &str, port: u16) -> Result<String> {
        let request = http::Request::get(format!(
            "/api/v1/namespaces/{}/pods/{pod}:{port}/proxy/metrics",
            self.namespace()
        ))
        .body(Vec::new());
        let request = request.map_err(|error| crate::error::Error::failed(error.to_string()))?;
        self.once(
            &format!("reach pod {pod}"),
            self.client.request_text(request),
        )
        .await
    }

    async fn policy(&self) -> Result<Option<Policy>> {
        let api = self.api_of(&named("nvidia.com/v1", "ClusterPolicy", None, ""));
        let listed = or_none(
            self.list("ClusterPolicies", api, ListParams::default())
                .await,
        )?;
        Ok(listed.into_iter().flatten().next().map(summarize::policy))
    }

    /// Workloads are read before their pods, so that a finished rollout is never paired with older pods.
    pub async fn snapshot(&self) -> Result<Snapshot> {
        let (policy, deployments, daemon_sets) = tokio::try_join!(
            self.policy(),
            self.list(
                "Deployments",
                self.api::<Deployment>(),
                ListParams::default()
            ),
            self.list("DaemonSets", self.api::<DaemonSet>(), ListParams::default()),
        )?;
        let (nodes, pods) = tokio::try_join!(self.nodes(), self.pods())?;
        let workloads = deployments
            .into_iter()
            .filter_map(|deployment| summarize::deployment(deployment, &self.access.release))
            .chain(
                daemon_sets
                    .into_iter()
                    .filter_map(|set| summarize::daemon_set(set, &self.access.release)),
            );
        Ok(Snapshot {
            nodes,
            pods,
            workloads: workloads.collect(),
            policy,
        })
    }

    /// The NFD worker of someone else, as `namespace/name`. None if our release has its own.
    pub async fn foreign_nfd(&self) -> Result<Option<String>> {
        let sets: Vec<DaemonSet> = self
            .list(
                "DaemonSets",
                Api::all(self.client.clone()),
                ListParams::default(),
            )
            .await?;
        let is_nfd = |set: &&DaemonSet| {
            let images = set
                .spec
                .iter()
                .flat_map(|spec| summarize::images(&spec.template));
            images
                .chain(set.metadata.name.clone())
                .any(|name| crate::facts::nfd::is_name(&name))
        };
        let is_ours = |set: &DaemonSet| {
            summarize::release(&set.metadata)
                == Some((self.access.release.clone(), self.namespace().into()))
        };
        let found = sets
            .iter()
            .filter(is_nfd)
            .max_by_key(|set| is_ours(set))
            .filter(|set| !is_ours(set));
        Ok(found.and_then(|set| {
            Some(format!(
                "{}/{}",
                set.metadata.namespace.as_ref()?,
                set.metadata.name.as_ref()?
            ))
        }))
    }

    /// Oldest first. `field` is `uid` or `kind`.
    pub async fn events(&self, field: &str, value: &str) -> Result<Vec<String>> {
        let filter = ListParams::default().fields(&format!("involvedObject.{field}={value}"));
        let mut events: Vec<api::Event> = self.list("events", self.api(), filter).await?;
        events.sort_by_key(|event| {
            event
                .last_timestamp
                .clone()
                .or(event.metadata.creation_timestamp.clone())
        });
        let line = |event: api::Event| {
            flatten(&format!(
                "{}: {}",
                event.reason.unwrap_or_default(),
                event.message.unwrap_or_default()
            ))
        };
        Ok(events.into_iter().map(line).collect())
    }

    /// The last lines of a container's present run, or of its run before.
    pub async fn log_of(
        &self,
        pod: &str,
        container: Option<&str>,
        previous: bool,
        lines: i64,
    ) -> Result<String> {
        let container = container.map(str::to_owned);
        let params = LogParams {
            container,
            tail_lines: Some(lines),
            limit_bytes: Some(MAX_LOG_BYTES),
            previous,
            ..Default::default()
        };
        let log = self
            .once(
                &format!("read the log of {pod}"),
                self.api::<api::Pod>().logs(pod, &params),
            )
            .await?;
        Ok(if log.starts_with("unable to retrieve") {
            String::new()
        } else {
            log
        })
    }

    /// The last lines of the container that holds the pod up; of its run before, if it has just restarted.
    pub async fn log(&self, pod: &Pod, lines: i64) -> Result<Vec<String>> {
        let read = async |previous: bool| {
            self.log_of(&pod.name, pod.container.as_deref(), previous, lines)
                .await
        };
        let before = if pod.restarted && !pod.ready {
            read(true).await.ok().filter(|log| !log.is_empty())
        } else {
            None
        };
        let log = match before {
            Some(log) => log,
            None => read(false).await?,
        };
        Ok(crate::text::redact::secrets(&log)
            .lines()
            .map(excerpt)
            .collect())
    }
}
