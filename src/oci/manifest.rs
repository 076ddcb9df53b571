//! The parts of manifests and indexes that we read or write. Fetched bytes are never re-serialized.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Digest;
use crate::error::{Error, Result};

pub mod media {
    pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
    pub const INDEX: &str = "application/vnd.oci.image.index.v1+json";
    pub const CONFIG: &str = "application/vnd.oci.image.config.v1+json";
    pub const LAYER: &str = "application/vnd.oci.image.layer.v1.tar";
    pub const LAYER_GZIP: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
    pub const DOCKER_MANIFEST: &str = "application/vnd.docker.distribution.manifest.v2+json";
    pub const DOCKER_LIST: &str = "application/vnd.docker.distribution.manifest.list.v2+json";
    pub const DOCKER_CONFIG: &str = "application/vnd.docker.container.image.v1+json";
    pub const CHART_CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";
    pub const CHART: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
}

/// No registry takes a blob near this size; the limit keeps sums of sizes from overflowing.
pub const MAX_BLOB_BYTES: u64 = 1 << 40;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    #[serde(default)]
    pub media_type: String,
    pub digest: Digest,
    pub size: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub platform: Option<Platform>,
    #[serde(default, skip_serializing)]
    pub urls: Vec<String>,
    #[serde(
        default,
        skip_serializing_if = "BTreeMap::is_empty",
        skip_deserializing
    )]
    pub annotations: BTreeMap<String, String>,
}

impl Descriptor {
    pub fn new(media_type: &str, digest: Digest, size: u64) -> Self {
        Self {
            media_type: media_type.into(),
            digest,
            size,
            platform: None,
            urls: Vec::new(),
            annotations: BTreeMap::new(),
        }
    }

    pub fn of(media_type: &str, bytes: &[u8]) -> Self {
        Self::new(media_type, Digest::of(bytes), bytes.len() as u64)
    }
}

/// Also the part of an image's config that says where it runs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Platform {
    pub os: String,
    pub architecture: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
}

impl std::fmt::Display for Platform {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.os, self.architecture)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub config: Descriptor,
    pub layers: Vec<Descriptor>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Index {
    pub manifests: Vec<Descriptor>,
}

impl Index {
    /// The entry for Linux on `architecture`, of the most basic variant. Attestations have no such platform.
    pub fn select(&self, architecture: &str) -> Option<&Descriptor> {
        let platforms = self
            .manifests
            .iter()
            .filter_map(|entry| Some((entry, entry.platform.as_ref()?)));
        let runnable = platforms.filter(|(_, platform)| {
            platform.os == "linux" && platform.architecture == architecture
        });
        runnable
            .min_by_key(|(_, platform)| platform.variant.clone())
            .map(|(entry, _)| entry)
    }

    pub fn platforms(&self) -> Vec<String> {
        let known = self
            .manifests
            .iter()
            .filter_map(|entry| entry.platform.as_ref())
            .filter(|p| p.os != "unknown");
        known.map(Platform::to_string).collect()
    }

    /// The bytes of a new index.
    pub fn assemble(media_type: &str, manifests: &[impl Serialize]) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(
            &json!({"schemaVersion": 2, "mediaType": media_type, "manifests": manifests}),
        )?)
    }
}

/// How a list of referrers describes the manifest with these bytes.
pub fn referrer_entry(manifest: &Descriptor, bytes: &[u8]) -> Result<Value> {
    let tree: Value = serde_json::from_slice(bytes)?;
    let mut entry = serde_json::to_value(manifest)?;
    let artifact_type = tree.get("artifactType").or(tree["config"].get("mediaType"));
    for (key, value) in [
        ("artifactType", artifact_type),
        ("annotations", tree.get("annotations")),
    ] {
        value
            .into_iter()
            .for_each(|value| entry[key] = value.clone());
    }
    Ok(entry)
}

pub enum Document {
    Manifest(Box<Manifest>),
    Index(Index),
}

impl Document {
    /// Gives the document and its media type, which is read from the content: servers mislabel it.
    pub fn parse(bytes: &[u8]) -> Result<(Self, String)> {
        let tree: Value = serde_json::from_slice(bytes).map_err(|_| {
            Error::failed("the answer is not a manifest")
                .hint("check that no proxy or login page answers for this host")
        })?;
        if tree["schemaVersion"] != 2 {
            return Err(Error::failed("the manifest is not of schema 2")
                .hint("push the image again with a current tool"));
        }
        let stated = tree["mediaType"].as_str().map(str::to_owned);
        if tree.get("manifests").is_some() {
            return Ok((
                Self::Index(serde_json::from_value(tree)?),
                stated.unwrap_or(media::INDEX.into()),
            ));
        }
        let manifest: Manifest = serde_json::from_value(tree)?;
        if manifest
            .layers
            .iter()
            .any(|layer| layer.size > MAX_BLOB_BYTES)
        {
            return Err(Error::failed(
                "the manifest claims a layer of more than 1 TiB",
            ));
        }
        Ok((
            Self::Manifest(Box::new(manifest)),
            stated.unwrap_or(media::MANIFEST.into()),
        ))
    }
}

/// One platform's manifest, and the blobs that it names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub manifest: Descriptor,
    pub config: Descriptor,
    pub layers: Vec<Descriptor>,
}

impl Image {
    /// A new OCI image, with the bytes of its manifest.
    pub fn assemble(config: Descriptor, layers: Vec<Descriptor>) -> Result<(Self, Vec<u8>)> {
        let manifest = json!({"schemaVersion": 2, "mediaType": media::MANIFEST, "config": config, "layers": layers});
        let bytes = serde_json::to_vec(&manifest)?;
        Ok((
            Self {
                manifest: Descriptor::of(media::MANIFEST, &bytes),
                config,
                layers,
            },
            bytes,
        ))
    }

    pub fn blobs(&self) -> impl Iterator<Item = &Descriptor> {
        self.layers.iter().chain([&self.config])
    }
}
