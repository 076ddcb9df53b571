//! Writes the chart, the programs, the ConfigMap and the packages as plain files.
//!
//! No name is taken from a tar entry, and the lock's package and file names are single path segments, so nothing
//! can land outside the folder.
//!
//! The folder may hold an earlier extraction. Its `gpubundle.lock` tells by their digests which files came with it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::checked::Checked;
use super::existing::{is_lock, is_signature};
use super::{Bundle, LockSource, layout};
use crate::error::Result;
use crate::files;
use crate::files::layers;
use crate::files::{Guard, PROGRAM, PUBLIC};
use crate::format::Lock;
use crate::object::own;
use crate::oci::Digest;
use crate::packages::repository::Files;
use crate::text;

const HELM: &str = "helm";
const PACKAGES: &str = "packages";

/// All that `extract` will write, in order.
pub struct Extraction<'a> {
    bundle: &'a Bundle,
    folder: &'a Path,
    files: Vec<(PathBuf, Content)>,
}

enum Content {
    /// A file whose digest the lock gives, and its mode.
    Locked(Box<Checked>, u32),
    Helm,
    ConfigMaps(Vec<u8>),
    Signature(Vec<u8>),
    Lock(Vec<u8>),
    /// A file of the index of the repository in this folder.
    Index(Vec<u8>, PathBuf),
}

impl Bundle {
    pub fn write_chart(&self, folder: &Path) -> Result<PathBuf> {
        let path = folder.join(self.lock.gpu_operator.chart.file_name());
        files::write_from(
            &path,
            self.read_blob(self.lock.gpu_operator.chart.input.content.digest)?,
            PUBLIC,
        )?;
        Ok(path)
    }

    /// `config_maps` are those for `index`, and take the place of the bundle's own.
    pub fn extraction<'a>(
        &'a self,
        folder: &'a Path,
        index: &Files,
        config_maps: Option<String>,
    ) -> Result<Extraction<'a>> {
        let lock = &self.lock;
        let mut files = Vec::new();
        let chart = lock.gpu_operator.chart.input.content.digest;
        if !self.lacks(chart) {
            files.push((
                lock.gpu_operator.chart.file_name().into(),
                Content::Locked(self.read_blob(chart)?.into(), PUBLIC),
            ));
        }
        if !self.lacks(lock.helm.content.digest) {
            files.push((HELM.into(), Content::Helm));
        }
        let host_files = lock.host_files.iter().map(|file| file.entry());
        for name in [layout::INSTALLER.to_owned()].into_iter().chain(host_files) {
            if lock.files.contains_key(&name) {
                files.push((
                    PathBuf::from(&name),
                    Content::Locked(self.read_file(&name)?.into(), PROGRAM),
                ));
            }
        }
        if let Some(config_maps) = config_maps {
            files.push((
                layout::REPO_CONFIG_MAP.into(),
                Content::ConfigMaps(config_maps.into()),
            ));
        } else if lock.files.contains_key(layout::REPO_CONFIG_MAP) {
            let own = files::read_limited(
                self.read_file(layout::REPO_CONFIG_MAP)?,
                files::MAX_TEXT_BYTES,
            )?;
            files.push((layout::REPO_CONFIG_MAP.into(), Content::ConfigMaps(own)));
        }
        for (path, (content, digest)) in self.package_files()? {
            files.push((
                Path::new(PACKAGES).join(path),
                Content::Locked(self.checked(content, digest).into(), PUBLIC),
            ));
        }
        for (path, content) in index {
            let mut root = PathBuf::from(PACKAGES);
            let mut folders = lock
                .repositories
                .iter()
                .flat_map(|repository| &repository.folder);
            root.extend(folders.find(|folder| Path::new(path).starts_with(folder)));
            files.push((
                Path::new(PACKAGES).join(path),
                Content::Index(content.clone(), root),
            ));
        }
        // The lock goes last. After an interruption, the earlier one still speaks for the files that are left.
        if let Some(signature) = &self.signature {
            files.push((
                layout::SIGNATURE.into(),
                Content::Signature(signature.clone()),
            ));
        }
        files.push((layout::LOCK.into(), Content::Lock(self.lock_bytes.clone())));
        Ok(Extraction {
            bundle: self,
            folder,
            files,
        })
    }
}

