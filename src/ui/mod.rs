//! The only code that prints. Data goes to stdout; progress and logs go to stderr.
//!
//! Errors, warnings, progress and findings may quote what a user or a server gave us, so they are redacted here.
//! A command's data is printed as it is.

mod findings;
mod progress;

use std::io::{IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use console::style;
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::finding::Language;
use crate::text;
use crate::text::redact;
pub use findings::{findings, judged, listing, show};
pub use progress::{Progress, Row};

#[derive(Debug, Default)]
pub struct Mode {
    pub yes: bool,
    /// The codes of findings that are not to block.
    pub ignored: Vec<&'static str>,
    pub json: bool,
    pub language: Language,
}

static MODE: OnceLock<Mode> = OnceLock::new();
/// With `--json`, stdout is one document, even when a command fails after giving its result.
static HAS_RESULT: AtomicBool = AtomicBool::new(false);

pub fn init(mode: Mode) {
    MODE.get_or_init(|| mode);
}

pub fn mode() -> &'static Mode {
    MODE.get_or_init(Mode::default)
}

pub fn data(text: impl AsRef<str>) -> Result<()> {
    print(&printable(text.as_ref().trim_end()))
}

/// A closed pipe is the reader's choice, not a failure.
fn print(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::from(error).context("cannot write to stdout"))
        }
        _ => Ok(()),
    }
}

/// Names and messages come from files and servers, which must not get to drive the terminal.
fn printable(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() && c != '\n' && c != '\t',
        "\u{fffd}",
    )
}

/// A command's result: `document` with the findings under `--json`, otherwise `text`.
pub fn result(document: impl Serialize, text: impl AsRef<str>) -> Result<()> {
    if !mode().json {
        return data(text);
    }
    let mut document = serde_json::to_value(document)?;
    document["findings"] = json!(findings::reported());
    HAS_RESULT.store(true, Ordering::Relaxed);
    data(serde_json::to_string_pretty(&document)?)
}

fn log(line: &str) {
    progress::above_bars(|| drop(writeln!(std::io::stderr(), "{line}")));
}

/// Fits a line to the terminal. In a pipe it stays whole, for `grep`.
fn fit(line: &str, indent: &str, terminal: &console::Term) -> String {
    let line = printable(line);
    let width = terminal
        .size_checked()
        .map(|(_, columns)| usize::from(columns).clamp(40, 120));
    width.map_or_else(|| line.clone(), |width| text::wrap(&line, width, indent))
}

/// `label` is the first word of a paragraph, and gets `colour`.
fn labelled(
    label: &str,
    colour: console::Color,
    message: &str,
    terminal: &console::Term,
) -> String {
    let paragraph = fit_lines(&format!("{label} {message}"), terminal);
    let shown = style(label).fg(colour).bold();
    let shown = if terminal.features().colors_supported() {
        shown.for_stderr()
    } else {
        shown.force_styling(false)
    };
    paragraph.replacen(label, &shown.to_string(), 1)
}

fn complain(label: &str, colour: console::Color, message: &str) {
    log(&labelled(
        label,
        colour,
        &redact::secrets(message),
        &console::Term::stderr(),
    ));
}

pub fn step(message: impl AsRef<str>) {
    let message = redact::secrets(message.as_ref());
    log(&style(fit_lines(&message, &console::Term::stderr()))
        .for_stderr()
        .bold()
        .to_string());
}

/// Each line goes on under its own start.
fn fit_lines(text: &str, terminal: &console::Term) -> String {
    let indent = |line: &str| " ".repeat(line.len() - line.trim_start_matches(' ').len() + 2);
    text::join(
        text.lines().map(|line| fit(line, &indent(line), terminal)),
        "\n",
    )
}

/// Prose for stdout.
pub fn fitted(text: &str) -> String {
    fit_lines(text, &console::Term::stdout())
}

pub fn detail(message: impl AsRef<str>) {
    for line in redact::secrets(message.as_ref()).lines() {
        log(&fit_lines(&format!("  {line}"), &console::Term::stderr()));
    }
}

pub fn warn(message: impl AsRef<str>) {
    complain("warning:", console::Color::Yellow, message.as_ref());
}

pub fn error(error: &Error) {
    complain("error:", console::Color::Red, &error.message);
    error
        .hint
        .iter()
        .for_each(|hint| complain("hint:", console::Color::Cyan, hint));
    if mode().json && !HAS_RESULT.load(Ordering::Relaxed) {
        let message = redact::secrets(&error.message);
        let hint = error.hint.as_deref().map(redact::secrets);
        drop(result(
            json!({"error": {"message": message, "hint": hint}}),
            "",
        ));
    }
}

/// Ends the program as clap does. A mistaken argument is quoted, and may hold a secret.
pub fn exit_with_usage(error: &clap::Error) -> ! {
    let message = error.to_string();
    if !error.use_stderr() || !redact::has_secret(&message) {
        error.exit();
    }
    log(&printable(redact::secrets(&message).trim_end()));
    std::process::exit(error.exit_code())
}

/// None when nobody is there to answer. It waits on another thread, so that Ctrl-C still works.
pub async fn ask(question: &str) -> Option<String> {
    if mode().yes || !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
        return None;
    }
    write!(std::io::stderr(), "{question} ").ok()?;
    let answer = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await;
    answer.ok()??.ok().map(|answer| answer.trim().to_owned())
}

/// Fails unless `--yes` was given, or someone agrees to `consequence`. The hint offers `other_way` too.
pub async fn confirm(consequence: String, other_way: &str) -> Result<()> {
    let agrees = |answer: String| ["y", "yes", "是"].contains(&answer.to_lowercase().as_str());
    if mode().yes
        || ask(&format!("{consequence}. Go on? [y/N]"))
            .await
            .is_some_and(agrees)
    {
        return Ok(());
    }
    Err(Error::new(
        crate::error::Kind::Blocked,
        format!("{consequence}, so nothing was changed"),
    )
    .hint(format!("{other_way}, or add `--yes`")))
}

/// One line of JSON, for a program that reads our log.
pub fn record(record: &Value) -> Result<()> {
    data(record.to_string())
}

/// Reads a line from the terminal without showing it.
pub fn ask_secret(question: &str) -> Result<String> {
    let terminal = console::Term::stderr();
    terminal.write_str(&format!("{question} "))?;
    Ok(terminal.read_secure_line()?)
}
