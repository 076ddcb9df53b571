//! Writes the chart, the programs and the ConfigMap as plain files.
//!
//! No name is taken from a tar entry, and the lock's package and file names are single path segments, so nothing
//! can land outside the folder.

use std::path::{Path, PathBuf};

use super::{Bundle, layout};
use crate::error::Result;
use crate::files;
use crate::layers;
use crate::packages::repository::Files;

impl Bundle {
    pub fn write_helm(&self, folder: &Path) -> Result<PathBuf> {
        let path = folder.join("helm");
        layers::with_program(self.helm_layer()?, "helm", |program| files::write_from(&path, program, 0o755))?;
        Ok(path)
    }

    pub fn write_chart(&self, folder: &Path) -> Result<PathBuf> {
        let path = folder.join(self.lock.chart.file_name());
        files::write_from(&path, self.read_blob(self.lock.chart.input.content.digest)?, 0o644)?;
        Ok(path)
    }

    /// A folder that any web server can serve as it is.
    pub fn write_packages(&self, index: &Files, folder: &Path) -> Result<PathBuf> {
        let root = folder.join("packages");
        for (path, (content, digest)) in self.package_files()? {
            files::write_from(&root.join(path), self.checked(content, digest), 0o644)?;
        }
        index.iter().try_for_each(|(path, content)| files::write(&root.join(path), content))?;
        Ok(root)
    }

    pub fn extract(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut written = Vec::new();
        if !self.lacks(self.lock.chart.input.content.digest) {
            written.push(self.write_chart(folder)?);
        }
        if !self.lacks(self.lock.helm.content.digest) {
            written.push(self.write_helm(folder)?);
        }
        let host_files = self.lock.host_files.iter().map(|file| (file.entry(), 0o755));
        for (name, mode) in
            [(layout::INSTALLER.into(), 0o755), (layout::REPO_CONFIG_MAP.into(), 0o644)].into_iter().chain(host_files)
        {
            if self.lock.files.contains_key(&name) {
                files::write_from(&folder.join(&name), self.read_file(&name)?, mode)?;
                written.push(folder.join(name));
            }
        }
        for (name, content) in [(layout::LOCK, Some(&self.lock_bytes)), (layout::SIGNATURE, self.signature.as_ref())] {
            if let Some(content) = content {
                files::write(&folder.join(name), content)?;
                written.push(folder.join(name));
            }
        }
        Ok(written)
    }
}
