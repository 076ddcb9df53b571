//! Profiles: a named selection, built in or in a user's TOML file.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::features::GpuFeatures;
use super::features::or_list;
use crate::catalog::{Arch, Dotted, Driver, Kernel, Os, Version};
use crate::error::{Error, Result};
use crate::oci::Reference;
use crate::text::toml;
use crate::text::toml::Schema;
use crate::text::{excerpt, join, nearest, serde_as_text};

macro_rules! built_in {
    ($($name:literal)+) => { &[$(($name, include_str!(concat!("../../profiles/", $name, ".toml")))),+] };
}

pub const BUILT_IN: &[(&str, &str)] = built_in!(
    "a10" "a100" "a30" "a800" "b200" "h100" "h200" "h20" "h800" "l20" "l4" "l40s" "rtx2080" "rtx3090" "rtx4090" "t4" "v100"
);

#[rustfmt::skip]
const SCHEMA: Schema = Schema {
    name: "profile",
    format: 1,
    keys: &[
        "format", "extends", "description", "gpus", "operator", "driver", "toolkit", "os", "kernels", "arch",
        "kubernetes", "runtimes", "images", "test_image", "dev_links", "apt_sources", "host_packages", "time_slicing",
        "mig", "mig_strategy", "monitoring", "rdma", "host_mofed", "gds", "gdrcopy", "kernel_modules", "host_driver",
        "values",
    ],
    hint: "a profile is TOML, with text in quotes; `gpubundle profiles h20` prints an example",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    /// A built-in profile that this one lies over.
    #[serde(skip_serializing)]
    pub extends: Option<String>,
    pub description: String,
    pub operator: Option<Version>,
    pub driver: Option<Driver>,
    /// A tag, or `host`.
    pub toolkit: Option<String>,
    pub os: Vec<Os>,
    pub kernels: Vec<Kernel>,
    pub arch: Vec<Arch>,
    pub kubernetes: Option<Dotted>,
    /// Such as `k3s` and `containerd 2.0.5`.
    pub runtimes: Vec<String>,
    pub images: Vec<Reference>,
    pub test_image: Option<TestImage>,
    pub dev_links: Option<DevLinks>,
    pub apt_sources: Vec<super::apt::Source>,
    pub host_packages: Vec<String>,
    #[serde(flatten)]
    pub usage: GpuFeatures,
    pub values: serde_json::Map<String, Value>,
}

impl Profile {
    /// Takes the OS out of a driver tuple.
    fn with_tuple_os(mut self) -> Result<Self> {
        match self.driver.as_mut().and_then(|driver| driver.os.take()) {
            Some(tuple) if self.os.is_empty() => self.os.push(tuple),
            Some(tuple) if !self.os.contains(&tuple) => {
                return Err(Error::usage(format!(
                    "the driver is for {tuple}, but the OS is {}",
                    join(&self.os, ", ")
                ))
                .hint("give the driver's version alone, or the same OS in both"));
            }
            _ => {}
        }
        Ok(self)
    }

    pub fn over(self, base: Self) -> Result<Self> {
        let (mut top, mut base) = (self.with_tuple_os()?, base.with_tuple_os()?);
        // A profile's kernels and mirror belong to its OS.
        if !top.os.is_empty() && !base.os.iter().all(|os| top.os.contains(os)) {
            (base.kernels, base.apt_sources, base.host_packages) = Default::default();
        }
        if top.usage.host_driver.is_some() {
            top.driver = Some(Driver::host());
            top.toolkit.get_or_insert("host".into());
        } else if top
            .driver
            .as_ref()
            .is_some_and(|driver| *driver != Driver::host())
        {
            base.usage.host_driver = None;
        }
        let mut values = Value::from(base.values);
        crate::values::merge(&mut values, &top.values.into());
        Ok(Self {
            extends: None,
            description: if top.description.is_empty() {
                base.description
            } else {
                top.description
            },
            operator: top.operator.or(base.operator),
            driver: top.driver.or(base.driver),
            toolkit: top.toolkit.or(base.toolkit),
            os: or_list(top.os, base.os),
            kernels: or_list(top.kernels, base.kernels),
            arch: or_list(top.arch, base.arch),
            kubernetes: top.kubernetes.or(base.kubernetes),
            runtimes: or_list(top.runtimes, base.runtimes),
            images: [base.images, top.images].concat(),
            test_image: top.test_image.or(base.test_image),
            dev_links: top.dev_links.or(base.dev_links),
            apt_sources: or_list(top.apt_sources, base.apt_sources),
            host_packages: [base.host_packages, top.host_packages].concat(),
            usage: top.usage.over(base.usage),
            values: serde_json::from_value(values)?,
        })
    }

