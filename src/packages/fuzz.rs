//! Whatever is done to an index, it is refused or it can be searched.

use std::io::{BufReader, Read};

use super::*;
use crate::catalog::Arch;
use crate::testing::fuzz;

const SUM: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

fn read(manager: PackageManager, source: impl Read) -> Result<Index> {
    let (root, mut packages) = (Arc::new("http://127.0.0.1/".parse().unwrap()), Vec::new());
    match manager {
        PackageManager::Apt => {
            deb::offered(BufReader::new(source), &root, Arch::Amd64, &mut packages)?
        }
        PackageManager::Dnf => {
            rpm::primary::offered(BufReader::new(source), &root, Arch::Amd64, &mut packages)?
        }
    }
    Ok(Index::new(manager, packages))
}

fn search(manager: PackageManager, good: &str) {
    fuzz::run(1500, |random| {
        let Ok(index) = read(manager, &fuzz::bytes(random, good.as_bytes())[..]) else {
            return false;
        };
        for package in &index.packages {
            assert!(!package.file_name(manager).contains('/'));
            drop((
                index.versions(&package.name),
                kernels::kernel_of(package, false),
            ));
        }
        closure(
            &[Dependency::name("a")],
            &index,
            &Index::new(manager, Vec::new()),
        )
        .is_ok()
    });
}

#[test]
fn fuzz_apt_indexes() {
    let stanza = |fields: &str| {
        format!(
            "Package: {fields}\nArchitecture: amd64\nFilename: pool/x.deb\nSize: 1\nSHA256: {SUM}\n\n"
        )
    };
    let packages = [
        "a\nVersion: 1:2.0~rc1-1\nDepends: b:any (>= 1.0) | c,\n v (= 2)\nBreaks: c (<< 3)",
        "b\nVersion: 1.0-1ubuntu2\nProvides: v (= 2)\nPriority: required",
        "b\nVersion: 1.0-1ubuntu10\nProvides: v (= 2)\nPre-Depends: linux-image-6.8.0-40-generic",
        "linux-image-6.8.0-40-generic\nVersion: 6.8.0-40.40",
    ];
    search(PackageManager::Apt, &packages.map(stanza).concat());
}

#[test]
fn fuzz_dnf_indexes() {
    let element = |(name, version, requires): (&str, &str, &str)| {
        let version = format!(r#"epoch="0" ver="{version}" rel="1.el9""#);
        format!(
            r#"<package><name>{name}</name><arch>x86_64</arch><version {version}/><checksum>{SUM}</checksum><size package="1"/><location href="x.rpm"/>
            <format><rpm:provides><rpm:entry name="{name}" flags="EQ" {version}/></rpm:provides><rpm:requires><rpm:entry name={requires}/></rpm:requires><file>/bin/{name}</file></format></package>"#
        )
    };
    let packages = [
        (
            "a",
            "1",
            r#""((b &gt;= 1.0 with b &lt; 3) or (c if d else e))""#,
        ),
        ("b", "2.0^1", r#""/bin/a""#),
        ("b", "1~1", r#""a" flags="GE" ver="1""#),
    ];
    search(
        PackageManager::Dnf,
        &rpm::primary::document(&packages.map(element)),
    );
}

#[test]
fn an_entry_that_never_ends_is_refused() {
    for (manager, start) in [
        (PackageManager::Apt, "Package: "),
        (PackageManager::Dnf, "<metadata><package><name>"),
        (PackageManager::Dnf, "<metadata a=\""),
    ] {
        let error = read(manager, start.as_bytes().chain(std::io::repeat(b'a')))
            .err()
            .unwrap();
        assert!(error.message.contains("limit"), "{error}");
    }
    let nested = format!("<metadata>{}", "<a>".repeat(100_000));
    assert!(
        read(PackageManager::Dnf, nested.as_bytes())
            .err()
            .unwrap()
            .message
            .contains("limit")
    );
}
