//! One run at a time changes a cluster, and a run that has lost the Lease stops.

use serde_json::json;

use crate::support::api::admission_policy;
use crate::support::api::site::{Background, LEASE, Site};
use crate::support::{Run, eventually};

/// An install that waits for a node until the test lets it go on.
fn waiting_install(site: &Site) -> Background {
    site.api.stall("gpu-1");
    let mut install = site.in_background(&mut site.install(&[]));
    install.reaches("gpu-2: ready");
    install
}

#[test]
fn a_second_run_is_refused_while_the_first_lives_and_takes_over_once_it_is_killed() {
    let site = Site::new();
    let first = waiting_install(&site);
    site.gpubundle(&["uninstall"])
        .run()
        .exits(1)
        .says(&["another gpubundle is changing this cluster"]);
    first.signal("KILL");
    assert_eq!(site.status()["settled"], false);
    site.api.resume("gpu-1");
    site.gpubundle(&["install", "--no-preflight"])
        .ok()
        .says(&["holds the cluster", "Test PASSED"]);
    assert!(!site.api.has(LEASE));
}

#[test]
fn a_run_stops_when_its_lease_is_deleted() {
    let site = Site::new();
    let install = waiting_install(&site);
    site.free_the_lease();
    install
        .wait()
        .exits(1)
        .says(&["Lease kube-system/gpubundle was deleted, so this run has stopped"]);
}

#[test]
fn a_run_that_was_frozen_does_nothing_after_a_takeover() {
    let site = Site::new();
    let install = waiting_install(&site);
    install.signal("STOP");
    site.api.resume("gpu-1");
    site.gpubundle(&["uninstall"])
        .ok()
        .says(&["holds the cluster"]);
    let other =
        json!({"metadata": {"name": "gpubundle"}, "spec": {"holderIdentity": "a colleague"}});
    site.api
        .client
        .create(LEASE.trim_end_matches("/gpubundle"), &other)
        .unwrap();

    install.signal("CONT");
    install
        .wait()
        .exits(1)
        .says(&["a colleague took the cluster over"])
        .hides("Running the test pod");
    assert_eq!(
        site.api.client.get(LEASE).unwrap()["spec"]["holderIdentity"],
        "a colleague"
    );
}

#[test]
fn a_run_stops_when_the_server_answers_and_the_lease_cannot_be_renewed() {
    let site = Site::new();
    let install = waiting_install(&site);
    site.api.apply(&admission_policy(
        "UPDATE",
        "leases",
        "object.metadata.name != 'gpubundle'",
    ));
    install
        .wait()
        .exits(1)
        .says(&["cannot be renewed", "so this run has stopped"]);
}

#[test]
fn a_run_outlasts_an_outage_that_is_longer_than_its_lease() {
    let mut site = Site::new();
    let mut install = waiting_install(&site);
    site.api.stop_server();
    install.reaches("cannot reach the cluster");
    std::thread::sleep(std::time::Duration::from_secs(16));
    site.api.start_server();
    eventually(|| site.api.client.get("/api/v1/nodes").ok());
    site.api.resume("gpu-1");
    install.wait().exits(0).says(&["Test PASSED"]);
}
