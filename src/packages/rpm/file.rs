//! Reads an .rpm file: its headers, its signature, and one file of its payload. The file is never changed.

use std::io::{self, Read};

use super::header::Header;
use crate::error::{Error, Result};
use crate::files;
use crate::files::compression::decompress;
use crate::files::range::FileRange;
use crate::messages::t;
use crate::packages::openpgp::Keyring;
use crate::packages::{Package, compiler_in_config, malformed};

const LEAD_BYTES: u64 = 96;
const MAGIC: [u8; 3] = [0x8e, 0xad, 0xe8];
/// In a file, a header starts with the magic, a version and four reserved bytes.
const MAGIC_BYTES: usize = 8;
/// The two counts that give a header's length follow the magic.
const INTRO_BYTES: u64 = 16;
const MAX_HEADER_BYTES: usize = 32 << 20;
/// These tags hold an OpenPGP signature over the main header: RSA, and DSA or EdDSA.
const HEADER_SIGNATURES: [u32; 2] = [268, 267];
/// This bounds the header of a file in the payload, with its name.
const MAX_CPIO_HEADER_BYTES: u64 = 16 << 10;
const MAX_CONFIG_BYTES: u64 = 4 << 20;

/// An .rpm file, with its two headers in memory.
pub struct Rpm {
    signature_header: Vec<u8>,
    /// The main header keeps its magic, because that was signed too.
    signed_header: Vec<u8>,
    payload: FileRange,
}

/// Returns the header at `start`, with its magic.
fn read_header(file: &FileRange, start: u64) -> Result<Vec<u8>> {
    let invalid = || malformed(t!(packages_invalid_rpm));
    let intro = file.slice(start, INTRO_BYTES).to_vec()?;
    let counts = intro.get(MAGIC_BYTES..).ok_or_else(invalid)?;
    let length = Header::length(counts).ok_or_else(invalid)?;
    if !intro.starts_with(&MAGIC) || length > MAX_HEADER_BYTES {
        return Err(invalid());
    }
    let bytes = file.slice(start, (MAGIC_BYTES + length) as u64).to_vec()?;
    Header::parse(&bytes[MAGIC_BYTES..])?;
    Ok(bytes)
}

impl Rpm {
    /// Reads both headers, and leaves the payload in the file.
    pub fn read(file: &FileRange) -> Result<Self> {
        let signature_header = read_header(file, LEAD_BYTES)?;
        let start = LEAD_BYTES + (signature_header.len() as u64).next_multiple_of(8);
        let signed_header = read_header(file, start)?;
        Ok(Self {
            payload: file.slice(start + signed_header.len() as u64, u64::MAX),
            signature_header,
            signed_header,
        })
    }

    pub(super) fn header(&self) -> Result<Header<'_>> {
        Header::parse(&self.signed_header[MAGIC_BYTES..])
    }

    /// Returns what the file says about itself.
    pub fn package(&self) -> Result<Package> {
        Ok(self.header()?.package())
    }

    /// Checks the header's signature, and returns the key that made it, armored.
    pub fn signer(&self, keyring: &Keyring) -> Result<String> {
        let signature = self
            .signature()
            .ok_or_else(|| Error::failed(t!(packages_rpm_unsigned)))?;
        keyring.verify_detached(signature, &self.signed_header)
    }

    fn signature(&self) -> Option<&[u8]> {
        let header = Header::parse(&self.signature_header[MAGIC_BYTES..]).ok()?;
        HEADER_SIGNATURES
            .into_iter()
            .find_map(|tag| header.bytes(tag))
    }

    /// Returns the version of the gcc that built a kernel, from its kernel-devel package.
    pub fn kernel_compiler(&self) -> Option<String> {
        let config = kernel_config(decompress(self.payload.clone()).ok()?).ok()??;
        compiler_in_config(&String::from_utf8_lossy(&config))
    }
}

/// Returns the first `.config` in a cpio archive. A hard link has no content, and is passed over.
fn kernel_config(archive: impl Read) -> Result<Option<Vec<u8>>> {
    let mut archive = io::BufReader::new(archive);
    loop {
        // `cpio` would read a name of any length, so it is given only the room of a header.
        let header = cpio::NewcReader::new(archive.by_ref().take(MAX_CPIO_HEADER_BYTES))?;
        let entry = header.entry().clone();
        if entry.is_trailer() {
            return Ok(None);
        }
        let padded_size = u64::from(entry.file_size()).next_multiple_of(4);
        let mut content = archive.by_ref().take(padded_size);
        if entry.name().ends_with("/.config") && padded_size > 0 {
            return files::read_limited(content, MAX_CONFIG_BYTES).map(Some);
        }
        io::copy(&mut content, &mut io::sink())?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archive(files: &[(&str, &str)]) -> io::Cursor<Vec<u8>> {
        let entries = files
            .iter()
            .map(|(name, content)| (cpio::NewcBuilder::new(name), io::Cursor::new(*content)));
        let mut archive = cpio::write_cpio(entries, io::Cursor::new(Vec::new())).unwrap();
        archive.set_position(0);
        archive
    }

    #[test]
    fn the_first_config_with_content_is_found() {
        let files = [
            ("./a", "odd"),
            ("./b/.config", ""),
            ("./c/.config", "X=1\n"),
        ];
        assert_eq!(kernel_config(archive(&files)).unwrap().unwrap(), b"X=1\n");
        assert_eq!(kernel_config(archive(&files[..2])).unwrap(), None);
    }

    #[test]
    fn a_name_past_the_limit_is_refused() {
        let name = "x".repeat(MAX_CPIO_HEADER_BYTES as usize);
        kernel_config(archive(&[(&name, "")])).unwrap_err();
    }
}
