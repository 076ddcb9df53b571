//! repomd's primary index: reading a vendor's, and writing ours from the packages themselves.

use std::io::BufRead;
use std::sync::Arc;

use quick_xml::escape::escape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use url::Url;

use super::file::Rpm;
use super::header::{CONFLICTS, Entry, OBSOLETES, PROVIDES, REQUIRES};
use super::{MODULAR_RANK, OPERATORS, full_version, is_noise, is_primary_file, runs_on};
use crate::catalog::Arch;
use crate::error::Result;
use crate::oci::Digest;
use crate::packages::{File, Package, Place, malformed};

const MAX_ENTRY_BYTES: u64 = 16 << 20;
const MAX_DEPTH: usize = 32;
const INSTALLED_SIZE: u32 = 1009;
const SOURCE_RPM: u32 = 1044;

#[derive(Default)]
struct Draft {
    name: String,
    arch: String,
    version: String,
    checksum: String,
    size: String,
    path: String,
    /// Provides, requires and conflicts.
    relations: [String; 3],
}

fn attribute(element: &BytesStart<'_>, name: &str) -> String {
    let found = element.try_get_attribute(name).ok().flatten();
    found
        .and_then(|found| {
            Some(
                found
                    .normalized_value(XmlVersion::Implicit1_0)
                    .ok()?
                    .into_owned(),
            )
        })
        .unwrap_or_default()
}

fn version_of(element: &BytesStart<'_>) -> String {
    full_version(
        &attribute(element, "epoch"),
        &attribute(element, "ver"),
        &attribute(element, "rel"),
    )
}

pub fn offered(
    source: impl BufRead,
    root: &Arc<Url>,
    arch: Arch,
    packages: &mut Vec<Package>,
) -> Result<()> {
    let (mut reader, mut depth) = (Reader::from_reader(source.take(MAX_ENTRY_BYTES)), 0_usize);
    let (mut draft, mut list, mut text, mut buffer, mut whole) =
        (Draft::default(), None, String::new(), Vec::new(), false);
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        depth = match &event {
            Ok(Event::Start(_)) => depth + 1,
            Ok(Event::End(_)) => depth.saturating_sub(1),
            _ => depth,
        };
        if reader.get_ref().limit() == 0 || depth > MAX_DEPTH {
            return Err(malformed(
                "primary index: an entry passes the limit of 16 MiB or 32 levels",
            ));
        }
        if depth == 1 && matches!(event, Ok(Event::End(_))) {
            reader.get_mut().set_limit(MAX_ENTRY_BYTES);
        }
        match event.map_err(|error| malformed(&format!("primary index ({error})")))? {
            Event::Start(element) | Event::Empty(element) => {
                text.clear();
                match element.local_name().as_ref() {
                    "package" => draft = Draft::default(),
                    "version" => draft.version = version_of(&element),
                    "size" => draft.size = attribute(&element, "package"),
                    "location" => draft.path = attribute(&element, "href"),
                    "entry" => list
                        .into_iter()
                        .for_each(|list: usize| add_entry(&mut draft.relations[list], &element)),
                    other => {
                        list = ["provides", "requires", "conflicts"]
                            .iter()
                            .position(|name| *name == other)
                    }
                }
            }
            Event::Text(piece) => text += &piece.xml10_content(),
            Event::End(element) => match element.local_name().as_ref() {
                "name" => draft.name = text.trim().into(),
                "arch" => draft.arch = text.trim().into(),
                "checksum" => draft.checksum = text.trim().into(),
                "file" => draft.relations[0].extend([text.trim(), "\n"]),
                "package" if runs_on(&draft.arch, arch) => {
                    packages.push(std::mem::take(&mut draft).finish(root)?)
                }
                "metadata" => whole = true,
                _ => {}
            },
            Event::Eof if whole => return Ok(()),
            Event::Eof => return Err(malformed("primary index")),
            _ => {}
        }
    }
}

