//! The lock: every input of a bundle, by origin and digest.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::apt;
use super::features::GpuFeatures;
use super::profile::DevLinks;
use super::{v1, v2};
use crate::catalog::systems::PackageManager;
use crate::catalog::{Arch, Kernel, Os, Target, Version};
use crate::error::{Error, Result};
use crate::messages::t;
use crate::oci::naming::Naming;
use crate::oci::{Descriptor, Digest, Image, Index, MAX_BLOB_BYTES, Reference, media};

pub const MAX_BYTES: u64 = 16 << 20;
const MAX_TARGETS: usize = 64;

/// A lock of any format, as today's code sees it. `v1` and `v2` say how it is stored.
#[derive(Debug, Clone)]
pub struct Lock {
    /// The version of gpubundle that made it.
    pub gpubundle: String,
    pub profile: Option<String>,
    /// Each OS with each architecture; never empty. The bundle's programs are for the first.
    pub targets: Vec<Target>,
    pub gpu_operator: GpuOperator,
    /// The components that are installed after the GPU Operator, in this order.
    pub others: Vec<LockedComponent>,
    pub keep_paths: bool,
    pub upstream: MirrorOptions,
    /// There is one for each OS whose package manager we know.
    pub repositories: Vec<Repository>,
    /// These are for `--host-driver`. Those that are not among `files` came with an earlier bundle.
    pub host_files: Vec<HostFile>,
    pub helm: Input,
    pub installer: Input,
    /// The images of all components.
    pub images: Vec<LockedImage>,
    /// The entries that are not blobs, but for the lock, its signature and their checksums.
    pub files: BTreeMap<String, Content>,
    /// Only a delta has a base.
    pub base: Option<Base>,
}

/// What was chosen for the GPU Operator at `pack`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GpuOperator {
    pub version: Version,
    pub chart: Chart,
    /// The profile's and the user's values, as they were given.
    pub values: Value,
    /// It is None if the driver is on the hosts.
    pub driver: Option<String>,
    pub features: GpuFeatures,
    pub test_image: Option<Reference>,
    pub dev_links: DevLinks,
    /// The site's own mirror.
    pub apt_sources: Vec<apt::Source>,
}

/// A component other than the GPU Operator.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LockedComponent {
    /// The name is unique in a bundle and in a cluster.
    pub name: String,
    /// The kind selects the code that installs it.
    pub kind: String,
    pub chart: Chart,
    pub values: Value,
    /// Only the code of its kind reads the settings.
    pub settings: Value,
}

/// A lock is written in the oldest format that can hold it, so that older binaries read all that they can.
impl Serialize for Lock {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.others.is_empty() {
            v1::Lock::from(self.clone()).serialize(serializer)
        } else {
            v2::Lock::from(self.clone()).serialize(serializer)
        }
    }
}

/// What is kept of an image besides the nodes' platforms.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct MirrorOptions {
    pub all_platforms: bool,
    pub signatures: bool,
}

/// The bundle that a delta follows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Base {
    pub name: String,
    pub lock: Digest,
    /// The blobs that are left out, each with an image that brought it to the site.
    pub omitted: BTreeMap<Digest, Reference>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Content {
    pub digest: Digest,
    pub size: u64,
}

impl Content {
    pub fn of(bytes: &[u8]) -> Self {
        Self {
            digest: Digest::of(bytes),
            size: bytes.len() as u64,
        }
    }
}

