//! Debian's formats: stanzas (Packages, status, Release, control) and the .deb itself.

use std::io::{BufRead, Read};
use std::sync::Arc;

use url::Url;

use super::{File, Package, Place, compiler_in_config, malformed};
use crate::catalog::Arch;
use crate::error::Result;
use crate::files;
use crate::files::compression::decompress;
use crate::files::layers::entry_path;
use crate::files::range::FileRange;
use crate::oci::Digest;

const MAX_STANZA_BYTES: u64 = 4 << 20;
const PRIORITIES: [&str; 4] = ["required", "important", "standard", "optional"];
/// A package cannot describe its own file.
const FILE_FIELDS: [&str; 6] = ["Filename", "Size", "MD5sum", "SHA1", "SHA256", "SHA512"];

pub struct Stanza<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Stanza<'a> {
    /// A folded value keeps its line breaks.
    pub fn parse(text: &'a str) -> Self {
        let mut fields = Vec::with_capacity(24);
        let (mut start, mut position) = (0, 0);
        for line in text.split_inclusive('\n').chain([""]) {
            if !line.starts_with([' ', '\t']) {
                fields.extend(
                    text[start..position]
                        .split_once(':')
                        .map(|(name, value)| (name, value.trim())),
                );
                start = position;
            }
            position += line.len();
        }
        Self(fields)
    }

    pub fn get(&self, name: &str) -> &'a str {
        self.0
            .iter()
            .find(|(other, _)| other.eq_ignore_ascii_case(name))
            .map_or("", |(_, value)| value)
    }

    fn package(&self, file: Option<File>) -> Package {
        let both = |first: &str, second: &str| {
            [self.get(first), self.get(second)]
                .join(",")
                .trim_matches(',')
                .into()
        };
        Package {
            name: self.get("Package").into(),
            version: self.get("Version").into(),
            arch: self.get("Architecture").into(),
            rank: PRIORITIES
                .iter()
                .position(|priority| *priority == self.get("Priority"))
                .unwrap_or(PRIORITIES.len()) as u8,
            provides: self.get("Provides").into(),
            requires: both("Pre-Depends", "Depends"),
            conflicts: both("Breaks", "Conflicts"),
            file: file.map(Box::new),
        }
    }

    fn runs_on(&self, arch: Arch) -> bool {
        ["all", arch.as_str()].contains(&self.get("Architecture"))
    }
}

fn each_stanza(
    mut source: impl BufRead,
    mut visit: impl FnMut(Stanza<'_>) -> Result<()>,
) -> Result<()> {
    let mut text = Vec::new();
    loop {
        let start = text.len();
        let count = source
            .by_ref()
            .take(MAX_STANZA_BYTES + 1 - start as u64)
            .read_until(b'\n', &mut text)?;
        if text.len() as u64 > MAX_STANZA_BYTES {
            return Err(malformed(
                "package list: an entry passes the limit of 4 MiB",
            ));
        }
        if text[start..].trim_ascii().is_empty() {
            if start > 0 {
                visit(Stanza::parse(&String::from_utf8_lossy(&text[..start])))?;
            }
            text.clear();
        }
        if count == 0 {
            return Ok(());
        }
    }
}

/// Reads a `Packages` file of the archive at `root`.
pub fn offered(
    source: impl BufRead,
    root: &Arc<Url>,
    arch: Arch,
    packages: &mut Vec<Package>,
) -> Result<()> {
    each_stanza(source, |stanza| {
        let (digest, size) = (
            Digest::from_hex(stanza.get("SHA256")).ok(),
            stanza.get("Size").parse::<u32>().ok(),
        );
        let complete = ["Package", "Version", "Filename"]
            .iter()
            .all(|name| !stanza.get(name).is_empty());
        let (digest, size) = digest.zip(size).filter(|_| complete).ok_or_else(|| {
            malformed("package list: an entry lacks its name, version, file, size or SHA256")
        })?;
        if stanza.runs_on(arch) {
            let place = Place::Remote {
                root: root.clone(),
                path: stanza.get("Filename").into(),
            };
            packages.push(stanza.package(Some(File {
                digest,
                size: size.into(),
                place,
            })));
        }
        Ok(())
    })
}

pub fn entry_runs_on(entry: &str, arch: Arch) -> bool {
    Stanza::parse(entry).runs_on(arch)
}

/// Reads /var/lib/dpkg/status.
pub fn installed(status: &[u8], arch: Arch) -> Result<Vec<Package>> {
    let mut packages = Vec::new();
    each_stanza(status, |stanza| {
        if stanza.get("Status").ends_with(" installed") && stanza.runs_on(arch) {
            packages.push(stanza.package(None));
        }
        Ok(())
    })?;
    Ok(packages)
}

/// The first file that `wanted` picks in a .deb's `control.tar` or `data.tar`.
fn member_file(
    deb: FileRange,
    member: &str,
    wanted: impl Fn(&str) -> bool,
) -> Result<Option<String>> {
    let mut archive = ar::Archive::new(deb);
    while let Some(entry) = archive.next_entry() {
        let entry = entry?;
        if entry.header().identifier().starts_with(member.as_bytes()) {
            for file in tar::Archive::new(decompress(entry)?).entries()? {
                let file = file?;
                if file.header().entry_type().is_file() && wanted(&entry_path(&file)) {
                    return Ok(Some(
                        String::from_utf8_lossy(&files::read_limited(file, MAX_STANZA_BYTES)?)
                            .into_owned(),
                    ));
                }
            }
        }
    }
    Ok(None)
}

fn control(deb: FileRange) -> Result<String> {
    let control = member_file(deb, "control.tar", |path| path == "control")
        .ok()
        .flatten();
    let complete = |control: &String| {
        ["Package", "Version", "Architecture"]
            .iter()
            .all(|name| !Stanza::parse(control).get(name).is_empty())
    };
    control
        .filter(complete)
        .ok_or_else(|| malformed(".deb file"))
}

pub fn from_file(deb: FileRange) -> Result<Package> {
    Ok(Stanza::parse(&control(deb)?).package(None))
}

/// The gcc that built the kernel, from its headers package.
pub fn kernel_compiler(headers: FileRange) -> Option<String> {
    compiler_in_config(&member_file(headers, "data.tar", |path| path.ends_with("/.config")).ok()??)
}

/// A package's entry in our own `Packages`.
pub fn stanza(deb: FileRange, path: &str, digest: Digest) -> Result<String> {
    let (size, control) = (deb.length, control(deb)?);
    let own = Stanza::parse(
        control
            .trim_start()
            .split("\n\n")
            .next()
            .unwrap_or_default(),
    )
    .0
    .into_iter();
    let own = own.filter(|(name, _)| {
        !FILE_FIELDS
            .iter()
            .any(|field| field.eq_ignore_ascii_case(name))
    });
    let own: String = own
        .map(|(name, value)| format!("{name}: {value}\n"))
        .collect();
    Ok(format!(
        "{own}Filename: {path}\nSize: {size}\nSHA256: {}\n\n",
        digest.hex()
    ))
}
