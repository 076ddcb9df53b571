//! Checks vendors' signatures, and signs our own apt index.

use pgp::composed::{
    ArmorOptions, CleartextSignedMessage, Deserializable, DetachedSignature, KeyType,
    SecretKeyParamsBuilder, SignedPublicKey, SignedSecretKey,
};
use pgp::crypto::hash::HashAlgorithm;
use pgp::packet::{Signature, SignatureConfig, SignatureType, Subpacket, SubpacketData};
use pgp::types::{KeyDetails, Password, Timestamp};

use crate::error::{Error, Result};
use crate::text;
use crate::text::join;

const ARMOR_START: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";
/// 2020-01-01: a key from the future would trouble a node whose clock is behind.
const KEY_CREATED: u32 = 1_577_836_800;

fn failed(error: impl std::fmt::Display) -> Error {
    Error::failed(format!("OpenPGP: {error}"))
}

#[derive(Clone, Default)]
pub struct Keyring(Vec<SignedPublicKey>);

impl Keyring {
    /// Adds the keys of a binary or armored file, and says how many there were.
    pub fn add(&mut self, file: &[u8]) -> usize {
        let before = self.0.len();
        let armored = text::decode(file).unwrap_or_default();
        for block in armored.split(ARMOR_START).skip(1) {
            self.0.extend(
                SignedPublicKey::from_string_many(&format!("{ARMOR_START}{block}"))
                    .into_iter()
                    .flat_map(|(keys, _)| keys.map_while(|key| key.ok())),
            );
        }
        if self.0.len() == before {
            self.0.extend(
                SignedPublicKey::from_bytes_many(file)
                    .into_iter()
                    .flatten()
                    .take(1000)
                    .flatten(),
            );
        }
        self.0
            .retain(|key| key.details.revocation_signatures.is_empty());
        self.0.len().saturating_sub(before)
    }

    pub fn keep_only(&mut self, fingerprint: &str) {
        self.0.retain(|key| {
            hex::encode_upper(key.primary_key.fingerprint().as_bytes()) == fingerprint
        });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The key that made one of `signatures` over `data`.
    fn signer(&self, signatures: &[Signature], data: &[u8]) -> Result<&SignedPublicKey> {
        let strong = signatures.iter().filter(|signature| {
            !matches!(
                signature.hash_alg(),
                Some(HashAlgorithm::Md5 | HashAlgorithm::Sha1 | HashAlgorithm::Ripemd160)
            )
        });
        let made = |key: &&SignedPublicKey| {
            strong.clone().any(|signature| {
                let by_subkey = |subkey: &pgp::composed::SignedPublicSubKey| {
                    signature.verify(&subkey.key, data).is_ok()
                        && subkey.verify_bindings(&key.primary_key).is_ok()
                };
                signature.verify(&key.primary_key, data).is_ok()
                    || key.public_subkeys.iter().any(by_subkey)
            })
        };
        self.0.iter().find(made).ok_or_else(|| {
            let issuers = join(
                signatures
                    .iter()
                    .flat_map(Signature::issuer_key_id)
                    .map(hex::encode_upper),
                ", ",
            );
            Error::failed(format!(
                "its signature is bad, weak, or not from a trusted key (it names key {issuers})"
            ))
        })
    }

    pub fn verify_cleartext(&self, signed: &Cleartext) -> Result<()> {
        self.signer(signed.0.signatures(), signed.0.signed_text().as_bytes())
            .map(drop)
    }

    /// Gives the key that signed, armored.
    pub fn verify_detached(&self, signature: &[u8], data: &[u8]) -> Result<String> {
        let signature = DetachedSignature::from_bytes(signature)
            .map_err(failed)?
            .signature;
        self.signer(&[signature], data)?
            .to_armored_string(ArmorOptions::default())
            .map_err(failed)
    }
}

/// An InRelease file.
pub struct Cleartext(CleartextSignedMessage);

impl Cleartext {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        CleartextSignedMessage::from_armor(bytes)
            .ok()
            .map(|(message, _)| Self(message))
    }

    /// Only what the signatures cover.
    pub fn text(&self) -> String {
        self.0.signed_text().replace("\r\n", "\n")
    }
}

pub struct SigningKey(SignedSecretKey);

impl SigningKey {
    /// Ed25519 in OpenPGP version 4, which every gpgv since Ubuntu 20.04's reads.
    pub fn generate() -> Result<Self> {
        let mut parameters = SecretKeyParamsBuilder::default();
        parameters
            .key_type(KeyType::Ed25519Legacy)
            .can_certify(true)
            .can_sign(true)
            .created_at(Timestamp::from_secs(KEY_CREATED));
        parameters.primary_user_id("gpubundle package repository".into());
        parameters
            .build()
            .map_err(failed)?
            .generate(rand::thread_rng())
            .map(Self)
            .map_err(failed)
    }

    pub fn parse(armored: &str) -> Result<Self> {
        let key = SignedSecretKey::from_string(armored)
            .map(|(key, _)| Self(key))
            .ok()
            .filter(|key| key.sign("").is_ok());
        key.ok_or_else(|| {
            Error::usage("it is not an armored OpenPGP secret key with no passphrase")
                .hint("name a file that does not exist yet, and a key is made there")
        })
    }

    pub fn secret(&self) -> Result<String> {
        self.0
            .to_armored_string(ArmorOptions::default())
            .map_err(failed)
    }

    pub fn public(&self) -> Result<String> {
        self.0
            .to_public_key()
            .to_armored_string(ArmorOptions::default())
            .map_err(failed)
    }

    /// Dated like the key, so that the same text gives the same bytes and no clock matters.
    pub fn sign(&self, text: &str) -> Result<String> {
        let key = &self.0.primary_key;
        let sign = || {
            let mut config =
                SignatureConfig::v4(SignatureType::Text, key.algorithm(), HashAlgorithm::Sha512);
            let hashed = [
                SubpacketData::SignatureCreationTime(key.created_at()),
                SubpacketData::IssuerFingerprint(key.fingerprint()),
            ];
            config.hashed_subpackets = hashed
                .into_iter()
                .map(Subpacket::regular)
                .collect::<Result<_, _>>()?;
            config.unhashed_subpackets = vec![Subpacket::regular(SubpacketData::IssuerKeyId(
                key.legacy_key_id(),
            ))?];
            CleartextSignedMessage::new(text, config, key, &Password::empty())?
                .to_armored_string(ArmorOptions::default())
        };
        sign().map_err(failed)
    }
}
