//! `gpubundle completions` and `gpubundle man`

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files;
use crate::files::Guard;
use crate::ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  gpubundle completions bash > /etc/bash_completion.d/gpubundle")]
pub struct CompletionsArgs {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  gpubundle man /usr/local/share/man/man1")]
pub struct ManArgs {
    /// The folder for the pages; it is created if need be
    dir: PathBuf,
}

pub fn completions(args: &CompletionsArgs, mut command: clap::Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "gpubundle", &mut script);
    ui::data(String::from_utf8_lossy(&script))
}

pub fn man(args: &ManArgs, command: clap::Command) -> Result<()> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let mut pages = Vec::new();
    add_pages(&command, &mut pages);
    let guard = Guard::new(Vec::new());
    for page in &pages {
        guard.check(
            &args.dir.join(page.get_filename()),
            "a man page",
            is_our_page,
        )?;
    }
    for page in &pages {
        let mut roff = Vec::new();
        page.render(&mut roff)?;
        files::write(&args.dir.join(page.get_filename()), roff)?;
    }
    Ok(())
}

fn add_pages(command: &clap::Command, pages: &mut Vec<clap_mangen::Man>) {
    pages.push(clap_mangen::Man::new(command.clone()));
    for subcommand in command.get_subcommands() {
        if !subcommand.is_hide_set() {
            add_pages(subcommand, pages);
        }
    }
}

fn is_our_page(path: &Path) -> bool {
    files::start_text(path)
        .lines()
        .any(|line| line.starts_with(".TH gpubundle"))
}
