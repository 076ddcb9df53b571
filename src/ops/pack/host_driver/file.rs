//! A file for the hosts: where it comes from, and how it is checked and written into the bundle.

use crate::bundle::{self, Writer, entry_span};
use crate::error::{Error, Result};
use crate::files::range::FileRange;
use crate::format::lock::{Content, HostFile, Input};
use crate::messages::t;
use crate::net::Net;
use crate::oci::Digest;
use crate::ops::pack::download;
use crate::ops::pack::journal::Journal;
use crate::packages::openpgp::Keyring;
use crate::packages::rpm::file::Rpm;
use crate::ui;

/// The shell script at the start of NVIDIA's installer names the installer within this many bytes.
const INSTALLER_HEADER_BYTES: u64 = 64 << 10;

/// A file that the hosts need.
pub struct Wanted {
    pub locked: HostFile,
    origin: Origin,
    /// One of these keys must have signed the file. An RPM needs that, because its index is not signed.
    pub(super) signers: Option<Keyring>,
}

/// Says where a file's bytes come from.
pub(super) enum Origin {
    Download(download::Source),
    Local(FileRange),
    /// An earlier bundle brought the file, so this one leaves it out.
    AtSite,
}

impl Wanted {
    pub(super) fn new(locked: HostFile, origin: Origin) -> Self {
        Self {
            locked,
            origin,
            signers: None,
        }
    }

    /// Describes a file that is on this machine. The lock will say that it came from `origin`.
    pub(super) fn local(
        folder: &str,
        name: &str,
        origin: String,
        content: FileRange,
    ) -> Result<Self> {
        let (digest, size) = Digest::of_reader(content.clone())?;
        let locked = HostFile {
            folder: folder.into(),
            file: name.into(),
            input: Input {
                origin,
                content: Content { digest, size },
            },
        };
        Ok(Self::new(locked, Origin::Local(content)))
    }

    /// Returns the number of bytes that the file takes in the bundle.
    pub fn span(&self) -> u64 {
        match self.origin {
            Origin::AtSite => 0,
            Origin::Download(_) | Origin::Local(_) => entry_span(self.locked.input.content.size),
        }
    }

    /// Gives the file its place in the bundle, unless the site has it. It copies a local file at once, and adds
    /// any other to `downloads`.
    fn reserve(
        &self,
        writer: &mut Writer,
        downloads: &mut Vec<download::Wanted>,
    ) -> Result<Option<FileRange>> {
        let content = self.locked.input.content;
        match &self.origin {
            Origin::AtSite => Ok(None),
            Origin::Local(file) => {
                let section = writer.reserve_file(&self.locked.entry(), content.size)?;
                bundle::fill(&section, content, file.clone())?;
                Ok(Some(section))
            }
            Origin::Download(source) => {
                let section = writer.reserve_file(&self.locked.entry(), content.size)?;
                downloads.push(download::Wanted {
                    label: self.locked.file.clone(),
                    digest: content.digest,
                    section: section.clone(),
                    source: source.clone(),
                    needed_again: true,
                });
                Ok(Some(section))
            }
        }
    }

    /// Fails if `content` is the wrong installer, or an RPM with no trusted signature.
    fn check(&self, content: &FileRange) -> Result<()> {
        if let Some(name) = self.locked.file.strip_suffix(".run") {
            // The installer's header names the folder that it unpacks to, which is its own name.
            let header = content.slice(0, INSTALLER_HEADER_BYTES).to_vec()?;
            if !String::from_utf8_lossy(&header).contains(name) {
                return Err(Error::failed(t!(host_driver_wrong_installer, name))
                    .hint(t!(host_driver_wrong_installer_hint)));
            }
        }
        if let Some(signers) = &self.signers {
            let rpm = Rpm::read(content)?;
            rpm.signer(signers)
                .map_err(|error| error.hint(t!(host_driver_rpm_untrusted_hint)))?;
        }
        Ok(())
    }
}

/// Writes the files into the bundle. It returns their entries for the lock, each with its real digest.
pub async fn store(
    files: &[Wanted],
    writer: &mut Writer,
    net: &Net,
    journal: &Journal,
) -> Result<Vec<HostFile>> {
    let mut downloads = Vec::new();
    let mut reserved = Vec::new();
    for file in files {
        let section = file.reserve(writer, &mut downloads)?;
        reserved.push((file, section));
    }
    if !downloads.is_empty() {
        ui::step(t!(
            host_driver_downloading,
            files = t!(count_files, count = downloads.len())
        ));
        download::fetch_all(downloads, net, journal).await?;
    }

    let mut entries = Vec::new();
    for (file, section) in reserved {
        let mut locked = file.locked.clone();
        if let Some(section) = section {
            file.check(&section)
                .map_err(|error| error.context(&locked.input.origin))?;
            let (digest, _size) = Digest::of_reader(section)?;
            locked.input.content.digest = digest;
            writer.list_file(&locked.entry(), locked.input.content);
        }
        entries.push(locked);
    }
    Ok(entries)
}
