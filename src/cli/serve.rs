//! `gpubundle serve`

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use serde_json::json;
use tokio::net::TcpListener;

use super::bundle_args::BundleArgs;
use super::package_args::RepoKey;
use crate::component::gpu_operator::install::package_source;
use crate::error::{Error, Result};
use crate::net;
use crate::net::tls;
use crate::ops::serve;
use crate::ops::serve::{packages, registry};
use crate::packages::repository;
use crate::ui;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpubundle serve bundle.tar --listen 0.0.0.0:5000
  gpubundle serve delta.tar --base bundle.tar --tls-cert a.crt --tls-key a.key")]
pub struct Args {
    /// The bundle, which is read in place
    bundle: PathBuf,
    /// An address and port; a port alone means loopback
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// Serve HTTPS with this certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    #[command(flatten)]
    key: RepoKey,
    #[command(flatten)]
    opening: BundleArgs,
}

fn address(text: &str) -> Result<SocketAddr> {
    let port = text
        .trim_start_matches("localhost")
        .trim_start_matches(':')
        .parse::<u16>();
    let on_loopback = port.map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    on_loopback
        .or_else(|_| text.parse())
        .map_err(|_| Error::usage("write an IP address and a port, such as 0.0.0.0:8080"))
}

pub async fn run(args: Args) -> Result<()> {
    let tls = args
        .tls_cert
        .as_ref()
        .zip(args.tls_key.as_ref())
        .map(|(chain, key)| tls::server_config(chain, key))
        .transpose()?;
    let bundle = args.opening.open(&args.bundle)?;
    // Nodes must not find out, one pull at a time, that a delta is not all there.
    bundle
        .lock
        .base
        .iter()
        .flat_map(|base| base.omitted.keys())
        .try_for_each(|digest| bundle.blob(*digest).map(drop))?;
    let key = args.key.read_or_generate()?;
    let store = packages::Store::Bundle {
        index: bundle.lock.package_index(&key)?,
        pool: bundle.package_pool()?,
    };
    bundle.verify()?;
    let listener = TcpListener::bind(args.listen).await;
    let listener = listener.map_err(|error| {
        Error::failed(format!("cannot listen on {}: {error}", args.listen))
            .hint("choose another address with `--listen`")
    })?;
    args.key.save(&key)?;
    let (address, scheme) = (
        listener.local_addr()?,
        if tls.is_some() { "https" } else { "http" },
    );
    let url = format!("{scheme}://{address}");
    let host = if address.ip().is_unspecified() {
        format!("{scheme}://THIS-HOST:{}", address.port())
    } else {
        url.clone()
    };
    ui::step(
        "Serving until Ctrl-C. Nodes need this registry again whenever they have dropped an image",
    );
    ui::detail(format!(
        "gpubundle node-config --registry {host}\ngpubundle install --no-push --registry {host}"
    ));
    let root = net::parse_url(&format!("{host}/packages"))?;
    for (repository, packages) in bundle.lock.stocked() {
        ui::step(format!(
            "For {} hosts, with {root}/{} saved as /etc/gpubundle.asc:",
            repository.os,
            repository.path(repository::KEY)
        ));
        ui::detail(package_source::client_source(
            &bundle.lock,
            repository,
            packages.manager,
            &root,
            "/etc/gpubundle.asc",
        )?);
    }
    let packages_url = bundle
        .lock
        .stocked()
        .next()
        .map(|_| format!("{url}/packages"));
    ui::result(
        json!({"url": url, "registry": address, "packages": packages_url}),
        &url,
    )?;
    serve::run(
        listener,
        packages::router(store).merge(registry::router(bundle)),
        tls,
    )
    .await
}
