//! `--host-driver`: NVIDIA's installer, Fabric Manager, the container toolkit, and the script that installs them.

use std::path::PathBuf;

use url::Url;

use super::Request;
use super::download;
use super::download::Source;
use super::journal::Journal;
use super::packages::store::{From, SelectedPackage};
use crate::bundle;
use crate::bundle::{Writer, entry_span};
use crate::catalog::gpus::Modules;
use crate::catalog::sources::SOURCES;
use crate::catalog::{Dotted, Target, releases, systems};
use crate::component::gpu_operator::resolve::{ResolvedChart, ResolvedRelease};
use crate::error::{Error, Result};
use crate::files::range::FileRange;
use crate::finding::Finding;
use crate::format::lock::{Content, HostFile, Input};
use crate::helm::chart::FileOrUrl;
use crate::net;
use crate::net::Net;
use crate::oci::Digest;
use crate::packages::openpgp::Keyring;
use crate::packages::rpm::file::Rpm;
use crate::packages::upstream::apt::Suite;
use crate::packages::upstream::repomd;
use crate::packages::{Index, Package, PackageManager, rpm};
use crate::{files, text, ui};

const SCRIPT: &str = include_str!("../../../templates/install-host-driver.sh");
const TOOLKIT: [&str; 4] = [
    "nvidia-container-toolkit",
    "nvidia-container-toolkit-base",
    "libnvidia-container-tools",
    "libnvidia-container1",
];

pub struct Sources {
    pub run_file: Option<FileOrUrl>,
    pub repository: Option<Url>,
    pub key: Option<PathBuf>,
}

pub struct Wanted {
    pub locked: HostFile,
    place: Place,
    /// For an RPM, whose index proves nothing.
    signers: Option<Keyring>,
}

enum Place {
    Download(Source),
    Local(FileRange),
    /// An earlier bundle brought it.
    AtSite,
}

impl Wanted {
    fn new(folder: &str, file: &str, input: Input, place: Place) -> Self {
        Self {
            locked: HostFile {
                folder: folder.into(),
                file: file.into(),
                input,
            },
            place,
            signers: None,
        }
    }

    pub fn span(&self) -> u64 {
        if matches!(self.place, Place::AtSite) {
            0
        } else {
            entry_span(self.locked.input.content.size)
        }
    }
}

fn local(folder: &str, file: &str, origin: String, section: FileRange) -> Result<Wanted> {
    let (digest, size) = Digest::of_reader(section.clone())?;
    Ok(Wanted::new(
        folder,
        file,
        Input {
            origin,
            content: Content { digest, size },
        },
        Place::Local(section),
    ))
}

pub async fn settle(request: &Request, plans: &ResolvedRelease, net: &Net) -> Result<Vec<Wanted>> {
    let usage = &request.selection.profile.usage;
    let Some(version) = &usage.host_driver else {
        return Ok(Vec::new());
    };
    if version.is_major_only() || plans.systems().is_empty() {
        return Err(
            Error::usage("`--host-driver` takes a whole version, and the nodes' OS")
                .hint("as in `--host-driver 580.173.02 --os ubuntu22.04`"),
        );
    }
    let modules = match usage.modules(releases::newest())? {
        Some(Modules::Open) => "-m=kernel-open",
        Some(Modules::Proprietary) => "-m=kernel",
        None => "",
    };
    let mut wanted = Vec::new();
    for plan in plans.iter() {
        let folder = plan.target.to_string().replace('/', "-");
        let earlier = request
            .earlier()
            .filter(|lock| lock.gpu_operator.features.host_driver.as_ref() == Some(version));
        let known = earlier
            .into_iter()
            .flat_map(|lock| lock.host_files.iter().map(move |file| (lock, file)));
        let known: Vec<_> = known
            .filter(|(_, file)| file.folder == folder && file.file != "install.sh")
            .collect();
        let mut files = Vec::new();
        for (lock, file) in &known {
            files.push(match net::parse_url(&file.input.origin) {
                _ if request.locked.is_none() || !lock.files.contains_key(&file.entry()) => {
                    Wanted::new(&folder, &file.file, file.input.clone(), Place::AtSite)
                }
                Ok(url) => Wanted::new(
                    &folder,
                    &file.file,
                    file.input.clone(),
                    Place::Download(Source::Url(url)),
                ),
                Err(_) => {
                    installer(&request.host_sources, version, &plan.target, &folder, net).await?
                }
            });
        }
        if known.is_empty() {
            files
                .push(installer(&request.host_sources, version, &plan.target, &folder, net).await?);
            files.extend(packages(request, version, plan, &folder, net).await?);
        }
        let script = SCRIPT
            .replace("@VERSION@", &version.to_string())
            .replace("@MODULES@", modules);
        files.push(local(
            &folder,
            "install.sh",
            "gpubundle".into(),
            FileRange::temporary(script.as_bytes())?,
        )?);
        wanted.extend(files);
    }
    let profile = &request.selection.profile;
    if profile.host_packages.is_empty() && request.earlier().is_none() {
        ui::findings(&[Finding::of("host-build-tools")], false)?;
    }
    Ok(wanted)
}

