//! Finds the builds of gpubundle that travel in a bundle.

use std::path::{Path, PathBuf};

use object::LittleEndian;
use object::elf::{EM_AARCH64, EM_X86_64, FileHeader64, PT_INTERP};
use object::read::elf::{FileHeader, ProgramHeader};

use super::layer::FileLayer;
use crate::catalog::Arch;
use crate::error::{Error, Result};
use crate::files;
use crate::files::range::FileRange;
use crate::format::lock::{Content, Input};
use crate::messages::t;
use crate::oci::Digest;

/// Unlike its usual path, this stays the running program even if that is replaced meanwhile.
const RUNNING_PROGRAM: &str = "/proc/self/exe";
/// The ELF header and the program headers are within this many bytes of the start.
const ELF_HEADER_BYTES: u64 = 16 << 10;

/// This gpubundle will run inside the air gap, and on the nodes in an image with no base.
pub struct Installer {
    pub arch: Arch,
    pub input: Input,
    pub layer: FileLayer,
}

/// Holds an installer for each architecture of the nodes.
pub struct Installers(Vec<Installer>);

impl Installers {
    /// Takes the running program for an architecture that none of `given` is for.
    pub fn find(given: &[PathBuf], arches: &[Arch]) -> Result<Self> {
        let mut programs = Vec::new();
        for path in given {
            let name = path.display().to_string();
            let program = Program::open(path, name, files::name_of(path), arches[0])?;
            if !arches.contains(&program.linkage.arch) {
                return Err(program.wrong_arch(arches[0]));
            }
            programs.push(program);
        }
        let path = Path::new(RUNNING_PROGRAM);
        let running = Program::open(
            path,
            t!(pack_installer_running),
            "gpubundle".into(),
            arches[0],
        )?;

        let mut installers = Vec::new();
        for &arch in arches {
            let program = programs.iter().find(|program| program.linkage.arch == arch);
            installers.push(program.unwrap_or(&running).installer_for(arch)?);
        }
        Ok(Self(installers))
    }

    /// Returns the one that the bundle starts with.
    pub fn first(&self) -> &Installer {
        &self.0[0]
    }

    /// Returns them in the order of the architectures.
    pub fn iter(&self) -> impl Iterator<Item = &Installer> {
        self.0.iter()
    }
}

/// A Linux program that may become an installer.
struct Program {
    /// Messages call it this.
    name: String,
    /// The lock calls it this.
    origin: String,
    file: FileRange,
    linkage: Linkage,
}

impl Program {
    /// Opens a program. The hint of an error asks for a build for `wanted`.
    fn open(path: &Path, name: String, origin: String, wanted: Arch) -> Result<Self> {
        let file = FileRange::whole(fs_err::File::open(path)?)?;
        let Some(linkage) = Linkage::read(&file.slice(0, ELF_HEADER_BYTES).to_vec()?) else {
            return Err(unsuitable(t!(pack_installer_not_linux, name), wanted));
        };
        Ok(Self {
            name,
            origin,
            file,
            linkage,
        })
    }

    fn wrong_arch(&self, arch: Arch) -> Error {
        let built_for = self.linkage.arch;
        unsuitable(
            t!(pack_installer_other_arch, name = self.name, built_for, arch),
            arch,
        )
    }

    fn installer_for(&self, arch: Arch) -> Result<Installer> {
        if self.linkage.arch != arch {
            return Err(self.wrong_arch(arch));
        }
        if self.linkage.is_dynamic {
            return Err(unsuitable(
                t!(pack_installer_dynamic, name = self.name),
                arch,
            ));
        }
        let (digest, size) = Digest::of_reader(self.file.clone())?;
        Ok(Installer {
            arch,
            input: Input {
                origin: self.origin.clone(),
                content: Content { digest, size },
            },
            layer: FileLayer::new("gpubundle", self.file.clone())?,
        })
    }
}

fn unsuitable(message: String, arch: Arch) -> Error {
    Error::usage(message).hint(t!(pack_installer_hint, arch))
}

/// Says what a Linux program needs in order to run.
struct Linkage {
    arch: Arch,
    /// It needs a dynamic loader.
    is_dynamic: bool,
}

impl Linkage {
    /// Reads the start of a file. Returns None unless it is an ELF program for an architecture that we know.
    fn read(start: &[u8]) -> Option<Self> {
        let header = FileHeader64::<LittleEndian>::parse(start).ok()?;
        let arch = match header.e_machine(LittleEndian) {
            EM_X86_64 => Arch::Amd64,
            EM_AARCH64 => Arch::Arm64,
            _ => return None,
        };
        let segments = header.program_headers(LittleEndian, start).ok()?;
        let is_dynamic = segments
            .iter()
            .any(|segment| segment.p_type(LittleEndian) == PT_INTERP);
        Some(Self { arch, is_dynamic })
    }
}
