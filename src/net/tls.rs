//! Whom we trust: the host's store, Mozilla's roots for a host that has none, and `--ca-file`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, ServerConfig,
    SignatureScheme,
};

use crate::error::{Error, Result};
use crate::{files, text};

pub fn config(ca_files: &[PathBuf], identity: Option<&(PathBuf, PathBuf)>) -> Result<ClientConfig> {
    let mut given = Vec::new();
    for path in ca_files {
        given.extend(certificates(path)?);
    }
    given.extend(rustls_native_certs::load_native_certs().certs);
    given.extend(webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().cloned());
    let builder =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| Error::failed(error.to_string()))?;
    let builder = builder
        .dangerous()
        .with_custom_certificate_verifier(verifier(given)?);
    let Some((certificate, key)) = identity else {
        return Ok(builder.with_no_client_auth());
    };
    with_identity(certificate, key, |chain, key| {
        builder.with_client_auth_cert(chain, key)
    })
}

pub fn server_config(certificate: &Path, key: &Path) -> Result<ServerConfig> {
    let builder =
        ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    with_identity(certificate, key, |chain, key| {
        builder?.with_no_client_auth().with_single_cert(chain, key)
    })
}

fn with_identity<T>(
    certificate: &Path,
    key: &Path,
    build: impl FnOnce(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>) -> Result<T, rustls::Error>,
) -> Result<T> {
    let unusable = || {
        Error::usage(format!(
            "{} is not the private key of {}",
            key.display(),
            certificate.display()
        ))
        .hint("give a matching pair of PEM files")
    };
    let key = files::parse(key, |pem| {
        Ok(PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok())
    })?
    .ok_or_else(unusable)?;
    build(certificates(certificate)?, key).map_err(|_| unusable())
}

fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}

pub fn verifier(trusted: Vec<CertificateDer<'static>>) -> Result<Arc<dyn ServerCertVerifier>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build();
    Ok(Arc::new(Verifier {
        chains: chains.map_err(|error| Error::failed(error.to_string()))?,
        trusted,
    }))
}

/// PEM, or the DER that Windows exports.
pub fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let bytes = files::read(path, files::MAX_TEXT_BYTES)?;
    let pem = text::join(
        text::decode(&bytes)
            .unwrap_or_default()
            .lines()
            .map(str::trim),
        "\n",
    );
    let mut found: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes())
        .filter_map(|item| item.ok())
        .collect();
    if found.is_empty() {
        found.push(bytes.into());
    }
    if RootCertStore::empty()
        .add_parsable_certificates(found.iter().cloned())
        .0
        == 0
    {
        return Err(
            Error::usage(format!("{} holds no certificate", path.display()))
                .hint("give the CA's certificate, which starts with `-----BEGIN CERTIFICATE-----`"),
        );
    }
    Ok(found)
}

/// Also accepts a trusted self-signed certificate as the server's own, as Docker and kubectl do.
/// `openssl req -x509` makes those, and webpki refuses them for being marked as a CA.
#[derive(Debug)]
struct Verifier {
    chains: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self
            .chains
            .verify_server_cert(leaf, intermediates, name, ocsp, now)
        {
            // Dates are checked before these two, and so still hold.
            Err(rustls::Error::InvalidCertificate(
                CertificateError::Other(_) | CertificateError::UnknownIssuer,
            )) if self.trusted.iter().any(|trusted| trusted == leaf) => {
                verify_server_name(&ParsedCertificate::try_from(leaf)?, name)
                    .map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls12_signature(message, leaf, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls13_signature(message, leaf, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
