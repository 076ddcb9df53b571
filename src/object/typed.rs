//! A Kubernetes object of any kind, with typed metadata.

use std::collections::BTreeMap;
use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reference::{ObjectKind, ObjectRef, ReleaseRef};
use crate::error::Result;

/// Holds an object's labels, or a selector's.
pub type Labels = BTreeMap<String, String>;

/// An object that we apply, or have read from a cluster.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Object {
    #[serde(flatten)]
    pub kind: ObjectKind,
    pub metadata: ObjectMeta,
    /// All other fields, such as `spec`, `data` and `status`.
    #[serde(flatten)]
    pub body: Value,
}

impl Object {
    /// Reads a manifest: a filled template, or a document from a chart.
    pub fn parse(manifest: Value) -> Result<Self> {
        Ok(serde_json::from_value(manifest)?)
    }

    /// Returns the object as a tree with sorted keys, which is how a file shows it.
    pub fn manifest(&self) -> Value {
        serde_json::json!(self)
    }

    pub fn reference(&self) -> ObjectRef {
        ObjectRef {
            kind: self.kind.clone(),
            namespace: self.metadata.namespace.clone(),
            name: self.name().into(),
        }
    }

    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn is_in(&self, namespace: &str) -> bool {
        self.metadata.namespace.as_deref() == Some(namespace)
    }

    /// Returns the uid. It is empty for an object that is not from a cluster.
    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    pub fn labels(&self) -> Labels {
        self.metadata.labels.clone().unwrap_or_default()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        Some(self.metadata.labels.as_ref()?.get(key)?)
    }

    pub fn set_label(&mut self, key: &str, value: &str) {
        self.metadata
            .labels
            .get_or_insert_default()
            .insert(key.into(), value.into());
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        Some(self.metadata.annotations.as_ref()?.get(key)?)
    }

    pub fn owners(&self) -> &[OwnerReference] {
        self.metadata
            .owner_references
            .as_deref()
            .unwrap_or_default()
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// Tells whether Helm made it for this release. Helm notes that on each object but the hooks.
    pub fn is_in_release(&self, release: &ReleaseRef) -> bool {
        self.annotation("meta.helm.sh/release-name") == Some(&release.name)
            && self.annotation("meta.helm.sh/release-namespace") == Some(&release.namespace)
    }

    /// Tells whether it is one of Helm's hooks.
    pub fn is_hook(&self) -> bool {
        self.annotation("helm.sh/hook").is_some()
    }

    /// Tells whether its chart asks Helm to leave it behind at an uninstall.
    pub fn is_kept_by_helm(&self) -> bool {
        self.annotation("helm.sh/resource-policy") == Some("keep")
    }

    /// Tells whether its status has this condition, and the condition is true.
    pub fn has_condition(&self, name: &str) -> bool {
        let Some(conditions) = self.body["status"]["conditions"].as_array() else {
            return false;
        };
        conditions
            .iter()
            .any(|condition| condition["type"] == name && condition["status"] == "True")
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.name, self.name())
    }
}

/// The body may hold a secret, so it is never shown.
impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reference().with_namespace())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_manifest_is_written_as_it_was_read() {
        let manifest = json!({
            "apiVersion": "v1", "kind": "Secret", "type": "Opaque", "data": {"a": "Yg=="},
            "metadata": {"name": "x", "namespace": "y", "labels": {"k": "v"}},
        });
        let object = Object::parse(manifest.clone()).unwrap();
        assert_eq!(json!(object), manifest);
        assert_eq!(
            object.body,
            json!({"type": "Opaque", "data": {"a": "Yg=="}})
        );
        assert_eq!(format!("{object:?}"), "Secret y/x");
    }
}
