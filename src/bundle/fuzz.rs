//! Whatever is done to a bundle or a lock, it is refused or it can be used.

use std::io::Read;
use std::path::Path;

use super::layout;
use super::layout::{BLOCK, TRAILER};
use super::{Bundle, LockSource};
use crate::files::range::FileRange;
use crate::format::Lock;
use crate::packages::openpgp::SigningKey;
use crate::report::{contents, diff, html, sbom};
use crate::testing::fuzz;

fn sample(name: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(
        std::fs::File::open(format!("tests/data/formats/{name}.tar.gz")).unwrap(),
    )
    .read_to_end(&mut bytes)
    .unwrap();
    bytes
}

fn read(bytes: &[u8]) -> crate::error::Result<Bundle> {
    Bundle::read(
        &FileRange::temporary(bytes).unwrap(),
        Path::new("sample.tar"),
        None,
        &mut (0..0),
    )
}

#[test]
fn fuzz_the_reader() {
    let (good, lock) = (
        sample("delta-1"),
        read(&sample("delta-1")).unwrap().lock_bytes,
    );
    let headers: Vec<_> = (0..good.len())
        .step_by(BLOCK as usize)
        .filter(|place| good[place + 257..].starts_with(b"ustar"))
        .collect();
    fuzz::run(300, |random| {
        let mut bytes = if random.bool() {
            fuzz::bytes(random, &good)
        } else {
            good.clone()
        };
        // A header that is valid in itself gets further than noise does.
        if let Some(place) = random
            .choice(&headers)
            .filter(|place| random.bool() && *place + 512 <= bytes.len())
        {
            let name = random
                .choice([
                    layout::LOCK,
                    layout::SIGNATURE,
                    "gpubundle.lock.sha256",
                    "a",
                ])
                .unwrap();
            let size = random
                .choice([0, 1, 512, good.len() as u64, 1 << 33, u64::MAX])
                .unwrap();
            bytes[*place..place + 512]
                .copy_from_slice(layout::header(name, size, false).unwrap().as_bytes());
        }
        read(&bytes)
            .inspect(|bundle| assert_eq!(bundle.lock_bytes, lock))
            .is_ok()
    });
}

#[test]
fn fuzz_the_lock() {
    let (good, key) = (sample("delta-1"), SigningKey::generate().unwrap());
    let original = read(&good).unwrap();
    let contents_end = (original.lock_end
        - layout::self_checked(layout::LOCK, &original.lock_bytes)
            .unwrap()
            .len() as u64) as usize;
    let tree = serde_json::from_slice(&original.lock_bytes).unwrap();
    fuzz::run(150, |random| {
        let bytes = if random.u8(..4) == 0 {
            fuzz::bytes(random, &original.lock_bytes)
        } else {
            fuzz::tree(random, &tree).to_string().into()
        };
        let Ok(lock) = Lock::parse(&bytes) else {
            return false;
        };
        drop((
            contents::text(&lock),
            diff::between(&original.lock, &lock),
            lock.package_index(&key),
            lock.index(),
        ));
        let bundle = read(
            &[
                &good[..contents_end],
                &layout::self_checked(layout::LOCK, &bytes).unwrap(),
                &TRAILER,
            ]
            .concat(),
        )
        .ok();
        drop(bundle.as_ref().map(Bundle::package_pool));
        let described = LockSource {
            name: String::new(),
            digest: lock.helm.content.digest,
            lock,
            bundle,
        };
        drop(sbom::document(&described));
        assert!(!html::page(&described).contains("<<"));
        true
    });
}

#[test]
fn a_lock_past_its_limits_is_refused() {
    let tree: serde_json::Value =
        serde_json::from_slice(&read(&sample("bundle-1")).unwrap().lock_bytes).unwrap();
    for (place, value, expected) in [
        (
            "/images/0/layers/0/size",
            serde_json::json!(u64::MAX),
            "1 TiB",
        ),
        ("/targets", serde_json::json!([]), "targets"),
        ("/repositories/0/folder", "../a".into(), "../a"),
        ("/repositories/0/packages/files/0/file", "a/b".into(), "a/b"),
    ] {
        let mut tree = tree.clone();
        *tree.pointer_mut(place).unwrap() = value;
        assert!(
            Lock::parse(tree.to_string().as_bytes())
                .unwrap_err()
                .message
                .contains(expected),
            "{place}"
        );
    }
    let nested = tree.to_string().replacen(
        "\"values\":{",
        &format!(
            "\"values\":{{\"a\":{}{},",
            "[".repeat(100_000),
            "]".repeat(100_000)
        ),
        1,
    );
    assert!(
        Lock::parse(nested.as_bytes())
            .unwrap_err()
            .message
            .contains("recursion limit")
    );
}
