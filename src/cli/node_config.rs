//! `gpubundle node-config`

use std::path::PathBuf;

use serde_json::json;

use super::connection::{parse, parse_all};
use super::push::registry_location;
use crate::bundle::signature::pem;
use crate::error::Result;
use crate::net::tls;
use crate::oci::Host;
use crate::registry::trust;
use crate::registry::trust::Trust;
use crate::{text, ui};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpubundle node-config --registry http://10.0.0.5:5000
  gpubundle node-config --registry harbor.example --ca-file ca.crt --runtime k3s")]
pub struct Args {
    /// The registry as the nodes know it
    #[arg(
        long,
        value_name = "HOST[/PATH]",
        env = "GPUBUNDLE_REGISTRY",
        hide_env_values = true
    )]
    registry: String,
    /// containerd, k3s, rke2, microk8s, k0s, cri-o or docker [default: all]
    #[arg(long, value_name = "NAME")]
    runtime: Option<String>,
    /// The registry speaks plain HTTP
    #[arg(long, value_name = "HOST")]
    plain_http: Vec<String>,
    /// The registry's CA certificate, to print with the settings
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let location = registry_location("--registry", &args.registry)?;
    location.require_image_prefix()?;
    let certificates = args.ca_file.as_deref().map(tls::certificates).transpose()?;
    let trust = if location.plain_http
        || parse_all::<Host>("--plain-http", &args.plain_http)?.contains(&location.host)
    {
        Trust::PlainHttp
    } else {
        Trust::Ca(certificates.map(|all| all.iter().map(|der| pem("CERTIFICATE", der)).collect()))
    };
    let settings = trust::settings(
        &location.host,
        &trust,
        parse("--runtime", args.runtime.as_ref())?,
    );
    let section = |setting: &trust::Setting| {
        let files = setting
            .files
            .iter()
            .map(|file| format!("\n# {}\n{}", file.path, file.content));
        format!(
            "### {}\n{}\n# Then: {}\n",
            setting.runtime,
            text::join(files, ""),
            setting.then
        )
    };
    ui::step("Add these on every node. If a file exists, merge them into it");
    ui::result(
        json!({"registry": location.host, "runtimes": settings}),
        text::join(settings.iter().map(section), "\n"),
    )
}
