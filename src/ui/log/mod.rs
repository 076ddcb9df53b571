//! The log that `-v` writes to stderr and `--log` appends to a file.
//!
//! Code anywhere in the crate logs with `tracing::debug!`, and never logs a header or a body. Every event is redacted
//! and made printable here. Without either flag no subscriber is set, so an event's arguments are not even evaluated.

mod command_line;
mod file;

use std::fmt::{self, Write};
use std::path::Path;
use std::time::SystemTime;

use itertools::Itertools;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::error::{Error, Result};
use crate::text::redact;
use file::LogFile;

/// Events with this target repeat what the user has been shown, so they go only to the file.
const SHOWN: &str = concat!(env!("CARGO_CRATE_NAME"), "::shown");
/// Each run starts its log with this and the version. A later run knows the file by it.
const PROGRAM: &str = "gpubundle ";

/// Starts the log with the version and the command line, if there is a file for it or the mode is verbose.
pub fn start(path: Option<&Path>) -> Result<()> {
    let verbose = super::mode().verbose;
    let file = match path {
        Some(path) => LogFile::open(path)?,
        None => None,
    };
    if !verbose && file.is_none() {
        return Ok(());
    }
    let log = Log { verbose, file };
    // Libraries log headers and bodies, so their events are left out.
    let only_ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
    let subscriber = tracing_subscriber::registry().with(log).with(only_ours);
    tracing::subscriber::set_global_default(subscriber)
        .map_err(|error| Error::failed(error.to_string()).because(error))?;
    tracing::debug!("{PROGRAM}{}", env!("CARGO_PKG_VERSION"));
    tracing::debug!("command: {}", command_line::redacted(std::env::args_os()));
    Ok(())
}

/// Logs the status with which the program is about to exit.
pub fn exit_status(status: u8) {
    tracing::debug!("exit status {status}");
}

/// Copies to the log file something that the user is being shown.
pub(super) fn shown(text: impl fmt::Display) {
    tracing::debug!(target: SHOWN, "{text}");
}

struct Log {
    verbose: bool,
    file: Option<LogFile>,
}

impl<S: Subscriber> Layer<S> for Log {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut text = EventText::default();
        event.record(&mut text);
        let lines = log_lines(&text.0, SystemTime::now());
        if self.verbose && event.metadata().target() != SHOWN {
            super::print_to_stderr(&lines);
        }
        if let Some(file) = &self.file {
            file.append(&lines);
        }
    }
}

/// Returns an event's lines, each with the time, and with no secret and no control character.
fn log_lines(text: &str, time: SystemTime) -> String {
    let time = humantime::format_rfc3339_millis(time);
    // The event is redacted whole, because a secret may have several lines.
    redact::secrets(text)
        .trim_end()
        .split('\n')
        .map(|line| format!("{time} {}", super::printable(line.trim_end())))
        .join("\n")
}

/// This collects an event's message and its other fields, as `message name=value`.
///
/// tracing-subscriber's own formatter escapes colour codes and quotes, which could hide a secret from the redactor.
#[derive(Default)]
struct EventText(String);

impl Visit for EventText {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if !self.0.is_empty() {
            self.0.push(' ');
        }
        // Writing to a `String` cannot fail.
        let _ = match field.name() {
            "message" => write!(self.0, "{value:?}"),
            name => write!(self.0, "{name}={value:?}"),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_has_the_time_and_no_secret_or_control_character() {
        let text = "helm: a\x07b\rc\r\npassword: hunter2\nproxy http://me:hunter2@proxy:3128\n";
        assert_eq!(
            log_lines(text, SystemTime::UNIX_EPOCH),
            "1970-01-01T00:00:00.000Z helm: a\u{fffd}b\u{fffd}c\n\
             1970-01-01T00:00:00.000Z password: ***\n\
             1970-01-01T00:00:00.000Z proxy http://***@proxy:3128"
        );
    }
}
