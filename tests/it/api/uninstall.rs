//! `uninstall` removes and restores what is ours, and nothing else.

use serde_json::{Value, json};

use crate::support::api::daemon_set;
use crate::support::api::site::{NAMESPACE, POLICY, Site};
use crate::support::snapshot::both_forms;
use crate::support::{Run, eventually};

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const GPU_FEATURE: &str = "feature.node.kubernetes.io/pci-10de.present";

fn marks(object: &Value) -> [Value; 2] {
    ["labels", "annotations"].map(|key| object["metadata"][key].clone())
}

#[test]
fn the_dry_run_changes_nothing_and_lists_all_that_the_real_run_does() {
    let site = Site::new();
    site.install(&["--json"]).ok().snapshot_shape("install");
    site.await_daemon_sets();
    for command in ["status", "doctor", "check"] {
        both_forms(command, &mut site.gpubundle(&[command]));
    }
    let node = site.api.node("gpu-1");
    site.gpubundle(&["uninstall", "--crds", "--dry-run"])
        .ok()
        .snapshot("uninstall-dry-run");
    let planned = site
        .gpubundle(&["uninstall", "--crds", "--dry-run", "--json"])
        .ok()
        .snapshot_shape("uninstall-dry-run")
        .json();
    assert_eq!(site.api.node("gpu-1"), node);
    assert_eq!(site.status()["ready"], true);
    assert!(
        planned["removed"]
            .as_array()
            .unwrap()
            .contains(&json!("Namespace gpu-operator")),
        "{planned:#}"
    );
    assert!(
        planned["restored"]
            .to_string()
            .contains("nvidia.com/gpu.present"),
        "{planned:#}"
    );

    let done = site
        .gpubundle(&["uninstall", "--crds", "--json"])
        .ok()
        .says(&["restart the container runtime"])
        .snapshot_shape("uninstall")
        .json();
    for list in ["removed", "restored", "stays"] {
        assert_eq!(done[list], planned[list]);
    }
    assert!(!site.api.has(NAMESPACE));
    assert_eq!(site.api.client.list(CRDS).unwrap().len(), 0);
}

#[test]
fn nodes_end_as_they_were_with_the_labels_that_people_set_before_and_after() {
    let site = Site::new();
    site.api.kubectl("label node gpu-1 feature.node.kubernetes.io/rack=a12 nvidia.com/gpu.deploy.driver=true").ok();
    site.api
        .kubectl("label node gpu-2 nvidia.com/mig.config=all-1g.10gb")
        .ok();
    site.api.kubectl("cordon control").ok();
    let names = ["control", "gpu-1", "gpu-2"];
    let mut expected = names.map(|name| marks(&site.api.node(name)));
    site.install(&["--mig", "3g.48gb"]).ok();
    assert!(
        site.api
            .label_of("gpu-2", "nvidia.com/mig.config")
            .as_str()
            .unwrap()
            .starts_with("gpubundle-mig-")
    );
    site.api
        .kubectl("label node gpu-2 feature.node.kubernetes.io/row=7")
        .ok();
    expected[2][0]["feature.node.kubernetes.io/row"] = "7".into();

    site.gpubundle(&["uninstall"])
        .ok()
        .says(&["node gpu-2: set label nvidia.com/mig.config back to all-1g.10gb"])
        .snapshot("uninstall");
    assert_eq!(names.map(|name| marks(&site.api.node(name))), expected);
    assert!(site.api.is_cordoned("control"));
}

#[test]
fn a_namespace_with_a_users_pod_stays_until_the_pod_has_gone() {
    let site = Site::installed();
    let pod = site.api.add_pod("gpu-operator", "nvidia-smi", "gpu-1", 0);
    let reason = "namespace gpu-operator stays: it has Pod nvidia-smi";
    site.gpubundle(&["uninstall", "--dry-run"])
        .ok()
        .says(&[reason]);
    site.gpubundle(&["uninstall"]).ok().says(&[reason]);
    assert!(site.api.has(&pod) && site.api.has(NAMESPACE));

    site.api.client.delete_at_once(&pod).unwrap();
    site.gpubundle(&["uninstall"]).ok();
    assert!(!site.api.has(NAMESPACE));
}

#[test]
fn a_users_namespace_gets_its_pod_security_level_back() {
    let site = Site::new();
    site.api.kubectl("create namespace infra").ok();
    site.api
        .kubectl(&format!("label namespace infra {ENFORCE}=restricted"))
        .ok();
    let namespace = || site.api.client.get("/api/v1/namespaces/infra").unwrap();
    let before = marks(&namespace());
    site.install(&["-n", "infra", "--set", "psa.enabled=true"])
        .ok()
        .says(&["GB223", "restricted"]);
    assert_eq!(namespace()["metadata"]["labels"][ENFORCE], "privileged");

    site.gpubundle(&["uninstall", "-n", "infra"])
        .ok()
        .says(&["back to restricted", "gpubundle did not make it"]);
    assert_eq!(marks(&namespace()), before);
}

