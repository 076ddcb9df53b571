//! A run that is cut short leaves no login, pod or folder behind for long.

use std::process::Command;

use crate::support::api::site::{Background, Site};
use crate::support::registry::{PASSWORD, USER};
use crate::support::{Run, command, eventually};

fn preflight(site: &Site) -> Command {
    let password = site.world.folder.write("password", PASSWORD);
    let mut preflight = site.gpubundle(&["preflight", "--registry", &site.registry_url()]);
    preflight.args(["--pull-username", USER, "--pull-password-file", &password]);
    preflight
}

fn logins(site: &Site) -> usize {
    site.api
        .client
        .list("/api/v1/secrets?labelSelector=gpubundle-run")
        .unwrap()
        .len()
}

fn probe_namespaces(site: &Site) -> usize {
    site.api
        .client
        .list("/api/v1/namespaces?labelSelector=gpubundle-run")
        .unwrap()
        .len()
}

/// It waits for a probe that does not end.
fn probing(site: &Site, preflight: &mut Command) -> Background {
    site.api.stall("gpu-1");
    let mut running = site.in_background(preflight);
    running.reaches("Probing");
    assert_eq!(
        [
            logins(site),
            probe_namespaces(site),
            site.world.folder.names("tmp").len()
        ],
        [1; 3]
    );
    running
}

#[test]
fn each_signal_to_stop_cleans_up() {
    let site = Site::new();
    for signal in ["HUP", "INT", "TERM"] {
        let running = probing(&site, &mut preflight(&site));
        running.signal(signal);
        running.wait().exits(1).says(&["interrupted"]);
        assert_eq!(
            [
                logins(&site),
                probe_namespaces(&site),
                site.world.folder.names("tmp").len()
            ],
            [0; 3],
            "{signal}"
        );
    }
}

#[test]
fn a_run_under_nohup_outlives_its_session() {
    let site = Site::new();
    let plain = preflight(&site);
    let mut nohup = command("nohup");
    nohup
        .arg(plain.get_program())
        .args(plain.get_args())
        .current_dir(plain.get_current_dir().unwrap());
    nohup.envs(
        plain
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let running = probing(&site, &mut nohup);
    running.signal("HUP");
    site.api.resume("gpu-1");
    running.wait().exits(0);
}

#[test]
fn a_later_run_sweeps_what_a_killed_one_left() {
    let site = Site::new();
    probing(&site, &mut preflight(&site)).signal("KILL");
    site.api.resume("gpu-1");
    site.install(&[]).ok().says(&["which a killed run left"]);
    assert_eq!(site.world.folder.names("tmp").len(), 0);
    eventually(|| (logins(&site) + probe_namespaces(&site) == 0).then_some(()));
}

#[test]
fn a_run_that_is_alive_keeps_its_pods_and_its_folder() {
    let site = Site::new();
    let first = probing(&site, &mut preflight(&site));
    let mut second = site.in_background(&mut preflight(&site));
    second.reaches("Probing");
    assert_eq!(
        [logins(&site), site.world.folder.names("tmp").len()],
        [2; 2]
    );
    site.api.resume("gpu-1");
    first.wait().exits(0);
    second
        .wait()
        .exits(0)
        .says(&["whether it is alive"])
        .hides("killed run");
    site.api.kubectl("get namespaces").ok().hides("probe");
}
