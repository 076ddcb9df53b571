use crate::support::registry::Registry;
use crate::support::world::{DRIVER, World};
use crate::support::{Run, command, gpubundle, tar_gz};

const PUSHED_DRIVER: &str = "gpu/driver:565.57.01-ubuntu22.04";

#[test]
fn images_arrive_with_their_digests_and_a_second_push_writes_nothing() {
    let (world, site) = (World::packed(), Registry::new());
    world
        .push(&site)
        .arg("--dry-run")
        .ok()
        .says(&["Would push 13 images"]);
    assert!(site.repositories().is_empty());
    world.push(&site).ok().says(&["confirmed all 13 digests"]);
    world.assert_pushed(&site);
    assert!(
        site.repositories()
            .iter()
            .all(|name| name.matches('/').count() == 1)
    );
    assert!(
        site.log().contains("mount="),
        "a shared layer is uploaded once"
    );
    let chart = format!("oci://{}/gpu/gpu-operator-chart", site.host);
    command("helm")
        .args([
            "show",
            "chart",
            &chart,
            "--version",
            "v24.9.0",
            "--plain-http",
        ])
        .ok()
        .says(&["name: gpu-operator"]);

    let writes = || site.log().matches("\"PUT ").count() + site.log().matches("\"POST ").count();
    let before = writes();
    world.push(&site).ok().says(&["13 already there"]);
    assert_eq!(writes(), before);
}

#[test]
fn an_existing_tag_moves_only_with_overwrite() {
    let (world, site) = (World::packed(), Registry::new());
    let theirs = site.put_image(PUSHED_DRIVER, &[&tar_gz(&[("theirs", b"")])]);
    world
        .push(&site)
        .run()
        .exits(1)
        .says(&[PUSHED_DRIVER, "--overwrite"]);
    assert_eq!(
        (site.digest(PUSHED_DRIVER), site.repositories().len()),
        (Some(theirs), 1)
    );
    world.push(&site).arg("--overwrite").ok();
    assert_eq!(site.digest(PUSHED_DRIVER), world.upstream.digest(DRIVER));
}

#[test]
fn upstream_paths_can_be_kept() {
    let (world, site) = (World::packed(), Registry::new());
    gpubundle(&[
        "push",
        &world.bundle(),
        "--keep-paths",
        "--plain-http",
        &site.host,
    ])
    .env("GPUBUNDLE_REGISTRY", &site.host)
    .ok();
    assert_eq!(site.digest(DRIVER), world.upstream.digest(DRIVER));
}