#[test]
fn tidying_up_a_failed_try_leaves_the_install_in_another_namespace_alone() {
    let site = Site::new();
    site.install(&["-n", "first-try", "--helm", &site.helm_that_fails()])
        .run()
        .exits(1);
    site.install(&[]).ok();
    let node = marks(&site.api.node("gpu-1"));

    let output = site
        .gpubundle(&["uninstall", "-n", "first-try", "--crds"])
        .ok();
    output.says(&[
        "the nodes and the NVIDIADrivers stay as they are",
        "ClusterPolicy cluster-policy needs it",
    ]);
    assert!(!site.api.has("/api/v1/namespaces/first-try"));
    assert_eq!(marks(&site.api.node("gpu-1")), node);
    assert!(site.api.has(POLICY));
    assert_eq!(site.status()["ready"], true);
    site.gpubundle(&["uninstall", "-n", "first-try"])
        .run()
        .exits(1)
        .says(&["has installed nothing"]);
}

#[test]
fn the_labels_and_the_crds_of_nfd_stay_while_another_nfd_runs() {
    let site = Site::installed();
    site.api.apply(&daemon_set(
        "their-node-feature-discovery-worker",
        "nfd.example/nfd:1",
        json!({}),
    ));
    site.gpubundle(&["uninstall", "--crds"])
        .ok()
        .says(&["NFD's node labels stay: DaemonSet default/their-"]);
    assert_eq!(site.api.label_of("gpu-1", GPU_FEATURE), "true");
    assert_eq!(
        site.api.label_of("gpu-1", "nvidia.com/gpu.present"),
        Value::Null
    );
    assert!(
        site.api
            .has(&format!("{CRDS}/nodefeatures.nfd.k8s-sigs.io"))
    );
}

#[test]
fn a_label_stays_that_anothers_daemon_set_selects_nodes_by() {
    let site = Site::installed();
    site.api.apply(&daemon_set(
        "mofed",
        "nic.example/mofed:1",
        json!({GPU_FEATURE: "true"}),
    ));
    site.gpubundle(&["uninstall"])
        .ok()
        .says(&["as DaemonSet default/mofed selects nodes by it"]);
    assert_eq!(site.api.label_of("gpu-1", GPU_FEATURE), "true");
    assert_eq!(
        site.api
            .label_of("gpu-1", "feature.node.kubernetes.io/kernel-version.full"),
        Value::Null
    );
}

#[test]
fn a_crd_stays_that_has_a_users_object_or_was_there_before() {
    let site = Site::new();
    site.api.kubectl("apply -f tests/lab/chart/crds").ok();
    site.install(&[]).ok();
    let features = "/apis/nfd.k8s-sigs.io/v1alpha1/namespaces/default/nodefeatures";
    let mine = json!({"apiVersion": "nfd.k8s-sigs.io/v1alpha1", "kind": "NodeFeature", "metadata": {"name": "mine"}});
    eventually(|| site.api.client.create(features, &mine).ok());

    let reasons = [
        "NodeFeature default/mine would go with it",
        "clusterpolicies.nvidia.com stays: gpubundle did not make",
    ];
    site.gpubundle(&["uninstall", "--crds", "--dry-run"])
        .ok()
        .says(&reasons);
    site.gpubundle(&["uninstall", "--crds"]).ok().says(&reasons);
    assert!(site.api.has(&format!("{features}/mine")));
    assert_eq!(site.api.client.list(CRDS).unwrap().len(), 2);
}

#[test]
fn gpu_pods_need_consent_and_a_killed_uninstall_is_finished_by_the_next() {
    let site = Site::installed();
    let pod = site.api.add_pod("default", "train", "gpu-1", 1);
    site.gpubundle(&["uninstall"])
        .run()
        .exits(3)
        .says(&["default/train", "--yes"])
        .snapshot("uninstall-without-consent");
    assert!(site.api.has(POLICY));

    site.api
        .client
        .patch(
            POLICY,
            &json!({"metadata": {"finalizers": ["test.example/hold"]}}),
        )
        .unwrap();
    site.kill_at(&mut site.gpubundle(&["uninstall", "--yes"]), "Removing");
    site.api
        .client
        .patch(POLICY, &json!({"metadata": {"finalizers": null}}))
        .unwrap();
    site.gpubundle(&["uninstall", "--yes"])
        .ok()
        .says(&["the CRDs stay", "kernel modules"]);
    assert!(!site.api.has(NAMESPACE));
    assert!(site.api.has(&pod));
    assert_eq!(
        site.api.label_of("gpu-1", "nvidia.com/gpu.present"),
        Value::Null
    );
}
