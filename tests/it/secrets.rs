//! No secret is printed, or stored in a bundle or a support archive.

use serde_json::{Value, json};

use crate::support::world::{World, standin_chart_with};
use crate::support::{Folder, Run, gpubundle, text};

const SECRET: &str = "hunter22";

#[test]
fn a_support_archive_holds_no_secret_and_no_address_and_gives_the_same_cause() {
    let folder = Folder::new();
    let forms = text("tests/data/secret-forms.txt");
    let lines: Vec<_> = forms
        .lines()
        .filter(|line| !line.starts_with('#') && !["<<<", ">>>"].contains(line))
        .collect();
    let failure = "地址10.1.2.3失败 node_10.1.2.3 FD00:AB::1\nCould not resolve Linux kernel version token=hunter";
    let log = folder.write("log", format!("{}\n{failure}\n", lines.join("\n")));
    let archive = folder.path("support.txt");

    let before = gpubundle(&["doctor", "--from", &log, "--json"])
        .run()
        .exits(3)
        .hides("hunter")
        .json();
    gpubundle(&["doctor", "--from", &log, "--collect", &archive])
        .run()
        .exits(3)
        .hides("hunter");
    for gone in ["hunter", "10.1.2.3", "FD00"] {
        let left: Vec<_> = text(&archive)
            .lines()
            .filter(|line| line.contains(gone))
            .map(String::from)
            .collect();
        assert!(left.is_empty(), "{left:#?}");
    }
    let after = gpubundle(&["doctor", "--from", &archive, "--json"])
        .run()
        .exits(3)
        .json();
    assert_eq!(after["findings"][0]["code"], before["findings"][0]["code"]);
}

#[test]
fn pack_refuses_secret_values_and_names_only_their_keys() {
    let world = World::empty();
    let values = json!({
        "ngcApiKey": SECRET,
        "driver": {"env": [
            {"name": "AWS_SECRET_ACCESS_KEY", "value": SECRET},
            {"name": "HTTPS_PROXY", "value": format!("me:{SECRET}@proxy.example:3128")},
            {"name": "MIRROR", "value": format!("https://mirror.example/a?token={SECRET}")},
        ]},
    });
    let file = world.folder.write("values.yaml", values.to_string());
    let keys = [
        "ngcApiKey",
        "driver.env[0].value",
        "driver.env[1].value",
        "driver.env[2].value",
    ];
    let output = world
        .pack()
        .args(["-f", &file, "--dry-run", "--json"])
        .run()
        .exits(2)
        .says(&keys)
        .hides(SECRET);
    assert!(
        output.json()["error"]["hint"]
            .as_str()
            .unwrap()
            .contains("install -f")
    );
}

#[test]
fn pack_refuses_a_token_in_an_apt_source_from_a_flag_or_a_profile() {
    let mut world = World::empty();
    let source = format!("deb http://mirror.example/ubuntu?token={SECRET} jammy main");
    world.set("--apt-source", &source);
    world
        .pack()
        .run()
        .exits(2)
        .says(&["cannot hold a login or a token"])
        .hides(SECRET);

    world.unset("--apt-source");
    let profile = format!("format = 1\nextends = \"h20\"\napt_sources = [\"{source}\"]\n");
    world.set("--profile", &world.folder.write("mine.toml", profile));
    world
        .pack()
        .run()
        .exits(2)
        .says(&["cannot hold a login or a token"])
        .hides(SECRET);
}

#[test]
fn the_names_of_secrets_are_packed() {
    let world = World::new();
    let values = json!({"driver": {
        "imagePullSecrets": ["registry-token"],
        "licensingConfig": {"secretName": "licensing-token"},
        "env": [{"name": "UBUNTU_PRO_TOKEN", "valueFrom": {"secretKeyRef": {"name": "pro", "key": "token"}}}],
    }});
    let file = world.folder.write("values.yaml", values.to_string());
    let plan = world
        .pack()
        .args(["-f", &file, "--dry-run", "--json"])
        .ok()
        .json();
    for (key, value) in values["driver"].as_object().unwrap() {
        assert_eq!(&plan["lock"]["values"]["driver"][key], value);
    }
}

#[test]
fn a_mistaken_argument_is_not_echoed_with_its_password() {
    let world = World::empty();
    let image = format!("me:{SECRET}@host.example/x");
    let list = world.folder.write("images.txt", format!("{image}:1\n"));
    let unclosed = world.folder.write(
        "mine.toml",
        format!("format = 1\n[values]\npassword = \"{SECRET}\n"),
    );
    for arguments in [
        ["--image", &image],
        ["--image", &format!("me:a \"{SECRET}@host.example/x")],
        ["--test-image", &image],
        ["--images-from", &list],
        ["--mirror", &format!("a.example=ftp://{image}")],
        ["--os", &format!("token={SECRET}")],
        ["--jobs", &image],
        ["--set", &format!("password=a,{SECRET}")],
        ["--dry-run", &format!("HF_TOKEN={SECRET}")],
    ] {
        world.pack().args(arguments).run().exits(2).hides(SECRET);
        world
            .pack()
            .args(arguments)
            .arg("--json")
            .run()
            .exits(2)
            .hides(SECRET);
    }
    gpubundle(&["images", "--profile", &unclosed])
        .run()
        .exits(2)
        .hides(SECRET);
}

#[test]
fn helms_errors_do_not_quote_a_secret_value() {
    let mut world = World::new();
    // As in NVIDIA's chart, each extra object is a template. Helm quotes the one that this value breaks.
    let template = b"{{ range .Values.extraObjects }}{{ tpl (toYaml .) $ }}{{ end }}";
    world.set(
        "--chart",
        &standin_chart_with(
            &world.folder,
            "v24.9.0",
            &[("templates/extra.yaml", template)],
        ),
    );
    world.pack().ok();
    let object = json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"a": format!("{{{{ {SECRET} }}}}")}});
    let file = world.folder.write(
        "values.yaml",
        json!({"extraObjects": [object], "db": {"password": SECRET}}).to_string(),
    );
    world
        .render()
        .args(["-f", &file])
        .run()
        .exits(1)
        .says(&["`helm template` failed", "***"])
        .hides(SECRET);
}

#[test]
fn an_old_lock_with_secrets_opens_and_they_are_not_printed() {
    let world = World::packed();
    let clean = format!("{}.lock", world.bundle());
    let mut lock: Value = serde_json::from_str(&text(&clean)).unwrap();
    lock["values"]["ngcApiKey"] = format!("a\"{SECRET}").into();
    lock["apt_sources"] = json!([format!(
        "deb http://mirror.example/ubuntu?token={SECRET} jammy main"
    )]);
    let old = world.folder.write("old.lock", lock.to_string());

    let shown = gpubundle(&["inspect", &old, "--json"])
        .ok()
        .says(&["looks like a secret"])
        .hides(SECRET)
        .json();
    assert_eq!(shown["lock"]["values"]["ngcApiKey"], "***");
    for format in ["text", "html", "cyclonedx"] {
        gpubundle(&["inspect", &old, "--format", format])
            .ok()
            .hides(SECRET);
    }
    gpubundle(&["diff", &clean, &old])
        .ok()
        .says(&["ngcApiKey", "apt source"])
        .hides(SECRET);
    gpubundle(&["diff", &old, &clean, "--json"])
        .ok()
        .hides(SECRET);
}
