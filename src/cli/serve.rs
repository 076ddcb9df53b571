//! `gpubundle serve` serves a bundle as a read-only registry and package repository.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;

use super::bundle_args::BundleArgs;
use super::package_args::RepoKey;
use crate::component::gpu_operator::install::package_source;
use crate::error::{Error, Result};
use crate::format::Lock;
use crate::messages::t;
use crate::net::{self, tls};
use crate::ops::serve::{self, Server};
use crate::packages::repository;
use crate::ui;

/// Hosts are told to keep the repositories' public key here.
const KEY_FILE: &str = "/etc/gpubundle.asc";

#[derive(clap::Args)]
#[command(after_help = t!(help_serve_examples))]
pub struct Args {
    #[arg(help = t!(help_serve_bundle))]
    bundle: PathBuf,
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = address, help = t!(help_serve_listen))]
    listen: SocketAddr,
    #[arg(long, value_name = "FILE", requires = "tls_key", help = t!(help_serve_tls_cert))]
    tls_cert: Option<PathBuf>,
    #[arg(long, value_name = "FILE", requires = "tls_cert", help = t!(help_serve_tls_key))]
    tls_key: Option<PathBuf>,
    #[command(flatten)]
    key: RepoKey,
    #[command(flatten)]
    bundle_args: BundleArgs,
}

fn address(text: &str) -> Result<SocketAddr> {
    let port = text.trim_start_matches("localhost").trim_start_matches(':');
    if let Ok(port) = port.parse::<u16>() {
        return Ok(SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    }
    text.parse()
        .map_err(|error| Error::usage(t!(serve_bad_address)).because(error))
}

/// Runs `serve`, until Ctrl-C or SIGTERM.
pub async fn run(args: Args) -> Result<()> {
    let tls = match (&args.tls_cert, &args.tls_key) {
        (Some(certificate), Some(key)) => Some(tls::server_config(certificate, key)?),
        _ => None,
    };
    let bundle = Arc::new(args.bundle_args.open(&args.bundle)?);
    serve::require_all_blobs(&bundle)?;
    let key = args.key.read_or_generate()?;
    let server = Server::of_bundle(&bundle, &key, args.listen, tls).await?;
    args.key.save(&key)?;

    let address = server.address()?;
    let scheme = server.scheme();
    let url = format!("{scheme}://{address}");
    if address.ip().is_unspecified() {
        print_instructions(
            &bundle.lock,
            &format!("{scheme}://THIS-HOST:{}", address.port()),
        )?;
    } else {
        print_instructions(&bundle.lock, &url)?;
    }
    let mut document = json!({"url": url, "registry": address, "packages": null});
    if bundle.lock.with_packages().next().is_some() {
        document["packages"] = format!("{url}/packages").into();
    }
    ui::result(document, &url)?;
    server.run().await
}

/// Tells the user how nodes use the server at `url`.
fn print_instructions(lock: &Lock, url: &str) -> Result<()> {
    ui::step(t!(serve_started));
    ui::detail(format!("gpubundle node-config --registry {url}"));
    ui::detail(format!("gpubundle install --no-push --registry {url}"));
    let root = net::parse_url(&format!("{url}/packages"))?;
    for (repository, packages) in lock.with_packages() {
        let key_url = format!("{root}/{}", repository.path(repository::KEY));
        ui::step(t!(
            serve_package_source,
            os = repository.os,
            key_url,
            key_file = KEY_FILE
        ));
        let source =
            package_source::client_source(lock, repository, packages.manager, &root, KEY_FILE)?;
        ui::detail(source);
    }
    Ok(())
}
