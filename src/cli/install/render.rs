//! `gpubundle install --render`

use std::path::Path;

use serde_json::json;

use super::{Args, Setup};
use crate::bundle::Bundle;
use crate::cluster::Cluster;
use crate::error::Result;
use crate::install::render;
use crate::registry::Credentials;
use crate::{text, ui};

/// It works without a cluster, so `cluster` may be the reason why there is none.
pub async fn run(
    args: &Args,
    folder: &Path,
    bundle: Bundle,
    login: Option<Credentials>,
    cluster: Result<Cluster>,
) -> Result<()> {
    let found = async { cluster.as_ref().map_err(Clone::clone)?.look().await }.await;
    let found = found
        .inspect_err(|error| ui::warn(format!("rendering with no knowledge of the nodes: {}", error.message)))
        .ok();
    let setup = Setup::new(&args.site, bundle, login, found.as_ref(), !args.no_preflight).await?;
    let (rendered, list) = setup.review(found.as_ref().map_or(&[], |found| &found.snapshot.nodes), true).await?;
    ui::findings(&list.findings, args.force)?;
    let files = render::write(&rendered, &setup.bundle, folder)?;
    ui::step("Rendered; the registry and the cluster were not changed. README.txt has the commands");
    ui::result(json!({"files": files}), text::join(files.iter().map(|path| path.display()), "\n"))
}
