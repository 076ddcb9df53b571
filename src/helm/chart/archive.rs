//! A packaged chart: its metadata, default values and CRDs.

use std::collections::BTreeMap;
use std::io::Read;

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::files::compression::decompress;
use crate::files::layers::entry_path;
use crate::text;
use crate::text::yaml;
use crate::values;
use crate::values::Chart;

/// NVIDIA's charts are below 100 KiB packed and 1 MiB unpacked.
pub const MAX_BYTES: u64 = 8 << 20;
const MAX_UNPACKED_BYTES: u64 = 16 << 20;
const NFD: &str = "node-feature-discovery";

pub struct Archive {
    pub bytes: Vec<u8>,
    pub chart: Chart,
    /// Chart.yaml.
    pub metadata: Value,
    files: Files,
}

/// By path below the chart's folder. Packaged subcharts are unpacked in place.
type Files = BTreeMap<String, Vec<u8>>;

fn not_a_chart(reason: impl std::fmt::Display) -> Error {
    Error::failed(format!("it is not a GPU Operator chart: {reason}"))
        .hint("use NVIDIA's gpu-operator-VERSION.tgz, and download it again if it is one")
}

fn unpack(bytes: &[u8], prefix: &str, files: &mut Files, room: &mut u64) -> Result<()> {
    let unreadable = |_| not_a_chart("the archive cannot be read");
    let mut archive = tar::Archive::new(
        decompress(bytes)
            .map_err(unreadable)?
            .take(MAX_UNPACKED_BYTES * 2),
    );
    for entry in archive.entries().map_err(unreadable)? {
        let mut entry = entry.map_err(unreadable)?;
        let path = entry_path(&entry);
        let Some((folder, inner)) = path
            .split_once('/')
            .filter(|_| entry.header().entry_type().is_file())
        else {
            continue;
        };
        *room = room.checked_sub(entry.size()).ok_or_else(|| {
            not_a_chart(format!(
                "it unpacks to more than the limit of {}",
                text::size(MAX_UNPACKED_BYTES)
            ))
        })?;
        let mut content = Vec::new();
        entry.read_to_end(&mut content).map_err(unreadable)?;
        match prefix {
            "" if inner.starts_with("charts/") && inner.ends_with(".tgz") => {
                unpack(&content, "charts/", files, room)?
            }
            "" => drop(files.insert(inner.into(), content)),
            _ => drop(files.insert(format!("{prefix}{folder}/{inner}"), content)),
        }
    }
    // Reading to the end checks gzip's own checksum.
    std::io::copy(&mut archive.into_inner(), &mut std::io::sink())
        .map(drop)
        .map_err(unreadable)
}

fn read(files: &Files, path: &str) -> Result<Value> {
    let content = files
        .get(path)
        .ok_or_else(|| not_a_chart(format!("it has no {path}")))?;
    text::decode(content)
        .and_then(|text| values::parse(&text))
        .map_err(|error| not_a_chart(format!("{path}: {}", error.message)))
}

impl Archive {
    pub fn parse(bytes: Vec<u8>) -> Result<Self> {
        let mut files = Files::new();
        unpack(&bytes, "", &mut files, &mut MAX_UNPACKED_BYTES.clone())?;
        let metadata = read(&files, "Chart.yaml")?;
        let mut defaults = json!({});
        for subchart in files
            .keys()
            .filter_map(|path| path.strip_prefix("charts/")?.strip_suffix("/values.yaml"))
            .filter(|name| !name.contains('/'))
        {
            let mut own = read(&files, &format!("charts/{subchart}/values.yaml"))?;
            // A subchart's tag defaults to its own appVersion, which the merged values would not show.
            if own["image"].is_object() && values::text(&own, "image.tag").is_empty() {
                own["image"]["tag"] =
                    read(&files, &format!("charts/{subchart}/Chart.yaml"))?["appVersion"].clone();
            }
            defaults[subchart] = own;
        }
        values::merge(&mut defaults, &read(&files, "values.yaml")?);
        let field = |name: &str| values::text(&metadata, name).to_owned();
        if field("version").is_empty() || values::text(&defaults, "operator.repository").is_empty()
        {
            return Err(not_a_chart(format!(
                "`{}` has no version or no `operator.repository`",
                text::excerpt(&field("name"))
            )));
        }
        if values::is_on(&defaults, "nfd.enabled")
            && !files.contains_key(&format!("charts/{NFD}/Chart.yaml"))
        {
            return Err(not_a_chart(format!(
                "its dependency {NFD} is not inside it"
            )));
        }
        let chart = Chart {
            version: field("version"),
            app_version: field("appVersion"),
            defaults,
            complete: true,
        };
        Ok(Self {
            bytes,
            chart,
            metadata,
            files,
        })
    }

    pub fn crds(&self, with_nfd: bool) -> Result<Vec<Value>> {
        let wanted = |path: &str| {
            path.starts_with("crds/")
                || (with_nfd && path.starts_with(&format!("charts/{NFD}/crds/")))
        };
        let mut crds = Vec::new();
        for (path, content) in self
            .files
            .iter()
            .filter(|(path, _)| wanted(path) && path.ends_with(".yaml"))
        {
            let documents = text::decode(content).and_then(|text| yaml::parse_all(&text));
            for document in documents.map_err(|error| error.context(path))? {
                if !is_object(&document) {
                    return Err(not_a_chart(format!(
                        "{path} has a document that is not a Kubernetes object"
                    )));
                }
                crds.push(document);
            }
        }
        Ok(crds)
    }
}

fn is_object(document: &Value) -> bool {
    let labels = &document["metadata"]["labels"];
    let has_names = ["apiVersion", "kind", "metadata.name"]
        .iter()
        .all(|key| !values::text(document, key).is_empty());
    has_names && (labels.is_null() || labels.is_object())
}
