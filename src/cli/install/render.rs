//! `gpubundle install --render`

use std::path::Path;

use serde_json::json;

use super::{Args, Setup};
use crate::bundle::Bundle;
use crate::error::Result;
use crate::kube::Cluster;
use crate::ops::install::render::folder;
use crate::ops::install::render::folder::Folder;
use crate::registry::Credentials;
use crate::{text, ui};

/// It works without a cluster, so `cluster` may be the reason why there is none.
pub async fn run(
    args: &Args,
    path: &Path,
    bundle: Bundle,
    login: Option<Credentials>,
    cluster: Result<Cluster>,
) -> Result<()> {
    let folder = Folder::open(path, &bundle.lock, args.site.guard(&bundle)?)?;
    let found = async { cluster.as_ref().map_err(Clone::clone)?.look().await }.await;
    let found = found
        .inspect_err(|error| {
            ui::warn(format!(
                "rendering with no knowledge of the nodes: {}",
                error.message
            ))
        })
        .ok();
    let setup = Setup::new(
        &args.site,
        bundle,
        login,
        found.as_ref(),
        !args.no_preflight,
    )
    .await?;
    let (rendered, list) = setup
        .review(
            found.as_ref().map_or(&[], |found| &found.snapshot.nodes),
            true,
        )
        .await?;
    ui::findings(&list.findings, args.force)?;
    // A release that was installed by hand keeps its name.
    let access = cluster
        .as_ref()
        .map_or(args.site.cluster.access(), |cluster| cluster.access.clone());
    let contents = folder::files(&rendered, &setup.bundle.lock, &access.release)?;
    folder.check_all(&contents, &setup.bundle.lock)?;
    args.site.key.save(&setup.job.repo_key)?;
    let files = folder.write(&contents, &setup.bundle)?;
    ui::step(
        "Rendered; the registry and the cluster were not changed. README.txt has the commands",
    );
    ui::result(
        json!({"files": files}),
        text::join(files.iter().map(|path| path.display()), "\n"),
    )
}
