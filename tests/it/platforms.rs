//! Whole indexes, upstream's signatures, and several architectures.

use std::fs;

use serde_json::{Value, json};

use crate::apt::{Apt, status};
use crate::support::archive::Archive;
use crate::support::registry::Registry;
use crate::support::world::{DRIVER, World, skopeo};
use crate::support::{
    Folder, Run, arm64_installer, command, cosign, gpubundle, serve, tar_gz, text,
};

const AT_SITE: &str = "gpu/driver:565.57.01-ubuntu22.04";

fn with_index() -> (World, String) {
    let world = World::new();
    let layers = ["unknown", "arm64", "amd64"].map(|arch| (arch, tar_gz(&[(arch, b"")])));
    let digest = world.upstream.put_index(
        DRIVER,
        &[0, 1, 2]
            .map(|n| (layers[n].0, [&layers[n].1[..]]))
            .each_ref()
            .map(|(arch, layer)| (*arch, &layer[..])),
    );
    (world, digest)
}

/// Copies every platform, which checks every byte, and names them.
fn platforms(host: &str, name: &str) -> Vec<String> {
    let (copy, source) = (Folder::new(), format!("docker://{host}/{name}"));
    skopeo(&[
        "copy",
        "--all",
        "--src-tls-verify=false",
        &source,
        &format!("dir:{}", copy.path("")),
    ])
    .ok();
    let index: Value = serde_json::from_str(&text(copy.path("manifest.json"))).unwrap();
    index["manifests"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["platform"]["architecture"].as_str().unwrap().into())
        .collect()
}

fn is_made_again(world: &mut World, flags: &[&str]) {
    let first = fs::read(world.bundle()).unwrap();
    world.unset("--profile");
    world.unset("--apt-source");
    world
        .pack()
        .args(["--locked", "bundle.tar.lock"])
        .args(flags)
        .ok();
    assert!(fs::read(world.bundle()).unwrap() == first);
}

#[test]
fn all_platforms_keeps_upstreams_digest() {
    let ((mut world, digest), site) = (with_index(), Registry::new());
    world.pack().arg("--all-platforms").ok();
    world.push(&site).ok();
    assert_eq!(site.digest(AT_SITE), Some(digest));
    assert_eq!(
        platforms(&site.host, AT_SITE),
        ["unknown", "arm64", "amd64"]
    );
    is_made_again(&mut world, &[]);
}

/// Signs `image` in the older format, or as a referrer, as `format_flag` says.
fn sign(keys: &Folder, image: &str, format_flag: &str) {
    cosign(keys, &["sign", "-y", "--key", "cosign.key", image])
        .args([
            "--use-signing-config=false",
            "--tlog-upload=false",
            format_flag,
        ])
        .ok();
}

#[test]
fn cosign_verifies_upstreams_signatures_at_the_site_in_both_of_its_formats() {
    let ((mut world, digest), site) = (with_index(), Registry::new());
    let keys = Folder::new();
    cosign(&keys, &["generate-key-pair"]).ok();
    let toolkit = "container-toolkit:v1.17.8-ubuntu20.04";
    let toolkit_digest = world
        .upstream
        .digest(&format!("nvidia/k8s/{toolkit}"))
        .unwrap();
    let signed = [
        (format!("nvidia/driver@{digest}"), AT_SITE.to_owned(), false),
        (
            format!("nvidia/k8s/container-toolkit@{toolkit_digest}"),
            format!("gpu/{toolkit}"),
            true,
        ),
    ];
    for (name, _, as_referrer) in &signed {
        let image = format!("{}/{name}", world.upstream.host);
        sign(&keys, &image, &format!("--new-bundle-format={as_referrer}"));
    }
    keys.write("sbom.json", "{}");
    let oras = |arguments: &[&str]| {
        command("oras")
            .current_dir(keys.path(""))
            .args(arguments)
            .arg("--plain-http")
            .ok()
    };
    oras(&[
        "attach",
        "--artifact-type",
        "example/sbom",
        &format!("{}/{DRIVER}", world.upstream.host),
        "sbom.json",
    ]);

    world
        .pack()
        .arg("--with-signatures")
        .ok()
        .says(&["k8s-driver-manager:v0.7.0 has no signature"]);
    world.push(&site).ok();
    world.push(&site).ok().says(&["Pushing 0 images"]);
    let (_server, served) = serve(&[&world.bundle()]);
    for host in [&site.host, &served] {
        for (_, name, as_referrer) in &signed {
            let flags = [
                "--insecure-ignore-tlog",
                &format!("--new-bundle-format={as_referrer}"),
            ];
            cosign(
                &keys,
                &["verify", "--key", "cosign.pub", &format!("{host}/{name}")],
            )
            .args(flags)
            .ok();
        }
        oras(&["discover", &format!("{host}/{AT_SITE}")]).says(&["example/sbom"]);
    }
    is_made_again(&mut world, &[]);

    // From a registry that has the referrers API, the same comes.
    let lock = text(world.folder.path("bundle.tar.lock"));
    world.set("-o", "second.tar");
    world
        .pack_from(&format!("http://{served}"))
        .args([
            "--profile",
            "h20",
            "--with-signatures",
            "--apt-source",
            crate::support::world::APT_SOURCE,
        ])
        .ok();
    assert_eq!(text(world.folder.path("second.tar.lock")), lock);
}

