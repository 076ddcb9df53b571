//! A site on the API tier: a cluster with three made-up nodes, a real registry, and a packed bundle.

use std::fs::File;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{Api, KERNEL};
use crate::support::registry::Registry;
use crate::support::world::World;
use crate::support::{Output, Run, Running, command, eventually, first_finding, text};

pub const NAMESPACE: &str = "/api/v1/namespaces/gpu-operator";
pub const POLICY: &str = "/apis/nvidia.com/v1/clusterpolicies/cluster-policy";
pub const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/gpubundle";

pub struct Site {
    pub api: Api,
    pub world: World,
    pub registry: Registry,
}

/// A command that runs beside the test.
pub struct Background {
    process: Running,
    log: String,
}

impl Site {
    /// The nodes are `control`, which has no GPU, `gpu-1` and `gpu-2`. Nothing is installed.
    pub fn new() -> Self {
        Self::on(Api::start())
    }

    pub fn on(api: Api) -> Self {
        for (name, gpus) in [("control", 0), ("gpu-1", 8), ("gpu-2", 8)] {
            api.add_node(name, gpus);
        }
        let mut world = World::new();
        world.set("--kernel", KERNEL);
        world.pack().ok();
        Self {
            api,
            world,
            registry: Registry::new(),
        }
    }

    pub fn installed() -> Self {
        let site = Self::new();
        site.install(&[]).ok();
        site
    }

    /// It runs in the bundle's folder, and keeps its temporary files in `tmp` there.
    pub fn gpubundle(&self, arguments: &[&str]) -> Command {
        let temporary = self.world.folder.path("tmp");
        std::fs::create_dir_all(&temporary).unwrap();
        let mut command = self.api.gpubundle(arguments);
        command
            .current_dir(self.world.folder.path(""))
            .env("TMPDIR", temporary);
        command
    }

    pub fn registry_url(&self) -> String {
        format!("http://{}/gpu", self.registry.host)
    }

    /// With no preflight, which most tests have no use for.
    pub fn install(&self, arguments: &[&str]) -> Command {
        let mut command = self.gpubundle(&[
            "install",
            "--no-preflight",
            "--registry",
            &self.registry_url(),
        ]);
        command.args(arguments);
        command
    }

    /// Pushes the images, and installs the chart with plain Helm, as the release `by-hand`.
    pub fn install_by_hand(&self, arguments: &[&str]) {
        self.world.push(&self.registry).ok();
        let install = [
            "install",
            "by-hand",
            &self.world.chart,
            "-n",
            "gpu-operator",
            "--create-namespace",
        ];
        self.api.helm(&install).args(arguments).ok();
        eventually(|| {
            self.api
                .label_of("gpu-2", "nvidia.com/gpu.present")
                .as_str()
                .map(drop)
        });
    }

    /// Waits until every DaemonSet counts all its pods as ready, which may be some time after `install` ends.
    pub fn await_daemon_sets(&self) {
        eventually(|| {
            let sets = self.api.client.list("/apis/apps/v1/daemonsets").unwrap();
            let is_ready = |set: &Value| {
                set["status"]["observedGeneration"] == set["metadata"]["generation"]
                    && set["status"]["numberReady"] == set["status"]["desiredNumberScheduled"]
            };
            sets.iter().all(is_ready).then_some(())
        });
    }

    pub fn status(&self) -> Value {
        self.gpubundle(&["status", "--json"]).ok().json()
    }

    /// Runs a command once. It must exit with 3, and its first finding must be `name`.
    #[track_caller]
    pub fn assert_diagnosis(&self, arguments: &[&str], name: &str) -> Value {
        first_finding(&mut self.gpubundle(arguments), name)
    }

    /// A real Helm, with a fault injected into `upgrade`.
    pub fn helm_that_fails(&self) -> String {
        let path = self.world.folder.write(
            "failing-helm",
            "#!/bin/sh\n[ $1 != upgrade ] && exec helm \"$@\"\n",
        );
        command("chmod").args(["+x", &path]).ok();
        path
    }

    /// Spares a test the wait for a dead holder.
    pub fn free_the_lease(&self) {
        self.api.client.delete_at_once(LEASE).unwrap();
    }

    pub fn kill_at(&self, command: &mut Command, words: &str) {
        let mut running = self.in_background(command);
        running.reaches(words);
        drop(running);
        self.free_the_lease();
    }

    pub fn in_background(&self, command: &mut Command) -> Background {
        let log = self
            .world
            .folder
            .path(&format!("log-{}", fastrand::u32(..)));
        let file = File::create(&log).unwrap();
        let process = command
            .stdin(Stdio::null())
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .start();
        Background { process, log }
    }
}

impl Background {
    /// Waits until it has printed these words.
    #[track_caller]
    pub fn reaches(&mut self, words: &str) {
        eventually(|| {
            let has_ended = self.process.0.try_wait().unwrap().is_some();
            let log = text(&self.log);
            assert!(
                log.contains(words) || !has_ended,
                "it ended before `{words}`:\n{log}"
            );
            log.contains(words).then_some(())
        });
    }

    pub fn signal(&self, name: &str) {
        command("kill")
            .args(["-s", name, &self.process.0.id().to_string()])
            .ok();
    }

    pub fn wait(mut self) -> Output {
        let status = eventually(|| self.process.0.try_wait().unwrap());
        Output {
            status: status.code(),
            stdout: String::new(),
            stderr: text(&self.log),
        }
    }
}
