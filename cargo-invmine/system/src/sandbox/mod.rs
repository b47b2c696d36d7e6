//! One sandbox for mutants and generated calls: a run may touch only what it made.
//!
//! On Linux a supervisor rules on each system call that could reach outside, and so also sees what a test needs.
//! Elsewhere the system enforces a fixed policy, and only the way in which a run fails tells of a refusal.

#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux can enforce every part of a policy"))]

mod added;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(not(any(target_os = "linux", target_os = "macos", windows)), path = "unsupported.rs")]
mod platform;
mod proof;

pub use {added::Added, proof::Gap};

use super::process::{Finished, Limits, Output, Process, capture, run_process};
use anyhow::Result;
use invmine_model::{End, Refusal, Secret};
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Arc;

pub const TEMP_VARIABLES: [&str; 3] = ["TMPDIR", "TMP", "TEMP"];

/// How far runs are confined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protection {
    /// The user has turned the sandbox off.
    #[default]
    Off,
    /// No sandbox passed the proof, so only code that the user has vouched for may run.
    Missing(Gap),
    /// Only files and processes are guarded, so a program that can open sockets does not run.
    WithoutSockets,
    Unsupervised,
    Supervised,
}

impl Protection {
    pub fn is_enforced(self) -> bool {
        !matches!(self, Self::Off | Self::Missing(_))
    }

    /// Fails unless mutants may run.
    pub fn require(self) -> Result<(), Gap> {
        if let Self::Missing(gap) = self { Err(gap) } else { Ok(()) }
    }

    pub fn is_supervised(self) -> bool {
        self == Self::Supervised
    }

    pub fn allows_generated_calls(self) -> bool {
        !matches!(self, Self::Missing(_) | Self::WithoutSockets)
    }
}

/// All its paths are real ones, with no link in them.
#[derive(Clone, Default)]
pub struct Sandbox {
    pub protection: Protection,
    pub allows_network: bool,
    /// Any run may change these: the slots, and what the user allows.
    pub slots: Option<PathBuf>,
    pub allowed: Vec<PathBuf>,
    /// The folders that are reset between runs.
    pub copy: Vec<PathBuf>,
    /// What cargo writes.
    pub build: Vec<PathBuf>,
    /// Not even a test with no mutant may write here.
    pub checkout: Option<PathBuf>,
    pub cargo_home: Option<PathBuf>,
    pub untracked: Arc<Untracked>,
}

/// The files of a copy that may hold secrets.
#[derive(Default)]
pub struct Untracked {
    pub all: HashSet<PathBuf>,
    /// Those that are never to be committed. Any other that a build needs soon will be.
    pub ignored: HashSet<PathBuf>,
    /// Ignored files and folders that the copy links to, each by both its paths.
    pub linked: Vec<PathBuf>,
}

impl Untracked {
    pub fn is_ignored(&self, path: &Path) -> bool {
        self.ignored.contains(path) || (is_in(path, &self.linked) && !is_code(path))
    }
}

/// Code is shown in any report, and so counts as tracked.
pub fn is_code(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "rs") || path.ends_with("Cargo.toml") || path.ends_with("Cargo.lock")
}

/// What a test may do because it does so with no mutant.
#[derive(Clone, Default, PartialEq)]
pub struct AllowedWrites {
    /// It may add files to these folders outside, and change those that it has added.
    pub folders: BTreeSet<PathBuf>,
    /// It may change the build folder, as when it runs cargo.
    pub build: bool,
    /// With no supervisor, it may reach the loopback ports that are free as it starts.
    pub loopback: bool,
}

impl AllowedWrites {
    pub fn add(&mut self, other: &Self) {
        self.folders.extend(other.folders.iter().cloned());
        self.build |= other.build;
        self.loopback |= other.loopback;
    }
}

/// What one run may do outside.
#[derive(Clone, Copy)]
pub enum Outside<'a> {
    /// For code with no mutant: whatever `cargo test` would let it, but for writing to the checkout.
    Open,
    /// Likewise for a build, and the files that it adds stay.
    OpenToBuild,
    Shut(&'a AllowedWrites),
}