fn add_entry(list: &mut String, element: &BytesStart<'_>) {
    let name = attribute(element, "name");
    if !is_noise(&name) {
        let flags = attribute(element, "flags");
        let operator = OPERATORS
            .iter()
            .find(|(word, _)| *word == flags)
            .map(|(_, operator)| format!(" {operator} {}", version_of(element)));
        list.extend([&name, operator.as_deref().unwrap_or_default(), "\n"]);
    }
}

impl Draft {
    fn finish(self, root: &Arc<Url>) -> Result<Package> {
        let described = Digest::from_hex(&self.checksum)
            .ok()
            .zip(self.size.parse::<u32>().ok());
        let (digest, size) = described
            .ok_or_else(|| malformed("primary index: a package lacks its size or SHA-256"))?;
        let [provides, requires, conflicts] = self.relations.map(String::into_boxed_str);
        Ok(Package {
            // Like dnf, prefer the provider with the shortest name: glibc over glibc-langpack-zu.
            rank: if self.version.contains(".module") {
                MODULAR_RANK
            } else {
                self.name.len().min(100) as u8
            },
            name: self.name.into(),
            version: self.version.into(),
            arch: self.arch.into(),
            provides,
            requires,
            conflicts,
            file: Some(Box::new(File {
                digest,
                size: size.into(),
                place: Place::Remote {
                    root: root.clone(),
                    path: self.path.into(),
                },
            })),
        })
    }
}

fn version_attributes(version: &str) -> String {
    let (epoch, rest) = version.split_once(':').unwrap_or(("0", version));
    let (version, release) = rest
        .rsplit_once('-')
        .map_or((rest, String::new()), |(version, release)| {
            (version, format!(r#" rel="{}""#, escape(release)))
        });
    format!(
        r#"epoch="{}" ver="{}"{release}"#,
        escape(epoch),
        escape(version)
    )
}

/// A package's entry in our own primary index.
pub fn element(rpm: &Rpm, path: &str, digest: Digest, size: u64) -> Result<String> {
    let (header, package) = (rpm.header()?, rpm.package()?);
    let entry = |entry: &Entry<'_>| {
        let flags = OPERATORS
            .iter()
            .find(|(_, operator)| *operator == entry.operator);
        let flags = flags
            .map(|(word, _)| format!(r#" flags="{word}" {}"#, version_attributes(entry.version)))
            .unwrap_or_default();
        format!(
            "<rpm:entry name=\"{}\"{flags}{}/>\n",
            escape(entry.name),
            if entry.early { r#" pre="1""# } else { "" }
        )
    };
    let lists = [
        ("provides", PROVIDES),
        ("requires", REQUIRES),
        ("conflicts", CONFLICTS),
        ("obsoletes", OBSOLETES),
    ];
    let lists = lists.map(|(name, relation)| {
        format!(
            "<rpm:{name}>\n{}</rpm:{name}>\n",
            header
                .relation(relation)
                .iter()
                .map(entry)
                .collect::<String>()
        )
    });
    let files: String = header
        .files()
        .filter(|path| is_primary_file(path))
        .map(|path| format!("<file>{}</file>\n", escape(&path)))
        .collect();
    Ok(format!(
        "<package type=\"rpm\">\n<name>{}</name><arch>{}</arch><version {}/>\n<checksum type=\"sha256\" pkgid=\"YES\">{}</checksum>\n\
         <size package=\"{size}\" installed=\"{}\"/><location href=\"{path}\"/>\n<format><rpm:sourcerpm>{}</rpm:sourcerpm>\n{}{files}</format>\n</package>\n",
        escape(&*package.name),
        escape(&*package.arch),
        version_attributes(&package.version),
        digest.hex(),
        header.numbers(INSTALLED_SIZE).first().unwrap_or(&0),
        escape(header.string(SOURCE_RPM)),
        lists.concat(),
    ))
}

pub fn document(elements: &[String]) -> String {
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<metadata xmlns=\"http://linux.duke.edu/metadata/common\" \
         xmlns:rpm=\"http://linux.duke.edu/metadata/rpm\" packages=\"{}\">\n{}</metadata>\n",
        elements.len(),
        elements.concat()
    )
}
