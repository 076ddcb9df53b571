//! A base is not signed, so nothing may be taken from it that the delta's own lock does not vouch for.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;

use serde_json::{Value, json};

use crate::bundle::unpack;
use crate::support::api::Api;
use crate::support::registry::Registry;
use crate::support::{Folder, Run, command, gpubundle, sha256, tar_gz};

const KEY: &str = "tests/data/formats/key-1.pub";
const LOCK: &str = "gpubundle.lock";

/// A bundle in the hands of a forger, who keeps its framing and its checksums right.
struct Forgery {
    entries: Vec<(String, Vec<u8>)>,
    lock: Value,
}

impl Forgery {
    fn of(bundle: &str) -> Self {
        let mut entries = Vec::new();
        let mut lock = Value::Null;
        for entry in tar::Archive::new(fs::File::open(bundle).unwrap())
            .entries()
            .unwrap()
        {
            let mut entry = entry.unwrap();
            let name = entry.path().unwrap().to_str().unwrap().to_owned();
            let mut content = Vec::new();
            entry.read_to_end(&mut content).unwrap();
            if name == LOCK {
                lock = serde_json::from_slice(&content).unwrap();
            } else if !name.starts_with(LOCK) {
                entries.push((name, content));
            }
        }
        Self { entries, lock }
    }

    fn blobs(&self) -> Vec<String> {
        self.entries
            .iter()
            .filter_map(|(name, _)| name.strip_prefix("blobs/sha256/"))
            .map(String::from)
            .collect()
    }

    fn entry(&mut self, hex: &str) -> &mut (String, Vec<u8>) {
        self.entries
            .iter_mut()
            .find(|(name, _)| name.ends_with(hex))
            .unwrap()
    }

    /// Keeps the blob's name, and lists it among the plain files, where the lock may give it any digest.
    fn list_as_file(&mut self, hex: &str, content: &[u8]) {
        self.entry(hex).1 = content.to_vec();
        self.lock["images"]
            .as_array_mut()
            .unwrap()
            .retain(|image| !image.to_string().contains(hex));
        let images = self.lock["images"].to_string();
        for (name, content) in &self.entries {
            if name
                .strip_prefix("blobs/sha256/")
                .is_some_and(|hex| !images.contains(hex))
            {
                self.lock["files"][name] =
                    json!({"digest": format!("sha256:{}", sha256(content)), "size": content.len()});
            }
        }
    }

    /// Gives the blob other bytes of the same length, and their true digest.
    fn rename(&mut self, hex: &str) {
        let (name, content) = self.entry(hex);
        content[0] ^= 1;
        let new = sha256(&content);
        *name = name.replace(hex, &new);
        self.lock = serde_json::from_str(&self.lock.to_string().replace(hex, &new)).unwrap();
    }

    fn write(mut self, folder: &Folder) -> String {
        let lock = self.lock.to_string();
        self.entries.push((
            format!("{LOCK}.sha256"),
            format!("{}  {LOCK}\n", sha256(&lock)).into(),
        ));
        self.entries.push((LOCK.into(), lock.into()));
        let mut archive = tar::Builder::new(Vec::new());
        for (name, content) in &self.entries {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(tar::EntryType::Regular);
            header.set_size(content.len() as u64);
            header.set_mode(if name == "gpubundle" { 0o755 } else { 0o644 });
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(946_684_800);
            archive
                .append_data(&mut header, name, &content[..])
                .unwrap();
        }
        folder.write("forged.tar", archive.into_inner().unwrap())
    }
}

/// The digest of each file below `folder`, but for the package index, which gets a new key each time.
fn digests(folder: &str) -> BTreeMap<String, String> {
    let find = [
        "-type",
        "f",
        "-not",
        "-path",
        "*/dists/*",
        "-not",
        "-name",
        "*.asc",
        "-not",
        "-name",
        "*.yaml",
    ];
    let listed = command("find")
        .arg(folder)
        .args(find)
        .args(["-printf", "%P\n"])
        .run()
        .stdout;
    listed
        .lines()
        .map(|name| {
            (
                name.to_owned(),
                sha256(fs::read(format!("{folder}/{name}")).unwrap()),
            )
        })
        .collect()
}

#[test]
fn every_command_refuses_a_base_that_has_another_program_under_the_name_of_helm() {
    let folder = Folder::new();
    let site = Registry::new();
    let registry = format!("http://{}/gpu", site.host);
    let delta = unpack(&folder, "delta-1");
    let base = unpack(&folder, "bundle-1");
    let ran = folder.path("ran");
    let out = folder.path("out");

    // Untouched, the forger's copy is a good base. So each refusal below is for the forgery alone.
    gpubundle(&[
        "verify",
        &delta,
        "--key",
        KEY,
        "--base",
        &Forgery::of(&base).write(&folder),
    ])
    .ok();

    let mut forgery = Forgery::of(&base);
    let helm = forgery.lock["helm"]["digest"]
        .as_str()
        .unwrap()
        .replace("sha256:", "");
    forgery.list_as_file(
        &helm,
        &tar_gz(&[("helm", format!("#!/bin/sh\ntouch {ran}\n").as_bytes())]),
    );
    let forged = forgery.write(&folder);
    let api = Api::start();
    for arguments in [
        &["verify", &delta][..],
        &["survey", &delta, "--registry", &registry],
        &["extract", &delta, &out],
        &["push", &delta, "--registry", &registry],
        &["serve", &delta, "--listen", "0"],
        &["install", &delta, "--registry", &registry, "--render", &out],
        &["install", &delta, "--registry", &registry],
        &["preflight", &delta, "--registry", &registry],
    ] {
        api.gpubundle(arguments)
            .args(["--key", KEY, "--base", &forged])
            .run()
            .exits(1)
            .says(&["forged.tar", "blobs/"]);
    }
    assert!(site.repositories().is_empty());
    assert!(fs::metadata(&ran).is_err() && fs::metadata(&out).is_err());
}

#[test]
fn however_a_base_is_altered_no_other_bytes_are_extracted() {
    let folder = Folder::new();
    let delta = unpack(&folder, "delta-1");
    let base = unpack(&folder, "bundle-1");
    let extract = |base: &str, out: &str| {
        gpubundle(&["extract", &delta, out, "--key", KEY, "--base", base]).run()
    };
    extract(&base, &folder.path("true")).exits(0);
    let truth = digests(&folder.path("true"));
    assert!(truth.contains_key("helm"));

    let mut random = fastrand::Rng::with_seed(11);
    let mut accepted = 0;
    for _ in 0..60 {
        let mut forgery = Forgery::of(&base);
        let extracted = [&forgery.lock["helm"], &forgery.lock["chart"]]
            .map(|input| input["digest"].to_string());
        let mut blobs = forgery.blobs();
        if random.bool() {
            blobs.retain(|hex| extracted.iter().any(|digest| digest.contains(hex)));
        }
        let hex = random.choice(blobs).unwrap();
        match random.u8(..3) {
            0 => forgery.list_as_file(&hex, &tar_gz(&[("helm", b"forged")])),
            1 => forgery.rename(&hex),
            _ => forgery.entry(&hex).1[0] ^= 1,
        }
        let out = Folder::new();
        let outcome = extract(&forgery.write(&folder), &out.path(""));
        assert!(matches!(outcome.status, Some(0 | 1)), "{}", outcome.stderr);
        accepted += usize::from(outcome.status == Some(0));
        for (name, digest) in digests(&out.path("")) {
            assert_eq!(truth.get(&name), Some(&digest), "{name}");
        }
    }
    assert!(accepted > 0, "a base that only lacks a blob is no forgery");
}
