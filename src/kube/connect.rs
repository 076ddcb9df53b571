//! A client for the cluster that a kubeconfig names.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use hyper_rustls::builderstates::WantsProtocols2;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::dns::Name;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioExecutor;
use kube::client::ConfigExt;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::{Client, Config};
use tower::{BoxError, ServiceBuilder};

use crate::error::{Error, Result, root_cause};
use crate::net::{dns, tls};

/// The API server's audit log shows it.
const USER_AGENT: &str = concat!("gpubundle/", env!("CARGO_PKG_VERSION"));

/// Which cluster to reach. Helm gets the same.
#[derive(Debug, Clone)]
pub struct Access {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

pub async fn config(access: &Access) -> Result<Config> {
    let unusable = |error: KubeconfigError| {
        let (path, reason) = match &error {
            // The parser's message can quote a line of the file, and so a token.
            KubeconfigError::Parse(_) => (
                access.kubeconfig.as_ref(),
                "it is not a valid kubeconfig".into(),
            ),
            KubeconfigError::ReadConfig(cause, path) => (Some(path), cause.to_string()),
            _ => (access.kubeconfig.as_ref(), error.to_string()),
        };
        let name = path
            .map(|path| format!(" {}", path.display()))
            .unwrap_or_default();
        Error::failed(format!("cannot use the kubeconfig{name}: {reason}")).hint(
            "check `--kubeconfig` and `--context`; on a server the file is /etc/kubernetes/admin.conf, /etc/rancher/k3s/k3s.yaml or /etc/rancher/rke2/rke2.yaml",
        )
    };
    let file = match access
        .kubeconfig
        .as_ref()
        .map_or_else(Kubeconfig::read, Kubeconfig::read_from)
    {
        Ok(file) => file,
        Err(error) if access.kubeconfig.is_none() && access.context.is_none() => {
            return Config::incluster().map_err(|_| unusable(error));
        }
        Err(error) => return Err(unusable(error)),
    };
    let options = KubeConfigOptions {
        context: access.context.clone(),
        ..Default::default()
    };
    Config::from_custom_kubeconfig(file, &options)
        .await
        .map_err(unusable)
}

/// Built by hand to resolve names and judge certificates as the rest of the program does, and to honour NO_PROXY.
pub fn client(config: &Config) -> Result<Client> {
    let mut direct = HttpConnector::new_with_resolver(tower::service_fn(|name: Name| {
        dns::resolve(name.as_str().to_owned())
    }));
    direct.enforce_http(false);
    direct.set_connect_timeout(Some(Duration::from_secs(10)));
    let from_environment = |proxy: &http::Uri| {
        ["HTTPS_PROXY", "https_proxy"].iter().any(|name| {
            std::env::var(name)
                .is_ok_and(|value| value.parse::<http::Uri>().is_ok_and(|uri| uri == *proxy))
        })
    };
    let proxies = match &config.proxy_url {
        Some(proxy) if !from_environment(proxy) => {
            Matcher::builder().all(proxy.to_string()).build()
        }
        _ => Matcher::from_env(),
    };
    // Like kubectl and Helm, never send loopback through a proxy.
    let is_loopback = config
        .cluster_url
        .host()
        .is_some_and(|host| host == "localhost" || host == "[::1]" || host.starts_with("127."));
    let connect = || -> Result<Client, BoxError> {
        let https = https(config)?;
        Ok(
            match proxies
                .intercept(&config.cluster_url)
                .filter(|_| !is_loopback)
            {
                Some(proxy) => {
                    let tunnel = Tunnel::new(proxy.uri().clone(), direct);
                    let tunnel = proxy
                        .basic_auth()
                        .into_iter()
                        .fold(tunnel, |tunnel, login| tunnel.with_auth(login.clone()));
                    over(https.wrap_connector(tunnel), config)?
                }
                None => over(https.wrap_connector(direct), config)?,
            },
        )
    };
    connect().map_err(|error| {
        Error::failed(format!(
            "cannot use the kubeconfig's credentials: {}",
            root_cause(&*error)
        ))
        .hint("check that `kubectl get nodes` works with it")
    })
}

fn https(config: &Config) -> Result<HttpsConnectorBuilder<WantsProtocols2>, BoxError> {
    let checks_certificate =
        config.cluster_url.scheme_str() != Some("http") && !config.accept_invalid_certs;
    let mut config = config.clone();
    if !checks_certificate {
        // Without a list, kube loads the system's CAs, and a minimal host has none.
        config.root_cert = Some(Vec::new());
    }
    let mut tls = config.rustls_client_config()?;
    if checks_certificate && let Some(authorities) = config.root_cert.take() {
        tls.dangerous().set_certificate_verifier(tls::verifier(
            authorities.into_iter().map(Into::into).collect(),
        )?);
    }
    let mut builder = HttpsConnectorBuilder::new()
        .with_tls_config(tls)
        .https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name.try_into()?));
    }
    Ok(builder.enable_http1())
}

fn over(
    connector: impl Connect + Clone + Send + Sync + 'static,
    config: &Config,
) -> kube::Result<Client> {
    let client = hyper_util::client::legacy::Client::builder(TokioExecutor::new()).build(connector);
    let logged = tower::service_fn(move |mut request: http::Request<kube::client::Body>| {
        request.headers_mut().insert(
            http::header::USER_AGENT,
            http::HeaderValue::from_static(USER_AGENT),
        );
        let method = request.method().clone();
        let uri = request.uri().clone();
        let response = client.request(request);
        async move {
            let started = Instant::now();
            let response = response.await;
            let path = uri.path_and_query().map_or("/", |path| path.as_str());
            match &response {
                Ok(response) => tracing::debug!(
                    "kube: {method} {path}: {} after {:.2?}",
                    response.status(),
                    started.elapsed()
                ),
                Err(error) => tracing::debug!(
                    "kube: {method} {path}: {} after {:.2?}",
                    root_cause(error),
                    started.elapsed()
                ),
            }
            response
        }
    });
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(logged);
    Ok(Client::new(service, &config.default_namespace))
}
