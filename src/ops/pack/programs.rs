//! The two programs that travel in a bundle: gpubundle itself, and Helm.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use object::LittleEndian;
use object::elf::{EM_AARCH64, EM_X86_64, FileHeader64, PT_INTERP};
use object::read::elf::{FileHeader, ProgramHeader};
use url::Url;

use crate::bundle;
use crate::catalog::Arch;
use crate::catalog::sources::SOURCES;
use crate::error::{Error, Result};
use crate::files::layers;
use crate::files::range::FileRange;
use crate::format::lock::{Content, Input};
use crate::helm::chart::FileOrUrl;
use crate::net;
use crate::net::Net;
use crate::oci::{Descriptor, Digest, media};
use crate::{files, text};

/// A plain tar of one file. It is not compressed, so its digest depends on no library's version.
pub struct FileLayer {
    header: Vec<u8>,
    pub file: FileRange,
    pub descriptor: Descriptor,
}

impl FileLayer {
    pub fn new(name: &str, file: FileRange) -> Result<Self> {
        let header = bundle::header(name, file.length, true)?.as_bytes().to_vec();
        let mut layer = Self {
            header,
            file,
            descriptor: Descriptor::of(media::LAYER, b""),
        };
        (layer.descriptor.digest, layer.descriptor.size) = Digest::of_reader(layer.reader())?;
        Ok(layer)
    }

    pub fn reader(&self) -> impl Read + use<> {
        let padding_and_trailer = bundle::entry_span(self.file.length) - self.file.length + 512;
        Cursor::new(self.header.clone())
            .chain(self.file.clone())
            .chain(std::io::repeat(0).take(padding_and_trailer))
    }
}

/// The architecture of a Linux program, and whether it needs a dynamic loader.
fn linkage(start: &[u8]) -> Option<(Arch, bool)> {
    let header = FileHeader64::<LittleEndian>::parse(start).ok()?;
    let arch = match header.e_machine(LittleEndian) {
        EM_X86_64 => Arch::Amd64,
        EM_AARCH64 => Arch::Arm64,
        _ => return None,
    };
    let segments = header.program_headers(LittleEndian, start).ok()?;
    Some((
        arch,
        segments
            .iter()
            .any(|segment| segment.p_type(LittleEndian) == PT_INTERP),
    ))
}

/// A gpubundle that will run inside the air gap, and on the nodes in an image with no base.
pub struct Installer {
    pub arch: Arch,
    pub input: Input,
    pub layer: FileLayer,
}

/// One for each architecture of the nodes.
pub struct Installers(pub(super) Vec<Installer>);

impl Installers {
    /// The running program serves for an architecture that none of `given` is for.
    pub fn find(given: &[PathBuf], arches: &[Arch]) -> Result<Self> {
        let refuse = |problem: String, arch: Arch| {
            Error::usage(problem).hint(format!(
                "give a static gpubundle for linux/{arch} with `--installer FILE`"
            ))
        };
        let mut programs = Vec::new();
        for path in given.iter().map(Some).chain([None]) {
            // Unlike its path, this stays the running program even if that is replaced meanwhile.
            let section = FileRange::whole(fs_err::File::open(
                path.map_or(Path::new("/proc/self/exe"), |path| path),
            )?)?;
            let name = path.map_or("this gpubundle".into(), |path| path.display().to_string());
            let found = linkage(&section.slice(0, 16 << 10).to_vec()?);
            let (arch, is_dynamic) =
                found.ok_or_else(|| refuse(format!("{name} is not a Linux program"), arches[0]))?;
            if path.is_some() && !arches.contains(&arch) {
                return Err(refuse(
                    format!(
                        "{name} is built for {arch}, and the nodes are {}",
                        arches[0]
                    ),
                    arches[0],
                ));
            }
            programs.push((arch, is_dynamic, name, path, section));
        }
        let choose = |arch: &Arch| {
            let (_, is_dynamic, name, path, section) = programs
                .iter()
                .find(|(built_for, ..)| built_for == arch)
                .ok_or_else(|| {
                    refuse(
                        format!(
                            "this gpubundle is built for {}, and the nodes are {arch}",
                            programs[given.len()].0
                        ),
                        *arch,
                    )
                })?;
            if *is_dynamic {
                return Err(refuse(
                    format!("{name} is linked dynamically, and so cannot run in the agent's image"),
                    *arch,
                ));
            }
            let (digest, size) = Digest::of_reader(section.clone())?;
            let input = Input {
                origin: path.map_or("gpubundle".into(), |path| files::name_of(path)),
                content: Content { digest, size },
            };
            Ok(Installer {
                arch: *arch,
                input,
                layer: FileLayer::new("gpubundle", section.clone())?,
            })
        };
        arches.iter().map(choose).collect::<Result<_>>().map(Self)
    }

