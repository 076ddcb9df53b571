//! Downloads packages straight into layers of the packages image, and describes them for its index.

use std::collections::BTreeMap;

use url::Url;

use crate::bundle;
use crate::bundle::{Writer, entry_span};
use crate::error::Result;
use crate::files::range::FileRange;
use crate::format::lock::{Content, Input, LockedPackage, Packages, Stored};
use crate::net;
use crate::net::Net;
use crate::oci::{Descriptor, media};
use crate::ops::pack::download;
use crate::ops::pack::download::{Source, Wanted};
use crate::ops::pack::journal::Journal;
use crate::packages::openpgp::Keyring;
use crate::packages::repository::POOL;
use crate::packages::rpm::file::Rpm;
use crate::packages::rpm::primary;
use crate::packages::{Package, PackageManager, Place, deb};
use crate::{text, ui};

const TAR_TRAILER_BYTES: u64 = 1024;

#[derive(Clone)]
pub struct SelectedPackage {
    pub locked: LockedPackage,
    pub from: From,
}

#[derive(Clone)]
pub enum From {
    Url(Url),
    File(FileRange),
}

impl SelectedPackage {
    /// None for a package that is installed rather than on offer.
    pub fn new(package: &Package, manager: PackageManager, group: &str) -> Option<Self> {
        let file = package.file.as_deref()?;
        let (origin, from) = match &file.place {
            Place::Remote { root, path } => (
                net::public(&net::below(root, path)),
                From::Url(net::below(root, path)),
            ),
            Place::Local(section, name) => (name.clone(), From::File(section.clone())),
        };
        let input = Input {
            origin,
            content: Content {
                digest: file.digest,
                size: file.size,
            },
        };
        let (name, version) = (package.name.to_string(), package.version.to_string());
        Some(Self {
            locked: LockedPackage {
                name,
                version,
                file: package.file_name(manager),
                input,
                group: group.into(),
                stored: None,
                entry: String::new(),
            },
            from,
        })
    }
}

pub struct Store<'a> {
    pub net: &'a Net,
    writer: &'a mut Writer,
    journal: &'a Journal,
    pub packages: &'a mut Packages,
    /// The repository's, below `/packages/`.
    folder: Option<&'a str>,
    pub keyring: &'a Keyring,
    pub layers: Vec<Descriptor>,
    sections: BTreeMap<String, FileRange>,
}

/// What precedes a package in its layer. A name too long for a tar header takes an entry of its own.
fn framing(position: usize, pick: &SelectedPackage, folder: Option<&str>) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    // Runtimes differ in the mode of a folder that a layer only implies, and the server is not root.
    let mut pool = String::new();
    for name in [Some("packages"), folder, Some(POOL)].into_iter().flatten() {
        pool += &format!("{name}/");
        if position == 0 {
            let mut header = bundle::header(&pool, 0, true)?;
            header.set_entry_type(tar::EntryType::Directory);
            archive.append_data(&mut header, &pool, std::io::empty())?;
        }
    }
    let mut header = bundle::header("package", pick.locked.input.content.size, false)?;
    archive.append_data(
        &mut header,
        format!("{pool}{}", pick.locked.file),
        std::io::empty(),
    )?;
    Ok(archive.get_ref().clone())
}

impl<'a> Store<'a> {
    pub fn new(
        writer: &'a mut Writer,
        net: &'a Net,
        journal: &'a Journal,
        packages: &'a mut Packages,
        folder: Option<&'a str>,
        keyring: &'a Keyring,
    ) -> Self {
        Self {
            net,
            writer,
            journal,
            packages,
            folder,
            keyring,
            layers: Vec::new(),
            sections: BTreeMap::new(),
        }
    }

    pub fn section(&self, file: &str) -> Option<FileRange> {
        self.sections.get(file).cloned()
    }

    /// Adds, as one layer, those that no earlier layer has.
    pub async fn add(&mut self, mut picks: Vec<SelectedPackage>) -> Result<()> {
        picks.retain(|pick| {
            self.packages
                .files
                .iter()
                .all(|known| known.file != pick.locked.file)
        });
        picks.sort_by(|a, b| a.locked.file.cmp(&b.locked.file));
        picks.dedup_by(|a, b| a.locked.file == b.locked.file);
        let Some(first) = picks.first() else {
            return Ok(());
        };
        let frames = picks
            .iter()
            .enumerate()
            .map(|(position, pick)| framing(position, pick, self.folder))
            .collect::<Result<Vec<_>>>()?;
        let padded =
            |pick: &SelectedPackage| entry_span(pick.locked.input.content.size) - entry_span(0);
        let size = picks
            .iter()
            .zip(&frames)
            .map(|(pick, frame)| frame.len() as u64 + padded(pick))
            .sum::<u64>()
            + TAR_TRAILER_BYTES;
        ui::step(format!(
            "Downloading {} for {} ({})",
            text::count(picks.len(), "package"),
            first.locked.group,
            text::size(size)
        ));

        let layer = self.writer.reserve_unnamed(size)?;

        let (mut position, mut wanted, mut offsets) = (0, Vec::new(), Vec::new());
        for (pick, frame) in picks.iter().zip(&frames) {
            let (offset, content) = (position + frame.len() as u64, pick.locked.input.content);
            layer.write_at(frame, position)?;
            layer.write_at(
                &vec![0; (padded(pick) - content.size) as usize],
                offset + content.size,
            )?;
            let section = layer.slice(offset, content.size);
            self.sections
                .insert(pick.locked.file.clone(), section.clone());
            match &pick.from {
                From::Url(url) => wanted.push(Wanted {
                    label: pick.locked.file.clone(),
                    digest: content.digest,
                    section,
                    source: Source::Url(url.clone()),
                    needed_again: true,
                }),
                From::File(file) => bundle::fill(&section, content, file.clone())?,
            }
            offsets.push(offset);
            position = offset + padded(pick);
        }
        layer.write_at(&[0; TAR_TRAILER_BYTES as usize], position)?;
        let fetched = download::fetch_all(wanted, self.net, self.journal).await;
        fetched.map_err(|error| {
            error.or_hint("the source lists this package but does not serve it: try again later, or use another mirror")
        })?;

        let digest = self.writer.name_blob(layer)?;
        self.layers
            .push(Descriptor::new(media::LAYER, digest, size));
        for (SelectedPackage { locked, .. }, offset) in picks.into_iter().zip(offsets) {
            let entry = self
                .describe(&locked)
                .map_err(|error| error.context(&locked.input.origin))?;
            self.packages.files.push(LockedPackage {
                stored: Some(Stored {
                    layer: digest,
                    offset,
                }),
                entry,
                ..locked
            });
        }
        Ok(())
    }

    /// The index is made from the packages themselves, not from what upstream's said of them.
    fn describe(&mut self, package: &LockedPackage) -> Result<String> {
        let (section, path, digest) = (
            &self.sections[&package.file],
            format!("{POOL}/{}", package.file),
            package.input.content.digest,
        );
        if self.packages.manager == PackageManager::Apt {
            return deb::stanza(section.clone(), &path, digest);
        }
        let rpm = Rpm::read(section)?;
        let signer = rpm.signer(self.keyring).map_err(|error| {
            error.hint("dnf would refuse it: use the vendor's package, or give its signer's key with `--rpm-key FILE`")
        })?;
        if !self.packages.vendor_keys.contains(&signer) {
            self.packages.vendor_keys += &signer;
        }
        primary::element(&rpm, &path, digest, section.length)
    }
}
