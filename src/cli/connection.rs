//! The flags for reaching registries and servers.
//!
//! A value that could hold a password is taken as text and parsed here, because clap quotes what it rejects.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::net::{Net, Settings};
use crate::ops::install::logins;
use crate::ops::install::logins::Given;
use crate::registry::Credentials;
use crate::{files, text};

#[derive(clap::Args)]
#[command(next_help_heading = "Connections")]
pub struct Connection {
    /// Use plain HTTP with this host (repeatable)
    #[arg(long, value_name = "HOST")]
    plain_http: Vec<String>,
    /// Also trust this CA certificate (repeatable)
    #[arg(long, value_name = "FILE")]
    ca_file: Vec<PathBuf>,
    /// Connections at a time
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: u8,
    /// Bytes a second over all connections, such as 500K or 20M
    #[arg(long, value_name = "RATE", value_parser = rate)]
    limit_rate: Option<u64>,
    /// How often to try again while nothing moves
    #[arg(long, value_name = "N", default_value_t = 8)]
    retries: u32,
    /// How long a connection may move nothing
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = duration)]
    stall_timeout: Duration,
}

impl Connection {
    pub fn open(&self) -> Result<Arc<Net>> {
        Net::new(self.settings()?)
    }

    pub fn settings(&self) -> Result<Settings> {
        Ok(Settings {
            identity: None,
            ca_files: self.ca_file.clone(),
            plain_http: parse_all("--plain-http", &self.plain_http)?,
            mirrors: Vec::new(),
            // Sharing a low rate among many connections would leave each idle until its server hangs up.
            jobs: self
                .limit_rate
                .map_or(usize::MAX, |rate| (rate >> 19).max(1) as usize)
                .min(self.jobs.into()),
            retries: self.retries,
            stall: self.stall_timeout,
            rate: self.limit_rate,
        })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Connections")]
pub struct Login {
    /// Log in as this user instead of using Docker's config.json
    #[arg(long, short, value_name = "NAME", requires = "password_stdin")]
    username: Option<String>,
    /// Read the password from stdin
    #[arg(long, requires = "username")]
    password_stdin: bool,
}

impl Login {
    pub fn read(&self) -> Result<Option<Credentials>> {
        let Some(username) = self.username.clone() else {
            return Ok(None);
        };
        let typed = if std::io::stdin().is_terminal() {
            crate::ui::ask_secret(&format!("Password for {username}:"))?
        } else {
            files::read_stdin(64 << 10)?
        };
        let password = typed.trim_end_matches('\n').to_owned();
        if password.is_empty() {
            return Err(Error::usage("`--password-stdin` read no password")
                .hint("pipe it in, as in `gpubundle ... --password-stdin < password.txt`"));
        }
        Ok(Some(Credentials::Password { username, password }))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Connections")]
pub struct PullLogin {
    /// The user as whom nodes pull [default: as before; at first, the one that pushes]
    #[arg(long, value_name = "NAME", requires = "pull_password_file")]
    pull_username: Option<String>,
    /// Read that user's password from this file
    #[arg(long, value_name = "FILE", requires = "pull_username")]
    pub pull_password_file: Option<PathBuf>,
}

impl PullLogin {
    /// `typed` is the login from `--username`.
    pub fn read(&self, typed: Option<&Credentials>) -> Result<Given> {
        let mut given = Given {
            typed: typed.and_then(logins::Login::of),
            ..Given::default()
        };
        if let Some((username, path)) = self
            .pull_username
            .clone()
            .zip(self.pull_password_file.as_ref())
        {
            given.pull = Some(logins::Login {
                username,
                password: files::parse(path, one_password)?,
            });
        }
        Ok(given)
    }
}

fn one_password(text: &str) -> Result<String> {
    let lines: Vec<_> = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    match lines[..] {
        [password] => Ok(password.trim().into()),
        _ => Err(Error::usage(format!(
            "it has {} of text",
            text::count(lines.len(), "line")
        ))
        .hint("`--pull-password-file` takes a file with the password alone, on one line")),
    }
}

pub fn parse<T: FromStr<Err = Error>>(flag: &str, value: Option<&String>) -> Result<Option<T>> {
    value
        .map(|value| {
            value
                .parse()
                .map_err(|error: Error| error.context(format!("`{flag}`")))
        })
        .transpose()
}

pub fn parse_all<T: FromStr<Err = Error>>(flag: &str, values: &[String]) -> Result<Vec<T>> {
    values
        .iter()
        .filter_map(|value| parse(flag, Some(value)).transpose())
        .collect()
}

/// `30m`, `1h 30m`, or a number of seconds.
pub fn duration(text: &str) -> Result<Duration> {
    let parsed = text
        .parse()
        .map(Duration::from_secs)
        .ok()
        .or_else(|| humantime::parse_duration(text).ok());
    let plausible = parsed.filter(|time| !time.is_zero() && time.as_secs() <= 7 * 86_400);
    plausible.ok_or_else(|| Error::usage("write a time of up to 7 days, such as 90s, 30m or 1h"))
}

/// As in curl, K, M and G are powers of 1024.
fn rate(text: &str) -> Result<u64> {
    text::parse_size(text.trim().trim_end_matches("/s"), 1024)
        .filter(|bytes| *bytes >= 1024)
        .ok_or_else(|| Error::usage("write a rate of at least 1K, such as 500K or 20M"))
}
