//! Logins, certificates and proxies, against the real registry.

use std::fs;

use serde_json::json;

use crate::support::http::DEAD;
use crate::support::registry::{PASSWORD, Registry, USER, basic};
use crate::support::world::World;
use crate::support::{Run, command, eventually, text};

const LOGIN: [&str; 3] = ["--username", USER, "--password-stdin"];

#[test]
fn passwords_and_tokens_work_in_both_directions_and_are_never_shown() {
    let world = World::new();
    let source = world.upstream.with_htpasswd();
    let pack = || world.pack_from(&format!("http://{}", source.host));
    pack()
        .run()
        .exits(1)
        .says(&[&source.host, "without a login", "--password-stdin"]);
    pack()
        .args(LOGIN)
        .feed("hunter2")
        .exits(1)
        .says(&[&source.host, "refused the login of `robot$gpu`"])
        .hides("hunter2");
    pack()
        .args(LOGIN)
        .feed(&format!("\u{feff}{PASSWORD}\r\n"))
        .exits(0)
        .hides(PASSWORD);
    let bundle = String::from_utf8_lossy(&fs::read(world.bundle()).unwrap()).into_owned();
    assert!(!bundle.contains(PASSWORD) && !bundle.contains(&basic()));

    for secure in [Registry::with_htpasswd, Registry::with_tokens] {
        let site = Registry::new();
        let guarded = secure(&site);
        world
            .push(&guarded)
            .run()
            .exits(1)
            .says(&[&guarded.host, "without a login"]);
        world
            .push(&guarded)
            .args(LOGIN)
            .feed("hunter2")
            .exits(1)
            .says(&[&guarded.host, "refused the login"]);
        world
            .push(&guarded)
            .args(LOGIN)
            .feed(PASSWORD)
            .exits(0)
            .hides(PASSWORD);
        world.assert_pushed(&site);
    }
    world
        .push_to("me:hunter2@site.example")
        .run()
        .exits(2)
        .hides("hunter2");
}

#[test]
fn a_login_goes_to_one_host_only() {
    let world = World::new();
    let other = world.upstream.with_htpasswd();
    let pack = || {
        let mut pack = world.pack();
        pack.arg(format!("--mirror=registry.k8s.io=http://{}", other.host))
            .args(LOGIN);
        pack
    };
    pack()
        .feed(PASSWORD)
        .exits(1)
        .says(&[&format!("--login-host {}", other.host)]);
    pack()
        .args(["--login-host", &other.host])
        .feed(PASSWORD)
        .exits(0);
}

#[test]
fn dockers_stored_logins_and_helpers_are_used() {
    let world = World::new();
    let source = world.upstream.with_htpasswd();
    let answer = json!({"Username": USER, "Secret": PASSWORD});
    let helper = world.folder.write(
        "bin/docker-credential-test",
        format!("#!/bin/sh\ncat >/dev/null; echo '{answer}'\n"),
    );
    command("chmod").args(["+x", &helper]).ok();
    let path = format!(
        "{}:{}",
        world.folder.path("bin"),
        std::env::var("PATH").unwrap()
    );
    for config in [
        json!({"auths": {&source.host: {"auth": basic()}}}),
        json!({"credsStore": "test"}),
    ] {
        world.folder.write(
            "docker/config.json",
            format!("\u{feff}{config:#}").replace('\n', "\r\n"),
        );
        world
            .pack_from(&format!("http://{}", source.host))
            .env("DOCKER_CONFIG", world.folder.path("docker"))
            .env("PATH", &path)
            .ok();
    }
}

#[test]
fn a_private_ca_or_a_self_signed_certificate_is_trusted_only_when_given() {
    let world = World::new();
    for self_signed in [false, true] {
        let source = world.upstream.with_tls(self_signed);
        world.pack_from(&source.host).run().exits(1).says(&[
            &format!("certificate of {} is not trusted", source.host),
            "--ca-file",
        ]);
        let from_windows = world.folder.write(
            "ca.pem",
            format!("\u{feff}{}", text(source.ca_file()).replace('\n', "\r\n")),
        );
        world
            .pack_from(&source.host)
            .args(["--ca-file", &from_windows])
            .ok();
        let by_other_name = source.host.replace("127.0.0.1", "localhost");
        world
            .push_to(&by_other_name)
            .args(["--ca-file", &source.ca_file()])
            .run()
            .exits(1)
            .says(&["subjectAltName"]);
        world
            .push_to(&source.host)
            .args(["--ca-file", &source.ca_file()])
            .ok();
        world.push(&source).run().exits(1).says(&["speaks HTTPS"]);
    }
    world
        .push_to(&world.upstream.host)
        .run()
        .exits(1)
        .says(&[&format!("--plain-http {}", world.upstream.host)]);
    world
        .push_to(&world.upstream.host)
        .args(["--ca-file", &world.chart])
        .run()
        .exits(2)
        .says(&["holds no certificate"]);
    world
        .push_to(DEAD)
        .run()
        .exits(1)
        .says(&["cannot reach 127.0.0.1:1", "--registry"]);
}

#[test]
fn a_proxy_is_used_unless_the_host_is_exempt() {
    let (world, site) = (World::new(), Registry::new());
    let source = world.upstream.with_tls(false);
    // On an address of its own, the port cannot be taken between our choosing and the proxy's binding it.
    let address = std::net::TcpListener::bind("127.0.0.9:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let log = world.folder.path("proxy.log");
    let config = format!(
        "Listen {}\nPort {}\nLogFile \"{log}\"\nLogLevel Connect\nBasicAuth me hunter2\nMaxClients 100\n",
        address.ip(),
        address.port()
    );
    let _proxy = command("tinyproxy")
        .args(["-d", "-c", &world.folder.write("proxy.conf", config)])
        .start();
    eventually(|| std::net::TcpStream::connect(address).ok());
    let pack = |proxy: &str| {
        let mut pack = world.pack_from(&source.host);
        pack.args(["--ca-file", &source.ca_file()])
            .env("HTTPS_PROXY", proxy);
        pack
    };
    pack(&format!("http://me:hunter2@{address}")).ok();
    world
        .push(&site)
        .env("http_proxy", format!("http://me:hunter2@{address}"))
        .ok();
    world.assert_pushed(&site);
    assert!(
        text(&log).contains(&format!("CONNECT {}", source.host))
            && text(&log).contains(&format!("PUT http://{}", site.host))
    );
    let dead = format!("http://me:hunter2@{DEAD}");
    pack(&dead)
        .run()
        .exits(1)
        .says(&["through the proxy 127.0.0.1:1"])
        .hides("hunter2");
    pack(&dead).env("NO_PROXY", "127.0.0.1").ok();
}