impl From<&Descriptor> for Content {
    fn from(descriptor: &Descriptor) -> Self {
        Self {
            digest: descriptor.digest,
            size: descriptor.size,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// A URL, or the name of a local file.
    pub origin: String,
    #[serde(flatten)]
    pub content: Content,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Chart {
    pub version: String,
    #[serde(flatten)]
    pub input: Input,
}

impl Chart {
    pub fn file_name(&self) -> String {
        format!(
            "gpu-operator-{}.tgz",
            self.version.replace(
                |c: char| !c.is_ascii_alphanumeric() && !".-+".contains(c),
                "_"
            )
        )
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HostFile {
    /// One for each target.
    pub folder: String,
    pub file: String,
    #[serde(flatten)]
    pub input: Input,
}

impl HostFile {
    pub fn entry(&self) -> String {
        format!("host-driver/{}/{}", self.folder, self.file)
    }
}

/// Where the drivers of one OS get their packages.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Repository {
    pub os: Os,
    /// Below `/packages/`. The first OS of a site has none.
    pub folder: Option<String>,
    /// The images' own source files, which the ConfigMap turns off.
    pub masks: Vec<String>,
    pub packages: Option<Packages>,
}

impl Repository {
    /// Where a file of this repository is, below `/packages/`.
    pub fn path(&self, name: &str) -> String {
        self.folder
            .as_ref()
            .map_or(name.into(), |folder| format!("{folder}/{name}"))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Packages {
    pub manager: PackageManager,
    /// The driver takes its packages from these. Otherwise they are only for the hosts.
    pub for_driver: bool,
    pub host_packages: Vec<String>,
    /// For each kernel that had left the archive, the moment of the snapshot that had it.
    pub snapshots: BTreeMap<Kernel, String>,
    /// The gcc that built each kernel, where its packages say.
    pub compilers: BTreeMap<Kernel, String>,
    /// The keys that signed the RPMs.
    pub vendor_keys: String,
    pub files: Vec<LockedPackage>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LockedPackage {
    pub name: String,
    pub version: String,
    /// Its name in the pool.
    pub file: String,
    #[serde(flatten)]
    pub input: Input,
    /// What first needed it: a kernel, a compiler or the hosts. Each group is one layer.
    pub group: String,
    /// None until it has been fetched.
    pub stored: Option<Stored>,
    /// What our index says of it. A delta could not read that from a file that it leaves out.
    pub entry: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    pub layer: Digest,
    pub offset: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Fetched from a registry.
    Upstream,
    /// Kept by cosign under a tag that is named after its subject.
    Signature,
    /// Found by asking what refers to its subject.
    Referrer,
    Agent,
    Chart,
    Helm,
    Packages,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LockedImage {
    pub reference: Reference,
    pub role: Role,
    /// The values keys or flags that asked for it.
    pub used_by: BTreeSet<String>,
    /// Upstream's index. Its bytes are in the bundle too.
    pub index: Option<Descriptor>,
    /// The first platform.
    #[serde(flatten)]
    pub image: Image,
    /// With `others`, the index that is pushed: upstream's if it is kept whole, else one of our own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub list: Option<Descriptor>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<Image>,
    /// The manifest that a signature or referrer is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<Digest>,
}

impl LockedImage {
    pub fn platforms(&self) -> impl Iterator<Item = &Image> {
        [&self.image].into_iter().chain(&self.others)
    }

    pub fn for_arch(&self, arch: Arch) -> &Image {
        let runs = |image: &&Image| {
            image
                .manifest
                .platform
                .as_ref()
                .is_some_and(|platform| platform.architecture == arch.as_str())
        };
        self.platforms().find(runs).unwrap_or(&self.image)
    }

    /// What its tag names in the site's registry.
    pub fn top(&self) -> &Descriptor {
        self.list.as_ref().unwrap_or(&self.image.manifest)
    }

    /// In the order in which a registry takes them.
    pub fn manifests(&self) -> impl Iterator<Item = &Descriptor> {
        self.platforms()
            .map(|image| &image.manifest)
            .chain(&self.list)
    }

    /// Layers and configs.
    pub fn blobs(&self) -> impl Iterator<Item = &Descriptor> {
        self.platforms().flat_map(Image::blobs)
    }

    pub fn size(&self) -> u64 {
        self.blobs()
            .map(|blob| (blob.digest, blob.size))
            .collect::<BTreeMap<_, _>>()
            .values()
            .sum()
    }

    pub fn destination(&self, naming: &Naming) -> Reference {
        if self.role == Role::Referrer {
            naming.relocate(&self.reference)
        } else {
            naming.destination(&self.reference)
        }
    }
}

impl Lock {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Envelope {
            format: u64,
        }
        let Envelope { format } = serde_json::from_slice(bytes)?;
        let lock: Self = match format {
            1 => serde_json::from_slice::<v1::Lock>(bytes)?.into(),
            2 => serde_json::from_slice::<v2::Lock>(bytes)?.try_into()?,
            _ => {
                return Err(Error::failed(t!(lock_format_unknown, format))
                    .hint(t!(lock_format_unknown_hint)));
            }
        };
        // These names become paths in `extract`.
        let is_plain = |name: &&String| {
            !name.starts_with('.') && !name.is_empty() && !name.contains(['/', '\\', '\0'])
        };
        let folders = lock
            .repositories
            .iter()
            .flat_map(|repository| &repository.folder);
        let folders = folders.chain(
            lock.host_files
                .iter()
                .flat_map(|host| [&host.folder, &host.file]),
        );
        if let Some(name) = lock
            .packages()
            .map(|package| &package.file)
            .chain(folders)
            .find(|name| !is_plain(name))
        {
            return Err(Error::failed(format!(
                "its lock names a package file or folder `{}`",
                crate::text::excerpt(name)
            )));
        }
        // A blob's name is its digest. A plain file under such a name could pass for that blob.
        if let Some(name) = lock.files.keys().find(|name| name.starts_with("blobs/")) {
            return Err(Error::failed(format!(
                "its lock lists `{}` as a plain file",
                crate::text::excerpt(name)
            ))
            .hint("`pack` never writes that, so it was altered: do not use it"));
        }
        let descriptors = lock.images.iter().flat_map(|locked| {
            locked
                .blobs()
                .chain(locked.manifests())
                .chain(&locked.index)
        });
        let inputs = lock.packages().map(|package| &package.input).chain([
            &lock.gpu_operator.chart.input,
            &lock.helm,
            &lock.installer,
        ]);
        if descriptors
            .map(|blob| blob.size)
            .chain(inputs.map(|input| input.content.size))
            .any(|size| size > MAX_BLOB_BYTES)
        {
            return Err(Error::failed("its lock claims a file of more than 1 TiB"));
        }
        if !(1..=MAX_TARGETS).contains(&lock.targets.len()) {
            return Err(Error::failed(format!(
                "its lock must have from 1 to {MAX_TARGETS} targets"
            )));
        }
        Ok(lock)
    }

    pub fn arches(&self) -> Vec<Arch> {
        crate::catalog::arches(&self.targets)
    }

    /// The repositories that have packages.
    pub fn stocked(&self) -> impl Iterator<Item = (&Repository, &Packages)> {
        self.repositories
            .iter()
            .filter_map(|repository| Some((repository, repository.packages.as_ref()?)))
    }

    pub fn repository(&self, os: Option<&Os>) -> Option<&Repository> {
        self.repositories
            .iter()
            .find(|repository| Some(&repository.os) == os)
    }

    pub fn packages(&self) -> impl Iterator<Item = &LockedPackage> {
        self.stocked().flat_map(|(_, packages)| &packages.files)
    }

    /// Whether drivers of this OS get their packages from the bundle.
    pub fn serves_driver(&self, os: Option<&Os>) -> bool {
        self.repository(os)
            .and_then(|repository| repository.packages.as_ref())
            .is_some_and(|packages| packages.for_driver)
    }

    pub fn omits(&self, digest: Digest) -> bool {
        self.base
            .as_ref()
            .is_some_and(|base| base.omitted.contains_key(&digest))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok([serde_json::to_vec_pretty(self)?, b"\n".to_vec()].concat())
    }

    pub fn own_image(&self, role: Role) -> Result<&LockedImage> {
        let found = self.images.iter().find(|image| image.role == role);
        found.ok_or_else(|| {
            Error::failed(format!("the lock lists no {role:?} image")).hint("pack the bundle again")
        })
    }

    /// Every blob that the lock names, with its size and an image that has it.
    pub fn blobs(&self) -> BTreeMap<Digest, (u64, &Reference)> {
        let mut blobs = BTreeMap::new();
        for locked in &self.images {
            for blob in locked
                .blobs()
                .chain(locked.manifests())
                .chain(&locked.index)
            {
                blobs
                    .entry(blob.digest)
                    .or_insert((blob.size, &locked.reference));
            }
        }
        blobs
    }

    /// The OCI layout's index.json.
    pub fn index(&self) -> Result<Vec<u8>> {
        let named = |locked: &LockedImage| Descriptor {
            annotations: [(
                "org.opencontainers.image.ref.name".into(),
                locked.reference.to_string(),
            )]
            .into(),
            ..locked.top().clone()
        };
        Index::assemble(
            media::INDEX,
            &self.images.iter().map(named).collect::<Vec<_>>(),
        )
    }
}
