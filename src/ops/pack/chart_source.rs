//! Chooses where the GPU Operator's chart comes from, and fetches it.

use std::io::Read;

use super::earlier::Earlier;
use super::locked;
use crate::catalog::sources::SOURCES;
use crate::catalog::{Version, releases};
use crate::component::gpu_operator::selection::Selection;
use crate::error::Result;
use crate::format::lock;
use crate::helm::chart;
use crate::helm::chart::{Archive, Fetched, FileOrUrl};
use crate::messages::t;
use crate::net::Net;
use crate::values::Chart;
use crate::{files, net, ui};

/// Says where the chart comes from.
pub enum ChartSource {
    /// The bundle that the delta follows has it. The origin is the one in that bundle's lock.
    Bundle {
        content: Box<dyn Read>,
        origin: String,
    },
    Named(FileOrUrl),
    /// The Helm repository at this URL has it.
    Repository(String),
}

impl ChartSource {
    /// Prefers the flags, then the earlier bundle's chart if it is the right one, then NVIDIA's repository.
    pub fn choose(
        given: Option<FileOrUrl>,
        repository: Option<String>,
        operator: Version,
        earlier: &Earlier,
    ) -> Result<Self> {
        if let Some(given) = given {
            return Ok(Self::Named(given));
        }
        if let Some(repository) = repository {
            return Ok(Self::Repository(repository));
        }
        let Some(chart) = reusable_chart(earlier, operator) else {
            return Ok(Self::Repository(SOURCES.chart_repository.clone()));
        };
        if let Some(bundle) = earlier.since_bundle()
            && let Ok(content) = bundle.read_blob(chart.input.content.digest)
        {
            return Ok(Self::Bundle {
                content: Box::new(content),
                origin: chart.input.origin.clone(),
            });
        }
        let url = locked::origin(&chart.input, "--chart")?;
        Ok(Self::Named(FileOrUrl::Url(url)))
    }

    /// Reads or downloads the chart.
    pub async fn fetch(self, selection: &Selection, net: &Net) -> Result<Fetched> {
        match self {
            Self::Bundle { content, origin } => {
                let archive = Archive::parse(files::read_limited(content, chart::MAX_BYTES)?)?;
                Ok(Fetched { origin, archive })
            }
            Self::Named(source) => chart::load(&source, net).await,
            Self::Repository(url) => from_repository(&url, selection, net).await,
        }
    }
}

/// Returns the earlier lock's chart, unless the user now asks for another version.
fn reusable_chart(earlier: &Earlier, operator: Version) -> Option<&lock::Chart> {
    let chart = &earlier.lock()?.gpu_operator.chart;
    let is_wanted = earlier.locked.is_some() || Version::leading(&chart.version) == Some(operator);
    is_wanted.then_some(chart)
}

async fn from_repository(url: &str, selection: &Selection, net: &Net) -> Result<Fetched> {
    let version = selection.operator();
    let known = Chart::from_catalog(version);
    // What can be refused with no network is refused first.
    if let Some(chart) = &known {
        selection.resolve(chart)?;
    }
    let url = net::parse_url(url).map_err(|error| error.context("`--chart-repo`"))?;
    ui::step(t!(
        pack_fetching_chart,
        version,
        repository = net::public(&url)
    ));
    match chart::from_repository(&url, version, net).await {
        // A version that we do not know either is probably mistyped.
        Err(error) if known.is_none() && error.exit_status() == 1 => {
            let unknown = releases::unknown(&version.to_string(), releases::versions());
            Err(unknown.context(&error.message).because(error))
        }
        outcome => outcome,
    }
}
