//! Reads which packages an image has installed. The database is SQLite from RHEL 9 on, and Berkeley DB on 8.
//! Both hold one RPM header for each package.

use rusqlite::{Connection, MAIN_DB};

use super::header::Header;
use super::runs_on;
use crate::catalog::Arch;
use crate::error::Result;
use crate::messages::t;
use crate::packages::{Package, malformed};

/// An image has its database at one of these paths.
pub const PATHS: [&str; 3] = [
    "usr/lib/sysimage/rpm/rpmdb.sqlite",
    "var/lib/rpm/rpmdb.sqlite",
    "var/lib/rpm/Packages",
];

const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
const SQLITE_HEADER_BYTES: usize = 100;
/// These bytes are 2 in write-ahead mode, and 1 otherwise.
const SQLITE_JOURNAL_MODE: std::ops::Range<usize> = 18..20;

/// Returns the installed packages that run on `arch`.
pub fn installed(mut database: Vec<u8>, arch: Arch) -> Result<Vec<Package>> {
    let invalid = || malformed(t!(packages_invalid_rpm_database));
    let mut packages = Vec::new();
    let mut add = |blob: &[u8]| {
        if let Ok(header) = Header::parse(blob) {
            let package = header.package();
            if runs_on(&package.arch, arch) {
                packages.push(package);
            }
        }
    };
    if database.starts_with(SQLITE_MAGIC) && database.len() > SQLITE_HEADER_BYTES {
        // A database in memory cannot be in write-ahead mode. rpm folds the log in when it closes.
        database[SQLITE_JOURNAL_MODE].fill(1);
        each_sqlite_value(&database, &mut add).map_err(|error| invalid().because(error))?;
    } else {
        berkeley::each_value(&database, &mut add).ok_or_else(invalid)?;
    }
    if packages.is_empty() {
        return Err(invalid());
    }
    Ok(packages)
}

fn each_sqlite_value(database: &[u8], visit: &mut impl FnMut(&[u8])) -> rusqlite::Result<()> {
    let mut connection = Connection::open_in_memory()?;
    let read_only = true;
    connection.deserialize_read_exact(MAIN_DB, database, database.len(), read_only)?;
    let mut query = connection.prepare("SELECT blob FROM Packages")?;
    for blob in query.query_map([], |row| row.get::<_, Vec<u8>>(0))? {
        visit(&blob?);
    }
    Ok(())
}

/// Reads a little-endian Berkeley DB hash database. The names that end in `_AT` are offsets.
mod berkeley {
    const MAGIC: usize = 0x0006_1561;
    const MAGIC_AT: usize = 12;
    const PAGE_SIZE_AT: usize = 20;

    const NEXT_PAGE_AT: usize = 16;
    const ENTRY_COUNT_AT: usize = 20;
    const OVERFLOW_LENGTH_AT: usize = 22;
    const PAGE_TYPE_AT: usize = 25;
    const PAGE_HEADER_BYTES: usize = 26;
    const HASH_PAGE_TYPES: [u8; 2] = [2, 13];

    /// An entry that starts with this byte only points to a chain of overflow pages.
    const OFF_PAGE: u8 = 3;
    const FIRST_OVERFLOW_PAGE_AT: usize = 4;

    fn u32_at(bytes: &[u8], offset: usize) -> Option<usize> {
        Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
    }

    fn u16_at(bytes: &[u8], offset: usize) -> Option<usize> {
        Some(u16::from_le_bytes(*bytes.get(offset..)?.first_chunk()?).into())
    }

    /// Entries fill a page from its end, so each one ends where the one before it starts.
    fn entry(page: &[u8], number: usize) -> Option<&[u8]> {
        let start = u16_at(page, PAGE_HEADER_BYTES + number * 2)?;
        let end = u16_at(page, PAGE_HEADER_BYTES + (number - 1) * 2)?;
        page.get(start..end)
    }

    /// Calls `visit` with every value. Returns None if the database is damaged.
    pub fn each_value(database: &[u8], visit: &mut impl FnMut(&[u8])) -> Option<()> {
        let page_size = u32_at(database, PAGE_SIZE_AT)?;
        if u32_at(database, MAGIC_AT)? != MAGIC || !(512..=65_536).contains(&page_size) {
            return None;
        }
        let pages: Vec<&[u8]> = database.chunks_exact(page_size).collect();
        // No page is in two chains, so this also ends a loop.
        let mut overflow_pages_left = pages.len();
        for page in &pages {
            if !HASH_PAGE_TYPES.contains(&page[PAGE_TYPE_AT]) {
                continue;
            }
            // Keys and values alternate.
            for number in (1..u16_at(page, ENTRY_COUNT_AT)?).step_by(2) {
                let value = entry(page, number)?;
                if value.first() != Some(&OFF_PAGE) {
                    visit(value.get(1..)?);
                    continue;
                }
                let mut blob = Vec::new();
                let mut next = u32_at(value, FIRST_OVERFLOW_PAGE_AT)?;
                while next != 0 {
                    overflow_pages_left = overflow_pages_left.checked_sub(1)?;
                    let overflow = pages.get(next)?;
                    let end = PAGE_HEADER_BYTES + u16_at(overflow, OVERFLOW_LENGTH_AT)?;
                    blob.extend_from_slice(overflow.get(PAGE_HEADER_BYTES..end)?);
                    next = u32_at(overflow, NEXT_PAGE_AT)?;
                }
                visit(&blob);
            }
        }
        Some(())
    }
}