impl Extraction<'_> {
    /// Fails if any of the files would replace an input, or a file that no extraction wrote.
    pub fn check(&self, guard: &Guard) -> Result<()> {
        let earlier_path = self.folder.join(layout::LOCK);
        guard.check(&earlier_path, "a lock", |path| {
            path.is_symlink() || is_lock(path)
        })?;
        let earlier = LockSource::open(&earlier_path)
            .ok()
            .map(|earlier| earlier.lock);
        let mut known = file_digests(&self.bundle.lock);
        known.extend(earlier.iter().flat_map(file_digests));
        for (name, content) in &self.files {
            let is_ours = |path: &Path| match content {
                Content::Locked(..) => {
                    files::digest_of(path).is_ok_and(|digest| known.contains(&digest))
                }
                Content::Helm => self.is_our_helm(path, earlier.as_ref()),
                Content::ConfigMaps(_) => holds_our_objects(path),
                Content::Signature(_) => is_signature(path),
                Content::Lock(_) => is_lock(path),
                Content::Index(new, root) => is_our_index(path, new, &self.folder.join(root)),
            };
            // A link in the folder is replaced, and the file behind it stays as it is.
            guard.check(&self.folder.join(name), "a file", |path| {
                path.is_symlink() || is_ours(path)
            })?;
        }
        Ok(())
    }

    /// A lock has the digest of Helm's archive, and not of the program. So the Helm of another bundle cannot be
    /// proved ours, and is taken to be if that bundle was extracted here.
    fn is_our_helm(&self, path: &Path, earlier: Option<&Lock>) -> bool {
        if let Some(earlier) = earlier
            && earlier.helm.content != self.bundle.lock.helm.content
            && self
                .folder
                .join(earlier.gpu_operator.chart.file_name())
                .exists()
        {
            return true;
        }
        // A damaged layer says nothing about the file. Verifying the bundle reports it before anything is written.
        let Ok(layer) = self.bundle.helm_layer() else {
            return true;
        };
        let ours = layers::with_program(layer, HELM, |program| Ok(Digest::of_reader(program)?.0));
        matches!((ours, files::digest_of(path)), (Ok(ours), Ok(theirs)) if ours == theirs)
    }

    /// Returns the files that were written, with one folder for all of the packages.
    pub fn write(self) -> Result<Vec<PathBuf>> {
        // An earlier extraction's signature would not fit this lock.
        let signature = self.folder.join(layout::SIGNATURE);
        if self.bundle.signature.is_none() && is_signature(&signature) {
            fs_err::remove_file(signature)?;
        }
        let mut written = Vec::new();
        for (name, content) in self.files {
            let path = self.folder.join(&name);
            match content {
                Content::Locked(source, mode) => files::write_from(&path, source, mode)?,
                Content::Helm => {
                    let layer = self.bundle.helm_layer()?;
                    layers::with_program(layer, HELM, |program| {
                        files::write_from(&path, program, PROGRAM)
                    })?;
                }
                Content::ConfigMaps(bytes)
                | Content::Signature(bytes)
                | Content::Lock(bytes)
                | Content::Index(bytes, _) => files::write(&path, bytes)?,
            }
            if !name.starts_with(PACKAGES) {
                written.push(path);
            }
        }
        if self.bundle.lock.stocked().next().is_some() {
            written.push(self.folder.join(PACKAGES));
        }
        Ok(written)
    }
}

/// The digests of the files that are extracted just as the lock lists them.
fn file_digests(lock: &Lock) -> BTreeSet<Digest> {
    let mut inputs = vec![&lock.installer, &lock.gpu_operator.chart.input];
    inputs.extend(lock.host_files.iter().map(|file| &file.input));
    inputs.extend(lock.packages().map(|package| &package.input));
    inputs
        .into_iter()
        .map(|input| input.content.digest)
        .collect()
}

/// Whether this is a YAML file of Kubernetes objects that all have our label. A Namespace needs none.
pub fn holds_our_objects(path: &Path) -> bool {
    let Ok(found) = files::parse(path, text::yaml::parse_all) else {
        return false;
    };
    !found.is_empty()
        && found
            .iter()
            .all(|object| own::is_ours(object) || object["kind"] == "Namespace")
}

/// An index is made anew each time, often with a new key. So it is known by the repository that it belongs to, and
/// by starting as the new file does, which a private key does not.
fn is_our_index(path: &Path, new: &[u8], root: &Path) -> bool {
    let old = files::start_of(path, new.len() as u64 + 1);
    let is_gzip = path.extension().is_some_and(|end| end == "gz");
    let opening = if is_gzip {
        new.get(..2)
    } else {
        new.split(|byte| *byte == b'\n').next()
    };
    old == new || (old.starts_with(opening.unwrap_or_default()) && is_our_repository(root))
}

/// Looks for the fixed lines that `packages::repository` writes for dnf and for apt.
fn is_our_repository(root: &Path) -> bool {
    if files::start_text(&root.join("repodata/repomd.xml"))
        .contains("<timestamp>1577836800</timestamp>")
    {
        return true;
    }
    let Ok(suites) = root.join("dists").read_dir() else {
        return false;
    };
    suites.flatten().any(|suite| {
        files::start_text(&suite.path().join("InRelease")).contains("Origin: gpubundle")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::packages::repository::{KEY, dnf_files};

    #[test]
    fn an_index_for_dnf_is_known_as_ours_and_a_private_key_in_it_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        let public =
            |body: &str| format!("-----BEGIN PGP PUBLIC KEY BLOCK-----\n{body}").into_bytes();
        for (name, content) in dnf_files(b"old", public("old")).unwrap() {
            files::write(&root.join(name), content).unwrap();
        }
        let new = dnf_files(b"new", public("new")).unwrap();
        for (name, content) in &new {
            assert!(is_our_index(&root.join(name), content, root), "{name}");
        }
        files::write(&root.join(KEY), "-----BEGIN PGP PRIVATE KEY BLOCK-----\n").unwrap();
        assert!(!is_our_index(&root.join(KEY), &new[KEY], root));
    }
}