impl<'a> Outside<'a> {
    fn allowed_writes(self) -> Option<&'a AllowedWrites> {
        if let Self::Shut(allowed_writes) = self { Some(allowed_writes) } else { None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runs {
    Test,
    /// Cargo, whose work in the build folder stays.
    Cargo,
    /// Their tests will run with no sandbox, so the first attempt on anything outside ends them. They read no untracked file.
    GeneratedCalls,
}

/// The rights of one run.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub runs: Runs,
    pub temp: &'a Path,
    pub may_write_copy: bool,
    pub outside: Outside<'a>,
    pub added: &'a Added,
    /// Whether nothing can come of it after a refusal.
    pub ends_at_refusal: bool,
    /// Whether its values will be looked at.
    pub watches_reads: bool,
    /// Whether it gets a loopback network to itself, if the system allows that.
    pub has_own_network: bool,
}

impl<'a> Access<'a> {
    pub fn new(runs: Runs, temp: &'a Path, outside: Outside<'a>, added: &'a Added) -> Self {
        let is_generated = runs == Runs::GeneratedCalls;
        Self {
            runs,
            temp,
            may_write_copy: runs == Runs::Cargo,
            outside,
            added,
            ends_at_refusal: is_generated,
            watches_reads: is_generated,
            has_own_network: false,
        }
    }
}

/// What a run did, as far as it was seen.
#[derive(Clone, Default)]
pub struct Effects {
    pub in_copy: bool,
    /// The first thing that it was kept from; or in an open run, that a mutant would have been.
    pub refused: Option<Refusal>,
    /// What an open run did that its mutants may do too.
    pub allowed_writes: AllowedWrites,
    /// Whether it used an address that is not its own alone, took a lock, or wrote where not every run may.
    pub meets_others: bool,
    /// Whether it asked for one port in particular.
    pub binds_port: bool,
    /// The first thing that it read which may hold a secret.
    pub secret: Option<Secret>,
    /// The programs of the project's that it ran, if its reads were watched.
    pub programs: BTreeSet<PathBuf>,
}

impl Effects {
    pub fn add(&mut self, next: Self) {
        self.in_copy |= next.in_copy;
        self.refused = self.refused.take().or(next.refused);
        self.allowed_writes.add(&next.allowed_writes);
        self.meets_others |= next.meets_others;
        self.binds_port |= next.binds_port;
        self.secret = self.secret.take().or(next.secret);
        self.programs.extend(next.programs);
    }
}

impl Sandbox {
    pub fn run(&self, process: Process, access: &Access, started: impl FnOnce(u32) + Send) -> Result<Finished> {
        let is_shut = access.outside.allowed_writes().is_some();
        match self.protection {
            Protection::Off => run_process(process, started),
            Protection::Missing(gap) if is_shut => Err(gap.into()),
            Protection::Missing(_) => run_process(process, started),
            Protection::Supervised => platform::run(self, process, access, started),
            Protection::Unsupervised | Protection::WithoutSockets => {
                let mut finished = platform::run(self, process, access, started)?;
                finished.effects.allowed_writes.loopback = !is_shut;
                if is_shut && finished.status.is_some_and(platform::was_refused) {
                    finished.effects.refused.get_or_insert(Refusal::Unseen);
                }
                Ok(finished)
            }
        }
    }

    /// Runs cargo, with `temp` as its temporary folder.
    pub fn cargo(&self, mut command: Command, limits: Limits, temp: &Path, outside: Outside) -> Result<Output> {
        command.envs(TEMP_VARIABLES.map(|name| (name, temp)));
        let added = Added::default();
        let mut access = Access::new(Runs::Cargo, temp, outside, &added);
        let has_ignored = !self.untracked.ignored.is_empty() || !self.untracked.linked.is_empty();
        access.watches_reads = matches!(outside, Outside::OpenToBuild) && has_ignored;
        let mut output = capture(command, limits, temp, |process| self.run(process, &access, drop))?;
        if self.shows_refusal(outside, output.end, &output.stdout)
            || self.shows_refusal(outside, output.end, &output.stderr)
        {
            output.effects.refused.get_or_insert(Refusal::Unseen);
        }
        Ok(output)
    }

