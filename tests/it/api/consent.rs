//! Which pods may be evicted, and what becomes of the cordons.

use serde_json::{Value, json};

use crate::support::api::site::Site;
use crate::support::{Run, eventually};

const UPGRADE: &str = "nvidia.com/gpu-driver-upgrade-state";

/// As the real operator leaves a node whose GPU pod it will not evict.
fn fail_upgrade(site: &Site, node: &str) {
    site.api
        .kubectl(&format!(
            "label --overwrite node {node} {UPGRADE}=upgrade-failed"
        ))
        .ok();
    site.api.kubectl(&format!("cordon {node}")).ok();
}

#[test]
fn consent_covers_the_nodes_that_were_shown_and_no_others() {
    let site = Site::installed();
    let shown = site.api.add_pod("default", "shown", "gpu-1", 1);
    let other = site.api.add_pod("default", "other", "gpu-2", 1);
    fail_upgrade(&site, "gpu-1");
    site.assert_diagnosis(&["doctor", "--no-probe"], "driver-upgrade-failed");
    site.install(&[])
        .run()
        .exits(3)
        .says(&["evicted: default/shown", "--yes"])
        .hides("default/other");
    assert!(site.api.has(&shown));

    let mut install = site.in_background(&mut site.install(&["--yes"]));
    install.reaches("evicted default/shown");
    fail_upgrade(&site, "gpu-2");
    install.reaches("gpu-2: default/other holds a GPU, and no eviction from this node was agreed");
    eventually(|| (site.api.label_of("gpu-1", UPGRADE) == "upgrade-required").then_some(()));
    install.signal("INT");
    install
        .wait()
        .exits(1)
        .says(&["stay cordoned", "gpu-1, gpu-2"]);
    assert!(site.api.has(&other));
}

#[test]
fn yes_covers_a_pod_that_starts_on_a_shown_node_after_the_plan() {
    let site = Site::installed();
    // The hook of the upgrade waits on this node, and so the install waits between its plan and its evictions.
    site.api.stall("control");
    let mut install = site.in_background(&mut site.install(&["--yes", "--mig", "3g.48gb"]));
    install.reaches("Running Helm");
    site.api.add_pod("default", "late", "gpu-1", 1);
    site.api.resume("control");
    install
        .wait()
        .exits(0)
        .says(&["would be evicted: none", "evicted default/late"]);
    assert!(!site.api.is_cordoned("gpu-1") && !site.api.is_cordoned("gpu-2"));

    site.install(&["--mig", "none"]).ok();
    assert_eq!(
        site.api.label_of("gpu-1", "nvidia.com/mig.config"),
        "all-disabled"
    );
}

#[test]
fn a_disruption_budget_and_our_cordon_are_named_and_uninstall_lifts_the_cordon() {
    let site = Site::installed();
    let pod = site.api.add_pod("default", "train", "gpu-1", 1);
    let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"job": "train"}}});
    site.api.apply(
        &json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "a"}, "spec": spec}),
    );
    site.api.kubectl("cordon gpu-2").ok();

    let mut install = site.in_background(&mut site.install(&["--yes", "--mig", "1g.12gb"]));
    install.reaches("gpu-1: a disruption budget forbids evicting default/train");
    install.signal("INT");
    install
        .wait()
        .exits(1)
        .says(&["until `uninstall`: gpu-1\n"]);
    let again = site
        .install(&["--yes", "--timeout", "5s"])
        .run()
        .exits(1)
        .stderr;
    let error = again.split_once("error: ").unwrap().1;
    assert!(
        error.contains("a disruption budget forbids") && error.contains("stay cordoned"),
        "{error}"
    );

    site.gpubundle(&["uninstall", "--yes"])
        .ok()
        .says(&["node gpu-1: uncordon", "node gpu-2: the cordon stays"]);
    assert!(!site.api.is_cordoned("gpu-1") && site.api.is_cordoned("gpu-2"));
    assert_eq!(site.api.label_of("gpu-1", "gpubundle-cordon"), Value::Null);
    assert!(site.api.has(&pod));
}
