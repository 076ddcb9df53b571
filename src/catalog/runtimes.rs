//! Container runtimes, and the toolkit versions that break them.

use std::str::FromStr;
use std::sync::LazyLock;

use serde::Deserialize;

use super::Version;
use crate::error::{Error, Result};
use crate::text::{embedded, excerpt, join};

#[derive(Deserialize)]
pub struct Table {
    pub runtime: Vec<Runtime>,
    pub toolkit_fault: Vec<ToolkitFault>,
    pub trust: std::collections::BTreeMap<String, TrustFiles>,
}

/// Where a kind of runtime learns to trust a registry.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrustFiles {
    pub path: String,
    pub plain_http: String,
    pub ca: Option<String>,
    pub ca_path: String,
    pub then: String,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Runtime {
    pub name: String,
    pub engine: String,
    pub kubelet_marks: Vec<String>,
    pub label_marks: Vec<String>,
    /// It rewrites its own configuration, so `nvidia` does not stay the default handler.
    pub needs_runtime_class: bool,
    pub env: Vec<Variable>,
    pub trust: String,
    pub trust_folder: String,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Variable {
    pub name: String,
    pub value: String,
    pub since: Option<Version>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolkitFault {
    pub finding: String,
    pub since: Option<Version>,
    pub before: Option<Version>,
    pub engine: Option<String>,
    pub engine_since: Option<Version>,
    #[serde(default)]
    pub runtimes: Vec<String>,
    #[serde(rename = "use")]
    pub instead: String,
}

pub static RUNTIMES: LazyLock<Table> =
    LazyLock::new(|| embedded(include_str!("../../vendor-manifests/runtimes.toml")));

impl FromStr for &'static Runtime {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let plain = |name: &str| name.trim().to_lowercase().replace('-', "");
        RUNTIMES
            .runtime
            .iter()
            .find(|runtime| plain(&runtime.name) == plain(text))
            .ok_or_else(|| {
                let names = join(RUNTIMES.runtime.iter().map(|runtime| &runtime.name), ", ");
                Error::usage(format!("unknown runtime `{}`", excerpt(text)))
                    .hint(format!("choose one of {names}"))
            })
    }
}
