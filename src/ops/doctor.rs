//! Gathers what `doctor` judges: facts, and the events and logs of whatever is suspect.

use std::path::Path;

use super::install::found::Found;
use super::install::job::Job;
use super::install::probe::Probe;
use crate::diagnose::chain;
use crate::diagnose::support_bundle::{SupportBundle, Text};
use crate::diagnose::workload::Subject;
use crate::error::{Error, Result};
use crate::facts;
use crate::facts::{Node, Pod, Snapshot};
use crate::kube::scratch::Scratch;
use crate::kube::{AT_ONCE, Cluster, named};
use crate::util::concurrent::each;
use crate::{files, text, ui};

const LOG_LINES: i64 = 400;
/// With more broken nodes than this, the first ones say enough.
const MOST_SUSPECTS: usize = 100;
const MAX_LOG_BYTES: u64 = 64 << 20;
const MOST_FILES: usize = 2000;
const MOST_LEVELS: usize = 8;

fn text_of(about: &str, source: String, body: String) -> Option<Text> {
    (!body.trim().is_empty()).then(|| Text {
        about: about.into(),
        source,
        body,
    })
}

/// Its events and status, and the logs of its containers up to the one that holds it up, which comes last.
async fn texts_of(cluster: &Cluster, pod: &Pod) -> Vec<Text> {
    let events = cluster
        .events("uid", &pod.uid)
        .await
        .unwrap_or_default()
        .join("\n");
    let mut texts = Vec::from_iter(text_of(&pod.uid, format!("events of {}", pod.name), events));
    texts.extend(text_of(
        &pod.uid,
        format!("status of {}", pod.name),
        pod.message.clone(),
    ));
    let last = pod
        .containers
        .iter()
        .position(|name| Some(name) == pod.container.as_ref())
        .unwrap_or(usize::MAX);
    for container in pod
        .containers
        .iter()
        .take(last.saturating_add(1))
        .filter(|_| pod.node.is_some())
    {
        for previous in [true, false].into_iter().filter(|previous| {
            !previous || (pod.restarted && Some(container) == pod.container.as_ref())
        }) {
            let log = cluster
                .log_of(&pod.name, Some(container), previous, LOG_LINES)
                .await
                .unwrap_or_default();
            texts.extend(text_of(
                &pod.uid,
                format!(
                    "{}log of {}/{container}",
                    if previous { "previous " } else { "" },
                    pod.name
                ),
                log,
            ));
        }
    }
    texts
}

async fn suspects_texts(
    cluster: &Cluster,
    snapshot: &Snapshot,
    only: Option<&str>,
) -> Result<(Vec<Text>, Vec<Node>)> {
    let mut suspects = chain::suspects(snapshot, only);
    if suspects.len() > MOST_SUSPECTS {
        ui::warn(format!(
            "{} nodes are not ready; the logs of {MOST_SUSPECTS} are read",
            suspects.len()
        ));
        suspects.truncate(MOST_SUSPECTS);
    }
    let pods = suspects.iter().flat_map(|suspect| {
        suspect
            .stuck
            .pod
            .iter()
            .chain(suspect.others.iter().copied())
    });
    let pods: std::collections::BTreeMap<_, _> = pods.map(|pod| (&pod.uid, pod)).collect();
    let mut texts = each(AT_ONCE, pods.values(), async |pod| {
        Ok(texts_of(cluster, pod).await)
    })
    .await?
    .concat();
    for workload in snapshot.workloads.iter().filter(|workload| {
        suspects
            .iter()
            .any(|suspect| suspect.stuck.uid.as_ref() == Some(&workload.uid))
    }) {
        // A Deployment's pods are refused to its ReplicaSet.
        let of_sets = cluster
            .events("kind", "ReplicaSet")
            .await?
            .into_iter()
            .filter(|line| line.contains(&workload.name));
        let events = text::join(
            of_sets.chain(cluster.events("uid", &workload.uid).await?),
            "\n",
        );
        texts.extend(text_of(
            &workload.uid,
            format!("events of {}", workload.name),
            events,
        ));
    }
    Ok((
        texts,
        suspects
            .iter()
            .filter_map(|suspect| suspect.node.cloned())
            .collect(),
    ))
}

