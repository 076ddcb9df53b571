//! The command line: one thin file a command, and the flags that they share.

mod access;
mod add_release;
mod agent;
mod bundle_args;
mod check;
mod compat;
mod connection;
mod doctor;
mod explain;
mod extract;
mod images;
mod inspect;
mod install;
mod manual;
mod node_config;
mod pack;
mod package_args;
mod profiles;
mod push;
mod rollback;
mod selection;
mod serve;
mod signing;
mod status;
mod survey;
mod uninstall;
mod usage;
mod verify;

use clap::{CommandFactory, Parser, Subcommand};

use crate::error::Result;
use crate::finding;
use crate::finding::Language;
use crate::ops::Policy;
use crate::ui;

/// Threads for connections. More would only hold more buffers.
const MAX_WORKERS: usize = 4;

/// Gets NVIDIA GPUs working on Kubernetes clusters with no internet
#[derive(Parser)]
#[command(
    version,
    max_term_width = 100,
    after_help = "\
Example:
  gpubundle pack --profile h20                        # outside the air gap
  gpubundle install --registry harbor.example/gpu     # inside"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "General")]
    json: bool,
    /// The language of findings
    #[arg(
        long,
        global = true,
        value_enum,
        default_value_t,
        ignore_case = true,
        help_heading = "General"
    )]
    lang: Language,
    /// Agree to evictions, and ask no question
    #[arg(long, short, global = true, help_heading = "General")]
    yes: bool,
    /// Do not let the finding with this code block (repeatable)
    #[arg(
        long,
        global = true,
        value_name = "CODE",
        value_delimiter = ',',
        help_heading = "General"
    )]
    ignore: Vec<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Show what goes with a GPU, and whether a stack will work
    Compat(compat::Args),
    /// Describe the site in a short file, for `pack --site`
    Survey(survey::Args),
    /// List the built-in profiles, or print one
    Profiles(profiles::Args),
    /// List the images that a selection needs
    Images(images::Args),
    /// Download everything that a selection needs into one file
    Pack(Box<pack::Args>),
    /// Show what a bundle holds
    Inspect(inspect::Args),
    /// Check every byte of a bundle
    Verify(verify::Args),
    /// Show what changed between two bundles or locks
    Diff(inspect::DiffArgs),
    /// Make a key pair for signing bundles
    Keygen(signing::KeygenArgs),
    /// Sign a bundle that is packed already
    Sign(signing::SignArgs),
    /// Write a bundle's chart, programs, ConfigMap and packages as plain files
    Extract(extract::Args),
    /// Copy a bundle's images and chart into a registry
    Push(push::Args),
    /// Serve a bundle as a read-only registry and package repository
    Serve(serve::Args),
    /// Print the settings with which nodes trust a registry
    NodeConfig(node_config::Args),
    /// Check the cluster and every node against a bundle
    Preflight(Box<install::PreflightArgs>),
    /// Install or upgrade, and prove that a pod gets a GPU
    Install(Box<install::Args>),
    /// Prove each GPU node with real work, and write a report
    Check(check::Args),
    /// Name the first cause of a failure
    Doctor(doctor::Args),
    /// Explain a finding's code
    Explain(explain::Args),
    /// Show what is installed, and each node's stage
    Status(status::Args),
    /// Return to the last install that worked
    Rollback(rollback::Args),
    /// Remove all that gpubundle put in the cluster
    Uninstall(uninstall::Args),
    /// Print a shell's completions
    Completions(manual::CompletionsArgs),
    /// Write the man pages
    Man(manual::ManArgs),
    /// Print a chart's entry for the table of releases
    #[command(hide = true)]
    AddRelease(add_release::Args),
    /// What runs in our pods
    #[command(subcommand, hide = true)]
    Agent(agent::Command),
}

pub fn run() -> Result<()> {
    let cli = Cli::try_parse().unwrap_or_else(|error| ui::exit_with_usage(&error));
    let ignored: Result<Vec<_>> = cli
        .ignore
        .iter()
        .map(|code| Ok(finding::by_code(code)?.code()))
        .collect();
    ui::init(ui::Mode {
        json: cli.json,
        language: cli.lang,
        yes: cli.yes,
        ignored: ignored.clone().unwrap_or_default(),
    });
    let policy = Policy {
        ignored: ignored?,
        force: false,
        yes: cli.yes,
    };
    let workers = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MAX_WORKERS);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .max_blocking_threads(4 * MAX_WORKERS)
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(async {
        match cli.command {
            Command::Profiles(args) => profiles::run(&args),
            Command::Images(args) => images::run(args, policy).await,
            Command::Pack(args) => pack::run(*args, policy).await,
            Command::Inspect(args) => inspect::run(&args),
            Command::Verify(args) => verify::run(&args),
            Command::Diff(args) => inspect::diff(&args),
            Command::Keygen(args) => signing::keygen(&args),
            Command::Sign(args) => signing::sign(&args),
            Command::NodeConfig(args) => node_config::run(&args),
            Command::Extract(args) => extract::run(&args),
            Command::Push(args) => push::run(args).await,
            Command::Serve(args) => serve::run(args).await,
            Command::Install(args) => install::run(*args, policy).await,
            Command::Preflight(args) => install::preflight(*args, policy).await,
            Command::Compat(args) => compat::run(args, policy).await,
            Command::Survey(args) => survey::run(args, policy).await,
            Command::Check(args) => check::run(args, policy).await,
            Command::Doctor(args) => doctor::run(args, policy).await,
            Command::Explain(args) => explain::run(&args),
            Command::Status(args) => status::run(args, policy).await,
            Command::Rollback(args) => rollback::run(args, policy).await,
            Command::Uninstall(args) => uninstall::run(args, policy).await,
            Command::Completions(args) => manual::completions(&args, Cli::command()),
            Command::Man(args) => manual::man(&args, Cli::command()),
            Command::AddRelease(args) => add_release::run(&args),
            Command::Agent(command) => agent::run(command).await,
        }
    });
    // After a failure, a thread may still be hashing a large blob for nobody.
    runtime.shutdown_background();
    outcome
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_flags_are_consistent_and_every_command_has_an_example() {
        super::Cli::command().debug_assert();
        for command in super::Cli::command()
            .get_subcommands()
            .filter(|command| !command.is_hide_set())
        {
            assert!(
                command
                    .get_after_help()
                    .is_some_and(|help| help.to_string().contains("gpubundle ")),
                "{command}"
            );
        }
    }
}
