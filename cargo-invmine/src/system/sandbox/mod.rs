//! Confines what a process may change to the working copy and a temporary folder of its own.
//!
//! The system's fence (Landlock, or `sandbox-exec`) knows only whole folders. On Linux a watcher also
//! sees each call that would change a file, so that it can learn what a test needs, grant just that,
//! and undo it.

#[cfg(target_os = "linux")]
mod journal;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(any(target_os = "linux", target_os = "macos")), path = "unfenced.rs")]
mod platform;
#[cfg(target_os = "linux")]
mod seccomp;
#[cfg(target_os = "linux")]
mod strict;
#[cfg(target_os = "linux")]
mod watcher;

pub use platform::was_refused;

use super::process::{Finished, Limits, Output, Process, capture, run_process};
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What the system offers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Protection {
    pub has_fence: bool,
    pub has_watcher: bool,
    /// Whether it has the strict sandbox, which generated calls need.
    pub can_confine: bool,
}

impl Protection {
    pub fn available() -> Self {
        platform::probe()
    }

    pub fn is_enforced(self) -> bool {
        self.has_fence || self.has_watcher
    }

    /// Runs unmutated code. A fence alone cannot see what that needs, so it opens only for code that fails inside it.
    pub fn learn<T>(self, run: impl Fn(Outside) -> Result<T>, has_passed: impl Fn(&T) -> bool) -> Result<T> {
        if self.has_fence && !self.has_watcher {
            let fenced = run(Outside::Lent(&Grants::default()))?;
            if has_passed(&fenced) {
                return Ok(fenced);
            }
        }
        run(Outside::Learn)
    }
}

/// All its paths are real ones, with no link in them.
#[derive(Clone)]
pub struct Sandbox {
    pub protection: Protection,
    /// Any run may change the slots, and what the user allows.
    pub slots: PathBuf,
    pub allowed: Vec<PathBuf>,
    /// The folders that are reset between runs.
    pub copy: Vec<PathBuf>,
    /// What cargo writes. A test that writes there counts as writing to the copy.
    pub build: Vec<PathBuf>,
    /// Nothing that is written here stays, even if an unmutated test wrote it.
    pub checkout: PathBuf,
    /// The folders of tools that others use meanwhile, where undoing a write would do harm.
    pub caches: Vec<PathBuf>,
}

/// What an unmutated run was seen to change outside the copy.
#[derive(Clone, Default)]
pub struct Grants {
    pub paths: BTreeSet<PathBuf>,
    /// Those in which it made something. A run may make more there, and change what it has made.
    pub folders: BTreeSet<PathBuf>,
    /// The first path that is no part of a tool's cache.
    pub example: Option<PathBuf>,
    /// With no watcher, nothing is known but that the checkout must stay shut.
    pub is_unknown: bool,
}

impl Grants {
    pub fn add(&mut self, other: &Self) {
        self.paths.extend(other.paths.iter().cloned());
        self.folders.extend(other.folders.iter().cloned());
        self.example = self.example.take().or(other.example.clone());
        self.is_unknown |= other.is_unknown;
    }
}

/// What one run may change outside the copy.
#[derive(Clone, Copy)]
pub enum Outside<'a> {
    /// For unmutated code, whatever `cargo test` would let it.
    Learn,
    /// Only this, and it is undone afterwards.
    Lent(&'a Grants),
}

/// What one run may change.
pub struct Access<'a> {
    pub temp: &'a Path,
    pub may_write_copy: bool,
    /// Whether it is cargo, whose work in the build folder must stay.
    pub builds: bool,
    /// Whether it forks for many runs. A refusal then ends it, so that the run can be made again on its own.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "runs are forked only on Linux"))]
    pub forks: bool,
    pub outside: Outside<'a>,
}

/// What a run tried to change, as far as it was watched.
#[derive(Clone, Default)]
pub struct Writes {
    pub in_copy: bool,
    /// If it was learning.
    pub outside: Grants,
    /// The first thing outside the copy that it was kept from.
    pub refused: Option<PathBuf>,
    /// Whether it made a socket, took a lock, or wrote where not every run may.
    pub meets_others: bool,
}

impl Sandbox {
    pub fn run(&self, process: Process, access: &Access, started: impl FnOnce(u32) + Send) -> Result<Finished> {
        if !self.protection.is_enforced() {
            return run_process(process, started);
        }
        let mut finished = platform::run(self, process, access, started)?;
        finished.writes.outside.is_unknown = matches!(access.outside, Outside::Learn) && !self.protection.has_watcher;
        Ok(finished)
    }

    /// The command in the strict sandbox, unless the user has turned sandboxes off.
    pub fn confined(&self, command: Command) -> Result<Command> {
        Ok(if self.protection == Protection::default() { command } else { platform::confine(command)? })
    }

    /// Runs cargo, with `temp` as its temporary folder.
    pub fn cargo(&self, mut command: Command, limits: Limits, temp: &Path, outside: Outside) -> Result<Output> {
        command.envs(TEMP_VARIABLES.map(|name| (name, temp)));
        let access = Access { temp, may_write_copy: true, builds: true, forks: false, outside };
        capture(command, limits, temp, |process| self.run(process, &access, drop))
    }

    /// The folders that the fence leaves open, beside any grants.
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    fn folders(&self, access: &Access) -> Vec<PathBuf> {
        let mut folders = [&self.allowed[..], &[self.slots.clone(), access.temp.to_owned()]].concat();
        if access.may_write_copy {
            folders.extend(self.copy.iter().chain(&self.build).cloned());
        }
        if access.builds && !self.protection.has_watcher {
            folders.extend_from_slice(&self.caches);
        }
        folders
    }
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
impl<'a> Outside<'a> {
    fn grants(self) -> Option<&'a Grants> {
        if let Self::Lent(grants) = self { Some(grants) } else { None }
    }

    /// Whether a fence with no watcher must leave all but the checkout open.
    fn is_unknown(self) -> bool {
        self.grants().is_none_or(|grants| grants.is_unknown)
    }
}

pub const TEMP_VARIABLES: [&str; 3] = ["TMPDIR", "TMP", "TEMP"];
