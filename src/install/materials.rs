//! What a design is made from. The cluster keeps a copy, so that upkeep needs no bundle.

use std::io::Write;

use crate::bundle::{Bundle, Lock, lock};
use crate::chart::{self, Archive};
use crate::cluster::Cluster;
use crate::cluster::state::Installed;
use crate::error::{Error, Result};
use crate::oci::Digest;
use crate::plan::objects;
use crate::{compression, files, ui};

pub const SECRET_PREFIX: &str = "gpubundle-bundle-";
const LOCK_KEY: &str = "lock.gz";
const CHART_KEY: &str = "chart.tgz";

pub struct Materials {
    pub installed: Installed,
    pub lock: Lock,
    lock_bytes: Vec<u8>,
    pub chart: Archive,
}

pub fn secret_name(installed: &Installed) -> String {
    format!("{SECRET_PREFIX}{}", installed.lock.short())
}

impl Materials {
    pub fn of_bundle(bundle: &Bundle) -> Result<Self> {
        let chart = Archive::parse(files::read_limited(
            bundle.read_blob(bundle.lock.chart.input.content.digest)?,
            chart::MAX_BYTES,
        )?)?;
        let name = files::name_of(&bundle.path)
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .trim_end_matches('.')
            .to_owned();
        let installed = Installed { name, lock: Digest::of(&bundle.lock_bytes), operator: bundle.lock.operator };
        Ok(Self { installed, lock: bundle.lock.clone(), lock_bytes: bundle.lock_bytes.clone(), chart })
    }

    pub async fn from_cluster(cluster: &Cluster, installed: &Installed) -> Result<Self> {
        let name = secret_name(installed);
        let lost = || {
            Error::failed(format!("Secret {name} is missing or damaged"))
                .hint(format!("run `gpubundle install {}` again", crate::files::for_shell(&installed.name)))
        };
        let (packed, chart) =
            cluster.secret(&name, LOCK_KEY).await?.zip(cluster.secret(&name, CHART_KEY).await?).ok_or_else(lost)?;
        let lock_bytes =
            files::read_limited(compression::decompress(&packed[..])?, lock::MAX_BYTES).map_err(|_| lost())?;
        let lock = Lock::parse(&lock_bytes)?;
        if Digest::of(&lock_bytes) != installed.lock || Digest::of(&chart) != lock.chart.input.content.digest {
            return Err(lost());
        }
        Ok(Self { installed: installed.clone(), lock, lock_bytes, chart: Archive::parse(chart)? })
    }

    pub async fn keep(&self, cluster: &Cluster) -> Result<()> {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        packer.write_all(&self.lock_bytes)?;
        let entries = [(LOCK_KEY, packer.finish()?), (CHART_KEY, self.chart.bytes.clone())];
        if entries.iter().map(|(_, content)| content.len()).sum::<usize>() > objects::MAX_SECRET_BYTES {
            ui::warn(
                "the lock and the chart are too large for a Secret, so `status`, `check` and `rollback` will not have them",
            );
            return Ok(());
        }
        cluster
            .apply(&objects::secret(cluster.namespace(), &secret_name(&self.installed), "Opaque", entries)?)
            .await
            .map(drop)
    }
}