    /// Runs generated code to its end. The input must be short enough to fit in a pipe.
    pub fn generated(&self, command: Command, input: &[u8], limits: Limits, temp: &Path) -> Result<Output> {
        let (reader, mut writer) = std::io::pipe()?;
        std::io::Write::write_all(&mut writer, input)?;
        drop(writer);
        let (allowed_writes, added) = (AllowedWrites::default(), Added::default());
        let access = Access::new(Runs::GeneratedCalls, temp, Outside::Shut(&allowed_writes), &added);
        capture(command, limits, temp, |mut process| {
            process.input = reader.into();
            self.run(process, &access, drop)
        })
    }

    /// Whether nothing but what a run prints can tell that it was refused something.
    pub fn hides_refusals(&self, outside: Outside) -> bool {
        self.protection.is_enforced() && !self.protection.is_supervised() && outside.allowed_writes().is_some()
    }

    /// Whether a run failed with the error that such a refusal gives.
    pub fn shows_refusal(&self, outside: Outside, end: End, printed: &str) -> bool {
        const DENIALS: [&str; 5] = [
            "PermissionDenied",
            "Permission denied",
            "Operation not permitted",
            "Access is denied",
            "Not enough quota",
        ];
        self.hides_refusals(outside) && end != End::Passed && DENIALS.iter().any(|denial| printed.contains(denial))
    }

    /// The folders in which a run may change anything.
    fn own_folders(&self, access: &Access) -> Vec<PathBuf> {
        let mut folders = vec![access.temp.to_owned()];
        folders.extend(self.slots.iter().chain(&self.allowed).cloned());
        if access.may_write_copy {
            folders.extend(self.copy.iter().chain(&self.build).cloned());
        }
        folders
    }

    /// Cargo's locks and its record of use, which any run of cargo writes.
    fn cargo_bookkeeping(&self) -> Vec<PathBuf> {
        const FILES: [&str; 4] = [".package-cache", ".package-cache-mutate", ".global-cache", ".global-cache-journal"];
        self.cargo_home.iter().flat_map(|home| FILES.map(|name| home.join(name))).collect()
    }

    /// What generated calls may read where no supervisor rules on each file: their program, and the files that it is given.
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    fn generated_inputs(&self, command: &Command) -> Vec<PathBuf> {
        let folder = command.get_current_dir().unwrap_or(Path::new("."));
        let words = command.get_args().filter_map(|word| word.to_str()?.rsplit('=').next());
        let named = words.filter_map(|word| folder.join(word).canonicalize().ok());
        let mut inputs = Vec::from_iter(named.filter(|path| path.is_file() && self.is_tracked(path)));
        let libraries = command.get_envs().filter(|(name, _)| *name == super::LIBRARY_PATH).filter_map(|(_, it)| it);
        inputs.extend(libraries.flat_map(std::env::split_paths));
        inputs.extend(self.build.iter().cloned());
        inputs
    }

    fn is_tracked(&self, path: &Path) -> bool {
        is_in(path, &self.copy) && !self.untracked.all.contains(path)
    }
}

fn is_in(path: &Path, folders: &[impl AsRef<Path>]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

/// Does the sandbox's part, if this program was started for that. `None` if it was not.
pub fn sandbox_helper() -> Option<Result<ExitCode>> {
    let arguments = Vec::from_iter(std::env::args_os().skip(1));
    match arguments.first()?.to_str()? {
        proof::FLAG => Some(proof::trespass(&arguments[1..])),
        #[cfg(windows)]
        platform::FLAG => Some(platform::lower_and_run(&arguments[1..])),
        _ => None,
    }
}
