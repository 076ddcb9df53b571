//! The one error type: what failed, on what, and the next step.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a caller may do about an error, and so the exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Failed,
    Usage,
    /// A check found something that is known not to work.
    Blocked,
    NotFound,
    Denied,
    /// No connection could be made.
    Unreachable,
    /// Worth another try, after the wait that the server asked for.
    Transient(Option<Duration>),
}

#[derive(Debug, Clone)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    pub hint: Option<String>,
    /// The error that this one puts into the user's words. Code asks it what happened, and never the message.
    pub source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: None,
            source: None,
        }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Kind::Failed, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Kind::Usage, message)
    }

    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(Kind::Transient(None), message)
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }

    /// Adds a hint unless a more specific one is already there.
    pub fn or_hint(self, hint: impl Into<String>) -> Self {
        if self.hint.is_some() {
            self
        } else {
            self.hint(hint)
        }
    }

    /// Keeps the error that led to this one.
    pub fn because(self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self {
            source: Some(Arc::new(source)),
            ..self
        }
    }

    /// Returns the first error of type `T` among those that led to this one.
    pub fn cause<T: std::error::Error + 'static>(&self) -> Option<&T> {
        let mut chain =
            std::iter::successors(std::error::Error::source(self), |error| error.source());
        chain.find_map(|error| error.downcast_ref())
    }

    pub fn context(self, what: impl fmt::Display) -> Self {
        Self {
            message: format!("{what}: {}", self.message),
            ..self
        }
    }

    pub fn exit_status(&self) -> u8 {
        match self.kind {
            Kind::Usage => 2,
            Kind::Blocked => 3,
            _ => 1,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

/// File errors come from `fs_err`, so they already name the path.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // One of ours that had to pass through a reader.
        let error = match error.downcast::<Self>() {
            Ok(ours) => return ours,
            Err(error) => error,
        };
        let hint = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "the disk is full: free some space or choose another disk, then run the same command again"
            }
            io::ErrorKind::FileTooLarge => {
                "this file system cannot hold so large a file (FAT32 stops at 4 GiB): add `--split 4G`, or use exFAT or ext4"
            }
            io::ErrorKind::NotFound => "check the path",
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                "check the permissions, or choose another path"
            }
            io::ErrorKind::IsADirectory => "name a file, not a folder",
            _ => return Self::failed(error.to_string()).because(error),
        };
        Self::failed(error.to_string()).hint(hint).because(error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::failed(format!("invalid JSON: {error}"))
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::failed(format!("internal error: {error}"))
    }
}

/// The innermost cause, which for network errors is the only informative one.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}

/// Takes "not found" as an answer.
pub fn or_none<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind == Kind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}
