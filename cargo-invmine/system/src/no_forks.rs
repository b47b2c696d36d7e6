//! Where a process cannot safely be forked, each run of a test is a plain start.

use super::{Finished, Limits, Sandbox, Waiting};
use std::{path::Path, process::Command, sync::atomic::AtomicU64};

pub enum Forks {}

impl Forks {
    pub fn start(_: Command, _: &std::fs::File, _: &Sandbox, _: &Path, _: bool) -> anyhow::Result<Option<Self>> {
        Ok(None)
    }

    pub fn run(&self, _: &str, _: Limits, _: &Waiting, _: &AtomicU64) -> Option<Finished> {
        match *self {}
    }
}

// As on Linux, callers drop it to end the process.
impl Drop for Forks {
    fn drop(&mut self) {}
}
