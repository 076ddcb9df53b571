//! Reads nodes, pods and workloads, and reduces them to facts. Each call tries once: those who wait call again.

use std::fmt::Debug;

use k8s_openapi::api::apps::v1::{DaemonSet, Deployment};
use k8s_openapi::api::core::v1 as api;
use kube::Api;
use kube::api::{DynamicObject, ListParams, LogParams};
use serde::de::DeserializeOwned;

use super::{Cluster, summarize};
use crate::error::{Error, Result};
use crate::facts::{Node, Pod, Policy, Snapshot, nfd};
use crate::messages::t;
use crate::object::{ReleaseRef, kinds};
use crate::text::{excerpt, flatten, redact};

const PAGE: u32 = 2000;
const MAX_LOG_BYTES: i64 = 512 << 10;

/// Which part of a pod's log to read.
#[derive(Clone, Copy)]
pub struct LogPart<'a> {
    pub container: Option<&'a str>,
    /// The log is that of the container's run before the present one.
    pub previous: bool,
    /// The number of lines from the end.
    pub lines: i64,
}

fn images(set: &DaemonSet) -> Vec<String> {
    match &set.spec {
        Some(spec) => summarize::images(&spec.template),
        None => Vec::new(),
    }
}

fn full_name(set: &DaemonSet) -> Option<String> {
    Some(format!(
        "{}/{}",
        set.metadata.namespace.as_ref()?,
        set.metadata.name.as_ref()?
    ))
}

fn is_nfd_worker(set: &DaemonSet) -> bool {
    set.metadata.name.as_deref().is_some_and(nfd::is_name)
        || images(set).iter().any(|image| nfd::is_name(image))
}

/// Tells whether this runs NVIDIA's device plugin somewhere, and no operator made it.
fn is_foreign_plugin(set: &DaemonSet) -> bool {
    let owners = set.metadata.owner_references.as_deref().unwrap_or_default();
    images(set)
        .iter()
        .any(|image| image.contains("/k8s-device-plugin"))
        && !owners
            .iter()
            .any(|owner| owner.api_version.starts_with("nvidia.com/"))
        && set
            .status
            .as_ref()
            .is_some_and(|status| status.desired_number_scheduled > 0)
}

impl Cluster {
    fn pods_api(&self, namespace: &str) -> Api<api::Pod> {
        Api::namespaced(self.client.clone(), namespace)
    }

    async fn list_typed<K: Clone + DeserializeOwned + Debug>(
        &self,
        what: &str,
        api: Api<K>,
        filter: ListParams,
    ) -> Result<Vec<K>> {
        Ok(self
            .once(&t!(kube_action_list, what), api.list(&filter))
            .await?
            .items)
    }

    pub async fn nodes(&self) -> Result<Vec<Node>> {
        let nodes = self
            .list_typed(
                "nodes",
                Api::all(self.client.clone()),
                ListParams::default(),
            )
            .await?;
        Ok(nodes.into_iter().map(summarize::node).collect())
    }

    pub async fn node(&self, name: &str) -> Result<Node> {
        let action = t!(kube_action_get_node, name);
        self.once(&action, Api::all(self.client.clone()).get(name))
            .await
            .map(summarize::node)
    }

    /// Returns the pods of a namespace that match a label selector.
    pub async fn pods(&self, namespace: &str, selector: &str) -> Result<Vec<Pod>> {
        let pods = self
            .list_typed(
                "pods",
                self.pods_api(namespace),
                ListParams::default().labels(selector),
            )
            .await?;
        Ok(pods.into_iter().map(summarize::pod).collect())
    }

    /// Returns the facts of a pod, and the whole object.
    pub async fn pod(
        &self,
        namespace: &str,
        name: &str,
    ) -> Result<Option<(Pod, serde_json::Value)>> {
        let action = t!(kube_action_get_pod, name);
        let Some(pod) = self
            .once(&action, self.pods_api(namespace).get_opt(name))
            .await?
        else {
            return Ok(None);
        };
        let object = serde_json::to_value(&pod)?;
        Ok(Some((summarize::pod(pod), object)))
    }

    /// Returns the pods of every namespace that hold a GPU, on one node or on any.
    pub async fn gpu_pods(&self, node: Option<&str>) -> Result<Vec<Pod>> {
        let place = match node {
            Some(node) => format!("spec.nodeName={node}"),
            None => "spec.nodeName!=".into(),
        };
        let all = Api::<api::Pod>::all(self.client.clone());
        let action = t!(kube_action_list, what = "pods");
        let mut filter = ListParams::default().fields(&place).limit(PAGE);
        let mut found = Vec::new();
        loop {
            let page = self.once(&action, all.list(&filter)).await?;
            let pods = page.items.into_iter().map(summarize::pod);
            found.extend(pods.filter(|pod| !pod.finished && !pod.gpus.is_empty()));
            match page.metadata.continue_ {
                Some(token) if !token.is_empty() => filter = filter.continue_token(&token),
                _ => return Ok(found),
            }
        }
    }

    async fn all_daemon_sets(&self) -> Result<Vec<DaemonSet>> {
        self.list_typed(
            "DaemonSets",
            Api::all(self.client.clone()),
            ListParams::default(),
        )
        .await
    }

