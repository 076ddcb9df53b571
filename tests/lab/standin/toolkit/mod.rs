//! Stand-in for the toolkit's installer. It puts a runtime on the node, adds that to containerd's file, and ends
//! containerd with SIGHUP. On SIGTERM it takes the runtime out of the file and signals again. The runtime stays.
//!
//! Follows NVIDIA/nvidia-container-toolkit v1.17.4: tools/container/nvidia-toolkit/run.go, and containerd.go and
//! containerd_linux.go in tools/container/runtime/containerd. The real one starts from `containerd config dump`
//! when it finds that program on the node. This one always starts from the file.

mod config;

use std::io::ErrorKind;
use std::time::Duration;
use std::{env, fs};

use rustix::process::{Pid, Signal, kill_process};
use tokio::net::UnixStream;
use tokio::signal::unix::{SignalKind, signal};
use toml::Table;

use self::config::Runtime;
use crate::Result;
use crate::log::logrus;

const ATTEMPTS: u32 = 6;
const BACKOFF: Duration = Duration::from_secs(5);

struct Options {
    config: String,
    socket: String,
    runtime: Runtime,
}

/// The first of these variables that is set.
fn setting(variables: &[&str], default: &str) -> String {
    variables
        .iter()
        .find_map(|variable| env::var(variable).ok())
        .unwrap_or(default.into())
}

pub async fn run() -> Result {
    let as_default = setting(
        &["NVIDIA_RUNTIME_SET_AS_DEFAULT", "CONTAINERD_SET_AS_DEFAULT"],
        "true",
    );
    let options = Options {
        config: setting(
            &["RUNTIME_CONFIG", "CONTAINERD_CONFIG"],
            "/etc/containerd/config.toml",
        ),
        socket: setting(
            &["RUNTIME_SOCKET", "CONTAINERD_SOCKET"],
            "/run/containerd/containerd.sock",
        ),
        runtime: Runtime {
            name: setting(
                &["NVIDIA_RUNTIME_NAME", "CONTAINERD_RUNTIME_CLASS"],
                "nvidia",
            ),
            program: setting(&["ROOT"], "/usr/local/nvidia") + "/toolkit/nvidia-container-runtime",
            is_default: !matches!(as_default.as_str(), "false" | "0"),
        },
    };
    logrus("info", "Starting nvidia-toolkit");
    let outcome = set_up_and_clean_up(&options).await;
    logrus("info", "Shutting Down");
    outcome
}

async fn set_up_and_clean_up(options: &Options) -> Result {
    let mut terminate = signal(SignalKind::terminate())?;
    install(&options.runtime.program)?;
    tokio::select! {
        outcome = reconfigure("setup", options, config::add_runtimes) => outcome?,
        _ = terminate.recv() => {
            logrus("info", "Signal received, exiting early");
            return Ok(());
        }
    }
    logrus("info", "Waiting for signal");
    terminate.recv().await;
    reconfigure("cleanup", options, config::remove_runtimes).await
}

fn install(program: &str) -> Result {
    let (folder, _) = program
        .rsplit_once('/')
        .ok_or("the runtime has no folder")?;
    logrus(
        "info",
        format!("Installing NVIDIA container toolkit to '{folder}'"),
    );
    fs::create_dir_all(folder)?;
    for (_, suffix) in config::MODES {
        // containerd may be running the old copy.
        let draft = format!("{program}.new");
        fs::copy("/bin/nvidia-container-runtime", &draft)?;
        fs::rename(&draft, format!("{program}{suffix}"))?;
    }
    Ok(())
}

async fn reconfigure(
    stage: &str,
    options: &Options,
    change: fn(&mut Table, &Runtime) -> Result,
) -> Result {
    logrus("info", format!("Starting '{stage}' for nvidia-toolkit"));
    let mut file = match fs::read_to_string(&options.config) {
        Ok(content) => content.parse()?,
        Err(error) if error.kind() == ErrorKind::NotFound => Table::new(),
        Err(error) => return Err(error.into()),
    };
    logrus(
        "info",
        format!("Using config version {}", config::version(&file)),
    );
    change(&mut file, &options.runtime)?;
    logrus("info", format!("Flushing config to {}", options.config));
    fs::write(&options.config, file.to_string())?;
    if let Err(error) = restart_containerd(&options.socket).await {
        return Err(
            format!("unable to {stage} runtime: unable to restart containerd: {error}").into(),
        );
    }
    logrus("info", format!("Completed '{stage}' for nvidia-toolkit"));
    Ok(())
}

async fn restart_containerd(socket: &str) -> Result {
    logrus("info", "Sending SIGHUP signal to containerd");
    let mut attempt = 1;
    while let Err(error) = hang_up(socket).await {
        if attempt == ATTEMPTS {
            logrus(
                "warning",
                format!("Max retries reached {ATTEMPTS}/{ATTEMPTS}, aborting"),
            );
            return Err(error);
        }
        logrus(
            "warning",
            format!("Error signaling containerd, attempt {attempt}/{ATTEMPTS}: {error}"),
        );
        tokio::time::sleep(BACKOFF).await;
        attempt += 1;
    }
    logrus("info", "Successfully signaled containerd");
    Ok(())
}

/// Signals whichever process listens on the socket. The pod must share the node's process IDs.
async fn hang_up(socket: &str) -> Result {
    let connection = match UnixStream::connect(socket).await {
        Ok(connection) => connection,
        Err(error) => {
            // Go gives the system's words in lower case, and no number.
            let words = error.to_string().to_lowercase();
            let words = words.split(" (os error").next().unwrap_or_default();
            return Err(format!("unable to dial: dial unix {socket}: connect: {words}").into());
        }
    };
    let pid = connection
        .peer_cred()?
        .pid()
        .and_then(Pid::from_raw)
        .ok_or("containerd's process cannot be seen")?;
    kill_process(pid, Signal::HUP)?;
    Ok(())
}
