//! What the user asks `pack` for, and how an earlier bundle fills in what the flags leave open.

use std::path::PathBuf;

use super::chart_source::ChartSource;
use super::earlier::Earlier;
use super::locked;
use super::package_sources::Sources;
use super::request::{HostDriverSources, Request};
use super::upstream::Login;
use crate::component::gpu_operator::selection::Selection;
use crate::error::Result;
use crate::format::lock::MirrorOptions;
use crate::helm::chart::FileOrUrl;
use crate::net::Net;

/// Says what goes into the bundle, and where it comes from.
pub struct Options {
    pub selection: Selection,
    pub earlier: Earlier,
    pub chart: Option<FileOrUrl>,
    /// It is parsed when it is needed, after the selection has been checked.
    pub chart_repository: Option<String>,
    pub helm: Option<FileOrUrl>,
    /// These are builds of gpubundle for nodes that the running one does not suit.
    pub installers: Vec<PathBuf>,
    pub packages: Sources,
    pub host_sources: HostDriverSources,
    pub login: Option<Login>,
    pub keep_paths: bool,
    pub mirror_options: MirrorOptions,
}

impl Options {
    /// Adds the earlier bundle's choices, checks that bundle, and fetches the chart.
    pub(super) async fn into_request(self, net: &Net) -> Result<Request> {
        let earlier = self.earlier;
        let helm = match self.helm {
            Some(given) => Some(given),
            None => locked_helm(&earlier)?,
        };
        let operator = self.selection.operator();
        let source = ChartSource::choose(self.chart, self.chart_repository, operator, &earlier)?;
        if let Some(bundle) = earlier.since_bundle() {
            bundle.verify()?;
        }
        let chart = source.fetch(&self.selection, net).await?;

        let mut keep_paths = self.keep_paths;
        let mut mirror_options = self.mirror_options;
        if let Some(lock) = earlier.lock() {
            keep_paths |= lock.keep_paths;
            mirror_options.all_platforms |= lock.upstream.all_platforms;
            mirror_options.signatures |= lock.upstream.signatures;
        }
        Ok(Request {
            selection: self.selection,
            chart,
            helm,
            installers: self.installers,
            packages: self.packages,
            host_sources: self.host_sources,
            login: self.login,
            base: earlier.base(),
            locked: earlier.locked.map(|source| source.lock),
            since: earlier.since,
            keep_paths,
            mirror_options,
        })
    }
}

/// Returns where the bundle that is made again got Helm, if it carries Helm itself.
fn locked_helm(earlier: &Earlier) -> Result<Option<FileOrUrl>> {
    match earlier.locked() {
        Some(lock) if !lock.omits(lock.helm.content.digest) => {
            Ok(Some(FileOrUrl::Url(locked::origin(&lock.helm, "--helm")?)))
        }
        _ => Ok(None),
    }
}