    /// Names the device plugins of NVIDIA's that no operator made, as `namespace/name`.
    pub async fn foreign_plugins(&self) -> Result<Vec<String>> {
        let sets = self.all_daemon_sets().await?;
        Ok(sets
            .iter()
            .filter(|set| is_foreign_plugin(set))
            .filter_map(full_name)
            .collect())
    }

    /// Names the NFD worker of someone else, as `namespace/name`. It returns None if `release` has its own.
    pub async fn foreign_nfd(&self, release: &ReleaseRef) -> Result<Option<String>> {
        let mut workers = self.all_daemon_sets().await?;
        workers.retain(is_nfd_worker);
        let ours = Some((release.name.clone(), release.namespace.clone()));
        if workers
            .iter()
            .any(|worker| summarize::release(&worker.metadata) == ours)
        {
            return Ok(None);
        }
        Ok(workers.last().and_then(full_name))
    }

    /// Fetches a pod's metrics through the API server, so that this machine needs no route to pods.
    pub async fn metrics(&self, pod: &Pod, port: u16) -> Result<String> {
        let path = format!(
            "/api/v1/namespaces/{}/pods/{}:{port}/proxy/metrics",
            pod.namespace, pod.name
        );
        let request = http::Request::get(path)
            .body(Vec::new())
            .map_err(|error| Error::failed(error.to_string()).because(error))?;
        self.once(
            &t!(kube_action_reach_pod, name = pod.name),
            self.client.request_text(request),
        )
        .await
    }

    /// Returns the cluster's ClusterPolicy. The operator heeds only one.
    pub async fn cluster_policy(&self) -> Result<Option<Policy>> {
        let policies = self.list_once(&kinds::CLUSTER_POLICY, None, "").await?;
        let Some(policy) = policies.into_iter().next() else {
            return Ok(None);
        };
        Ok(Some(summarize::policy(DynamicObject {
            types: None,
            metadata: policy.metadata,
            data: policy.body,
        })))
    }

    /// Reads the nodes, and the pods and workloads in the namespace of `release`.
    ///
    /// Workloads are read before their pods, so that a finished rollout is never paired with older pods.
    pub async fn snapshot(&self, release: &ReleaseRef) -> Result<Snapshot> {
        let namespace = &release.namespace;
        let deployments = Api::<Deployment>::namespaced(self.client.clone(), namespace);
        let daemon_sets = Api::<DaemonSet>::namespaced(self.client.clone(), namespace);
        let (policy, deployments, daemon_sets) = tokio::try_join!(
            self.cluster_policy(),
            self.list_typed("Deployments", deployments, ListParams::default()),
            self.list_typed("DaemonSets", daemon_sets, ListParams::default()),
        )?;
        let (nodes, pods) = tokio::try_join!(self.nodes(), self.pods(namespace, ""))?;
        let mut workloads = Vec::new();
        workloads.extend(
            deployments
                .into_iter()
                .filter_map(|deployment| summarize::deployment(deployment, &release.name)),
        );
        workloads.extend(
            daemon_sets
                .into_iter()
                .filter_map(|set| summarize::daemon_set(set, &release.name)),
        );
        Ok(Snapshot {
            nodes,
            pods,
            workloads,
            policy,
        })
    }

    /// Returns the events about the objects whose `field`, `uid` or `kind`, has this value. The oldest comes first.
    pub async fn events(&self, namespace: &str, field: &str, value: &str) -> Result<Vec<String>> {
        let filter = ListParams::default().fields(&format!("involvedObject.{field}={value}"));
        let api = Api::<api::Event>::namespaced(self.client.clone(), namespace);
        let mut events = self.list_typed("events", api, filter).await?;
        events.sort_by_key(|event| {
            event
                .last_timestamp
                .clone()
                .or(event.metadata.creation_timestamp.clone())
        });
        let mut lines = Vec::new();
        for event in events {
            let reason = event.reason.unwrap_or_default();
            lines.push(flatten(&format!(
                "{reason}: {}",
                event.message.unwrap_or_default()
            )));
        }
        Ok(lines)
    }

    /// Returns a part of a pod's log as it is, with any secrets.
    pub async fn raw_log(&self, namespace: &str, pod: &str, part: LogPart<'_>) -> Result<String> {
        let params = LogParams {
            container: part.container.map(str::to_owned),
            tail_lines: Some(part.lines),
            limit_bytes: Some(MAX_LOG_BYTES),
            previous: part.previous,
            ..Default::default()
        };
        let action = t!(kube_action_log, pod);
        let log = self
            .once(&action, self.pods_api(namespace).logs(pod, &params))
            .await?;
        // The kubelet answers with this sentence when the runtime has already removed the container.
        Ok(if log.starts_with("unable to retrieve") {
            String::new()
        } else {
            log
        })
    }

    /// Returns the last lines of the container that holds a pod up, redacted.
    ///
    /// If the container has just restarted, they are from its run before.
    pub async fn log(&self, pod: &Pod, lines: i64) -> Result<Vec<String>> {
        let present = LogPart {
            container: pod.container.as_deref(),
            previous: false,
            lines,
        };
        let mut log = String::new();
        if pod.restarted && !pod.ready {
            let previous = LogPart {
                previous: true,
                ..present
            };
            log = self
                .raw_log(&pod.namespace, &pod.name, previous)
                .await
                .unwrap_or_default();
        }
        if log.is_empty() {
            log = self.raw_log(&pod.namespace, &pod.name, present).await?;
        }
        Ok(redact::secrets(&log).lines().map(excerpt).collect())
    }
}
