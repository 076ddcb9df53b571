//! Finds NVIDIA's `.run` installer for a version of the driver.

use super::file::{Origin, Wanted};
use crate::catalog::sources::SOURCES;
use crate::catalog::{Arch, Dotted};
use crate::error::Result;
use crate::files;
use crate::files::range::FileRange;
use crate::format::lock::{Content, HostFile, Input};
use crate::helm::chart::FileOrUrl;
use crate::messages::t;
use crate::net::{self, Net};
use crate::oci::Digest;
use crate::ops::pack::download::Source;
use crate::packages::rpm;

/// Returns the installer that the user gave, or else the one on NVIDIA's server. It always gets NVIDIA's file name.
pub async fn locate(
    given: Option<&FileOrUrl>,
    version: &Dotted,
    arch: Arch,
    folder: &str,
    net: &Net,
) -> Result<Wanted> {
    let usual_url = SOURCES
        .run_file
        .replace("{version}", &version.to_string())
        .replace("{arch}", rpm::arch_name(arch));
    let name = usual_url.rsplit('/').next().unwrap_or_default();
    let url = match given {
        Some(FileOrUrl::File(path)) => {
            let content = FileRange::whole(fs_err::File::open(path)?)?;
            return Wanted::local(folder, name, files::name_of(path), content);
        }
        Some(FileOrUrl::Url(url)) => url.clone(),
        None => net::parse_url(&usual_url)?,
    };
    let size = net.size_of(&url).await.map_err(|error| {
        error
            .context(t!(host_driver_installer_unavailable))
            .hint(t!(host_driver_installer_unavailable_hint))
    })?;
    // The file has no published digest, and a download that cannot be verified must not be resumed.
    // A random digest is in no earlier run's journal. `store` replaces it with the real one.
    let digest = Digest::of(rand::random::<[u8; 16]>());
    let locked = HostFile {
        folder: folder.into(),
        file: name.into(),
        input: Input {
            origin: net::public(&url),
            content: Content { digest, size },
        },
    };
    Ok(Wanted::new(
        locked,
        Origin::Download(Source::Unchecked(url)),
    ))
}
