//! Whatever is done to an index, it is refused or it can be searched.

use std::io::{BufReader, Read};

use super::*;
use crate::catalog::Arch;
use crate::error::Result;
use crate::testing::fuzz;

const SUM: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

fn read(manager: PackageManager, source: impl Read) -> Result<PackageIndex> {
    let root = Arc::new("http://127.0.0.1/".parse().unwrap());
    let mut packages = Vec::new();
    match manager {
        PackageManager::Apt => {
            deb::read_list(BufReader::new(source), &root, Arch::Amd64, &mut packages)?
        }
        PackageManager::Dnf => {
            rpm::primary::read_list(BufReader::new(source), &root, Arch::Amd64, &mut packages)?
        }
    }
    Ok(PackageIndex::new(manager, packages))
}

fn search(manager: PackageManager, good: &str) {
    fuzz::run(1500, |random| {
        let Ok(index) = read(manager, &fuzz::bytes(random, good.as_bytes())[..]) else {
            return false;
        };
        for package in index.packages() {
            assert!(!package.file_name(manager).contains('/'));
            index.versions(&package.name);
            kernels::kernel_of_image(package);
        }
        closure(
            &[Dependency::name("a")],
            &index,
            &PackageIndex::empty(manager),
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
    let for_apt = "it is not a valid package list: an entry passes the limit of 4 MiB";
    let for_dnf =
        "it is not a valid primary index: an entry passes the limit of 16 MiB or 32 levels";
    for (manager, start, expected) in [
        (PackageManager::Apt, "Package: ", for_apt),
        (PackageManager::Dnf, "<metadata><package><name>", for_dnf),
        (PackageManager::Dnf, "<metadata a=\"", for_dnf),
    ] {
        let endless = start.as_bytes().chain(std::io::repeat(b'a'));
        assert_eq!(read(manager, endless).err().unwrap().message, expected);
    }
    let nested = format!("<metadata>{}", "<a>".repeat(100_000));
    let error = read(PackageManager::Dnf, nested.as_bytes()).err().unwrap();
    assert_eq!(error.message, for_dnf);
}