async fn installer(
    sources: &Sources,
    version: &Dotted,
    target: &Target,
    folder: &str,
    net: &Net,
) -> Result<Wanted> {
    let usual = SOURCES
        .run_file
        .replace("{version}", &version.to_string())
        .replace("{arch}", rpm::arch_name(target.arch));
    let name = usual.rsplit('/').next().unwrap_or_default();
    let url = match &sources.run_file {
        Some(FileOrUrl::File(path)) => {
            return local(
                folder,
                name,
                files::name_of(path),
                FileRange::whole(fs_err::File::open(path)?)?,
            );
        }
        Some(FileOrUrl::Url(url)) => url.clone(),
        None => net::parse_url(&usual)?,
    };
    let size = net.size_of(&url).await.map_err(|error| {
        error
            .context("cannot get NVIDIA's installer")
            .hint("check `--host-driver`, or give the installer with `--run-file FILE|URL`")
    })?;
    // What cannot be verified is not resumed: no earlier run's journal has this name.
    let input = Input {
        origin: net::public(&url),
        content: Content {
            digest: Digest::of(rand::random::<[u8; 16]>()),
            size,
        },
    };
    Ok(Wanted::new(
        folder,
        name,
        input,
        Place::Download(Source::Unchecked(url)),
    ))
}

async fn keyring(sources: &Sources, root: &Url, repository: &str, net: &Net) -> Result<Keyring> {
    let mut keyring = Keyring::default();
    let known = SOURCES.cuda_key.iter().find(|key| {
        key.folders
            .iter()
            .any(|folder| repository.starts_with(folder))
    });
    if let Some(path) = &sources.key {
        keyring.add(&files::read(path, files::MAX_TEXT_BYTES)?);
    } else if let Some(key) = known {
        keyring.add(
            &net.fetch(&net::below(root, &key.file), files::MAX_TEXT_BYTES)
                .await?,
        );
        keyring.keep_only(&key.fingerprint);
    }
    if keyring.is_empty() {
        return Err(
            Error::failed(format!("there is no trusted key for {}", net::public(root)))
                .hint("give its public key with `--cuda-key FILE`"),
        );
    }
    Ok(keyring)
}

async fn packages(
    request: &Request,
    version: &Dotted,
    plan: &ResolvedChart,
    folder: &str,
    net: &Net,
) -> Result<Vec<Wanted>> {
    let (sources, arch) = (&request.host_sources, plan.target.arch);
    let repository = plan
        .target
        .os
        .as_ref()
        .and_then(|os| systems::cuda_repo(os, arch))
        .unwrap_or_default();
    let root = match &sources.repository {
        Some(url) => url.clone(),
        None if repository.is_empty() => {
            return Err(
                Error::usage(format!("no CUDA repository is known for {}", plan.target))
                    .hint("name the nearest with `--cuda-repo URL`"),
            );
        }
        None => net::below(&net::parse_url(&SOURCES.cuda_repository)?, &repository),
    };
    ui::step(format!("Reading {}", net::public(&root)));
    let keyring = keyring(sources, &root, &repository, net).await?;
    let manager = plan
        .target
        .os
        .as_ref()
        .and_then(systems::package_manager)
        .unwrap_or(PackageManager::Dnf);
    let lacks = |what: &str| {
        Error::failed(format!("{} has no {what}", net::public(&root)))
            .hint("check `--cuda-repo` and `--host-driver`")
    };
    let list = if manager == PackageManager::Apt {
        let suite = Suite::fetch(&root, "", net)
            .await?
            .ok_or_else(|| lacks("InRelease"))?;
        suite.verify(&keyring).map_err(|error| {
            error.hint("if this repository has its own key, give it with `--cuda-key FILE`")
        })?;
        suite
            .flat_list(net)
            .await?
            .ok_or_else(|| lacks("package list"))?
    } else {
        repomd::fetch(&root, net).await?
    };
    let mut offered = Vec::new();
    list.read(manager, arch, &mut offered)?;
    let index = Index::new(manager, offered);

    let gpus = || {
        request
            .selection
            .profile
            .usage
            .gpus
            .iter()
            .flat_map(|family| &family.gpus)
    };
    let mut chosen = Vec::new();
    match fabric_manager(&index, version) {
        Some(package) => chosen.push(package),
        None if gpus().any(|gpu| gpu.product.nvswitch) && !request.force => {
            return Err(lacks(&format!("Fabric Manager {version}")));
        }
        None => ui::findings(
            &[Finding::of("fabric-manager-absent").with("driver", version)],
            false,
        )?,
    }
    // From Blackwell on, Fabric Manager needs NVLink's subnet manager.
    if gpus().any(|gpu| gpu.product.nvswitch && gpu.modules() == [Modules::Open]) {
        chosen.push(
            index
                .versions("nvlsm")
                .first()
                .ok_or_else(|| lacks("nvlsm"))?,
        );
    }
    if plan.active("toolkit").is_none() {
        chosen.extend(
            toolkit(&index).ok_or_else(|| lacks("whole release of the container toolkit"))?,
        );
    }
    let wanted = |SelectedPackage { locked, from }| {
        let From::Url(url) = from else { return None };
        let signers = (manager == PackageManager::Dnf).then(|| keyring.clone());
        Some(Wanted {
            signers,
            ..Wanted::new(
                folder,
                &locked.file,
                locked.input,
                Place::Download(Source::Url(url)),
            )
        })
    };
    Ok(chosen
        .into_iter()
        .filter_map(|package| wanted(SelectedPackage::new(package, manager, "")?))
        .collect())
}

