//! Name resolution without the C library, whose static build may load the host's own plug-ins and crash.

use std::net::SocketAddr;
use std::sync::LazyLock;
use std::time::Duration;

use hickory_resolver::TokioResolver;
use hickory_resolver::config::{LookupIpStrategy, ResolverConfig};
use hickory_resolver::net::runtime::TokioRuntimeProvider;

static RESOLVER: LazyLock<Result<TokioResolver, String>> = LazyLock::new(|| {
    // An air-gapped host often has no name server: /etc/hosts must work all the same.
    let hosts_only = |_| {
        TokioResolver::builder_with_config(
            ResolverConfig::from_parts(None, vec![], vec![]),
            TokioRuntimeProvider::default(),
        )
    };
    let mut builder = TokioResolver::builder_tokio().unwrap_or_else(hosts_only);
    // A name found in /etc/hosts must not wait for a dead server's answer about IPv6.
    builder.options_mut().ip_strategy = LookupIpStrategy::Ipv4thenIpv6;
    builder.options_mut().timeout = Duration::from_secs(3);
    builder.build().map_err(|error| error.to_string())
});

pub async fn resolve(name: String) -> std::io::Result<std::vec::IntoIter<SocketAddr>> {
    let resolver = RESOLVER
        .as_ref()
        .map_err(|reason| std::io::Error::other(reason.clone()))?;
    let found = resolver.lookup_ip(name.as_str()).await;
    let found = found.map_err(|_| {
        std::io::Error::other(format!(
            "neither DNS nor /etc/hosts gave an address for {name}"
        ))
    })?;
    Ok(found
        .iter()
        .map(|address| SocketAddr::new(address, 0))
        .collect::<Vec<_>>()
        .into_iter())
}

pub struct Resolver;

impl reqwest::dns::Resolve for Resolver {
    fn resolve(&self, name: reqwest::dns::Name) -> reqwest::dns::Resolving {
        Box::pin(async move {
            Ok(Box::new(resolve(name.as_str().to_owned()).await?) as reqwest::dns::Addrs)
        })
    }
}
