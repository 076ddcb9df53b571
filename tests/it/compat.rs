use serde_json::json;

use crate::support::world::World;
use crate::support::{Run, gpubundle};

#[test]
fn a_card_has_its_facts_and_a_command_that_resolves() {
    let card = gpubundle(&["compat", "H20"])
        .ok()
        .says(&[
            "10de:2329",
            "Hopper",
            "96 GB",
            "1g.12gb",
            "2028-06",
            "550.54.14+",
            "1.33-1.36",
        ])
        .hides("232c");
    assert!(
        card.stdout
            .lines()
            .all(|line| line.len() <= 80 || line.contains("--test-image")),
        "{}",
        card.stdout
    );
    gpubundle(&["compat", "a100", "l20"])
        .ok()
        .says(&["40 GB [", "L20"]);
    let three = gpubundle(&["compat", "h20", "h800", "l20"]).ok().stdout;
    assert_eq!(three.lines().find(|line| line.len() > 80), None);
    gpubundle(&["compat", "Tesla", "V100-SXM2-32GB"])
        .ok()
        .says(&["10de:1db5"])
        .hides("1db1");
    let command = gpubundle(&["compat", "--json"])
        .feed("GPU 0: NVIDIA H800 (UUID: GPU-1)\r\n")
        .exits(0)
        .json()["recommended"]["command"]
        .take();
    gpubundle(&["images"])
        .args(command.as_str().unwrap().split(' ').skip(2))
        .ok()
        .says(&["driver:580.173.02-ubuntu22.04"]);
    gpubundle(&["compat", "h2o"])
        .run()
        .exits(2)
        .says(&["did you mean"]);
}

#[test]
fn the_verdict_sets_the_exit_status_and_each_reason_has_a_source() {
    for (question, verdict, status) in [
        ("h20 --driver 565.57.01", "supported", 0),
        ("h20-3e --driver 565.57.01", "untested", 0),
        ("b200 --driver 565.57.01", "impossible", 3),
    ] {
        let answer = gpubundle(&["compat", "--json"])
            .args(question.split(' '))
            .run()
            .exits(status)
            .json();
        assert_eq!(answer["verdict"], verdict);
        assert!(
            answer["reasons"][0]["source"].is_string()
                && answer["recommended"]["driver"].is_string()
        );
    }
    gpubundle(&["compat", "--os", "Kylin V10"])
        .ok()
        .says(&["untested", "--host-driver"]);
    gpubundle(&["compat", "--driver", "565.57.01"])
        .ok()
        .says(&["ubuntu22.04", "v24.9.0-v24.9.2", "H200 NVL"])
        .hides("H20-3e");
    gpubundle(&["compat", "--os", "ubuntu24.04"])
        .ok()
        .says(&["R580"])
        .snapshot("compat-os")
        .hides("R565");
}

#[test]
fn online_the_registry_decides_which_tags_exist() {
    let world = World::new();
    let online = |os: &str| {
        let mirror = format!("nvcr.io=http://{}", world.upstream.host);
        gpubundle(&[
            "compat",
            "--json",
            "--online",
            "--mirror",
            &mirror,
            "--driver",
            "565.57.01",
            "--os",
            os,
        ])
        .run()
        .json()["verdict"]
            .take()
    };
    assert_eq!(
        [online("ubuntu22.04"), online("ubuntu20.04")],
        ["supported", "impossible"]
    );
}

#[test]
fn every_profile_resolves_and_none_is_impossible() {
    let profiles = gpubundle(&["profiles", "--json"]).ok().json()["profiles"].take();
    assert_eq!(
        profiles.as_array().unwrap().len(),
        std::fs::read_dir("profiles").unwrap().count()
    );
    for profile in profiles.as_array().unwrap() {
        let [name, gpu, operator, driver, os] = [
            &profile["name"],
            &profile["gpus"][0],
            &profile["operator"],
            &profile["driver"],
            &profile["os"][0],
        ]
        .map(|value| value.as_str().unwrap());
        gpubundle(&["images", "--profile", name])
            .ok()
            .says(&[&format!("driver:{driver}-{os}")]);
        let answer = gpubundle(&[
            "compat",
            "--json",
            gpu,
            "--operator",
            operator,
            "--driver",
            driver,
            "--os",
            os,
        ])
        .ok()
        .json();
        // NVIDIA documents no GeForce for the operator.
        assert_eq!(
            answer["verdict"],
            if name.starts_with("rtx") {
                "untested"
            } else {
                "supported"
            },
            "{name}"
        );
        assert!(
            name == "h20" || name.starts_with("rtx") || answer["findings"] == json!([]),
            "{name}"
        );
    }
}

#[test]
fn pack_refuses_the_impossible_and_warns_of_old_pins() {
    let world = World::new();
    world
        .pack()
        .arg("--dry-run")
        .ok()
        .says(&["GB310", "GB311", "CVE-2026-24260"]);
    world
        .pack()
        .args(["--dry-run", "--gpu", "b200"])
        .run()
        .exits(3)
        .says(&["GB304"]);
    world
        .pack()
        .args(["--dry-run", "--gpu", "b200", "--force"])
        .ok();
    let site = world.folder.write(
        "site",
        "os: ubuntu22.04\nkernel: 6.8.0-40-generic\ngpu: H20-3e\nkubernetes: 1.34\nruntime: k3s\n",
    );
    world
        .pack()
        .args(["--site", &site, "--toolkit", "1.17.0-ubuntu20.04"])
        .run()
        .exits(3)
        .says(&["GB202", "GB305", "Kubernetes 1.34", "CVE-2024-0135"]);
    gpubundle(&["images", "--profile", "h20", "--latest"])
        .ok()
        .says(&[
            "gpu-operator:v26.7.0",
            "driver:595.91.07-ubuntu22.04",
            "toolkit:v1.20.0",
        ]);
    gpubundle(&["images", "--profile", "v100", "--latest"])
        .ok()
        .says(&["driver:580.173.02"]);
}
