//! The papers that `inspect --format` writes.

use crate::apt::ubuntu;
use crate::support::{Run, command, gpubundle};

const VALIDATE: &str = "
import sys
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
sys.exit(JsonStrictValidator(SchemaVersion.V1_6).validate_str(sys.stdin.read()))";

#[test]
fn both_forms_give_everything_with_its_origin_digest_and_advisories() {
    let (world, _archive) = ubuntu();
    let flags = [
        "--json",
        "--kernel",
        "6.8.0-40-generic",
        "--set",
        "operator.note=<script>@@images@@</script>",
    ];
    let lock = world.pack().args(flags).ok().json()["lock"].take();
    let [bom, page] = ["cyclonedx", "html"]
        .map(|format| gpubundle(&["inspect", &world.bundle(), "--format", format]).ok());
    let validate = |text: &str| {
        command(std::env::var("GPUBUNDLE_TEST_CYCLONEDX_PYTHON").unwrap())
            .args(["-c", VALIDATE])
            .feed(text)
    };
    validate(&bom.stdout).exits(0);
    validate(&bom.stdout.replace("\"container\"", "\"box\"")).exits(1);
    assert_eq!(
        gpubundle(&[
            "inspect",
            &world.folder.path("bundle.tar.lock"),
            "--format",
            "cyclonedx"
        ])
        .ok()
        .stdout,
        bom.stdout
    );

    let images = lock["images"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|image| image["role"] != "chart" && image["role"] != "helm");
    let files = lock["repositories"][0]["packages"]["files"]
        .as_array()
        .unwrap()
        .iter()
        .chain(["chart", "helm", "installer"].map(|name| &lock[name]));
    let all = images
        .map(|image| [&image["reference"], &image["manifest"]["digest"]])
        .chain(files.map(|file| [&file["origin"], &file["digest"]]));
    for part in all
        .flatten()
        .map(|part| part.as_str().unwrap().trim_start_matches("sha256:"))
    {
        assert!(
            bom.stdout.contains(part) && page.stdout.contains(part),
            "{part}"
        );
    }
    for form in [&bom, &page] {
        assert!(
            form.stdout.contains("CVE-2026-24260")
                && form.stdout.contains("2026-08-18")
                && !form.stdout.contains("CVE-2024-0132")
        );
    }
    page.says(&[
        "host PID namespace",
        "/usr/local/nvidia",
        "&lt;script&gt;@@images@@",
    ])
    .hides("<script")
    .hides("src=")
    .hides("vGPU");
}
