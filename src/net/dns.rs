//! Name resolution without the C library, whose static build may load the host's own plug-ins and crash.

use std::io;
use std::net::SocketAddr;
use std::sync::LazyLock;
use std::time::Duration;

use hickory_resolver::TokioResolver;
use hickory_resolver::config::{LookupIpStrategy, ResolverConfig};
use hickory_resolver::net::runtime::TokioRuntimeProvider;

use crate::messages::t;

static RESOLVER: LazyLock<Result<TokioResolver, String>> = LazyLock::new(|| {
    // An air-gapped host often has no name server: /etc/hosts must work all the same.
    let mut builder = TokioResolver::builder_tokio().unwrap_or_else(|_| {
        let no_servers = ResolverConfig::from_parts(None, vec![], vec![]);
        TokioResolver::builder_with_config(no_servers, TokioRuntimeProvider::default())
    });
    // A name found in /etc/hosts must not wait for a dead server's answer about IPv6.
    builder.options_mut().ip_strategy = LookupIpStrategy::Ipv4thenIpv6;
    builder.options_mut().timeout = Duration::from_secs(3);
    builder.build().map_err(|error| error.to_string())
});

/// Returns the addresses of a host, each with port 0.
pub async fn resolve(name: String) -> io::Result<std::vec::IntoIter<SocketAddr>> {
    let resolver = RESOLVER
        .as_ref()
        .map_err(|reason| io::Error::other(reason.clone()))?;
    let found = resolver.lookup_ip(name.as_str()).await.map_err(|error| {
        // Users are shown the innermost cause, so the resolver's own words go to the log instead.
        tracing::debug!("looking up {name} failed: {error}");
        io::Error::other(t!(net_no_address, name))
    })?;
    let addresses: Vec<_> = found
        .iter()
        .map(|address| SocketAddr::new(address, 0))
        .collect();
    Ok(addresses.into_iter())
}

/// This adapter lets reqwest use [`resolve`].
pub struct Resolver;

impl reqwest::dns::Resolve for Resolver {
    fn resolve(&self, name: reqwest::dns::Name) -> reqwest::dns::Resolving {
        Box::pin(async move {
            let addresses = resolve(name.as_str().to_owned()).await?;
            Ok(Box::new(addresses) as reqwest::dns::Addrs)
        })
    }
}
