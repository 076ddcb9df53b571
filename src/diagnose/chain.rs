//! Walks from the node labels to the application, and names the first broken link.

use super::support_bundle::{SupportBundle, Text};
use super::{signatures, workload};
use crate::component::gpu_operator::readiness;
use crate::component::gpu_operator::readiness::{Expected, is_operand};
use crate::facts::NotReady;
use crate::facts::host::NodeRole;
use crate::facts::{Node, Owner, Pod, Snapshot};
use crate::finding::Finding;
use crate::object::own::PACKAGES;
use crate::text::{excerpt, redact, unique};

/// Where the chain stops, on one node or for the whole cluster.
pub struct Suspect<'a> {
    pub node: Option<&'a Node>,
    pub stuck: NotReady,
    /// Other pods there that have failed. They may only be waiting on the first.
    pub others: Vec<&'a Pod>,
}

/// With `only`, for that node alone.
pub fn suspects<'a>(snapshot: &'a Snapshot, only: Option<&str>) -> Vec<Suspect<'a>> {
    let (assessment, pods) = (
        readiness::assess(snapshot, &Expected::of_cluster(snapshot)),
        snapshot.pods_by_node(),
    );
    let has_server = snapshot
        .workloads
        .iter()
        .any(|workload| workload.name == PACKAGES);
    let server_is_down = has_server
        && !snapshot
            .pods
            .iter()
            .any(|pod| pod.ready && is_operand(pod, PACKAGES));
    let mut found = Vec::new();
    for (node, (_, _, stuck)) in readiness::gpu_nodes(&snapshot.nodes).zip(assessment.stages) {
        let Some(stuck) = stuck.filter(|_| only.is_none_or(|name| name == node.name)) else {
            continue;
        };
        let here = pods.get(&*node.name).into_iter().flatten().copied();
        let others = here.filter(|pod| {
            pod.faulty && !pod.ready && stuck.pod.as_ref().is_none_or(|first| first.uid != pod.uid)
        });
        found.push(Suspect {
            node: Some(node),
            others: others.collect(),
            stuck,
        });
    }
    // An operator that is down, or the drivers' package server, explains every node.
    let operator_is_down = |stuck: &NotReady| {
        stuck
            .pod
            .as_ref()
            .is_some_and(|pod| !pod.ready && is_operand(pod, "gpu-operator"))
    };
    let whole = match assessment.stuck {
        Some(stuck) if operator_is_down(&stuck) => Some(stuck),
        _ if server_is_down => readiness::awaited(PACKAGES, snapshot)
            .or(Some(NotReady::new(format!("{PACKAGES} has no pod")))),
        stuck => stuck.filter(|_| found.is_empty() && only.is_none()),
    };
    whole
        .map(|stuck| Suspect {
            node: None,
            stuck,
            others: Vec::new(),
        })
        .into_iter()
        .chain(found)
        .collect()
}

pub fn in_texts<'a>(texts: impl IntoIterator<Item = &'a Text>) -> Vec<Finding> {
    texts
        .into_iter()
        .flat_map(|text| {
            signatures::in_text(&text.body)
                .into_iter()
                .map(|finding| finding.from(&text.source))
        })
        .collect()
}

/// The whole log is redacted, because its last line may be the end of a secret that has several.
fn last_line(log: &str) -> Option<String> {
    redact::secrets(log)
        .lines()
        .rfind(|line| !line.trim().is_empty())
        .map(str::to_owned)
}