fn fabric_manager<'a>(index: &'a Index, driver: &Dotted) -> Option<&'a Package> {
    let names = [
        format!("nvidia-fabricmanager-{}", driver.major()),
        "nvidia-fabricmanager".into(),
        "nvidia-fabric-manager".into(),
    ];
    let is_it = |package: &&Package| {
        package
            .version
            .rsplit(':')
            .next()
            .and_then(|rest| rest.parse().ok())
            .as_ref()
            == Some(driver)
    };
    names
        .iter()
        .flat_map(|name| index.versions(name))
        .find(is_it)
}

/// The newest version that all four packages have.
fn toolkit(index: &Index) -> Option<Vec<&Package>> {
    index.versions(TOOLKIT[0]).into_iter().find_map(|newest| {
        TOOLKIT
            .iter()
            .map(|name| {
                index
                    .versions(name)
                    .into_iter()
                    .find(|package| package.version == newest.version)
            })
            .collect()
    })
}

/// Gives the files for the lock, each with its real digest.
pub async fn store(
    wanted: &[Wanted],
    writer: &mut Writer,
    net: &Net,
    journal: &Journal,
) -> Result<Vec<HostFile>> {
    let (mut sections, mut downloads) = (Vec::new(), Vec::new());
    for Wanted { locked, place, .. } in wanted {
        let content = locked.input.content;
        let section = (!matches!(place, Place::AtSite))
            .then(|| writer.reserve_file(&locked.entry(), content.size))
            .transpose()?;
        match (place, section.clone()) {
            (Place::Local(file), Some(section)) => bundle::fill(&section, content, file.clone())?,
            (Place::Download(source), Some(section)) => {
                let (label, source) = (locked.file.clone(), source.clone());
                downloads.push(download::Wanted {
                    label,
                    digest: content.digest,
                    section,
                    source,
                    needed_again: true,
                });
            }
            _ => {}
        }
        sections.push(section);
    }
    if !downloads.is_empty() {
        ui::step(format!(
            "Downloading {} for the hosts",
            text::count(downloads.len(), "file")
        ));
        download::fetch_all(downloads, net, journal).await?;
    }
    let mut files = Vec::new();
    for (wanted, section) in wanted.iter().zip(sections) {
        let mut locked = wanted.locked.clone();
        if let Some(section) = section {
            inspect(wanted, &section).map_err(|error| error.context(&locked.input.origin))?;
            locked.input.content.digest = Digest::of_reader(section)?.0;
            writer.list_file(&locked.entry(), locked.input.content);
        }
        files.push(locked);
    }
    Ok(files)
}

fn inspect(wanted: &Wanted, section: &FileRange) -> Result<()> {
    if let Some(name) = wanted.locked.file.strip_suffix(".run") {
        // The installer's header names the folder that it unpacks to, which is its own name.
        if !String::from_utf8_lossy(&section.slice(0, 64 << 10).to_vec()?).contains(name) {
            return Err(Error::failed(format!("it is not {name}.run"))
                .hint("check `--run-file`, `--host-driver` and `--arch`"));
        }
    }
    let Some(signers) = &wanted.signers else {
        return Ok(());
    };
    Rpm::read(section)?
        .signer(signers)
        .map(drop)
        .map_err(|error| error.hint("give its signer's key with `--cuda-key FILE`"))
}
