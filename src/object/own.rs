//! The Kubernetes objects that we create beside the release.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Object, ObjectRef, kinds};
use crate::catalog::Arch;
use crate::error::Result;
use crate::oci::{Host, Reference};
use crate::text::template::fill;

pub const RELEASE: &str = "gpu-operator";
/// A label, and its value, on all that we make.
pub const OURS: (&str, &str) = ("app.kubernetes.io/managed-by", "gpubundle");
/// A namespace's Pod Security level.
pub const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
/// The value of this label tells the short-lived objects of one run from those of another.
pub const RUN_LABEL: &str = "gpubundle-run";
pub const PULL_SECRET: &str = "gpubundle-registry";
/// A Secret holds at most 1 MiB.
pub const MAX_SECRET_BYTES: usize = 1000 << 10;
pub const DOCKER_CONFIG: &str = ".dockerconfigjson";
pub const DEV_LINKS: &str = "gpubundle-dev-links";
pub const PACKAGES: &str = "gpubundle-packages";
pub const REPO_KEY_SECRET: &str = "gpubundle-repo-key";
pub const REPO_KEY_ENTRY: &str = "secret-key.asc";
pub const TEST_POD: &str = "gpubundle-test";

/// Refers to the Lease that a run holds while it changes the cluster.
///
/// A cluster has one operator, whatever its namespace; and kube-system exists before ours and after it.
pub fn lease() -> ObjectRef {
    kinds::LEASE.named_in("kube-system", "gpubundle")
}

pub fn namespace(name: &str) -> Result<Value> {
    fill(
        include_str!("../../templates/namespace.yaml"),
        &json!({"namespace": name}),
    )
}

pub fn config_map(
    namespace: Option<&str>,
    name: &str,
    data: &BTreeMap<String, String>,
) -> Result<Value> {
    fill(
        include_str!("../../templates/config-map.yaml"),
        &json!({"name": name, "namespace": namespace, "data": data}),
    )
}

pub fn secret<'a>(
    namespace: &str,
    name: &str,
    kind: &str,
    entries: impl IntoIterator<Item = (&'a str, Vec<u8>)>,
) -> Result<Object> {
    let data: BTreeMap<_, _> = entries
        .into_iter()
        .map(|(key, content)| (key, BASE64_STANDARD.encode(content)))
        .collect();
    Object::parse(fill(
        include_str!("../../templates/secret.yaml"),
        &json!({"name": name, "namespace": namespace, "type": kind, "data": data}),
    )?)
}

pub fn docker_config(host: &Host, username: &str, password: &str) -> Vec<u8> {
    let auth = BASE64_STANDARD.encode(format!("{username}:{password}"));
    json!({"auths": {host.as_str(): {"username": username, "password": password, "auth": auth}}})
        .to_string()
        .into()
}

pub fn pull_secret(namespace: &str, name: &str, config: Vec<u8>) -> Result<Object> {
    secret(
        namespace,
        name,
        "kubernetes.io/dockerconfigjson",
        [(DOCKER_CONFIG, config)],
    )
}

pub fn mark_ours(object: &mut Object) {
    object.set_label(OURS.0, OURS.1);
}

pub fn is_ours(object: &Object) -> bool {
    object.label(OURS.0) == Some(OURS.1)
}

/// What all of our pods have in common.
#[derive(Debug, Clone, Default)]
pub struct Pods {
    pub namespace: String,
    pub pull_secrets: Vec<String>,
    pub priority_class: Option<String>,
    /// Those of the operands, which cover the site's own taints on GPU nodes.
    pub tolerations: Vec<Value>,
}

pub struct Placement<'a> {
    pub replicas: usize,
    pub arches: &'a [Arch],
    /// The Service's cluster IP, if it is not left to the cluster.
    pub address: Option<std::net::IpAddr>,
}

impl Pods {
    fn fill(
        &self,
        template: &str,
        name: &str,
        image: &Reference,
        mut arguments: Value,
    ) -> Result<Object> {
        let secrets: Vec<_> = self
            .pull_secrets
            .iter()
            .map(|name| json!({"name": name}))
            .collect();
        let common = json!({
            "name": name, "namespace": self.namespace, "image": image, "priorityClass": self.priority_class,
            "pullSecrets": Some(secrets).filter(|secrets| !secrets.is_empty()),
        });
        crate::values::merge(&mut arguments, &common);
        Object::parse(fill(template, &arguments)?)
    }

    pub fn dev_links(&self, agent: &Reference) -> Result<Object> {
        self.fill(
            include_str!("../../templates/dev-links.yaml"),
            DEV_LINKS,
            agent,
            json!({}),
        )
    }

    /// The Secret with the index, the Service and the Deployment. `index` is by path below `/packages/`.
    pub fn package_server(
        &self,
        image: &Reference,
        index: &BTreeMap<String, Vec<u8>>,
        placement: &Placement<'_>,
    ) -> Result<[Object; 3]> {
        let key = |path: &str| path.replace('/', "_");
        let keys: Vec<String> = index.keys().map(|path| key(path)).collect();
        let items: Vec<_> = index
            .keys()
            .map(|path| json!({"key": key(path), "path": path}))
            .collect();
        let probe = index.keys().next().map(|path| format!("/packages/{path}"));
        let arguments = json!({"items": items, "replicas": placement.replicas, "arches": placement.arches, "probe": probe, "clusterIP": placement.address});
        let mut deployment = self.fill(
            include_str!("../../templates/packages-deployment.yaml"),
            PACKAGES,
            image,
            arguments.clone(),
        )?;
        if let Some(tolerations) =
            deployment.body["spec"]["template"]["spec"]["tolerations"].as_array_mut()
        {
            tolerations.extend(self.tolerations.iter().cloned());
        }
        Ok([
            secret(
                &self.namespace,
                PACKAGES,
                "Opaque",
                keys.iter().map(String::as_str).zip(index.values().cloned()),
            )?,
            self.fill(
                include_str!("../../templates/packages-service.yaml"),
                PACKAGES,
                image,
                arguments,
            )?,
            deployment,
        ])
    }

    pub fn probe(&self, name: &str, agent: &Reference, node: &str) -> Result<Object> {
        self.fill(
            include_str!("../../templates/probe-pod.yaml"),
            name,
            agent,
            json!({"node": node}),
        )
    }

    /// Asks for one of `resource`. The scheduler places it, even when `node` leaves it no choice.
    pub fn test(
        &self,
        image: &Reference,
        resource: &str,
        runtime_class: Option<&str>,
        node: Option<&str>,
    ) -> Result<Object> {
        let affinity = node.map(|node| {
            let terms = json!([{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]);
            json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}})
        });
        let arguments =
            json!({"runtimeClass": runtime_class, "affinity": affinity, "limits": {resource: 1}});
        self.fill(
            include_str!("../../templates/test-pod.yaml"),
            TEST_POD,
            image,
            arguments,
        )
    }
}
