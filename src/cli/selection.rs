//! The flags that say what to bundle, shared by `images` and `pack`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::connection::{parse, parse_all};
use super::usage::UsageArgs;
use crate::catalog::releases;
use crate::component::gpu_operator::checks;
use crate::component::gpu_operator::selection::Selection;
use crate::error::Result;
use crate::files;
use crate::format::Lock;
use crate::format::profile;
use crate::format::profile::Profile;
use crate::format::site;
use crate::oci::image_list;
use crate::ops::pack::locked;
use crate::values;
use crate::values::Key;
use crate::values::set::Assignments;

#[derive(clap::Args)]
#[command(next_help_heading = "Selection")]
pub struct SelectionArgs {
    /// A built-in profile, or a TOML file; the flags below override it
    #[arg(long, value_name = "NAME|FILE")]
    profile: Option<String>,
    /// What `gpubundle survey` wrote; it overrides the profile
    #[arg(long, value_name = "FILE")]
    site: Option<PathBuf>,
    /// Swap the profile's versions for the newest supported ones
    #[arg(long)]
    latest: bool,
    /// The GPU Operator release [default: the newest known]
    #[arg(long, value_name = "VERSION")]
    operator: Option<String>,
    /// The driver, as 565.57.01 or 565.57.01-ubuntu22.04, or host [default: the chart's]
    #[arg(long, value_name = "VERSION")]
    driver: Option<String>,
    /// The container toolkit's tag, or host [default: the chart's]
    #[arg(long, value_name = "TAG|host")]
    toolkit: Option<String>,
    /// The GPU nodes' OS, such as ubuntu22.04 or rhel9.4 (repeatable)
    #[arg(long, value_name = "TAG", value_delimiter = ',')]
    os: Vec<String>,
    /// A kernel of the GPU nodes, as `uname -r` prints it, or latest-hwe or latest-ga (repeatable)
    #[arg(long, value_name = "RELEASE")]
    kernel: Vec<String>,
    /// The nodes' architecture (repeatable) [default: amd64]
    #[arg(long, value_delimiter = ',')]
    arch: Vec<String>,
    /// Use NVIDIA's precompiled driver: one image a kernel, and no packages
    #[arg(long)]
    precompiled: bool,
    #[command(flatten)]
    values: ValuesArgs,
    /// An extra image to carry (repeatable)
    #[arg(long, value_name = "REF")]
    image: Vec<String>,
    /// A list of extra images, or of `docker pull` lines (repeatable)
    #[arg(long, value_name = "FILE")]
    images_from: Vec<PathBuf>,
    /// The image that proves the install by printing `Test PASSED`
    #[arg(long, value_name = "REF|none")]
    test_image: Option<String>,
    #[command(flatten)]
    usage: UsageArgs,
}

#[derive(clap::Args)]
pub struct ValuesArgs {
    /// A file of Helm values (repeatable)
    #[arg(long = "values", short = 'f', value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Helm values, written as for Helm (repeatable)
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl ValuesArgs {
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.files.clone()
    }

    /// As in Helm: the files in order, then `--set`.
    pub fn apply(&self, tree: &mut Value) -> Result<()> {
        for path in &self.files {
            let file = files::parse(path, values::parse)?;
            if file == serde_json::json!({}) {
                crate::ui::warn(format!("{} holds no values", path.display()));
            }
            values::merge(tree, &file);
        }
        parse_all::<Assignments>("--set", &self.set)?
            .iter()
            .for_each(|assignments| assignments.apply(tree));
        Ok(())
    }
}

/// A built-in name wins over a file of the same name, so that a stray file cannot change a bundle.
pub fn profile_text(given: &str) -> Result<(String, String)> {
    let path = Path::new(given);
    match profile::built_in(given) {
        Ok(text) => Ok((
            given.to_lowercase().replace([' ', '-', '_'], ""),
            text.into(),
        )),
        Err(_)
            if path.is_file() || given.contains('/') || given.to_lowercase().ends_with(".toml") =>
        {
            let name = path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            Ok((name, files::parse(path, |text| Ok(text.to_owned()))?))
        }
        Err(unknown) => Err(unknown),
    }
}

impl SelectionArgs {
    /// The files that these flags name.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let mut inputs = self.values.inputs();
        if let Some(given) = &self.profile
            && profile::built_in(given).is_err()
        {
            inputs.push(given.into());
        }
        inputs.extend(self.site.clone());
        inputs.extend(self.images_from.clone());
        inputs
    }

    /// `more` holds what the command adds to these flags. Without `--profile`, they lie over the choices of `earlier`.
    pub fn read(&self, more: Profile, earlier: Option<&Lock>) -> Result<Selection> {
        let (name, mut base) = match &self.profile {
            Some(given) => {
                let (name, text) = profile_text(given)?;
                (
                    Some(name),
                    profile::parse(&text).map_err(|error| error.context(given))?,
                )
            }
            None => earlier
                .map(|lock| (lock.profile.clone(), locked::profile(lock)))
                .unwrap_or_default(),
        };
        let mut flags = Profile {
            operator: self.operator.as_deref().map(releases::parse).transpose()?,
            driver: parse("--driver", self.driver.as_ref())?,
            toolkit: self.toolkit.clone(),
            os: parse_all("--os", &self.os)?,
            kernels: parse_all("--kernel", &self.kernel)?,
            arch: parse_all("--arch", &self.arch)?,
            images: parse_all("--image", &self.image)?,
            test_image: parse("--test-image", self.test_image.as_ref())?,
            usage: self.usage.read()?,
            ..more
        };
        for path in &self.images_from {
            flags.images.extend(files::parse(path, image_list::parse)?);
        }
        if let Some(path) = &self.site {
            flags = flags.over(files::parse(path, site::parse)?)?;
        }
        if self.latest {
            base.unpin();
            base = base
                .clone()
                .over(checks::latest(&flags.clone().over(base)?)?)?;
        }
        let mut selection = Selection::new(name, base, flags)?;
        if let Some(lock) = earlier {
            selection.keep_kernels(&lock.targets);
            selection.kernels_are_explicit |= self.profile.is_none()
                && selection
                    .targets
                    .iter()
                    .all(|target| !target.kernels.is_empty());
        }
        if self.precompiled {
            values::set(
                &mut selection.values,
                &Key::dotted("driver.usePrecompiled"),
                true.into(),
            );
        }
        self.values.apply(&mut selection.values)?;
        Ok(selection)
    }
}
