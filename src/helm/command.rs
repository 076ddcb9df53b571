//! Runs Helm, 3 or 4. Values reach it on stdin, never on its command line or in a file.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::folder::HelmFolder;
use super::history::REVISION_LABEL;
use crate::catalog::Version;
use crate::error::{Error, Result};
use crate::files;
use crate::files::layers;
use crate::files::range::FileRange;
use crate::kube::Access;
use crate::text::{excerpt, join, yaml};
use crate::values::secrets;

const OUTAGE_WORDS: [&str; 6] = [
    "connection refused",
    "connection reset",
    "cluster unreachable",
    "i/o timeout",
    "unexpected EOF",
    "connection lost",
];

/// The first Helm that can put a label on its record.
const LABELS_SINCE: Version = Version(3, 13, 0);

pub struct Helm {
    folder: HelmFolder,
    program: PathBuf,
    chart: PathBuf,
    access: Access,
    pub version: String,
}

impl Helm {
    /// `program` replaces the bundle's own Helm, which is in `layer`.
    pub async fn unpack(
        chart: &[u8],
        layer: impl FnOnce() -> Result<FileRange>,
        program: Option<&Path>,
        access: &Access,
    ) -> Result<Self> {
        let in_temporary = |error: Error| {
            error
                .hint("Helm is unpacked to a temporary folder: set TMPDIR to one with 200 MiB free")
        };
        let folder = HelmFolder::new().map_err(in_temporary)?;
        let (chart_file, own) = (
            folder.path().join("gpu-operator.tgz"),
            folder.path().join("helm"),
        );
        files::write(&chart_file, chart).map_err(in_temporary)?;
        if program.is_none() {
            layers::with_program(layer()?, "helm", |content| {
                files::write_from(&own, content, 0o755)
            })
            .map_err(in_temporary)?;
        }
        let program = program.map_or(own, Path::to_owned);
        let mut helm = Self {
            folder,
            program,
            chart: chart_file,
            access: access.clone(),
            version: String::new(),
        };
        helm.version = helm
            .run(&["version", "--template", "{{.Version}}"], None)
            .await?
            .trim()
            .to_owned();
        if !["v3.", "v4."]
            .iter()
            .any(|major| helm.version.starts_with(major))
        {
            return Err(Error::failed(format!(
                "{} is not Helm 3 or 4: it says `{}`",
                helm.program.display(),
                excerpt(&helm.version)
            ))
            .hint("give another with `--helm FILE`"));
        }
        Ok(helm)
    }

    /// With `values`, the release's name, the chart and those values follow `arguments`.
    async fn run(&self, arguments: &[&str], values: Option<&Value>) -> Result<String> {
        let mut command = Command::new(&self.program);
        // A Helm that outlived a killed gpubundle would go on changing the release, with no Lease.
        if ["upgrade", "rollback"].contains(&arguments[0]) {
            command = Command::new("/proc/self/exe");
            command
                .args([
                    "agent",
                    "exec",
                    "--parent",
                    &std::process::id().to_string(),
                    "--",
                ])
                .arg(&self.program);
        }
        command
            .args(arguments)
            .args(["--namespace", &self.access.namespace]);
        if values.is_some() {
            command
                .arg(&self.access.release)
                .arg(&self.chart)
                .args(["--values", "-"]);
        }
        command.args(
            self.access
                .kubeconfig
                .iter()
                .flat_map(|path| [OsStr::new("--kubeconfig"), path.as_os_str()]),
        );
        command.args(
            self.access
                .context
                .iter()
                .flat_map(|context| ["--kube-context", context]),
        );
        // The user's Helm settings could point it at another cluster than ours, or load plug-ins.
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("HELM_"))
        {
            command.env_remove(name);
        }
        command.envs(
            [
                "HELM_CACHE_HOME",
                "HELM_CONFIG_HOME",
                "HELM_DATA_HOME",
                "KUBECACHEDIR",
            ]
            .map(|name| (name, self.folder.path())),
        );
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        let mut child = command.spawn().map_err(|error| {
            Error::failed(format!("cannot run Helm ({}): {error}", self.program.display()))
                .hint("give a Helm for this machine with `--helm FILE`; if the folder is mounted noexec, set TMPDIR to another")
        })?;
        let (stdin, input) = (
            child.stdin.take(),
            values.map(yaml::write).transpose()?.unwrap_or_default(),
        );
        // If Helm does not read it all, its exit status says why.
        let feed = async move { stdin?.write_all(input.as_bytes()).await.ok() };
        let output = tokio::join!(feed, child.wait_with_output()).1?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let complaint = secrets::redact(
            &String::from_utf8_lossy(&output.stderr),
            values.unwrap_or(&Value::Null),
        );
        let lines: Vec<_> = complaint
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(excerpt)
            .collect();
        let message = format!(
            "`helm {}` failed:\n  {}",
            arguments[0],
            join(&lines[lines.len().saturating_sub(8)..], "\n  ")
        );
        let error = if OUTAGE_WORDS.iter().any(|word| complaint.contains(word)) {
            Error::transient(message)
        } else {
            Error::failed(message)
        };
        Err(error.hint("mend what Helm names, then run the same command again"))
    }

    /// The objects of the release, hooks included. It needs no cluster.
    pub async fn render(&self, values: &Value) -> Result<Vec<Value>> {
        // The chart refuses DRA unless this API is served; `upgrade` asks the real cluster.
        yaml::parse_all(
            &self
                .run(
                    &[
                        "template",
                        "--skip-tests",
                        "--api-versions",
                        "resource.k8s.io/v1/DeviceClass",
                    ],
                    Some(values),
                )
                .await?,
        )
    }

    /// It runs no hook: those of the older chart would pull images, and one replaces the CRDs with older ones.
    pub async fn roll_back(&self, revision: u32) -> Result<()> {
        self.run(
            &[
                "rollback",
                &self.access.release,
                &revision.to_string(),
                "--no-hooks",
            ],
            None,
        )
        .await
        .map(drop)
    }

    /// Makes the revision with this number. It waits for hooks only: Helm cannot tell when the operands are ready.
    pub async fn upgrade(&self, values: &Value, revision: u32, timeout: Duration) -> Result<()> {
        let label = format!("{REVISION_LABEL}={revision}");
        let timeout = format!("{}s", timeout.as_secs().clamp(1, 300));
        // The CRDs were applied a moment ago, and the API server publishes their schemas late.
        let mut arguments = vec![
            "upgrade",
            "--install",
            "--reset-values",
            "--skip-crds",
            "--disable-openapi-validation",
            "--timeout",
            &timeout,
        ];
        if self.version.starts_with("v4.") {
            // Server-side apply rejects chart v25.3.4, and any ClusterPolicy that was edited by hand.
            arguments.push("--server-side=false");
        }
        if Version::leading(&self.version).is_some_and(|version| version >= LABELS_SINCE) {
            arguments.extend(["--labels", &label]);
        }
        self.run(&arguments, Some(values)).await.map(drop)
    }
}