/// Upstream has every image and an archive for amd64 and arm64. Only the arm64 driver image lacks libelf1.
fn with_two_architectures() -> (World, Archive) {
    let mut world = World::empty();
    let archive = Archive::new();
    for (arch, suite, lines) in [
        ("amd64", "jammy", "kernel 6.8.0-40-generic\n"),
        (
            "arm64",
            "jammy-updates",
            "kernel 6.8.0-40-generic\nkernel 6.8.0-41-generic-64k\nlibelf1 0.186\n",
        ),
    ] {
        archive
            .script(&["ubuntu", suite])
            .env("ARCHIVE_ARCH", arch)
            .feed(lines)
            .exits(0);
    }
    let keyring = fs::read(archive.keyring()).unwrap();
    let root = |arch: &str, installed: &[&str]| {
        tar_gz(&[
            (
                "var/lib/dpkg/status",
                status(installed).replace("amd64", arch).as_bytes(),
            ),
            ("etc/apt/trusted.gpg.d/a.gpg", &keyring),
        ])
    };
    let (amd64, arm64) = (
        root("amd64", &["libc6 2.35", "libelf1 0.186"]),
        root("arm64", &["libc6 2.35"]),
    );
    for image in gpubundle(&["images", "--profile", "h20"])
        .ok()
        .stdout
        .lines()
    {
        world.upstream.put_index(
            image.split_once('/').unwrap().1,
            &[
                ("s390x", &[b"never fetched"]),
                ("arm64", &[&arm64]),
                ("amd64", &[&amd64]),
            ],
        );
    }
    world.unset("--apt-source");
    world.set("--apt-mirror", &archive.url());
    world.set("--apt-snapshot", "none");
    (world, archive)
}

fn assert_packages_are_served_by_architecture(world: &World) {
    let (_server, host) = serve(&[&world.bundle()]);
    for (arch, has_libelf) in [("amd64", 100), ("arm64", 0)] {
        let apt = Apt::new(
            &[],
            &format!("deb [trusted=yes] http://{host}/packages jammy main\n"),
        );
        let get = |arguments: &[&str]| {
            apt.get(
                &[
                    &[
                        "-o",
                        &format!("APT::Architecture={arch}"),
                        "-o",
                        &format!("APT::Architectures={arch}"),
                    ],
                    arguments,
                ]
                .concat(),
            )
        };
        get(&["update", "-o", "APT::Update::Error-Mode=persistent"]).exits(0);
        get(&["download", "--print-uris", "linux-headers-6.8.0-40-generic"])
            .exits(0)
            .says(&[&format!("_{arch}.deb")]);
        get(&["download", "libelf1"]).exits(has_libelf);
    }
}

#[test]
fn one_bundle_serves_a_cluster_of_two_architectures() {
    let (mut world, _archive) = with_two_architectures();
    let site = Registry::new();
    let flags = [
        "--arch",
        "amd64",
        "--arch",
        "arm64",
        "--kernel",
        "6.8.0-40-generic",
        "--kernel",
        "6.8.0-41-generic-64k",
    ];
    let installer = ["--installer", &arm64_installer(&world.folder)];
    world
        .pack()
        .args(flags)
        .run()
        .exits(2)
        .says(&["linux/arm64 with `--installer"]);
    world
        .pack()
        .args(flags)
        .args(installer)
        .args(["--kernel", "6.8.0-1-generic"])
        .run()
        .exits(1)
        .says(&["6.8.0-1-generic"]);
    let lock = world
        .pack()
        .args(flags)
        .args(installer)
        .arg("--json")
        .ok()
        .says(&["GB122"])
        .json()["lock"]
        .take();
    let kernels: Vec<_> = lock["targets"]
        .as_array()
        .unwrap()
        .iter()
        .map(|target| &target["kernels"])
        .collect();
    assert_eq!(
        kernels,
        [
            &json!(["6.8.0-40-generic"]),
            &json!(["6.8.0-40-generic", "6.8.0-41-generic-64k"])
        ]
    );

    world.push(&site).ok();
    for image in lock["images"].as_array().unwrap().iter().filter(|image| {
        image["used_by"] == json!(["driver"])
            || image["role"] == "packages"
            || image["role"] == "agent"
    }) {
        let name = image["reference"]
            .as_str()
            .unwrap()
            .rsplit('/')
            .next()
            .unwrap();
        assert_eq!(
            platforms(&site.host, &format!("gpu/{name}")),
            ["amd64", "arm64"]
        );
    }
    assert_packages_are_served_by_architecture(&world);
    world.render().ok();
    is_made_again(&mut world, &installer);
}
