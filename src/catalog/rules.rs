//! When the operator pulls each image; vendor-manifests/operator-rules.toml explains the fields.

use std::sync::LazyLock;

use serde::Deserialize;

use super::Version;
use crate::text::embedded;

#[derive(Deserialize)]
pub struct Rules {
    pub oldest_usable: Version,
    pub pairing_breaks: Vec<Version>,
    pub driver_install_dir: String,
    pub driver_crd_quotes_version: Version,
    pub open_modules_since: Version,
    pub module_type_since: Version,
    pub gdrcopy_since: Version,
    pub driver_crd_migration_since: Version,
    pub node_labels: Vec<String>,
    pub deploy_labels: Vec<String>,
    pub leader_lease: String,
    pub fault: Vec<Fault>,
    pub component: Vec<Component>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    pub finding: String,
    pub key: String,
    pub since: Version,
    pub before: Version,
    pub when: Vec<String>,
    /// With their major version. None means all.
    #[serde(default)]
    pub systems: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Component {
    pub key: String,
    pub form: Form,
    pub when: Vec<String>,
    pub since: Option<Version>,
    pub before: Option<Version>,
    pub os_suffix: bool,
    pub versioned_with_operator: bool,
    pub secrets: Option<String>,
    pub operand: Option<Operand>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    /// A map of `repository`, `image` and `version`.
    #[default]
    Triple,
    /// A map of `repository`, which includes the image's name, and `tag`.
    Tagged,
    /// A whole reference in one string.
    Whole,
}

#[derive(Debug, Deserialize)]
pub struct Operand {
    pub app: String,
    pub deploy: String,
}

pub static RULES: LazyLock<Rules> =
    LazyLock::new(|| embedded(include_str!("../../vendor-manifests/operator-rules.toml")));
