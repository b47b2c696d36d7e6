//! The fence on macOS: `sandbox-exec`, with a profile that denies every write but those listed.

use super::{Access, Protection, Sandbox};
use crate::system::process::{Finished, Process, run_process};
use anyhow::Result;
use std::ffi::{OsStr, OsString};
use std::process::Command;

const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// It fails inside another sandbox.
pub fn probe() -> Protection {
    let tried = Command::new(PROGRAM).args(["-p", "(version 1)(allow default)", "/usr/bin/true"]).output();
    let has_fence = tried.is_ok_and(|output| output.status.success());
    Protection { has_fence, has_watcher: false, can_confine: has_fence }
}

fn assignment(name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> OsString {
    [name.as_ref(), value.as_ref()].join("=".as_ref())
}

pub fn run(sandbox: &Sandbox, mut process: Process, access: &Access, started: impl FnOnce(u32)) -> Result<Finished> {
    // Paths are parameters, so that none needs quoting. Of the rules that match, the last one counts.
    let (inner, mut command) = (&process.command, Command::new(PROGRAM));
    let shut = if access.outside.is_unknown() { "(subpath (param \"CHECKOUT\"))" } else { "" };
    let mut profile =
        format!("(version 1)(allow default)(deny file-write* {shut})(allow file-write-data (subpath \"/dev\"))");
    command.arg("-D").arg(assignment("CHECKOUT", &sandbox.checkout));
    for (index, folder) in sandbox.folders(access).iter().enumerate() {
        command.arg("-D").arg(assignment(format!("OPEN{index}"), folder));
        profile += &format!("(allow file-write* (subpath (param \"OPEN{index}\")))");
    }
    process.command = wrapped(command, &profile, inner);
    run_process(process, started)
}

/// `command` is `sandbox-exec`, with its parameters.
fn wrapped(mut command: Command, profile: &str, inner: &Command) -> Command {
    // The system takes the loader's variables from its own programs, so `env` must put them back.
    command.args(["-p", profile, "/usr/bin/env"]);
    for (name, value) in inner.get_envs() {
        match value {
            Some(value) if name.as_encoded_bytes().starts_with(b"DYLD_") => command.arg(assignment(name, value)),
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command.arg(inner.get_program()).args(inner.get_args());
    command.current_dir(inner.get_current_dir().unwrap_or(".".as_ref()));
    command
}

/// What is denied also sends SIGSYS, so that the attempt is seen.
pub fn confine(inner: Command) -> std::io::Result<Command> {
    const PROFILE: &str = "(version 1)(allow default)\
        (deny file-write* network* process-fork process-exec (with send-signal SIGSYS))\
        (deny signal (with send-signal SIGSYS) (target others))\
        (allow file-write-data file-ioctl (subpath \"/dev\"))\
        (allow process-exec (literal \"/usr/bin/env\") (literal (param \"PROGRAM\")))";
    let mut command = Command::new(PROGRAM);
    command.arg("-D").arg(assignment("PROGRAM", std::fs::canonicalize(inner.get_program())?));
    Ok(wrapped(command, PROFILE, &inner))
}

pub fn was_refused(status: std::process::ExitStatus) -> bool {
    std::os::unix::process::ExitStatusExt::signal(&status) == Some(libc::SIGSYS)
}