/// `name` is `NAMESPACE/NAME`. A pod that was refused at its creation has only its owner's events.
pub async fn subject(
    cluster: &Cluster,
    name: &str,
    nodes: &[Node],
) -> Result<(Subject, Vec<Text>)> {
    let (namespace, name) = name
        .trim()
        .split_once('/')
        .unwrap_or(("default", name.trim()));
    let place = cluster.within(namespace);
    let Some((pod, object)) = place.pod(name).await? else {
        let mut refusals = Vec::new();
        for kind in ["ReplicaSet", "Job", "StatefulSet", "DaemonSet"] {
            refusals.extend(
                place
                    .events("kind", kind)
                    .await?
                    .into_iter()
                    .filter(|line| line.starts_with("FailedCreate") && line.contains(name)),
            );
        }
        let events = text_of(name, "its owner's events".into(), refusals.join("\n")).ok_or_else(|| {
            Error::failed(format!("there is no pod {name} in namespace {namespace}"))
                .hint("write it as NAMESPACE/NAME; if `kubectl` refused it, give that message to `doctor --from -`")
        })?;
        let pod = Pod {
            namespace: namespace.into(),
            name: name.into(),
            uid: name.into(),
            state: "not created".into(),
            ..Pod::default()
        };
        return Ok((
            Subject {
                pod,
                ..Subject::default()
            },
            vec![events],
        ));
    };
    let home = cluster
        .find(&named("v1", "Namespace", None, namespace))
        .await?
        .unwrap_or_default();
    let texts = texts_of(&place, &pod).await;
    let holders = if pod.node.is_none() {
        cluster.gpu_holders(None).await?
    } else {
        Vec::new()
    };
    Ok((
        Subject {
            holders,
            ..Subject::new(pod, &object, &home, nodes)
        },
        texts,
    ))
}

/// With `scratch`, the nodes that are broken are probed too.
pub async fn gather(
    found: &Found<'_>,
    pod: Option<&str>,
    scratch: Option<&Scratch<'_>>,
) -> Result<SupportBundle> {
    let (cluster, mut snapshot) = (found.cluster, found.snapshot.clone());
    let mut dossier = SupportBundle {
        namespace: cluster.namespace().into(),
        ..SupportBundle::default()
    };
    if let Some(name) = pod {
        let (subject, texts) = subject(cluster, name, &snapshot.nodes).await?;
        (dossier.subject, dossier.texts) = (Some(subject), texts);
    }
    let only = dossier
        .subject
        .as_ref()
        .and_then(|subject| subject.pod.node.as_deref());
    let (texts, broken) = suspects_texts(cluster, &snapshot, only).await?;
    dossier.texts.extend(texts);
    if let Some(scratch) = scratch.filter(|_| broken.iter().any(|node| node.ready)) {
        let probed = async {
            let Some(design) = Job::installed(found).await? else {
                return Ok(Default::default());
            };
            Probe::open(&design, cluster, scratch)
                .await?
                .run(&broken.iter().collect::<Vec<_>>())
                .await
        };
        let hosts = probed
            .await
            .inspect_err(|error| ui::warn(error.to_string()))
            .unwrap_or_default()
            .hosts;
        if hosts.len() < broken.len() {
            ui::detail(format!(
                "not checked: the hosts of {}",
                text::count(broken.len() - hosts.len(), "node")
            ));
        }
        facts::add_hosts(&mut snapshot.nodes, hosts);
    }
    Ok(SupportBundle {
        snapshot: Some(snapshot),
        ..dossier
    })
}

fn add_file(path: &Path, level: usize, texts: &mut Vec<Text>, room: &mut u64) -> Result<()> {
    if texts.len() >= MOST_FILES || level > MOST_LEVELS {
        return Err(Error::failed(format!(
            "{} is past the limit of {MOST_FILES} files in {MOST_LEVELS} levels",
            path.display()
        ))
        .hint("name a smaller folder"));
    }
    if path.is_dir() {
        let mut inner: Vec<_> = fs_err::read_dir(path)?
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| path.is_file() || !path.is_symlink() && path.is_dir())
            .collect();
        inner.sort();
        return inner
            .iter()
            .try_for_each(|path| add_file(path, level + 1, texts, room));
    }
    let source: Box<dyn std::io::Read> = if path == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(fs_err::File::open(path)?)
    };
    let bytes = files::read_limited(crate::files::compression::decompress(source)?, *room)
        .map_err(|error| error.context(path.display()))?;
    *room -= bytes.len() as u64;
    // A log may have a few bytes that are no text.
    let body =
        text::decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned());
    texts.extend(text_of(
        "-",
        path.display().to_string().replace('\n', " "),
        body,
    ));
    Ok(())
}

/// Logs in a file, a folder or stdin; or a support archive.
pub fn read(path: &Path) -> Result<SupportBundle> {
    let mut texts = Vec::new();
    add_file(path, 0, &mut texts, &mut MAX_LOG_BYTES.clone())?;
    match &texts[..] {
        [] => Err(Error::usage(format!("{} holds no text", path.display()))
            .hint("give the output of `kubectl logs` or `kubectl describe`")),
        [only]
            if let Some(dossier) = SupportBundle::from_archive(&only.body)
                .map_err(|error| error.context(path.display()))? =>
        {
            Ok(dossier)
        }
        _ => Ok(SupportBundle {
            texts,
            ..SupportBundle::default()
        }),
    }
}
