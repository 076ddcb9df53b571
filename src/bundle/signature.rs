//! Signatures over a lock: ECDSA on P-256 with SHA-256, in DER, which openssl and cosign both check.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_ASN1, ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair, ParsedPublicKey,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{PrivateKeyDer, SubjectPublicKeyInfoDer};

use crate::error::{Error, Result};
use crate::oci::Digest;
use crate::text;

pub struct PrivateKey(EcdsaKeyPair);

pub struct PublicKey {
    key: ParsedPublicKey,
    /// Of its DER form.
    pub fingerprint: Digest,
}

pub fn pem(label: &str, der: &[u8]) -> String {
    let body = text::join(
        der.chunks(48).map(|line| BASE64_STANDARD.encode(line)),
        "\n",
    );
    format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n")
}

/// A key that was pasted from a mail or a wiki may be indented.
fn unindented(pem: &str) -> String {
    text::join(pem.lines().map(str::trim), "\n")
}

fn library_failed<E>(_: E) -> Error {
    Error::failed("internal error in the cryptography library")
}

impl PrivateKey {
    pub fn generate() -> Result<Self> {
        EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING)
            .map(Self)
            .map_err(library_failed)
    }

    pub fn parse(pem: &str) -> Result<Self> {
        let der = PrivateKeyDer::from_pem_slice(unindented(pem).as_bytes()).ok();
        let key = der.and_then(|der| {
            EcdsaKeyPair::from_private_key_der(&ECDSA_P256_SHA256_ASN1_SIGNING, der.secret_der())
                .ok()
        });
        key.map(Self).ok_or_else(|| {
            Error::usage("it is not an unencrypted ECDSA P-256 private key")
                .hint("give the .key file that `gpubundle keygen` wrote")
        })
    }

    /// The private and the public file.
    pub fn to_pem(&self) -> Result<[String; 2]> {
        let (private, public) = (
            self.0.to_pkcs8v1().map_err(library_failed)?,
            self.0.public_key().as_der().map_err(library_failed)?,
        );
        Ok([
            pem("PRIVATE KEY", private.as_ref()),
            pem("PUBLIC KEY", public.as_ref()),
        ])
    }

    pub fn public(&self) -> Result<PublicKey> {
        PublicKey::parse(&self.to_pem()?[1])
    }

    pub fn sign(&self, lock: &[u8]) -> Result<Vec<u8>> {
        Ok(self
            .0
            .sign(&aws_lc_rs::rand::SystemRandom::new(), lock)
            .map_err(library_failed)?
            .as_ref()
            .to_vec())
    }
}

impl PublicKey {
    pub fn parse(pem: &str) -> Result<Self> {
        let parsed = SubjectPublicKeyInfoDer::from_pem_slice(unindented(pem).as_bytes())
            .ok()
            .and_then(|der| {
                Some(Self {
                    key: ParsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, &der).ok()?,
                    fingerprint: Digest::of(der),
                })
            });
        parsed.ok_or_else(|| {
            Error::usage("it is not an ECDSA P-256 public key")
                .hint("give the .pub file that `gpubundle keygen` wrote")
        })
    }

    pub fn require_signed(&self, lock: &[u8], signature: Option<&[u8]>) -> Result<()> {
        let signature = signature.ok_or_else(|| {
            Error::failed("it is not signed").hint("have it signed with `gpubundle sign`")
        })?;
        self.key.verify_sig(lock, signature).map_err(|_| {
            Error::failed(format!(
                "its signature does not match the key {}",
                self.fingerprint.short()
            ))
            .hint("it was altered, or signed with another key: do not use it until you know which")
        })
    }
}
