//! The Kubernetes API and Helm.

pub mod abandoned;
pub mod adoption;
mod connect;
pub mod lease;
mod objects;
mod observe;
pub mod original;
pub mod scratch;
mod state;
mod summarize;

use std::fmt::Debug;
use std::time::Duration;

use k8s_openapi::NamespaceResourceScope;
use kube::api::ListParams;
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;

use crate::error::{Error, Kind, Result, root_cause};
use crate::net::Backoff;
pub use connect::Access;
pub use objects::{Eviction, crd, describe, locate, named, uid};

/// Requests at a time, where there is one for each node.
pub const AT_ONCE: usize = 16;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// About a minute of pauses: enough for a runtime to restart under the API server.
const RETRIES: u32 = 8;

#[derive(Clone)]
pub struct Cluster {
    pub access: Access,
    pub server: String,
    pub version: String,
    client: Client,
}

impl Cluster {
    pub async fn connect(access: Access) -> Result<Self> {
        let config = connect::config(&access).await?;
        let server = crate::net::parse_url(&config.cluster_url.to_string())
            .map(|url| crate::net::public(&url))?
            .trim_end_matches('/')
            .to_owned();
        let mut cluster = Self {
            access,
            server,
            version: String::new(),
            client: connect::client(&config)?,
        };
        cluster.version = cluster
            .once("read its version", cluster.client.apiserver_version())
            .await?
            .git_version;
        cluster.access.release = cluster.release_name().await;
        Ok(cluster)
    }

    pub fn namespace(&self) -> &str {
        &self.access.namespace
    }

    pub fn within(&self, namespace: &str) -> Self {
        Self {
            access: Access {
                namespace: namespace.into(),
                ..self.access.clone()
            },
            ..self.clone()
        }
    }

    pub fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), self.namespace())
    }

    /// One request. `action` completes "cannot ...".
    async fn once<T>(
        &self,
        action: &str,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T> {
        let unreachable = |cause: String| {
            let hint = if cause.contains("certificate") {
                "check the kubeconfig's CA and server name, and this machine's clock"
            } else {
                "check that it is running, and `--kubeconfig` and `--context`"
            };
            Error::transient(format!(
                "cannot reach the cluster at {}: {cause}",
                self.server
            ))
            .hint(hint)
        };
        match tokio::time::timeout(REQUEST_TIMEOUT, request).await {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(kube::Error::Api(status))) => {
                let (kind, hint) = match status.code {
                    401 => (
                        Kind::Denied,
                        "the kubeconfig's login is wrong or has expired: get a new one",
                    ),
                    403 => (
                        Kind::Denied,
                        "installing takes cluster-admin rights, and an admission policy that allows it",
                    ),
                    404 => (Kind::NotFound, "run the same command again"),
                    409 | 429 | 500.. => (
                        Kind::Transient(None),
                        "check the API server's health, then run the same command again",
                    ),
                    _ => (Kind::Failed, "check the values that you gave"),
                };
                Err(Error::new(
                    kind,
                    format!(
                        "the cluster at {} refused to {action}: {}",
                        self.server,
                        crate::text::excerpt(&status.message)
                    ),
                )
                .hint(hint))
            }
            Ok(Err(error)) => Err(unreachable(root_cause(&error))),
            Err(_) => Err(unreachable("no answer".into())),
        }
    }

    /// A request that is repeated through a short outage. A longer one still gives a transient error, so that
    /// those who wait can go on until their own deadline.
    pub async fn call<T>(
        &self,
        action: &str,
        request: impl AsyncFn() -> kube::Result<T>,
    ) -> Result<T> {
        let mut backoff = Backoff::new(RETRIES);
        loop {
            let error = match self.once(action, request()).await {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            let kind = error.kind;
            backoff
                .after(error)
                .await
                .map_err(|last| Error { kind, ..last })?;
        }
    }

    async fn list<K: Clone + DeserializeOwned + Debug>(
        &self,
        what: &str,
        api: Api<K>,
        filter: ListParams,
    ) -> Result<Vec<K>> {
        Ok(self
            .once(&format!("list {what}"), api.list(&filter))
            .await?
            .items)
    }
}
