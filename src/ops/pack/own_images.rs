//! The images that `pack` assembles itself: the agent, the chart and Helm.

use serde_json::json;

use super::programs::{Installer, Installers};
use crate::bundle::Writer;
use crate::catalog::Arch;
use crate::error::Result;
use crate::files::{compression, layers};
use crate::format::lock::{Content, LockedImage, Role};
use crate::helm::chart::Archive;
use crate::oci::naming::OWN_HOST;
use crate::oci::{Descriptor, Digest, Image, Index, Platform, media};

/// An image whose layers are placed separately.
pub struct Assembled {
    pub locked: LockedImage,
    /// The bytes of its configs, manifests and index.
    pub documents: Vec<Vec<u8>>,
}

/// One platform of an image.
struct Build {
    arch: Arch,
    /// Its media type and its bytes.
    config: (&'static str, Vec<u8>),
    layers: Vec<Descriptor>,
}

/// Without `tag`, it is named after its content, so that no later bundle has to move the tag.
fn assemble(role: Role, name: &str, tag: Option<&str>, builds: Vec<Build>) -> Result<Assembled> {
    let (mut images, mut documents, is_mixed) = (Vec::new(), Vec::new(), builds.len() > 1);
    for Build {
        arch,
        config,
        layers,
    } in builds
    {
        let (mut image, manifest) = Image::assemble(Descriptor::of(config.0, &config.1), layers)?;
        image.manifest.platform = is_mixed.then(|| Platform {
            os: "linux".into(),
            architecture: arch.to_string(),
            variant: None,
        });
        images.push(image);
        documents.extend([config.1, manifest]);
    }
    let mut list = None;
    if is_mixed {
        let index = Index::assemble(
            media::INDEX,
            &images
                .iter()
                .map(|image| &image.manifest)
                .collect::<Vec<_>>(),
        )?;
        list = Some(Descriptor::of(media::INDEX, &index));
        documents.push(index);
    }
    let image = images.remove(0);
    let tag = tag.map_or_else(
        || list.as_ref().unwrap_or(&image.manifest).digest.short(),
        str::to_owned,
    );
    let reference = format!("{OWN_HOST}/{name}:{tag}").parse()?;
    let locked = LockedImage {
        reference,
        role,
        used_by: Default::default(),
        index: None,
        image,
        list,
        others: images,
        subject: None,
    };
    Ok(Assembled { locked, documents })
}

fn config(
    arch: Arch,
    settings: serde_json::Value,
    diff_ids: &[Digest],
) -> Result<(&'static str, Vec<u8>)> {
    let config = json!({"architecture": arch, "os": "linux", "config": settings, "rootfs": {"type": "layers", "diff_ids": diff_ids}});
    Ok((media::CONFIG, serde_json::to_vec(&config)?))
}

impl Installers {
    /// An image that runs gpubundle, with the plain tars `more` on top of it.
    pub fn image(&self, role: Role, name: &str, more: &[Descriptor]) -> Result<Assembled> {
        let build = |installer: &Installer| {
            let layers = [std::slice::from_ref(&installer.layer.descriptor), more].concat();
            let diff_ids: Vec<_> = layers.iter().map(|layer| layer.digest).collect();
            let settings = json!({"Entrypoint": ["/gpubundle"], "User": "65532:65532"});
            Ok(Build {
                arch: installer.arch,
                config: config(installer.arch, settings, &diff_ids)?,
                layers,
            })
        };
        assemble(
            role,
            name,
            None,
            self.0.iter().map(build).collect::<Result<_>>()?,
        )
    }
}

/// In Helm's own format, so that `helm pull oci://` works. Helm writes a version's `+` as `_`.
pub fn chart(archive: &Archive) -> Result<Assembled> {
    let config = (media::CHART_CONFIG, serde_json::to_vec(&archive.metadata)?);
    let tag = archive.chart.version.replace('+', "_");
    let layers = vec![Descriptor::of(media::CHART, &archive.bytes)];
    assemble(
        Role::Chart,
        "gpu-operator-chart",
        Some(&tag),
        vec![Build {
            arch: Arch::default(),
            config,
            layers,
        }],
    )
}

/// An ordinary image, because some registries refuse artifacts of unknown types.
pub fn helm(layer: Content, compressed: bool, arch: Arch, writer: &Writer) -> Result<Assembled> {
    let section = writer.blob(layer.digest)?;
    layers::with_program(section.clone(), "helm", |_| Ok(()))
        .map_err(|error| error.context("Helm's release").hint("check `--helm`"))?;
    let (media_type, diff_id) = if compressed {
        (
            media::LAYER_GZIP,
            Digest::of_reader(compression::decompress(section)?)?.0,
        )
    } else {
        (media::LAYER, layer.digest)
    };
    let layers = vec![Descriptor::new(media_type, layer.digest, layer.size)];
    assemble(
        Role::Helm,
        "gpubundle-helm",
        None,
        vec![Build {
            arch,
            config: config(arch, json!({}), &[diff_id])?,
            layers,
        }],
    )
}
