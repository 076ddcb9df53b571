//! `doctor --from` and `explain`, which need no cluster.

use serde_json::json;

use crate::support::{Folder, Run, gpubundle};

#[test]
fn pasted_logs_give_their_first_cause_in_either_language() {
    let folder = Folder::new();
    folder.write(
        "logs/a/events.txt",
        "Warning  FailedCreatePodSandBox  no runtime for \"nvidia\" is configured\n",
    );
    folder.write(
        "logs/driver.log",
        b"\xff\xff\0\r\nCould not resolve Linux kernel version\r\n",
    );
    let findings = gpubundle(&[
        "doctor",
        "--from",
        &folder.path("logs"),
        "--json",
        "--lang",
        "zh",
    ])
    .run()
    .exits(3)
    .json()["findings"]
        .take();
    assert_eq!(findings.as_array().unwrap().len(), 1);
    assert!(
        findings[0]["source"]
            .as_str()
            .unwrap()
            .ends_with("driver.log")
            && !findings[0]["fix"].as_str().unwrap().is_ascii()
    );
    gpubundle(&[
        "explain",
        &findings[0]["code"].as_str().unwrap().to_lowercase(),
    ])
    .ok()
    .says(&["packages", "Could not resolve Linux kernel version"]);

    gpubundle(&["doctor", "--from", "-"])
        .feed("the moon is in the wrong phase")
        .exits(0)
        .snapshot("doctor-from-unknown");
    assert_eq!(
        gpubundle(&["doctor", "--from", "-", "--json"])
            .feed("Done, now waiting for signal")
            .json()["findings"],
        json!([])
    );
    gpubundle(&["doctor", "--from", "-"])
        .run()
        .exits(2)
        .snapshot("doctor-from-empty");
    gpubundle(&["explain", "GB999"]).run().exits(2);
}
