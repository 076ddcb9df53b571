//! A CycloneDX 1.6 bill of materials. It lists the images, not what is installed inside them.

use serde_json::{Value, json};

use super::contents;
use crate::bundle::LockSource;
use crate::catalog::advisories::ADVISORIES;
use crate::catalog::systems::PackageManager;
use crate::format::lock::{Content, Input, LockedImage};
use crate::text::unique;

/// For a part of a package URL.
fn encode(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

fn component(
    kind: &str,
    id: &str,
    name: &str,
    version: Option<&str>,
    Input { origin, content }: &Input,
) -> Value {
    let mut component = json!({
        "type": kind, "bom-ref": id, "name": name,
        "hashes": [{"alg": "SHA-256", "content": content.digest.hex()}],
        "properties": [{"name": "gpubundle:origin", "value": origin}, {"name": "gpubundle:size", "value": content.size.to_string()}],
    });
    version
        .into_iter()
        .for_each(|version| component["version"] = version.into());
    component
}

fn image(locked: &LockedImage) -> Value {
    let (reference, digest) = (&locked.reference, locked.top().digest);
    let name = format!("{}/{}", reference.host, reference.repository);
    let input = Input {
        origin: reference.to_string(),
        content: Content {
            digest,
            size: locked.size(),
        },
    };
    let kind = if locked.subject.is_some() {
        "file"
    } else {
        "container"
    };
    let mut component = component(kind, &input.origin, &name, reference.tag.as_deref(), &input);
    let tag = reference
        .tag
        .as_ref()
        .map(|tag| format!("&tag={tag}"))
        .unwrap_or_default();
    component["purl"] = format!(
        "pkg:oci/{}@{}?repository_url={}{tag}",
        reference.last_segment(),
        encode(&digest.to_string()),
        encode(&name)
    )
    .into();
    component
}

pub fn document(
    LockSource {
        name, lock, digest, ..
    }: &LockSource,
) -> Value {
    let mut components: Vec<_> = contents::images(lock).map(image).collect();
    components.extend(
        contents::programs(lock)
            .into_iter()
            .map(|(name, version, input)| component("application", name, name, version, input)),
    );
    for (repository, packages) in lock.stocked() {
        let kind = if packages.manager == PackageManager::Apt {
            "deb"
        } else {
            "rpm"
        };
        for package in &packages.files {
            let mut component = component(
                "library",
                &repository.path(&package.file),
                &package.name,
                Some(&package.version),
                &package.input,
            );
            let (os, name, version) = (
                &repository.os,
                encode(&package.name),
                encode(&package.version),
            );
            component["purl"] = format!(
                "pkg:{kind}/{}/{name}@{version}?distro={}-{}",
                os.id, os.id, os.version
            )
            .into();
            components.push(component);
        }
    }
    let vulnerabilities = contents::advisories(lock).into_iter().map(|(advisory, locked, fixed)| {
        json!({
            "id": advisory.id, "source": {"name": "NVIDIA", "url": advisory.url()}, "description": advisory.summary,
            "recommendation": format!("Use {fixed} or later."), "affects": [{"ref": locked.reference}],
        })
    });
    json!({
        "bomFormat": "CycloneDX", "specVersion": "1.6", "version": 1,
        "metadata": {
            "tools": {"components": [{"type": "application", "name": "gpubundle", "version": env!("CARGO_PKG_VERSION")}]},
            "component": {"type": "application", "name": name, "version": lock.gpu_operator.version},
            "properties": [{"name": "gpubundle:lock", "value": digest}, {"name": "gpubundle:advisories-as-of", "value": ADVISORIES.as_of}],
        },
        "components": components,
        "vulnerabilities": unique(vulnerabilities),
    })
}
