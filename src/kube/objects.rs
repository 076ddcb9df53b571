//! Objects of any kind, as JSON. Each call is repeated through a short outage.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams,
    PostParams,
};
use kube::discovery::{Discovery, Scope, verbs};
use serde_json::Value;

use super::Cluster;
use crate::error::{Result, or_none};
use crate::values::text;

pub enum Eviction {
    Done,
    /// By a disruption budget, for now.
    Forbidden,
    HadGone,
}

impl Cluster {
    pub(super) fn api_of(&self, object: &Value) -> Api<DynamicObject> {
        let (group, version) = text(object, "apiVersion")
            .rsplit_once('/')
            .unwrap_or(("", text(object, "apiVersion")));
        let resource =
            ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, text(object, "kind")));
        match text(object, "metadata.namespace") {
            "" => Api::all_with(self.client.clone(), &resource),
            namespace => Api::namespaced_with(self.client.clone(), namespace, &resource),
        }
    }

    /// Server-side apply, which is safe to repeat and leaves other people's fields alone.
    pub async fn apply(&self, object: &Value) -> Result<Value> {
        let (api, name) = (self.api_of(object), text(object, "metadata.name"));
        let (params, patch) = (
            PatchParams::apply("gpubundle").force(),
            Patch::Apply(object),
        );
        let applied = self
            .call(&format!("apply {}", describe(object)), async || {
                api.patch(name, &params, &patch).await
            })
            .await?;
        Ok(serde_json::to_value(applied)?)
    }

    /// The live object with the kind, namespace and name of `object`.
    pub async fn find(&self, object: &Value) -> Result<Option<Value>> {
        let api = self.api_of(object);
        let found = self
            .call(&format!("read {}", describe(object)), async || {
                api.get_opt(text(object, "metadata.name")).await
            })
            .await?;
        Ok(found.map(serde_json::to_value).transpose()?)
    }

    /// As `find`, but it tries once.
    pub(super) async fn find_once(&self, object: &Value) -> Result<Option<Value>> {
        let api = self.api_of(object);
        let found = self
            .once(
                &format!("read {}", describe(object)),
                api.get_opt(text(object, "metadata.name")),
            )
            .await?;
        Ok(found.map(serde_json::to_value).transpose()?)
    }

    pub async fn delete(&self, object: &Value) -> Result<()> {
        let (api, params) = (self.api_of(object), DeleteParams::background());
        let request = async || api.delete(text(object, "metadata.name"), &params).await;
        or_none(
            self.call(&format!("delete {}", describe(object)), request)
                .await,
        )
        .map(drop)
    }

    pub async fn secret_entries(&self, name: &str) -> Result<Option<BTreeMap<String, Vec<u8>>>> {
        let request = async || self.api::<Secret>().get_opt(name).await;
        let Some(secret) = self.call(&format!("read Secret {name}"), request).await? else {
            return Ok(None);
        };
        Ok(Some(
            secret
                .data
                .into_iter()
                .flatten()
                .map(|(key, content)| (key, content.0))
                .collect(),
        ))
    }

    pub async fn secret(&self, name: &str, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self
            .secret_entries(name)
            .await?
            .and_then(|mut entries| entries.remove(key)))
    }

    /// Tries once. With `dry_run`, only admission has its say.
    pub async fn create(&self, object: &Value, dry_run: bool) -> Result<Value> {
        let (params, typed) = (
            PostParams {
                dry_run,
                ..Default::default()
            },
            serde_json::from_value(object.clone())?,
        );
        let created = self
            .once(
                &format!("create {}", describe(object)),
                self.api_of(object).create(&params, &typed),
            )
            .await?;
        Ok(serde_json::to_value(created)?)
    }

    /// A null in `change` removes a key.
    pub async fn merge(&self, object: &Value, change: &Value) -> Result<()> {
        let (api, params, patch) = (
            self.api_of(object),
            PatchParams::default(),
            Patch::Merge(change),
        );
        let request = async || {
            api.patch(text(object, "metadata.name"), &params, &patch)
                .await
        };
        self.call(&format!("change {}", describe(object)), request)
            .await
            .map(drop)
    }

    /// As `merge`, but it tries once.
    pub(super) async fn merge_once(&self, object: &Value, change: &Value) -> Result<()> {
        let api = self.api_of(object);
        let (params, patch) = (PatchParams::default(), Patch::Merge(change));
        let request = api.patch(text(object, "metadata.name"), &params, &patch);
        self.once(&format!("change {}", describe(object)), request)
            .await
            .map(drop)
    }

    /// Those of the kind and namespace of `like` that have these labels. A kind that is not served has none.
    pub async fn find_all(&self, like: &Value, labels: &str) -> Result<Vec<Value>> {
        let (api, filter) = (self.api_of(like), ListParams::default().labels(labels));
        let listed = or_none(
            self.call(&format!("list each {}", text(like, "kind")), async || {
                api.list(&filter).await
            })
            .await,
        )?;
        let typed = |object: DynamicObject| {
            let mut object = serde_json::to_value(object)?;
            (object["apiVersion"], object["kind"]) =
                (like["apiVersion"].clone(), like["kind"].clone());
            Ok(object)
        };
        listed.into_iter().flatten().map(typed).collect()
    }

    /// A rendered object that names no namespace is in ours, or in none.
    pub async fn find_rendered(&self, object: &Value) -> Result<Option<Value>> {
        let place = |namespace| {
            named(
                text(object, "apiVersion"),
                text(object, "kind"),
                namespace,
                text(object, "metadata.name"),
            )
        };
        match self
            .find(&place(
                object["metadata"]["namespace"]
                    .as_str()
                    .or(Some(self.namespace())),
            ))
            .await?
        {
            None => self.find(&place(None)).await,
            found => Ok(found),
        }
    }

    /// The objects of the kind that this CRD defines, in every namespace.
    pub async fn custom_resources(&self, crd: &Value) -> Result<Vec<Value>> {
        let mut versions = crd["spec"]["versions"].as_array().into_iter().flatten();
        let Some(served) = versions.find(|version| version["served"] == true) else {
            return Ok(Vec::new());
        };
        let kind = GroupVersionKind::gvk(
            text(crd, "spec.group"),
            text(served, "name"),
            text(crd, "spec.names.kind"),
        );
        let resource = ApiResource::from_gvk_with_plural(&kind, text(crd, "spec.names.plural"));
        let api: Api<DynamicObject> = Api::all_with(self.client.clone(), &resource);
        let listed = or_none(
            self.list(&resource.plural, api, ListParams::default())
                .await,
        )?;
        let summary = |object: DynamicObject| serde_json::json!({"kind": kind.kind, "metadata": object.metadata});
        Ok(listed.into_iter().flatten().map(summary).collect())
    }

    /// Every object in our namespace, of whatever kind.
    pub async fn everything(&self) -> Result<Vec<Value>> {
        let discovery = self
            .once("list its kinds", Discovery::new(self.client.clone()).run())
            .await?;
        let mut objects = Vec::new();
        for (kind, abilities) in discovery
            .groups()
            .flat_map(|group| group.resources_by_stability())
        {
            if abilities.scope == Scope::Namespaced
                && abilities.supports_operation(verbs::DELETE)
                && abilities.supports_operation(verbs::LIST)
            {
                let api: Api<DynamicObject> =
                    Api::namespaced_with(self.client.clone(), self.namespace(), &kind);
                for object in self.list(&kind.plural, api, ListParams::default()).await? {
                    objects.push(serde_json::json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": object.metadata}));
                }
            }
        }
        Ok(objects)
    }

    pub async fn evict(&self, pod: &str) -> Result<Eviction> {
        let pods = self.api::<k8s_openapi::api::core::v1::Pod>();
        let request = async {
            match pods.evict(pod, &Default::default()).await {
                Err(kube::Error::Api(status)) if status.code == 404 => Ok(Eviction::HadGone),
                Err(kube::Error::Api(status)) if status.code == 429 => Ok(Eviction::Forbidden),
                outcome => outcome.map(|_| Eviction::Done),
            }
        };
        self.once(&format!("evict {pod}"), request).await
    }

    /// Whether this login may do `verb` to all such resources, in every namespace.
    pub async fn may(&self, verb: &str, group: &str, resource: &str) -> Result<bool> {
        let mut review = named(
            "authorization.k8s.io/v1",
            "SelfSubjectAccessReview",
            None,
            "",
        );
        review["spec"]["resourceAttributes"] =
            serde_json::json!({"verb": verb, "group": group, "resource": resource});
        Ok(self.create(&review, false).await?["status"]["allowed"] == true)
    }
}

/// Enough of an object to find or delete it.
pub fn named(api_version: &str, kind: &str, namespace: Option<&str>, name: &str) -> Value {
    serde_json::json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}})
}

pub fn describe(object: &Value) -> String {
    format!("{} {}", text(object, "kind"), text(object, "metadata.name"))
}

pub fn crd(name: &str) -> Value {
    named(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        None,
        name,
    )
}

pub fn uid(object: &Value) -> String {
    text(object, "metadata.uid").into()
}

/// As `describe`, with its namespace, if it has one.
pub fn locate(object: &Value) -> String {
    match text(object, "metadata.namespace") {
        "" => describe(object),
        namespace => format!(
            "{} {namespace}/{}",
            text(object, "kind"),
            text(object, "metadata.name")
        ),
    }
}
