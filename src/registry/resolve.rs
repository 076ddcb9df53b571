//! From a tag or digest to the manifests of the platforms that are wanted.

use super::Registry;
use crate::catalog::Arch;
use crate::error::{Error, Result};
use crate::oci::{Descriptor, Document, Image, Index, Platform, media};

/// An image, with every part but its layers.
pub struct Resolved {
    pub image: Image,
    pub others: Vec<Image>,
    /// Upstream's index.
    pub index: Option<Descriptor>,
    /// The index to push, where one manifest is not all.
    pub list: Option<Descriptor>,
    /// The bytes of the indexes, manifests and configs.
    pub documents: Vec<Vec<u8>>,
}

fn no_build(arch: Arch, offered: &str) -> Error {
    Error::failed(format!(
        "it has no build for linux/{arch}, only for {offered}"
    ))
    .hint("check `--arch`, or choose another version")
}

impl Registry {
    /// Each of `arches` must be there. With `whole`, an index keeps its other entries too, and so its digest.
    pub async fn resolve(
        &self,
        repository: &str,
        selector: &str,
        arches: &[Arch],
        whole: bool,
    ) -> Result<Resolved> {
        let bytes = self.manifest(repository, selector).await?;
        let mut documents = Vec::new();
        let (Document::Index(index), media_type) = Document::parse(&bytes)? else {
            let image = self
                .image(repository, bytes, arches, &mut documents)
                .await?;
            return Ok(Resolved {
                image,
                others: Vec::new(),
                index: None,
                list: None,
                documents,
            });
        };
        let mut entries = Vec::new();
        for arch in arches {
            entries.push(
                index
                    .select(arch.as_str())
                    .ok_or_else(|| no_build(*arch, &index.platforms().join(", ")))?,
            );
        }
        let upstream = Descriptor::of(&media_type, &bytes);
        documents.push(bytes);
        let mut list = None;
        if whole {
            entries = crate::text::unique(entries.into_iter().chain(&index.manifests));
            list = Some(upstream.clone());
        } else if entries.len() > 1 {
            // Registries refuse an index that names manifests which they lack.
            let ours = Index::assemble(&media_type, &entries)?;
            list = Some(Descriptor::of(&media_type, &ours));
            documents.push(ours);
        }
        let mut images = Vec::new();
        for (position, entry) in entries.into_iter().enumerate() {
            let bytes = self.manifest(repository, &entry.digest.to_string()).await?;
            let arch = arches.get(position..=position).unwrap_or_default();
            let mut image = self.image(repository, bytes, arch, &mut documents).await?;
            image.manifest.platform = entry.platform.clone().filter(|_| list.is_some());
            images.push(image);
        }
        let mut images = images.into_iter();
        let image = images
            .next()
            .ok_or_else(|| Error::failed("its index is empty").hint("have it pushed again"))?;
        Ok(Resolved {
            image,
            others: images.collect(),
            index: Some(upstream),
            list,
            documents,
        })
    }

    async fn image(
        &self,
        repository: &str,
        bytes: Vec<u8>,
        arches: &[Arch],
        documents: &mut Vec<Vec<u8>>,
    ) -> Result<Image> {
        let (Document::Manifest(manifest), media_type) = Document::parse(&bytes)? else {
            return Err(Error::failed(
                "its index holds another index, which is not supported",
            ));
        };
        if manifest.layers.iter().any(|layer| !layer.urls.is_empty()) {
            return Err(Error::failed(
                "it has a foreign layer, which nodes would fetch from outside the air gap",
            )
            .hint("use an image that holds all of its layers"));
        }
        let config = self.small_blob(repository, &manifest.config).await?;
        // An artifact's config names no platform.
        let is_image =
            [media::CONFIG, media::DOCKER_CONFIG].contains(&manifest.config.media_type.as_str());
        let platform: Platform = serde_json::from_slice(&config).unwrap_or_default();
        let other = arches
            .iter()
            .find(|arch| platform.architecture != arch.as_str());
        if let Some(arch) = other.filter(|_| is_image && !platform.architecture.is_empty()) {
            return Err(no_build(*arch, &platform.to_string()));
        }
        let image = Image {
            manifest: Descriptor::of(&media_type, &bytes),
            config: manifest.config,
            layers: manifest.layers,
        };
        documents.extend([bytes, config]);
        Ok(image)
    }
}
