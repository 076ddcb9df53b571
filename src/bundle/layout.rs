//! Entry names and tar framing. Framing depends on name and size alone, so a reader can check every byte of it.

use std::io;

use crate::oci::Digest;

pub const INSTALLER: &str = "gpubundle";
pub const OCI_LAYOUT: &str = "oci-layout";
pub const INDEX: &str = "index.json";
pub const REPO_CONFIG_MAP: &str = "repo-configmap.yaml";
/// Says so to people, in a delta.
pub const DELTA_NOTE: &str = "gpubundle-delta.txt";
pub const LOCK: &str = "gpubundle.lock";
pub const SIGNATURE: &str = "gpubundle.lock.sig";

pub const BLOCK: u64 = 512;
pub const TRAILER: [u8; 1024] = [0; 1024];
/// 2000-01-01. `tar -x` warns about a time of zero.
const MODIFIED: u64 = 946_684_800;

pub fn blob_name(digest: Digest) -> String {
    format!("blobs/sha256/{}", digest.hex())
}

/// In the form that `sha256sum -c` reads.
pub fn checksum_line(digest: Digest, name: &str) -> String {
    format!("{}  {name}\n", digest.hex())
}

pub fn checksum_name(name: &str) -> String {
    format!("{name}.sha256")
}

/// The entries for a file that the lock cannot list: its checksum, and then itself.
pub fn self_checked(name: &str, content: &[u8]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for (name, content) in [
        (
            &*checksum_name(name),
            checksum_line(Digest::of(content), name).as_bytes(),
        ),
        (name, content),
    ] {
        bytes.extend(header(name, content.len() as u64, false)?.as_bytes());
        bytes.extend(content);
        bytes.resize(bytes.len().next_multiple_of(BLOCK as usize), 0);
    }
    Ok(bytes)
}

/// The bytes that an entry takes, header and padding included.
pub fn entry_span(size: u64) -> u64 {
    BLOCK + size.next_multiple_of(BLOCK)
}

/// A GNU header, whose size field has no 8 GiB limit.
pub fn header(name: &str, size: u64, executable: bool) -> io::Result<tar::Header> {
    let mut header = tar::Header::new_gnu();
    header.set_path(name)?;
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(size);
    header.set_mode(if executable { 0o755 } else { 0o644 });
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(MODIFIED);
    header.set_cksum();
    Ok(header)
}
