//! A system that offers no sandbox.

use super::{Access, Protection, Sandbox};
use crate::system::process::{Finished, Process, run_process};
use anyhow::Result;

pub fn probe() -> Protection {
    Protection::default()
}

pub fn run(_: &Sandbox, process: Process, _: &Access, started: impl FnOnce(u32)) -> Result<Finished> {
    run_process(process, started)
}

pub fn confine(_: std::process::Command) -> std::io::Result<std::process::Command> {
    Err(std::io::ErrorKind::Unsupported.into())
}

pub fn was_refused(_: std::process::ExitStatus) -> bool {
    false
}
