//! Ties a program's life to that of the gpubundle that started it.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal, getppid, set_parent_process_death_signal};

use crate::error::{Error, Result};
use crate::messages::t;

/// Replaces this process with `program`, so it returns only on failure.
pub fn exec(parent: i32, program: &Path, arguments: &[OsString]) -> Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL)).map_err(std::io::Error::from)?;
    // The signal never comes if the parent had ended already.
    if Pid::as_raw(getppid()) != parent {
        return Err(Error::failed(t!(agent_parent_ended, parent)));
    }
    let error = Command::new(program).args(arguments).exec();
    Err(Error::from(error).context(t!(agent_cannot_run, program = program.display())))
}
