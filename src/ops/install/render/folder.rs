//! Writes a design as files for plain `helm` and `kubectl`, and tells those of an earlier render from a user's own.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::bundle::Bundle;
use crate::bundle::extract::holds_our_objects;
use crate::component::gpu_operator::install::plan::InstallPlan;
use crate::error::Result;
use crate::files;
use crate::files::{Guard, PRIVATE, PUBLIC};
use crate::format::Lock;
use crate::object::own::{PACKAGES, PULL_SECRET};
use crate::ops::install::job::Rendered;
use crate::text::yaml;

const README_TEMPLATE: &str = include_str!("../../../../templates/render-readme.txt");
/// The first line of every YAML file.
const HEADING: &str =
    "# Written by `gpubundle install --render`, which replaces this file when it runs again.\n";

const VALUES: &str = "values.yaml";
const MANIFESTS: &str = "manifests/gpubundle.yaml";
const DRIVERS: &str = "drivers.yaml";
const TEST_POD: &str = "test-pod.yaml";
const README: &str = "README.txt";

pub struct Folder<'a> {
    path: &'a Path,
    guard: Guard,
}

impl<'a> Folder<'a> {
    /// Fails if a file that every render of this bundle has would replace an input, or a file that is not ours.
    pub fn open(path: &'a Path, lock: &Lock, guard: Guard) -> Result<Self> {
        let folder = Self { path, guard };
        for name in [
            VALUES,
            MANIFESTS,
            README,
            &lock.gpu_operator.chart.file_name(),
        ] {
            folder.check(name, lock)?;
        }
        if lock.gpu_operator.test_image.is_some() {
            folder.check(TEST_POD, lock)?;
        }
        Ok(folder)
    }

    /// Checks all that `write` will write. Only the design tells whether that includes the drivers.
    pub fn check_all(&self, files: &[File], lock: &Lock) -> Result<()> {
        for file in files {
            self.check(file.name, lock)?;
        }
        Ok(())
    }

    pub fn write(&self, files: &[File], bundle: &Bundle) -> Result<Vec<PathBuf>> {
        let mut written = vec![bundle.write_chart(self.path)?];
        for file in files {
            let path = self.path.join(file.name);
            files::write_from(&path, file.content.as_bytes(), file.mode)?;
            written.push(path);
        }
        Ok(written)
    }

    fn check(&self, name: &str, lock: &Lock) -> Result<()> {
        self.guard
            .check(&self.path.join(name), "a file", |path| match name {
                README => is_our_readme(path),
                VALUES => {
                    has_heading(path)
                        || (self.is_without_headings() && sets_operator_repository(path))
                }
                MANIFESTS | DRIVERS | TEST_POD => has_heading(path) || holds_our_objects(path),
                _ => self.is_our_chart(path, lock),
            })
    }

    /// Whether this is a render by an older gpubundle, which wrote no heading.
    fn is_without_headings(&self) -> bool {
        let manifests = self.path.join(MANIFESTS);
        !has_heading(&manifests) && holds_our_objects(&manifests)
    }

    /// Another bundle can have another chart of the same version. The README says which one came with it.
    fn is_our_chart(&self, path: &Path, lock: &Lock) -> bool {
        let Ok(digest) = files::digest_of(path) else {
            return false;
        };
        let readme = files::start_text(&self.path.join(README));
        digest == lock.gpu_operator.chart.input.content.digest
            || readme.contains(&digest.to_string())
            || (self.is_without_headings() && readme.contains(&lock.gpu_operator.chart.file_name()))
    }
}

fn has_heading(path: &Path) -> bool {
    files::start_text(path).starts_with(HEADING.trim_end())
}

fn is_our_readme(path: &Path) -> bool {
    let text = files::start_text(path);
    text.starts_with("Nodes will pull from ") && text.contains("`gpubundle push`")
}

/// Every render points the operator's image at the site's registry.
fn sets_operator_repository(path: &Path) -> bool {
    files::parse(path, yaml::parse).is_ok_and(|values| values["operator"]["repository"].is_string())
}

pub struct File {
    name: &'static str,
    content: String,
    mode: u32,
}

impl File {
    fn yaml(name: &'static str, documents: &[Value], mode: u32) -> Result<Self> {
        Ok(Self {
            name,
            content: format!("{HEADING}{}", yaml::write_all(documents)?),
            mode,
        })
    }
}

/// All but the chart. Neither the pull secret nor the signing key is among them. The README says how to make the first.
pub fn files(
    Rendered { design, pools, .. }: &Rendered,
    lock: &Lock,
    release: &str,
) -> Result<Vec<File>> {
    // The user's values may hold secrets, and each driver gets a copy of some. The manifests can have a Secret too.
    let mut files = vec![File::yaml(
        VALUES,
        std::slice::from_ref(&design.values),
        PRIVATE,
    )?];
    // One file, so that rendering again leaves no object behind that is no longer wanted.
    let mut objects = design.all_objects()?;
    objects.retain(|object| object["kind"] != "Secret" || object["metadata"]["name"] == PACKAGES);
    files.push(File::yaml(MANIFESTS, &objects, PRIVATE)?);
    if !pools.is_empty() {
        files.push(File::yaml(DRIVERS, pools, PRIVATE)?);
    }
    if let Some(image) = &design.test_image {
        let pod = design.pods.test(
            image,
            "nvidia.com/gpu",
            design.needed_class.as_deref(),
            None,
        )?;
        files.push(File::yaml(TEST_POD, &[pod], PUBLIC)?);
    }
    files.push(File {
        name: README,
        content: readme(design, lock, release, !pools.is_empty()),
        mode: PUBLIC,
    });
    Ok(files)
}

fn readme(design: &InstallPlan, lock: &Lock, release: &str, has_drivers: bool) -> String {
    let mut secret = String::new();
    if design
        .objects
        .iter()
        .any(|object| object["metadata"]["name"] == PULL_SECRET)
    {
        secret = format!(
            "kubectl -n NAMESPACE create secret generic {PULL_SECRET} --type kubernetes.io/dockerconfigjson \
             --from-file .dockerconfigjson=LOGIN.json\n    "
        );
    }
    let mut readme = README_TEMPLATE
        .replace("SECRET", &secret)
        .replace("NAMESPACE", &design.pods.namespace)
        .replace("RELEASE", release)
        .replace(
            "DIGEST",
            &lock.gpu_operator.chart.input.content.digest.to_string(),
        )
        .replace("REGISTRY", &design.naming.location.to_string())
        .replace("CHART", &lock.gpu_operator.chart.file_name());
    if has_drivers {
        readme += "\nThen, for the driver of each OS:\n\n    kubectl apply -f drivers.yaml\n";
    }
    readme
}
