use std::collections::BTreeSet;
use std::process::Command;

use super::*;
use crate::catalog::Arch;

fn root() -> Arc<Url> {
    Arc::new("http://127.0.0.1/".parse().unwrap())
}

/// Each line is `NAME VERSION[; Field: value]...`.
fn stanzas(lines: &str) -> String {
    let stanza = |line: &str| {
        let (title, fields) = line.trim().split_once("; ").unwrap_or((line.trim(), ""));
        let (name, version) = title.split_once(' ').unwrap();
        let file = format!("Filename: x\nSize: 1\nSHA256: {}", Digest::of(line).hex());
        format!(
            "Package: {name}\nVersion: {version}\nArchitecture: all\nStatus: install ok installed\n{file}\n{}\n\n",
            fields.replace("; ", "\n")
        )
    };
    lines.lines().map(stanza).collect()
}

fn index(text: &[u8]) -> Result<Index> {
    let mut packages = Vec::new();
    deb::offered(text, &root(), Arch::Amd64, &mut packages)
        .map(|()| Index::new(PackageManager::Apt, packages))
}

fn solve(offered: &str, installed: &str) -> Result<String> {
    let (offered, installed) = (
        index(stanzas(offered).as_bytes())?,
        deb::installed(stanzas(installed).as_bytes(), Arch::Amd64)?,
    );
    Ok(text::join(
        closure(
            &[Dependency::name("a")],
            &offered,
            &Index::new(PackageManager::Apt, installed),
        )?,
        ", ",
    ))
}

#[test]
fn relations_are_honoured() {
    for (offered, installed, expected) in [
        ("a 1; Depends: b | c\nb 1\nc 1", "c 1", "a 1"),
        (
            "a 1; Depends: b | c\nb 1; Depends: absent\nc 1",
            "",
            "a 1, c 1",
        ),
        (
            "a 1; Pre-Depends: v (>= 2)\nb 1; Provides: v\nc 1; Provides: v (= 2)",
            "",
            "a 1, c 1",
        ),
        (
            "a 1; Depends: b (>= 1.0)\nb 1.0~rc1\nb 1:0.1",
            "b 1.0~rc1",
            "a 1, b 1:0.1",
        ),
        ("a 1; Depends: b:any (>= 1)\nb 9", "b 1", "a 1"),
        (
            "a 1; Depends: b (>= 2)\nb 2\nb-dev 2; Depends: b (= 2)",
            "b 1\nb-dev 1; Depends: b (= 1)",
            "a 1, b 2, b-dev 2",
        ),
        ("a 1; Breaks: b (<< 2)\nb 2", "b 1", "a 1, b 2"),
        (
            "a 1; Depends: b, c | d\nb 1; Conflicts: c\nc 1\nd 1",
            "",
            "a 1, b 1, d 1",
        ),
        ("a 1; Depends: b\nb 1; Depends: a", "", "a 1, b 1"),
    ] {
        assert_eq!(solve(offered, installed).unwrap(), expected, "{offered}");
    }
}

#[test]
fn a_random_closure_is_complete_or_refused() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut solved = 0;
    for _ in 0..300 {
        let mut atom = || {
            format!(
                "{} ({} {})",
                random.char('a'..='h'),
                random.choice(["<<", "=", ">=", ">=", ">="]).unwrap(),
                random.u8(1..3)
            )
        };
        let lines: Vec<_> = ('a'..='g')
            .flat_map(|name| [1, 2].map(|version| (name, version)))
            .map(|(name, version)| {
                format!(
                    "{name} {version}; Depends: {} | {}, {}",
                    atom(),
                    atom(),
                    atom()
                )
            })
            .collect();
        let (offered, nothing) = (
            index(stanzas(&lines.join("\n")).as_bytes()).unwrap(),
            Index::new(PackageManager::Apt, Vec::new()),
        );
        if let Ok(found) = closure(&[Dependency::name("a")], &offered, &nothing) {
            solved += 1;
            let system = Index::new(
                PackageManager::Apt,
                found.iter().copied().cloned().collect(),
            );
            let needs: Vec<_> = found
                .iter()
                .flat_map(|package| Dependency::list(&package.requires, PackageManager::Apt))
                .collect();
            assert!(closure(&needs, &nothing, &system).is_ok(), "{lines:?}");
        }
    }
    assert!(solved > 50, "{solved}");
}