    /// The one that the bundle starts with.
    pub fn first(&self) -> &Installer {
        &self.0[0]
    }
}

pub struct Helm {
    pub input: Input,
    pub form: HelmForm,
}

/// A release archive is a valid layer as it stands, so it keeps the checksum that Helm publishes.
pub enum HelmForm {
    Binary(FileLayer),
    Archive(FileRange),
    Remote(Url),
    /// An earlier bundle brought it.
    AtSite,
}

impl Helm {
    pub fn at_site(input: &Input) -> Self {
        Self {
            input: input.clone(),
            form: HelmForm::AtSite,
        }
    }

    /// `locked` is the digest that a download must have, where a lock says so.
    pub async fn locate(
        given: Option<&FileOrUrl>,
        locked: Option<Digest>,
        arch: Arch,
        net: &Net,
    ) -> Result<Self> {
        let remote = match given {
            Some(FileOrUrl::File(path)) => return Self::local(path),
            Some(FileOrUrl::Url(url)) => Self::remote(url, locked, net).await,
            None => {
                let release = &SOURCES.helm[arch.as_str()];
                Self::remote(&net::parse_url(&release.url)?, Some(release.digest), net).await
            }
        };
        remote.map_err(|error| {
            let other_way = error
                .hint
                .as_ref()
                .map(|hint| format!("{hint}; or "))
                .unwrap_or_default();
            error.context("cannot get Helm").hint(format!(
                "{other_way}give the program or its release archive with `--helm FILE`"
            ))
        })
    }

    fn local(path: &Path) -> Result<Self> {
        let section = FileRange::whole(fs_err::File::open(path)?)?;
        let origin = files::name_of(path);
        let not_helm = || {
            Error::usage(format!(
                "{} is neither a Linux program nor Helm's release archive",
                path.display()
            ))
            .hint("give the `helm` binary for Linux, or helm-VERSION-linux-ARCH.tar.gz")
        };
        match section.slice(0, 4).to_vec()?[..] {
            [0x1f, 0x8b, ..] => {
                layers::with_program(section.clone(), "helm", |_| Ok(()))
                    .map_err(|_| not_helm())?;
                let (digest, size) = Digest::of_reader(section.clone())?;
                Ok(Self {
                    input: Input {
                        origin,
                        content: Content { digest, size },
                    },
                    form: HelmForm::Archive(section),
                })
            }
            [0x7f, b'E', b'L', b'F'] | [b'#', b'!', ..] => {
                let layer = FileLayer::new("helm", section)?;
                Ok(Self {
                    input: Input {
                        origin,
                        content: (&layer.descriptor).into(),
                    },
                    form: HelmForm::Binary(layer),
                })
            }
            _ => Err(not_helm()),
        }
    }

    /// Without a digest of our own, the one published beside the archive is used.
    async fn remote(url: &Url, pinned: Option<Digest>, net: &Net) -> Result<Self> {
        let digest = match pinned {
            Some(digest) => digest,
            None => {
                let mut checksum = url.clone();
                checksum.set_path(&format!("{}.sha256sum", url.path()));
                let line = text::decode(&net.fetch(&checksum, 4096).await?)?;
                Digest::from_hex(line.split_whitespace().next().unwrap_or_default())
                    .map_err(|error| Error::failed(error.message).context(net::public(&checksum)))?
            }
        };
        let size = net.size_of(url).await?;
        Ok(Self {
            input: Input {
                origin: net::public(url),
                content: Content { digest, size },
            },
            form: HelmForm::Remote(url.clone()),
        })
    }
}