fn explain(suspect: &Suspect<'_>, snapshot: &Snapshot, dossier: &SupportBundle) -> Vec<Finding> {
    let Suspect {
        node,
        stuck,
        others,
    } = suspect;
    if node.is_some_and(|node| !node.ready) {
        return vec![Finding::of("node-not-ready")];
    }
    let uids = unique(
        stuck
            .uid
            .iter()
            .chain(stuck.pod.as_ref().map(|pod| &pod.uid)),
    );
    // An init container that has ended well is no longer waiting, whatever its last words were.
    let holder = stuck.pod.as_ref().and_then(|pod| pod.container.as_deref());
    let is_past = |text: &&Text| {
        text.container()
            .zip(holder)
            .is_some_and(|(own, holder)| own != holder)
    };
    let (past, texts): (Vec<&Text>, Vec<&Text>) = uids
        .into_iter()
        .flat_map(|uid| dossier.about(uid))
        .partition(is_past);
    let is_cause = |finding: &Finding| finding.blocks() && !signatures::is_symptom(finding);
    let mut findings = [
        signatures::in_text(&stuck.what),
        in_texts(texts.iter().copied()),
    ]
    .concat();
    findings.extend(in_texts(past).into_iter().filter(is_cause));
    if let Some((host, policy)) = node
        .and_then(|node| node.host.as_ref())
        .zip(snapshot.policy.as_ref())
    {
        let runs = |key: &str| !policy.disabled.iter().any(|other| other == key);
        let duties = NodeRole {
            driver: runs("driver"),
            builds_driver: runs("driver") && !policy.precompiled,
            toolkit: runs("toolkit"),
            ..NodeRole::default()
        };
        let obstacles = host.obstacles(duties).into_iter().filter(Finding::blocks);
        let is_explained = findings.iter().any(is_cause);
        findings.extend(obstacles.filter(|_| !is_explained));
    }
    if !findings.iter().any(is_cause) {
        findings.extend(
            in_texts(others.iter().flat_map(|pod| dossier.about(&pod.uid)))
                .into_iter()
                .filter(is_cause),
        );
    }
    let findings = signatures::ranked(findings);
    let seen = match texts.iter().rev().find_map(|text| last_line(&text.body)) {
        Some(line) => excerpt(&format!("{}: {line}", stuck.what)),
        None => excerpt(&stuck.what),
    };
    let fallback = match &stuck.pod {
        _ if findings.iter().any(Finding::blocks) => return findings,
        _ if stuck.no_gpus => Finding::of("no-gpu-nodes"),
        None if stuck.what.starts_with(PACKAGES) => Finding::of("package-server-down"),
        None if node.is_some_and(|node| node.upgrade_state().is_some()) => {
            Finding::of("still-starting").with("line", seen)
        }
        Some(pod) if !pod.faulty && !pod.ready && others.is_empty() => {
            Finding::of("still-starting").with("line", seen)
        }
        _ => Finding::of("failure-unknown").with("line", seen),
    };
    [vec![fallback], findings].concat()
}

fn of_cluster(snapshot: &Snapshot, dossier: &SupportBundle, only: Option<&str>) -> Vec<Finding> {
    if snapshot.policy.is_none()
        && !snapshot
            .workloads
            .iter()
            .any(|workload| workload.owner != Owner::Gpubundle)
    {
        return Vec::from_iter(
            only.is_none()
                .then(|| Finding::of("operator-absent").with("namespace", &dossier.namespace)),
        );
    }
    let explained = |suspect: &Suspect<'_>| {
        let on_node = |finding: Finding| {
            suspect
                .node
                .map_or(finding.clone(), |node| finding.on(&node.name))
        };
        explain(suspect, snapshot, dossier)
            .into_iter()
            .map(on_node)
            .collect::<Vec<_>>()
    };
    let left_out = snapshot.nodes.iter().filter(|node| {
        node.has_gpu() && node.opted_out() && only.is_none_or(|name| name == node.name)
    });
    let left_out = left_out.map(|node| Finding::of("node-opted-out").on(&node.name));
    let mut findings: Vec<_> = left_out
        .chain(suspects(snapshot, only).iter().flat_map(explained))
        .collect();
    if findings
        .iter()
        .any(|finding| finding.name == "node-opted-out")
    {
        findings.retain(|finding| finding.name != "no-gpu-nodes");
    }
    findings
}