#[test]
fn damaged_indexes_never_panic() {
    let apt = stanzas("a 1; Depends: b (>= 1:2~3) | c:any\nb 2; Provides: c (= 1)");
    let package = format!(
        r#"<package><name>a</name><arch>noarch</arch><version epoch="1" ver="2" rel="3"/><checksum>{}</checksum><size package="1"/><location href="x"/>
        <rpm:requires><rpm:entry name="(b &gt;= 1 if (c or perl(x)) else (d with e))"/><rpm:entry name="a" flags="GE" ver="1"/></rpm:requires></package>"#,
        Digest::of("").hex()
    );
    let mut random = fastrand::Rng::with_seed(8);
    for (manager, sample) in [
        (PackageManager::Apt, apt),
        (
            PackageManager::Dnf,
            format!("<metadata>{package}</metadata>"),
        ),
    ] {
        let read = |bytes: &[u8]| {
            let mut packages = Vec::new();
            let parse = if manager == PackageManager::Apt {
                deb::offered
            } else {
                rpm::primary::offered
            };
            parse(bytes, &root(), Arch::Amd64, &mut packages)?;
            let (offered, nothing) = (
                Index::new(manager, packages),
                Index::new(manager, Vec::new()),
            );
            drop(closure(&[Dependency::name("a")], &offered, &nothing));
            Ok::<_, Error>(offered.packages.len())
        };
        assert!(read(sample.as_bytes()).unwrap() > 0);
        for _ in 0..1500 {
            let mut bytes = sample.clone().into_bytes();
            for _ in 0..random.u8(1..4) {
                let place = random.usize(..bytes.len());
                bytes[place] = random.choice(*b" \n():|,<>\"=-\xe9\0").unwrap();
            }
            drop(read(&bytes));
            drop(rpm::database::installed(bytes, Arch::Amd64));
        }
    }
}

#[test]
fn an_index_past_its_limits_is_refused() {
    assert!(
        index(&vec![b'x'; 5 << 20])
            .err()
            .unwrap()
            .message
            .contains("limit of 4 MiB")
    );
    let bomb = zstd::encode_all(&vec![b'\n'; 8 << 20][..], 1)
        .unwrap()
        .repeat(70);
    let refusal = std::io::copy(
        &mut unpacked(&bomb[..], PackageManager::Apt).unwrap(),
        &mut std::io::sink(),
    )
    .unwrap_err();
    assert!(refusal.to_string().contains("limit of 512.00 MiB"));
}

/// GPUBUNDLE_TEST_APT_INDEX names a real `Packages` file. GPUBUNDLE_APT_PACKAGES sets how many packages are compared.
#[test]
#[ignore = "needs apt and a real index"]
fn closures_agree_with_apt_on_a_real_index() {
    let list = std::env::var("GPUBUNDLE_TEST_APT_INDEX").unwrap();
    let (folder, text) = (
        tempfile::tempdir().unwrap(),
        std::fs::read_to_string(&list).unwrap(),
    );
    let (offered, home) = (index(text.as_bytes()).unwrap(), folder.path().display());
    assert!(offered.packages.len() > 5000);

    // Installed: a minimal system, as in a container image.
    let required: Vec<_> = offered
        .packages
        .iter()
        .filter(|package| package.rank == 0)
        .map(|package| Dependency::name(&package.name))
        .collect();
    let nothing = Index::new(PackageManager::Apt, Vec::new());
    let base: BTreeSet<_> = closure(&required, &offered, &nothing)
        .unwrap()
        .iter()
        .map(|package| format!("Package: {}", package.name))
        .collect();
    let status: String = text
        .split("\n\n")
        .filter(|stanza| stanza.lines().any(|line| base.contains(line)))
        .map(|stanza| format!("{stanza}\nStatus: install ok installed\n\n"))
        .collect();
    let installed = Index::new(
        PackageManager::Apt,
        deb::installed(status.as_bytes(), Arch::Amd64).unwrap(),
    );
    let settings =
        format!("Dir \"{home}\"; APT::Sandbox::User \"root\"; APT::Install-Recommends \"false\";");
    let source = format!("deb [trusted=yes] file:{home}/archive ./");
    for (name, content) in [
        ("archive/Packages", &*text),
        ("var/lib/dpkg/status", &status),
        ("var/lib/apt/lists/partial/x", ""),
        ("var/cache/apt/archives/partial/x", ""),
        ("etc/apt/sources.list", &source),
        ("apt.conf", &settings),
    ] {
        crate::files::write(&folder.path().join(name), content).unwrap();
    }
    let apt = |arguments: &[&str]| {
        Command::new("apt-get")
            .env("APT_CONFIG", folder.path().join("apt.conf"))
            .args(arguments)
            .output()
            .unwrap()
    };
    assert!(apt(&["update"]).status.success());

    let mut random = fastrand::Rng::with_seed(9);
    let count = std::env::var("GPUBUNDLE_APT_PACKAGES").map_or(40, |count| count.parse().unwrap());
    let names: Vec<&str> = (0..count)
        .map(|_| &*offered.packages[random.usize(..offered.packages.len())].name)
        .collect();
    let difference = |name: &&str| {
        let answer =
            String::from_utf8(apt(&["install", "--print-uris", "-qq", name]).stdout).unwrap();
        let theirs: BTreeSet<_> = answer
            .lines()
            .filter_map(|line| line.split(' ').nth(1)?.split('_').next())
            .collect();
        let ours: BTreeSet<_> = closure(&[Dependency::name(name)], &offered, &installed)
            .unwrap_or_default()
            .iter()
            .map(|package| &*package.name)
            .collect();
        // Two empty answers would agree without showing anything.
        (ours != theirs || ours.is_empty()).then(|| {
            format!(
                "{name}: only ours {:?}, only apt's {:?}",
                &ours - &theirs,
                &theirs - &ours
            )
        })
    };
    let differing: Vec<String> = names.iter().filter_map(difference).collect();
    println!(
        "{} of {count} agree\n{}",
        count - differing.len(),
        differing.join("\n")
    );
    assert!(differing.len() <= count / 20, "{differing:#?}");
}
