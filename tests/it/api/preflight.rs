//! What is found before anything is installed.

use serde_json::json;

use crate::support::api::site::{NAMESPACE, Site};
use crate::support::api::{admission_policy, daemon_set};
use crate::support::snapshot::both_forms;
use crate::support::{Run, eventually, text};

#[test]
fn a_good_site_passes_and_keeps_only_the_agents_image() {
    let site = Site::new();
    both_forms("survey", &mut site.gpubundle(&["survey"]))
        .exits(0)
        .hides("gpu-1");
    both_forms(
        "preflight",
        &mut site.gpubundle(&["preflight", "--registry", &site.registry_url()]),
    )
    .exits(0);
    assert_eq!(site.api.client.list("/api/v1/namespaces").unwrap().len(), 4);
    assert_eq!(site.registry.repositories(), ["gpu/gpubundle-agent"]);
}

#[test]
fn several_faults_are_all_reported_and_ignore_lets_one_pass() {
    let site = Site::new();
    site.api.apply(&daemon_set(
        "theirs",
        "a.example/k8s-device-plugin:1",
        json!({}),
    ));
    site.api
        .kubectl("wait daemonset/theirs --for=jsonpath={.status.desiredNumberScheduled}=3")
        .ok();
    site.api.kubectl("apply -f tests/lab/chart/crds").ok();
    let labels = [
        "pci-10de.present=true",
        "system-os_release.ID=ubuntu",
        "system-os_release.VERSION_ID=24.04",
    ];
    for label in labels {
        site.api
            .kubectl(&format!(
                "label node gpu-1 feature.node.kubernetes.io/{label}"
            ))
            .ok();
    }
    let output = site
        .gpubundle(&[
            "install",
            "--registry",
            &site.registry_url(),
            "--ignore",
            "GB423",
        ])
        .run()
        .exits(3);
    output.says(&[
        "error GB423",
        "GB421",
        "--os ubuntu24.04",
        "1 blocking finding: GB210",
    ]);
    assert!(!site.api.has(NAMESPACE));
}

#[test]
fn a_policy_against_privileged_pods_is_named() {
    let site = Site::new();
    let rule = "!object.spec.containers.exists(c, has(c.securityContext) && has(c.securityContext.privileged))";
    site.api.apply(&admission_policy("CREATE", "pods", rule));
    eventually(|| {
        site.api
            .kubectl("run a --image=a --privileged --dry-run=server")
            .run()
            .status
            .filter(|code| *code == 1)
    });
    site.assert_diagnosis(
        &["preflight", "--registry", &site.registry_url()],
        "admission-refused",
    );
}

#[test]
fn a_login_that_may_only_read_is_named() {
    let site = Site::new();
    let rule = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]});
    let role = json!({"metadata": {"name": "reader"}, "rules": [rule]});
    site.api
        .client
        .create("/apis/rbac.authorization.k8s.io/v1/clusterroles", &role)
        .unwrap();
    site.api
        .kubectl("create clusterrolebinding reader --clusterrole=reader --user=reader")
        .ok();
    site.world.folder.write(
        "reader",
        text(&site.api.kubeconfig).replace(r#"{"token""#, r#"{"as":"reader","token""#),
    );
    let preflight = [
        "preflight",
        "--registry",
        &site.registry_url(),
        "--kubeconfig",
        "reader",
        "--no-probe",
    ];
    site.assert_diagnosis(&preflight, "permission-lacking");
}
