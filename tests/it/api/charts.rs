//! Each way of using the GPUs, on each released chart, against that release's own CRDs.

use serde_json::Value;

use crate::support::api::Api;
use crate::support::world::{World, releases};
use crate::support::{Run, command, text};

/// Flags, the first release that takes them, and what the custom resources must then hold.
const WAYS: [(&str, &str, &[&str]); 4] = [
    (
        "--time-slicing 4 --mig 3g.48gb:1,1g.12gb:2 --monitoring --rdma peermem --host-mofed --force",
        "v23.9.0",
        &[
            "name: gpubundle-sharing-",
            "name: gpubundle-mig-",
            "strategy: mixed",
            "useHostMofed: true",
            "name: nvidia.com/mig-1g.12gb",
        ],
    ),
    (
        "--rdma --gds --gdrcopy",
        "v24.3.0",
        &["image: nvidia-fs", "image: gdrdrv", "OPEN"],
    ),
    (
        "--driver host --toolkit host",
        "v23.9.0",
        &["toolkit:\n    enabled: false"],
    ),
    (
        "--os ubuntu20.04",
        "v23.9.0",
        &["name: gpubundle-ubuntu20-04", "useNvidiaDriverCRD: true"],
    ),
];

fn apply_crds(api: &Api, chart: &str) {
    let crds = command("tar")
        .args([
            "-xzOf",
            chart,
            "--wildcards",
            "gpu-operator/crds/nvidia.com_*",
        ])
        .ok()
        .stdout;
    api.kubectl("apply --server-side --force-conflicts -f -")
        .feed(&crds)
        .exits(0);
    api.kubectl("wait crds --all --for=condition=Established")
        .ok();
}

#[test]
#[ignore = "needs NVIDIA's packaged charts"]
fn packaged_nvidia_charts_take_every_way_of_use() {
    let root = std::env::var("GPUBUNDLE_TEST_CHARTS").unwrap();
    let api = Api::start();
    let mut world = World::empty();
    let releases = releases();
    world.unset("--profile");
    world.unset("--apt-source");
    for (position, version) in releases.iter().enumerate() {
        let chart = format!("{root}/gpu-operator-{version}.tgz");
        world.set("--chart", &chart);
        apply_crds(&api, &chart);
        for (flags, _, expected) in WAYS
            .iter()
            .filter(|(_, since, _)| releases[..=position].iter().any(|other| other == since))
        {
            let mut flags: Vec<_> = flags.split(' ').collect();
            flags.extend([
                "--os",
                "ubuntu22.04",
                "--set",
                "driver.repoConfig.configMapName=theirs",
            ]);
            world.seed(&[&["--chart", &chart][..], &flags].concat());
            world.pack().args(&flags).ok();
            drop(std::fs::remove_dir_all(world.folder.path("out")));
            world
                .render()
                .args(["--pull-secret", "mine", "--force"])
                .ok();
            let mut rendered = command("helm")
                .args([
                    "template",
                    "gpu-operator",
                    &chart,
                    "-f",
                    &world.folder.path("out/values.yaml"),
                ])
                .ok()
                .stdout;
            if world.folder.names("out").contains(&"drivers.yaml".into()) {
                rendered += &format!("\n---\n{}", text(world.folder.path("out/drivers.yaml")));
            }
            let open = if releases[..=position].contains(&"v25.3.0".into()) {
                "kernelModuleType: open"
            } else {
                "useOpenKernelModules: true"
            };
            for words in *expected {
                assert!(
                    rendered.contains(&words.replace("OPEN", open)),
                    "{version} {flags:?}: {words}"
                );
            }
            let objects: Vec<Value> = serde_saphyr::from_str_multiple(&rendered).unwrap();
            let custom = objects.iter().filter(|object| {
                object["apiVersion"]
                    .as_str()
                    .is_some_and(|api| api.starts_with("nvidia.com/"))
            });
            let custom: String = custom.map(|object| format!("{object}\n")).collect();
            let outcome = api
                .kubectl("create --dry-run=server --validate=strict -f -")
                .feed(&custom);
            assert_eq!(
                outcome.status,
                Some(0),
                "{version} {flags:?}: {}",
                outcome.stderr
            );
        }
    }
}
