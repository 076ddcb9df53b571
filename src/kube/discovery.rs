//! Asks the cluster how a kind is reached: its plural, and whether it has namespaces.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kube::Api;
use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::core::GroupVersion;
use kube::discovery::{self, Discovery, Scope, verbs};

use super::{Cluster, repeat};
use crate::error::{Result, or_none};
use crate::messages::t;
use crate::object::{Object, ObjectKind, ObjectRef};

/// How the API server serves one kind.
#[derive(Clone)]
struct Resource {
    api: ApiResource,
    scope: Scope,
}

/// The kinds that discovery has found, by API version and name.
///
/// A kind that is not served is asked for again each time, because a CRD may add it.
#[derive(Clone, Default)]
pub(super) struct Resources(Arc<Mutex<BTreeMap<(String, String), Resource>>>);

impl Resources {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<(String, String), Resource>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, kind: &ObjectKind) -> Option<Resource> {
        self.lock()
            .get(&(kind.api_version.to_string(), kind.name.to_string()))
            .cloned()
    }
}

/// The objects in a list do not say their kind.
pub(super) fn typed(kind: &ObjectKind, object: DynamicObject) -> Object {
    Object {
        kind: kind.clone(),
        metadata: object.metadata,
        body: object.data,
    }
}

impl Cluster {
    /// Returns None if the cluster does not serve this kind.
    async fn resource(&self, kind: &ObjectKind) -> Result<Option<Resource>> {
        if let Some(known) = self.resources.get(kind) {
            return Ok(Some(known));
        }
        let Ok(version) = kind.api_version.parse::<GroupVersion>() else {
            return Ok(None);
        };
        let action = t!(kube_action_discover);
        let Some(group) = or_none(
            self.once(&action, discovery::pinned_group(&self.client, &version))
                .await,
        )?
        else {
            return Ok(None);
        };
        for (api, capabilities) in group.versioned_resources(&version.version) {
            let key = (kind.api_version.to_string(), api.kind.clone());
            self.resources.lock().insert(
                key,
                Resource {
                    api,
                    scope: capabilities.scope,
                },
            );
        }
        Ok(self.resources.get(kind))
    }

    /// Returns the API of a kind in one namespace, or in all. It is None if the cluster does not serve the kind.
    pub(super) async fn api(
        &self,
        kind: &ObjectKind,
        namespace: Option<&str>,
    ) -> Result<Option<Api<DynamicObject>>> {
        let Some(resource) = self.resource(kind).await? else {
            return Ok(None);
        };
        let client = self.client.clone();
        Ok(Some(match (resource.scope, namespace) {
            (Scope::Namespaced, Some(namespace)) => {
                Api::namespaced_with(client, namespace, &resource.api)
            }
            _ => Api::all_with(client, &resource.api),
        }))
    }

    /// Tells whether the cluster serves this kind without namespaces. It returns None if it does not serve it.
    pub async fn is_cluster_scoped(&self, kind: &ObjectKind) -> Result<Option<bool>> {
        let resource = repeat(async || self.resource(kind).await).await?;
        Ok(resource.map(|resource| resource.scope == Scope::Cluster))
    }

    /// Takes the namespace out of a reference whose kind has none. `crds` tell about kinds that are not served yet.
    pub async fn scoped(&self, mut reference: ObjectRef, crds: &[Object]) -> Result<ObjectRef> {
        let is_defined_cluster_scoped = crds.iter().any(|crd| {
            let spec = &crd.body["spec"];
            spec["group"] == reference.kind.group()
                && spec["names"]["kind"] == *reference.kind.name
                && spec["scope"] == "Cluster"
        });
        if is_defined_cluster_scoped || self.is_cluster_scoped(&reference.kind).await? == Some(true)
        {
            reference.namespace = None;
        }
        Ok(reference)
    }

    /// Lists every object in a namespace that could be deleted, of whatever kind. Only the metadata is kept.
    pub async fn list_everything(&self, namespace: &str) -> Result<Vec<Object>> {
        let discovery = self
            .once(
                &t!(kube_action_discover),
                Discovery::new(self.client.clone()).run(),
            )
            .await?;
        let mut objects = Vec::new();
        for (resource, capabilities) in discovery
            .groups()
            .flat_map(|group| group.resources_by_stability())
        {
            let is_wanted = capabilities.scope == Scope::Namespaced
                && capabilities.supports_operation(verbs::DELETE)
                && capabilities.supports_operation(verbs::LIST);
            if !is_wanted {
                continue;
            }
            let kind = ObjectKind::of(&resource.api_version, &resource.kind);
            let api: Api<DynamicObject> =
                Api::namespaced_with(self.client.clone(), namespace, &resource);
            let action = t!(kube_action_list, what = resource.plural);
            for mut object in self.once(&action, api.list(&ListParams::default())).await? {
                object.data = serde_json::json!({});
                objects.push(typed(&kind, object));
            }
        }
        Ok(objects)
    }
}
