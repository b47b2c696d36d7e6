//! A system for which there is no sandbox.

use super::{Access, Gap, Protection, Sandbox};
use crate::process::{Finished, Process};
use anyhow::Result;

pub const CANDIDATES: &[Protection] = &[];
pub const REQUIREMENT: &str = "there is one only for Linux, macOS and Windows";

pub fn run(_: &Sandbox, _: Process, _: &Access, _: impl FnOnce(u32)) -> Result<Finished> {
    Err(Gap::Start.into())
}

pub fn was_refused(_: std::process::ExitStatus) -> bool {
    false
}
