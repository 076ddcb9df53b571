//! Edits a bundle, to make one that `pack` would not.

use std::fs;
use std::io::Read;

use serde_json::{Value, json};

use super::{Folder, sha256};

const LOCK: &str = "gpubundle.lock";
/// Format 2 has these fields of format 1 under `gpu_operator`.
const OPERATOR_FIELDS: [&str; 6] = [
    "chart",
    "values",
    "driver",
    "test_image",
    "dev_links",
    "apt_sources",
];

/// A bundle in the hands of a forger, who keeps its framing and its checksums right.
pub struct Forgery {
    pub entries: Vec<(String, Vec<u8>)>,
    pub lock: Value,
}

impl Forgery {
    pub fn of(bundle: &str) -> Self {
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

    pub fn blobs(&self) -> Vec<String> {
        self.entries
            .iter()
            .filter_map(|(name, _)| name.strip_prefix("blobs/sha256/"))
            .map(String::from)
            .collect()
    }

    pub fn entry(&mut self, hex: &str) -> &mut (String, Vec<u8>) {
        self.entries
            .iter_mut()
            .find(|(name, _)| name.ends_with(hex))
            .unwrap()
    }

    /// Keeps the blob's name, and lists it among the plain files, where the lock may give it any digest.
    pub fn list_as_file(&mut self, hex: &str, content: &[u8]) {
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
    pub fn rename(&mut self, hex: &str) {
        let (name, content) = self.entry(hex);
        content[0] ^= 1;
        let new = sha256(&content);
        *name = name.replace(hex, &new);
        self.lock = serde_json::from_str(&self.lock.to_string().replace(hex, &new)).unwrap();
    }

    /// Adds a blob, and returns its descriptor.
    fn add_blob(&mut self, media_type: &Value, content: &[u8]) -> Value {
        let hex = sha256(content);
        self.entries
            .push((format!("blobs/sha256/{hex}"), content.to_vec()));
        json!({"mediaType": media_type, "digest": format!("sha256:{hex}"), "size": content.len()})
    }

    /// Adds a chart as the GPU Operator's is stored, and returns its layer.
    fn add_chart_image(&mut self, name: &str, chart: &[u8]) -> Value {
        let images = self.lock["images"].as_array().unwrap();
        let mut image = images
            .iter()
            .find(|image| image["role"] == "chart")
            .unwrap()
            .clone();
        let layer = self.add_blob(&image["layers"][0]["mediaType"], chart);
        let media_type = &image["manifest"]["mediaType"];
        let manifest = json!({"schemaVersion": 2, "mediaType": media_type, "config": image["config"], "layers": [layer]});
        image["manifest"] = self.add_blob(media_type, manifest.to_string().as_bytes());
        image["layers"] = json!([layer]);
        image["reference"] = format!("gpubundle.invalid/{name}-chart:1.0.0").into();
        self.lock["images"].as_array_mut().unwrap().push(image);
        layer
    }

    /// Makes this a bundle of format 2, with one more component.
    pub fn add_component(&mut self, name: &str, kind: &str, chart: &[u8], settings: Value) {
        let layer = self.add_chart_image(name, chart);
        let fields = self.lock.as_object_mut().unwrap();
        let mut operator = json!({"version": fields.remove("operator"), "features": fields.remove("usage").unwrap_or(json!({}))});
        for key in OPERATOR_FIELDS {
            operator[key] = fields.remove(key).unwrap();
        }
        let chart = json!({"version": "1.0.0", "origin": "a test", "digest": layer["digest"], "size": layer["size"]});
        fields.entry("host_files").or_insert(json!([]));
        self.lock["format"] = 2.into();
        self.lock["gpu_operator"] = operator;
        self.lock["components"] = json!([{"name": name, "kind": kind, "chart": chart, "values": {}, "settings": settings}]);
    }

    pub fn write(mut self, folder: &Folder) -> String {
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
