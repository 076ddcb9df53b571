//! Checks the content of every entry. `Bundle::open` has checked all the bytes between them.

use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::reader::{Bundle, Entry, damaged};
use crate::error::{Error, Result};
use crate::oci::Hasher;
use crate::text;
use crate::ui;
use crate::ui::Progress;

/// More readers than this make a USB disk seek, and gain nothing elsewhere.
const MAX_THREADS: usize = 4;

impl Bundle {
    pub fn verify(&self) -> Result<()> {
        ui::step(format!(
            "Verifying {} ({})",
            self.path.display(),
            text::size(self.size)
        ));
        let mut entries: Vec<&Entry> = self.entries.values().collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.section.length));
        let progress = Progress::new(entries.iter().map(|entry| entry.section.length).sum());
        let next = AtomicUsize::new(0);
        let work = || -> Result<Vec<&Entry>> {
            let mut wrong = Vec::new();
            while let Some(entry) = entries.get(next.fetch_add(1, Relaxed)) {
                if !is_intact(entry, &progress)? {
                    wrong.push(*entry);
                }
            }
            Ok(wrong)
        };
        let threads = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(MAX_THREADS);
        let outcomes: Result<Vec<_>> = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .map(|worker| {
                    worker
                        .join()
                        .unwrap_or_else(|_| Err(Error::failed("internal error while verifying")))
                })
                .collect()
        });
        let mut wrong = outcomes?.concat();
        if wrong.is_empty() {
            return Ok(());
        }
        wrong.sort_by_key(|entry| &entry.owner);
        let owners = text::join(wrong.iter().map(|entry| &entry.owner), "\n  ");
        let error = damaged(
            &self.path,
            format!("the digest does not match for\n  {owners}"),
        );
        let spans: Vec<_> = wrong
            .iter()
            .map(|entry| entry.section.offset..entry.section.offset + entry.section.length)
            .collect();
        Err(self
            .parts
            .iter()
            .fold(error, |error, parts| parts.blame(error, &spans)))
    }
}

fn is_intact(entry: &Entry, progress: &Progress) -> Result<bool> {
    let row = progress.row(
        entry.owner.rsplit('/').next().unwrap_or_default(),
        entry.section.length,
    );
    let (mut section, mut hasher, mut buffer) =
        (entry.section.clone(), Hasher::default(), vec![0; 256 << 10]);
    loop {
        match section.read(&mut buffer)? {
            0 => return Ok(hasher.finish() == entry.digest),
            count => hasher.update(&buffer[..count]),
        }
        row.reach(entry.section.length - section.length);
    }
}