pub fn diagnose(dossier: &SupportBundle) -> Vec<Finding> {
    match (&dossier.snapshot, &dossier.subject) {
        (None, _) => signatures::ranked(in_texts(&dossier.texts)),
        (Some(snapshot), None) => of_cluster(snapshot, dossier, None),
        (Some(snapshot), Some(subject)) => {
            // A pod that has no node may be waiting for any of them.
            let is_unplaced = subject.pod.node.is_none()
                && snapshot.nodes.iter().all(|node| node.gpus.is_empty());
            let only =
                Some(subject.pod.node.as_deref().unwrap_or_default()).filter(|_| !is_unplaced);
            [
                of_cluster(snapshot, dossier, only),
                workload::explain(subject, &snapshot.nodes, dossier),
            ]
            .concat()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::component::gpu_operator::readiness::tests::{healthy, hold};
    use crate::facts::host::Host;
    use crate::finding::names;

    const NO_HANDLER: &str =
        r#"failed to get sandbox runtime: no runtime for "nvidia" is configured"#;

    /// The driver has failed with `log`, and the pods after it wait.
    fn broken(log: &str) -> SupportBundle {
        let mut snapshot = healthy();
        snapshot
            .pods
            .iter_mut()
            .for_each(|pod| hold(pod, "CrashLoopBackOff", true));
        let text = |(number, pod): (usize, &Pod)| Text {
            about: pod.uid.clone(),
            source: format!("log of {}", pod.name),
            body: if number == 0 { log } else { NO_HANDLER }.into(),
        };
        SupportBundle {
            texts: snapshot.pods.iter().enumerate().map(text).collect(),
            snapshot: Some(snapshot),
            ..SupportBundle::default()
        }
    }

    #[test]
    fn the_first_broken_link_is_named_alone_and_an_unknown_one_is_called_unknown() {
        assert!(
            diagnose(&SupportBundle {
                snapshot: Some(healthy()),
                ..SupportBundle::default()
            })
            .is_empty()
        );
        assert_eq!(
            names(&diagnose(&broken("Could not resolve Linux kernel version"))),
            ["kernel-headers-absent"]
        );
        let mut dossier = broken("the moon is in the wrong phase");
        assert_eq!(names(&diagnose(&dossier)), ["failure-unknown"]);
        dossier.snapshot.as_mut().unwrap().nodes[0].host = Some(Host {
            modules: vec!["nouveau".into()],
            ..Host::default()
        });
        assert_eq!(names(&diagnose(&dossier)), ["host-nouveau"]);
    }

    #[test]
    fn the_wait_of_an_init_container_that_has_ended_is_not_reported() {
        let mut dossier = broken("waiting for nvidia container stack to be setup");
        dossier.texts[0].source += "/toolkit-validation";
        let mut held_by = |container: &str| {
            dossier.snapshot.as_mut().unwrap().pods[0].container = Some(container.into());
            format!("{:?}", diagnose(&dossier))
        };
        assert!(held_by("toolkit-validation").contains("container stack"));
        assert!(!held_by("main").contains("container stack"));
    }

    #[test]
    fn the_facts_of_an_archive_hold_no_secret() {
        let mut dossier = broken("Could not resolve Linux kernel version");
        let pod = &mut dossier.snapshot.as_mut().unwrap().pods[0];
        pod.message = "cannot read\npassword: \"a \\\" hunter22\"\n地址10.1.2.3失败".into();
        pod.labels.insert("apiKey".into(), "hunter22".into());
        let archive = dossier.to_archive().unwrap();
        assert!(
            !archive.contains("hunter22") && !archive.contains("10.1.2.3"),
            "{archive}"
        );
        assert_eq!(
            names(&diagnose(
                &SupportBundle::from_archive(&archive).unwrap().unwrap()
            )),
            ["kernel-headers-absent"]
        );
    }

    #[test]
    fn the_last_words_of_an_unknown_failure_are_not_those_of_a_secret() {
        let findings = diagnose(&broken("config:\n  password: |\n    hunter22"));
        assert_eq!(names(&findings), ["failure-unknown"]);
        assert!(!format!("{findings:?}").contains("hunter22"));
    }

    #[test]
    fn an_archive_reads_back_to_the_same_findings_and_holds_no_secret() {
        let dossier = broken(
            "=== facts\nproxy http://me:hunter22@10.1.2.3/\nCould not resolve Linux kernel version",
        );
        let archive = dossier.to_archive().unwrap();
        assert!(
            !archive.contains("hunter22") && !archive.contains("10.1.2.3"),
            "{archive}"
        );
        assert_eq!(
            diagnose(&SupportBundle::from_archive(&archive).unwrap().unwrap()),
            diagnose(&dossier)
        );
        assert!(SupportBundle::from_archive(&archive[..archive.len() - 9]).is_err());
        let sample = std::fs::read_to_string("tests/data/formats/support-1.txt").unwrap();
        assert_eq!(
            names(&diagnose(
                &SupportBundle::from_archive(&sample).unwrap().unwrap()
            )),
            ["kernel-headers-absent"]
        );
    }
}
