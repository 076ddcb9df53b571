//! What a design is made from. The cluster keeps a copy, so that upkeep needs no bundle.

use std::io::Write;

use crate::bundle::Bundle;
use crate::error::{Error, Result};
use crate::files;
use crate::files::compression;
use crate::format::state::{BundleRef, State};
use crate::format::{Lock, lock};
use crate::helm::chart;
use crate::helm::chart::Archive;
use crate::kube::{Cluster, named};
use crate::object::own;
use crate::object::own::OURS;
use crate::oci::Digest;
use crate::values;

const SECRET_PREFIX: &str = "gpubundle-bundle-";
const LOCK_KEY: &str = "lock.gz";
const CHART_KEY: &str = "chart.tgz";

pub struct StoredBundle {
    pub installed: BundleRef,
    pub lock: Lock,
    lock_bytes: Vec<u8>,
    pub chart: Archive,
}

/// The name of the first Secret, and the start of the others' names.
fn secret_name(installed: &BundleRef) -> String {
    format!("{SECRET_PREFIX}{}", installed.lock.short())
}

/// What does not fit in one Secret goes on in `NAME-2`, `NAME-3` and so on.
fn piece_name(installed: &BundleRef, index: usize) -> String {
    let name = secret_name(installed);
    if index == 0 {
        name
    } else {
        format!("{name}-{}", index + 1)
    }
}

/// Divides the lock and the chart among as few Secrets as will hold them.
fn pieces<'a>(mut lock: &'a [u8], mut chart: &'a [u8]) -> Vec<[&'a [u8]; 2]> {
    let mut pieces = Vec::new();
    while !lock.is_empty() || !chart.is_empty() {
        let (of_lock, of_chart);
        (of_lock, lock) = lock.split_at(lock.len().min(own::MAX_SECRET_BYTES));
        (of_chart, chart) = chart.split_at(chart.len().min(own::MAX_SECRET_BYTES - of_lock.len()));
        pieces.push([of_lock, of_chart]);
    }
    pieces
}

impl StoredBundle {
    pub fn of_bundle(bundle: &Bundle) -> Result<Self> {
        let chart = Archive::parse(files::read_limited(
            bundle.read_blob(bundle.lock.gpu_operator.chart.input.content.digest)?,
            chart::MAX_BYTES,
        )?)?;
        let name = files::name_of(&bundle.path)
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .trim_end_matches('.')
            .to_owned();
        let installed = BundleRef {
            name,
            lock: Digest::of(&bundle.lock_bytes),
            operator: bundle.lock.gpu_operator.version,
        };
        Ok(Self {
            installed,
            lock: bundle.lock.clone(),
            lock_bytes: bundle.lock_bytes.clone(),
            chart,
        })
    }

    pub async fn from_cluster(cluster: &Cluster, installed: &BundleRef) -> Result<Self> {
        let name = secret_name(installed);
        let lost = || {
            Error::failed(format!("Secret {name} is missing or damaged")).hint(format!(
                "run `gpubundle install {}` again",
                crate::files::for_shell(&installed.name)
            ))
        };
        let (mut packed, mut chart) = (Vec::new(), Vec::new());
        for index in 0.. {
            let Some(mut entries) = cluster
                .secret_entries(&piece_name(installed, index))
                .await?
            else {
                break;
            };
            packed.extend(entries.remove(LOCK_KEY).unwrap_or_default());
            chart.extend(entries.remove(CHART_KEY).unwrap_or_default());
        }
        if packed.is_empty() {
            return Err(lost());
        }
        let lock_bytes =
            files::read_limited(compression::decompress(&packed[..])?, lock::MAX_BYTES)
                .map_err(|_| lost())?;
        let lock = Lock::parse(&lock_bytes)?;
        if Digest::of(&lock_bytes) != installed.lock
            || Digest::of(&chart) != lock.gpu_operator.chart.input.content.digest
        {
            return Err(lost());
        }
        Ok(Self {
            installed: installed.clone(),
            lock,
            lock_bytes,
            chart: Archive::parse(chart)?,
        })
    }

    pub async fn keep(&self, cluster: &Cluster) -> Result<()> {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        packer.write_all(&self.lock_bytes)?;
        let packed = packer.finish()?;
        for (index, [lock, chart]) in pieces(&packed, &self.chart.bytes).into_iter().enumerate() {
            let entries = [(LOCK_KEY, lock.to_vec()), (CHART_KEY, chart.to_vec())];
            let name = piece_name(&self.installed, index);
            cluster
                .apply(&own::secret(cluster.namespace(), &name, "Opaque", entries)?)
                .await?;
        }
        Ok(())
    }
}

/// Removes the Secrets of the bundles that `state` no longer remembers.
pub async fn prune(state: &State, cluster: &Cluster) -> Result<()> {
    let ours = format!("{}={}", OURS.0, OURS.1);
    for secret in cluster
        .find_all(&named("v1", "Secret", Some(cluster.namespace()), ""), &ours)
        .await?
    {
        let name = values::text(&secret, "metadata.name");
        let is_needed = state
            .working
            .iter()
            .any(|working| name.starts_with(&secret_name(&working.bundle)));
        if name.starts_with(SECRET_PREFIX) && !is_needed {
            cluster.delete(&secret).await?;
        }
    }
    Ok(())
}