    /// Forgets every version, but not that something is on the hosts.
    pub fn unpin(&mut self) {
        self.operator = None;
        self.driver.take_if(|driver| *driver != Driver::host());
        self.toolkit
            .take_if(|toolkit| !toolkit.eq_ignore_ascii_case("host"));
        let is_nvidias =
            |component: &&mut serde_json::Map<String, Value>| !component.contains_key("repository");
        for component in self
            .values
            .values_mut()
            .filter_map(Value::as_object_mut)
            .filter(is_nvidias)
        {
            component.remove("version");
        }
    }
}

/// When the DaemonSet that links /dev/nvidia* runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum DevLinks {
    Always,
    /// Once the test pod has failed for want of a device node
    #[default]
    Auto,
    Never,
}

/// A reference, or `none`.
#[derive(Debug, Clone, PartialEq)]
pub struct TestImage(pub Option<Reference>);

impl std::str::FromStr for TestImage {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        (!text.trim().eq_ignore_ascii_case("none"))
            .then(|| text.parse())
            .transpose()
            .map(Self)
    }
}

impl std::fmt::Display for TestImage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0
            .as_ref()
            .map_or("none".into(), Reference::to_string)
            .fmt(f)
    }
}

serde_as_text!(TestImage);

/// The text of a built-in profile.
pub fn built_in(name: &str) -> Result<&'static str> {
    let found = BUILT_IN.iter().find(|(known, _)| {
        name.to_lowercase()
            .replace([' ', '-', '_'], "")
            .trim_start_matches("geforce")
            == *known
    });
    found.map(|(_, text)| *text).ok_or_else(|| {
        let suggestion = nearest(name, BUILT_IN.iter().map(|(known, _)| *known)).unwrap_or_default();
        Error::usage(format!("unknown profile `{}`", excerpt(name))).hint(format!(
            "did you mean `{suggestion}`? `gpubundle profiles` lists them; a file's name must end in `.toml`"
        ))
    })
}

pub fn parse(text: &str) -> Result<Profile> {
    let profile: Profile = toml::parse(text, &SCHEMA)?;
    let base = profile
        .extends
        .as_deref()
        .map(|name| parse(built_in(name).map_err(|error| error.context("`extends`"))?));
    profile.over(base.transpose()?.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loosely_typed_profile_reads_like_a_clean_one() {
        let clean = "operator='v24.9.0'\ndriver='550'\nos='ubuntu22.04'\nkernels=['6.8.0-40-generic']\ndev_links='always'\nvalues.gds.version='2.20'\ngpus=['h20']\ntime_slicing=4\ngds=true";
        let loose = "Operator='24.9.0'\ndriver=550\nOS='Ubuntu 22.04'\nkernel='6.8.0-40-generic '\ndev-links='Always'\nvalues.gds.version=2.20\ngpu='H20'\ntime-slicing='4'\ngds='Yes'";
        assert_eq!(parse(loose).unwrap(), parse(clean).unwrap());
    }

    #[test]
    fn a_profile_lies_over_the_one_that_it_extends() {
        let own = parse("extends='H20'\nos='rhel8.10'\nvalues.toolkit.enabled=false").unwrap();
        assert_eq!(
            (own.operator, own.kernels.len()),
            (Some(Version(24, 9, 0)), 0)
        );
        assert_eq!(
            own.values["toolkit"],
            serde_json::json!({"enabled": false, "version": "v1.17.8-ubuntu20.04"})
        );
        assert!(
            parse("extends='h30'")
                .unwrap_err()
                .to_string()
                .contains("did you mean")
        );
    }

    #[test]
    fn mistakes_name_their_line() {
        for (text, expected) in [
            (
                "os='ubuntu22.04'\ndrivr='550'",
                "line 2: unknown key `drivr`; did you mean `driver`?",
            ),
            ("\n\narch='mips'", "line 3: `arch`: unknown architecture"),
            ("format=2", "line 1: this gpubundle reads profile format 1"),
            ("\ndriver=565.57.01", "line 2: "),
        ] {
            assert!(
                parse(text).unwrap_err().to_string().starts_with(expected),
                "{text}"
            );
        }
    }

    #[test]
    fn damaged_profiles_never_panic() {
        let mut random = fastrand::Rng::with_seed(4);
        let refused = (0..1000).filter(|_| {
            let mut text: Vec<char> = built_in("h20").unwrap().chars().collect();
            let place = random.usize(..text.len());
            text[place] = random
                .choice(['"', '[', '=', '\n', '.', '驱', '0'])
                .unwrap();
            parse(&text.into_iter().collect::<String>()).is_err()
        });
        assert!(refused.count() > 100);
    }
}
