//! The packages installed in an image: SQLite from RHEL 9 on, Berkeley DB on 8.

use rusqlite::{Connection, MAIN_DB};

use super::header::Header;
use super::runs_on;
use crate::catalog::Arch;
use crate::error::Result;
use crate::packages::{Package, malformed};

pub const PATHS: [&str; 3] = [
    "usr/lib/sysimage/rpm/rpmdb.sqlite",
    "var/lib/rpm/rpmdb.sqlite",
    "var/lib/rpm/Packages",
];

pub fn installed(mut database: Vec<u8>, arch: Arch) -> Result<Vec<Package>> {
    let mut packages = Vec::new();
    let mut add = |blob: &[u8]| {
        packages.extend(
            Header::parse(blob)
                .map(|header| header.package())
                .ok()
                .filter(|package| runs_on(&package.arch, arch)),
        )
    };
    let read = if database.starts_with(b"SQLite format 3\0") && database.len() > 100 {
        // A database in memory cannot be in write-ahead mode. rpm folds the log in when it closes.
        database[18..20].fill(1);
        sqlite(&database, &mut add).ok()
    } else {
        berkeley(&database, &mut add)
    };
    read.filter(|()| !packages.is_empty())
        .map(|()| packages)
        .ok_or_else(|| malformed("RPM database"))
}

fn sqlite(database: &[u8], add: &mut impl FnMut(&[u8])) -> rusqlite::Result<()> {
    let mut connection = Connection::open_in_memory()?;
    connection.deserialize_read_exact(MAIN_DB, database, database.len(), true)?;
    let mut query = connection.prepare("SELECT blob FROM Packages")?;
    query
        .query_map([], |row| row.get::<_, Vec<u8>>(0))?
        .try_for_each(|blob| blob.map(|blob| add(&blob)))
}

/// Walks every page of a little-endian hash database. Values alternate with keys, and a long one lies
/// in a chain of overflow pages.
fn berkeley(database: &[u8], add: &mut impl FnMut(&[u8])) -> Option<()> {
    const HASH_MAGIC: usize = 0x0006_1561;
    const HASH_PAGES: [u8; 2] = [2, 13];
    const PAGE_HEADER: usize = 26;
    let word = |bytes: &[u8], at: usize| {
        Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
    };
    let half = |bytes: &[u8], at: usize| {
        Some(usize::from(u16::from_le_bytes(
            *bytes.get(at..)?.first_chunk()?,
        )))
    };
    let page_size = word(database, 20)
        .filter(|size| word(database, 12) == Some(HASH_MAGIC) && (512..=65_536).contains(size))?;
    let pages: Vec<&[u8]> = database.chunks_exact(page_size).collect();
    // No page is in two chains, so this also ends a loop.
    let mut overflow_pages = pages.len();
    for page in pages.iter().filter(|page| HASH_PAGES.contains(&page[25])) {
        for entry in (1..half(page, 20)?).step_by(2) {
            let value = page.get(
                half(page, PAGE_HEADER + entry * 2)?..half(page, PAGE_HEADER + (entry - 1) * 2)?,
            )?;
            if value.first() != Some(&3) {
                add(value.get(1..)?);
                continue;
            }
            let (mut next, mut blob) = (word(value, 4)?, Vec::new());
            while next != 0 {
                overflow_pages = overflow_pages.checked_sub(1)?;
                let page = pages.get(next)?;
                blob.extend_from_slice(page.get(PAGE_HEADER..PAGE_HEADER + half(page, 22)?)?);
                next = word(page, 16)?;
            }
            add(&blob);
        }
    }
    Some(())
}
