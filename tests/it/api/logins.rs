//! The login with which nodes pull is not the login that pushes.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::Run;
use crate::support::api::site::{NAMESPACE, POLICY, Site};
use crate::support::registry::{PASSWORD, Registry, USER, basic};

/// The host, the user and the password in the pull secret.
fn pull_login(site: &Site) -> [String; 3] {
    let secret = site
        .api
        .client
        .get(&format!("{NAMESPACE}/secrets/gpubundle-registry"))
        .unwrap();
    let config = BASE64_STANDARD
        .decode(secret["data"][".dockerconfigjson"].as_str().unwrap())
        .unwrap();
    let config: Value = serde_json::from_slice(&config).unwrap();
    let (host, entry) = config["auths"].as_object().unwrap().iter().next().unwrap();
    [
        host,
        entry["username"].as_str().unwrap(),
        entry["password"].as_str().unwrap(),
    ]
    .map(String::from)
}

fn pull_secrets(site: &Site) -> Value {
    site.api.client.get(POLICY).unwrap()["spec"]["driver"]["imagePullSecrets"].take()
}

/// As after a colleague's `docker login`.
fn logged_in(site: &Site, mut command: Command) -> Command {
    let config = json!({"auths": {&site.registry.host: {"auth": basic()}}});
    site.world
        .folder
        .write("docker/config.json", config.to_string());
    command.env("DOCKER_CONFIG", site.world.folder.path("docker"));
    command
}

fn pulling_as(site: &Site, username: &str, file: &[u8]) -> Command {
    site.install(&[
        "--pull-username",
        username,
        "--pull-password-file",
        &site.world.folder.write("password", file),
    ])
}

#[test]
fn only_a_flag_changes_the_pull_login() {
    let mut site = Site::new();
    site.registry = site.registry.with_htpasswd();
    let host = site.registry.host.as_str();
    logged_in(
        &site,
        pulling_as(&site, "reader", b"\xef\xbb\xbfread only\r\n"),
    )
    .ok()
    .hides("read only");
    assert_eq!(pull_login(&site), [host, "reader", "read only"]);

    logged_in(&site, site.install(&[])).ok();
    site.install(&["-u", USER, "--password-stdin"])
        .feed(PASSWORD)
        .exits(0)
        .says(&["go on pulling as reader"]);
    assert_eq!(pull_login(&site), [host, "reader", "read only"]);

    pulling_as(&site, "reader", b"name\npassword\n")
        .run()
        .exits(2)
        .says(&["2 lines", "the password alone"]);
    pulling_as(&site, USER, PASSWORD.as_bytes()).ok();
    assert_eq!(pull_login(&site), [host, USER, PASSWORD]);
}

#[test]
fn a_stored_login_is_not_given_to_nodes_that_pull_with_none() {
    let site = Site::installed();
    logged_in(&site, site.install(&[]))
        .ok()
        .says(&["is up to date"]);
    assert!(
        !site
            .api
            .has(&format!("{NAMESPACE}/secrets/gpubundle-registry"))
    );
}

#[test]
fn rollback_to_an_earlier_registry_brings_its_login_back() {
    let mut site = Site::new();
    site.registry = site.registry.with_htpasswd();
    logged_in(&site, site.install(&[]))
        .ok()
        .says(&["the nodes will pull as robot$gpu"]);
    let first = std::mem::replace(&mut site.registry, Registry::new());
    pulling_as(&site, "second", b"two").ok();
    assert_eq!(pull_login(&site), [&site.registry.host, "second", "two"]);

    site.gpubundle(&["rollback"]).ok().snapshot("rollback");
    assert_eq!(pull_login(&site), [&first.host, USER, PASSWORD]);
    assert_eq!(pull_secrets(&site), json!(["gpubundle-registry"]));
    assert!(
        !site
            .api
            .has(&format!("{NAMESPACE}/secrets/gpubundle-former-logins"))
    );
}

#[test]
fn a_users_secret_with_the_name_of_ours_is_used_and_left() {
    let site = Site::new();
    site.api.kubectl("create namespace gpu-operator").ok();
    let login = "--docker-server=a.example --docker-username=theirs --docker-password=b";
    site.api
        .kubectl(&format!(
            "-n gpu-operator create secret docker-registry gpubundle-registry {login}"
        ))
        .ok();
    pulling_as(&site, "reader", b"a")
        .run()
        .exits(3)
        .says(&["GB224", "Secret gpubundle-registry"]);
    logged_in(&site, site.install(&[])).ok();
    assert_eq!(pull_secrets(&site), json!(["gpubundle-registry"]));
    site.gpubundle(&["uninstall"]).ok();
    assert_eq!(pull_login(&site), ["a.example", "theirs", "b"]);
}

#[test]
fn the_log_of_an_install_has_its_requests_helm_and_its_steps_and_no_secret() {
    let mut site = Site::new();
    site.registry = site.registry.with_htpasswd();
    let values = site.world.folder.write(
        "values.yaml",
        "driver: {env: [{name: UBUNTU_PRO_TOKEN, value: hunter-token}]}",
    );
    let path = site.world.folder.path("install.log");
    let flags = [
        "-v",
        "--log",
        &path,
        "-f",
        &values,
        "-u",
        USER,
        "--password-stdin",
    ];
    let shown = site.install(&flags).feed(PASSWORD).exits(0).stderr;
    for log in [shown, crate::support::text(&path)] {
        for words in [
            "kube: PATCH /api/v1/namespaces/gpu-operator/secrets/gpubundle-registry",
            "/manifests/",
            "step: helm-upgrade release gpu-operator/gpu-operator",
            "helm: STATUS: deployed",
            "step: test Pod gpu-operator/gpubundle-test",
        ] {
            assert!(log.contains(words), "no `{words}` in:\n{log}");
        }
        for secret in [PASSWORD, &basic(), "hunter-token"] {
            assert!(!log.contains(secret), "`{secret}` is in:\n{log}");
        }
    }
}
