//! The files of a render. No I/O.

use serde::Serialize;

use crate::component::gpu_operator::GpuOperator;
use crate::component::gpu_operator::features::GPU_RESOURCE;
use crate::error::Result;
use crate::files::{PRIVATE, PUBLIC};
use crate::messages::t;
use crate::object::kinds;
use crate::object::own::{PACKAGES, PULL_SECRET};
use crate::text::yaml;

const README_TEMPLATE: &str = include_str!("../../../../templates/render-readme.txt");
/// Every YAML file starts with this line. A later render knows its own files by it, so it is never translated.
pub const HEADING: &str =
    "# Written by `gpubundle install --render`, which replaces this file when it runs again.\n";

pub const VALUES: &str = "values.yaml";
pub const MANIFESTS: &str = "manifests/gpubundle.yaml";
pub const DRIVERS: &str = "drivers.yaml";
pub const TEST_POD: &str = "test-pod.yaml";
pub const README: &str = "README.txt";

/// One file, with its path inside the folder.
pub struct File {
    pub name: String,
    pub content: Vec<u8>,
    pub mode: u32,
}

impl File {
    fn yaml(name: &str, documents: &[impl Serialize], mode: u32) -> Result<Self> {
        let documents = documents
            .iter()
            .map(serde_json::to_value)
            .collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            name: name.into(),
            content: format!("{HEADING}{}", yaml::write_all(&documents)?).into(),
            mode,
        })
    }
}

/// Returns all files. Neither the pull secret nor the signing key is among them; the README says how to make the first.
pub fn files(operator: &GpuOperator) -> Result<Vec<File>> {
    let chart = operator.bundle.lock.gpu_operator.chart.file_name();
    let mut files = vec![File {
        name: chart,
        content: operator.release.chart.clone(),
        mode: PUBLIC,
    }];
    // The user's values may hold secrets, and each driver gets a copy of some. The manifests can have a Secret too.
    files.push(File::yaml(VALUES, &[&operator.release.values], PRIVATE)?);
    // The objects share one file, so that rendering again leaves none behind that is no longer wanted.
    let mut objects = operator.objects_before_chart()?;
    objects.retain(|object| object.kind != kinds::SECRET || object.name() == PACKAGES);
    files.push(File::yaml(MANIFESTS, &objects, PRIVATE)?);
    if !operator.drivers.is_empty() {
        files.push(File::yaml(DRIVERS, &operator.drivers, PRIVATE)?);
    }
    if let Some(image) = &operator.test_image {
        let pod =
            operator
                .pods
                .test(image, GPU_RESOURCE, operator.runtime_class.as_deref(), None)?;
        files.push(File::yaml(TEST_POD, &[pod], PUBLIC)?);
    }
    files.push(File {
        name: README.into(),
        content: readme(operator).into(),
        mode: PUBLIC,
    });
    Ok(files)
}

fn readme(operator: &GpuOperator) -> String {
    let chart = &operator.bundle.lock.gpu_operator.chart;
    let mut secret = String::new();
    if operator.docker_config.is_some() {
        secret = format!(
            "kubectl -n NAMESPACE create secret generic {PULL_SECRET} --type kubernetes.io/dockerconfigjson \
             --from-file .dockerconfigjson=LOGIN.json\n    "
        );
    }
    let mut readme = README_TEMPLATE
        .replace("SECRET", &secret)
        .replace("NAMESPACE", operator.namespace())
        .replace("RELEASE", &operator.release.reference.name)
        .replace("DIGEST", &chart.input.content.digest.to_string())
        .replace("REGISTRY", &operator.naming.location.to_string())
        .replace("CHART", &chart.file_name());
    if !operator.drivers.is_empty() {
        let lead = t!(render_readme_drivers);
        readme += &format!("\n{lead}\n\n    kubectl apply -f {DRIVERS}\n");
    }
    readme
}
