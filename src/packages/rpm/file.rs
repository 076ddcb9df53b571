//! An .rpm file: its headers, its signature, and a look into its payload. It is never changed.

use std::io::{self, Read};

use super::header::Header;
use crate::error::Result;
use crate::files;
use crate::files::compression::decompress;
use crate::files::range::FileRange;
use crate::packages::{Package, compiler_in_config, malformed};

const LEAD_BYTES: u64 = 96;
const MAGIC: [u8; 3] = [0x8e, 0xad, 0xe8];
const MAX_HEADER_BYTES: usize = 32 << 20;
/// The tags of an OpenPGP signature over the main header: RSA, and DSA or EdDSA.
const HEADER_SIGNATURES: [u32; 2] = [268, 267];

pub struct Rpm {
    signature: Vec<u8>,
    /// With its magic, as it was signed.
    pub signed_header: Vec<u8>,
    payload: FileRange,
}

fn read_header(file: &FileRange, start: u64) -> Result<Vec<u8>> {
    let intro = file.slice(start, 16).to_vec()?;
    let length = intro
        .get(8..)
        .and_then(Header::length)
        .filter(|length| intro.starts_with(&MAGIC) && *length <= MAX_HEADER_BYTES);
    let bytes = file
        .slice(
            start,
            8 + length.ok_or_else(|| malformed(".rpm file"))? as u64,
        )
        .to_vec()?;
    Header::parse(&bytes[8..])?;
    Ok(bytes)
}

impl Rpm {
    pub fn read(file: &FileRange) -> Result<Self> {
        let signature = read_header(file, LEAD_BYTES)?;
        let start = LEAD_BYTES + (signature.len() as u64).next_multiple_of(8);
        let signed_header = read_header(file, start)?;
        Ok(Self {
            payload: file.slice(start + signed_header.len() as u64, u64::MAX),
            signature,
            signed_header,
        })
    }

    pub(super) fn header(&self) -> Result<Header<'_>> {
        Header::parse(&self.signed_header[8..])
    }

    pub fn package(&self) -> Result<Package> {
        Ok(self.header()?.package())
    }

    /// The key that signed its header, armored.
    pub fn signer(&self, keyring: &crate::packages::openpgp::Keyring) -> Result<String> {
        let signature = self
            .signature()
            .ok_or_else(|| crate::error::Error::failed("it is not signed"))?;
        keyring.verify_detached(signature, &self.signed_header)
    }

    pub fn signature(&self) -> Option<&[u8]> {
        let header = Header::parse(&self.signature[8..]).ok()?;
        HEADER_SIGNATURES
            .into_iter()
            .find_map(|tag| header.bytes(tag))
    }

    /// The gcc that built the kernel, from its kernel-devel package.
    pub fn kernel_compiler(&self) -> Option<String> {
        let mut cpio = io::BufReader::new(decompress(self.payload.clone()).ok()?);
        loop {
            let mut fields = [0; 110];
            cpio.read_exact(&mut fields).ok()?;
            let field = |index: usize| {
                u64::from_str_radix(str::from_utf8(&fields[6 + index * 8..][..8]).ok()?, 16).ok()
            };
            let (size, name_size) = (field(6)?, field(11)?);
            let name = files::read_limited(
                cpio.by_ref()
                    .take((110 + name_size).next_multiple_of(4) - 110),
                8192,
            )
            .ok()?;
            let mut content = cpio.by_ref().take(size.next_multiple_of(4));
            if name.split(|byte| *byte == 0).next()?.ends_with(b"/.config") && size > 0 {
                return compiler_in_config(&String::from_utf8_lossy(
                    &files::read_limited(content, 4 << 20).ok()?,
                ));
            }
            io::copy(&mut content, &mut io::sink()).ok()?;
        }
    }
}
