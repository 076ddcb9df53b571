//! `gpubundle agent`

use std::ffi::OsString;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};

use tokio::net::TcpListener;

use crate::error::Result;
use crate::files;
use crate::files::Guard;
use crate::ops::agent::dev_links::Links;
use crate::ops::serve;
use crate::ops::serve::packages;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Link the driver container's device nodes into the host's /dev, until stopped
    DevLinks {
        #[arg(long)]
        host_dev: PathBuf,
        #[arg(long)]
        driver_dev: PathBuf,
    },
    /// Write what a host's files say of it, as JSON
    Probe {
        #[arg(long)]
        root: PathBuf,
        #[arg(long)]
        output: PathBuf,
    },
    /// Serve the files of some folders at /packages/, until stopped
    Packages {
        #[arg(long)]
        root: Vec<PathBuf>,
        #[arg(long)]
        port: u16,
    },
    /// Become a program that is killed when its parent ends
    Exec {
        #[arg(long)]
        parent: i32,
        program: PathBuf,
        arguments: Vec<OsString>,
    },
}

fn is_answer(path: &Path) -> bool {
    let text = files::start_text(path);
    text.is_empty() || text.starts_with(r#"{"os":"#)
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::DevLinks {
            host_dev,
            driver_dev,
        } => {
            Links {
                host_dev,
                driver_dev,
            }
            .run()
            .await
        }
        Command::Probe { root, output } => {
            if output.is_file() {
                Guard::new(Vec::new()).check(&output, "a probe's answer", is_answer)?;
            }
            // The termination log is a mount point, so it can only be written in place.
            Ok(fs_err::write(
                output,
                serde_json::to_vec(&crate::ops::agent::probe::look(&root))?,
            )?)
        }
        Command::Exec {
            parent,
            program,
            arguments,
        } => crate::ops::agent::child::exec(parent, &program, &arguments),
        Command::Packages { root, port } => {
            // The first takes both families, where the pod has IPv6 at all.
            let addresses = [
                (Ipv6Addr::UNSPECIFIED, port).into(),
                (Ipv4Addr::UNSPECIFIED, port).into(),
            ];
            serve::run(
                TcpListener::bind::<&[SocketAddr]>(&addresses).await?,
                packages::router(packages::Store::Folders(root)),
                None,
            )
            .await
        }
    }
}
