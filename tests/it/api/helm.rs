//! Helm's records: only an unfinished revision that we started is ours to drop.

use serde_json::Value;

use crate::support::api::site::Site;
use crate::support::{Run, command, eventually};

const RECORD: &str = "/api/v1/namespaces/gpu-operator/secrets/sh.helm.release.v1.gpu-operator.v2";

fn status_of_record(site: &Site) -> Value {
    site.api.client.get(RECORD).unwrap_or_default()["metadata"]["labels"]["status"].take()
}

#[test]
fn no_command_touches_a_release_that_another_helm_is_at_work_on() {
    let site = Site::installed();
    // The hook of the upgrade lands on this node, and waits there.
    site.api.stall("control");
    let upgrade = [
        "upgrade",
        "gpu-operator",
        &site.world.chart,
        "-n",
        "gpu-operator",
        "--reuse-values",
    ];
    let helm = site.in_background(&mut site.api.helm(&upgrade));
    eventually(|| (status_of_record(&site) == "pending-upgrade").then_some(()));

    let words = [
        "another Helm may be at work",
        "delete secret sh.helm.release.v1.gpu-operator.v2",
    ];
    site.install(&["--set", "toolkit.extra=1"])
        .run()
        .exits(1)
        .says(&words);
    site.gpubundle(&["uninstall"]).run().exits(1).says(&words);
    assert_eq!(status_of_record(&site), "pending-upgrade");
    site.api.resume("control");
    helm.wait().exits(0);
}

#[test]
fn our_helm_dies_with_us_and_the_next_run_drops_its_record() {
    let helm_4 = std::env::var("GPUBUNDLE_TEST_HELM4").unwrap();
    let site = Site::installed();
    for (round, flags) in [vec![], vec!["--helm", &helm_4]].into_iter().enumerate() {
        site.api.stall("control");
        let change = ["--set", &format!("toolkit.extra={round}")];
        let install = site.in_background(site.install(&change).args(&flags));
        eventually(|| {
            let pending = site
                .api
                .kubectl("get secrets -n gpu-operator -l status=pending-upgrade -o name")
                .ok();
            (!pending.stdout.is_empty()).then_some(())
        });
        install.signal("KILL");
        let helm = format!("upgrade .*{}", site.world.folder.path("tmp"));
        eventually(|| (command("pgrep").args(["-f", &helm]).run().status == Some(1)).then_some(()));

        site.api.resume("control");
        site.free_the_lease();
        site.install(&change)
            .args(&flags)
            .ok()
            .says(&["was interrupted", &format!("revision {}", round + 2)]);
    }
}
