//! A bundle in format 2, with a chart beside the GPU Operator. `pack` makes none yet, so these tests edit a bundle.

use serde_json::{Value, json};

use crate::support::api::Api;
use crate::support::api::site::{NAMESPACE, Site};
use crate::support::forgery::Forgery;
use crate::support::plan::{actions_on, as_planned};
use crate::support::world::World;
use crate::support::{Run, eventually, tar_gz};

const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/serving/deployments/web";
const TEMPLATE: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: '{{ .Values.image }}'}]}
";
const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: models.test.example}
spec:
  group: test.example
  scope: Namespaced
  names: {kind: Model, plural: models}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
";

fn chart() -> Vec<u8> {
    tar_gz(&[
        (
            "web/Chart.yaml",
            b"{apiVersion: v2, name: web, version: 1.0.0}",
        ),
        ("web/values.yaml", b"image: outside.example/web:1"),
        ("web/templates/web.yaml", TEMPLATE.as_bytes()),
        ("web/crds/model.yaml", CRD.as_bytes()),
    ])
}

/// Returns the path of the site's bundle with the component `web` added.
fn bundle_with(site: &Site, kind: &str, settings: Value) -> String {
    let mut bundle = Forgery::of(&site.world.bundle());
    bundle.add_component("web", kind, &chart(), settings);
    bundle.write(&site.world.folder)
}

fn settings() -> Value {
    json!({"namespace": "serving", "images": {"image": "nvcr.io/nvidia/gpu-operator:v24.9.0"}})
}

fn state(site: &Site) -> Value {
    let path = "get secret gpubundle-state -n gpu-operator -o go-template={{index\t.data\t\"state.json\"|base64decode}}";
    site.api.kubectl(path).ok().json()
}

#[test]
fn a_second_component_is_installed_is_left_alone_by_a_bundle_without_it_and_is_uninstalled() {
    let site = Site::on(Api::start_audited());
    let both = bundle_with(&site, "chart", settings());
    let steps = as_planned(
        &site,
        &[
            "install",
            &both,
            "--no-preflight",
            "--registry",
            &site.registry_url(),
        ],
    );
    assert_eq!(actions_on(&steps, "models.test.example"), ["apply", "wait"]);
    let web = site.api.client.get(DEPLOYMENT).unwrap();
    assert_eq!(
        web["spec"]["template"]["spec"]["containers"][0]["image"],
        format!("{}/gpu/gpu-operator:v24.9.0", site.registry.host)
    );
    assert_eq!(web["status"]["readyReplicas"], 1);
    assert_eq!(state(&site)["format"], 2);
    assert_eq!(site.status()["ready"], true);

    site.install(&[&site.world.bundle()])
        .ok()
        .says(&["is up to date"])
        .hides("Installed web");
    assert_eq!(state(&site)["components"]["web"]["deployed"]["revision"], 1);
    // The cluster's copy of the first bundle has both charts.
    site.gpubundle(&["rollback"]).ok().says(&[
        "Helm release web is up to date",
        "Installed web in namespace serving",
    ]);

    as_planned(&site, &["uninstall", "--crds"]);
    assert!(!site.api.has(DEPLOYMENT) && !site.api.has(NAMESPACE));
    site.api
        .kubectl("get secrets,crds -A")
        .ok()
        .hides("sh.helm.release")
        .hides("models.test.example");
}

#[test]
fn a_component_that_cannot_be_installed_whole_stops_the_run_before_any_change() {
    let site = Site::new();
    let refuses = |kind: &str, settings: Value, status: i32, words: &str| {
        site.install(&[&bundle_with(&site, kind, settings)])
            .run()
            .exits(status)
            .says(&[words]);
        assert!(!site.api.has(NAMESPACE) && !site.api.has(DEPLOYMENT));
    };
    refuses(
        "hologram",
        settings(),
        1,
        "of the kind `hologram`, which this gpubundle cannot install",
    );
    refuses(
        "chart",
        json!({"namespace": "serving", "colour": "red"}),
        1,
        "unknown field `colour`",
    );
    refuses(
        "chart",
        json!({"namespace": "serving"}),
        3,
        "outside.example/web:1",
    );

    let own = site.world.folder.write("web.tgz", chart());
    site.api
        .helm(&["install", "web", &own, "-n", "default"])
        .ok();
    let mut taken = settings();
    taken["namespace"] = "default".into();
    refuses(
        "chart",
        taken,
        3,
        "a Helm release web that gpubundle did not install",
    );
}

#[test]
fn undoing_an_adoption_removes_the_component_that_came_with_it() {
    let site = Site::new();
    site.install_by_hand(&[]);
    let install =
        site.in_background(&mut site.install(&[&bundle_with(&site, "chart", settings())]));
    eventually(|| site.api.has(DEPLOYMENT).then_some(()));
    // The component must now stay ready for some seconds, so the install has not ended.
    install.signal("INT");
    install.wait().exits(1);
    site.gpubundle(&["rollback"])
        .ok()
        .says(&["revision 1 again"]);
    assert!(!site.api.has(DEPLOYMENT));
    site.api
        .kubectl("get secrets -n serving")
        .ok()
        .hides("sh.helm.release");
}

#[test]
fn pack_does_not_build_on_a_bundle_whose_component_it_would_drop() {
    let world = World::packed();
    let mut bundle = Forgery::of(&world.bundle());
    bundle.add_component("web", "chart", &chart(), settings());
    let earlier = bundle.write(&world.folder);
    world
        .pack()
        .args(["--since", &earlier])
        .run()
        .exits(2)
        .says(&["has the component web"]);
}
