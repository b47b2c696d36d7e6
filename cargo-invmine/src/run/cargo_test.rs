//! Plain `cargo test`, with none of the instrumentation.

use super::Launcher;
use crate::build::{CargoOutput, cargo_test_command, suite_command};
use crate::model::{End, Event, Events};
use crate::source::{Broken, Project, WorkingCopy, api::library};
use crate::system::{Grants, Limits, Outside, adopt_orphans};
use anyhow::{Result, ensure};
use std::time::{Duration, Instant};
use std::{path::PathBuf, process::Command};

/// An edit may take this many times as long as the project's own tests, plus the margin.
const TIME_FACTOR: u32 = 3;
const TIME_MARGIN: Duration = Duration::from_secs(10);
/// Building may take far longer than testing.
const BUILD_TIME_FACTOR: u32 = 10;
/// The tests of one edit may use one such part of the machine's memory.
const MEMORY_PARTS: u64 = 4;

/// `cargo test` on a copy that takes plain edits.
pub struct CargoTest<'a> {
    pub launcher: &'a dyn Launcher,
    pub project: &'a Project,
    pub copy: &'a WorkingCopy,
    /// Stands in for rustc so that, as in a run, an unused variable does not make an edit unviable.
    pub lenient_rustc: PathBuf,
    pub doctests: bool,
    pub limits: Limits,
    /// What the project changes outside the copy with no edit.
    pub grants: Grants,
}

impl CargoTest<'_> {
    /// Checks that the tests pass with no edit, and sets the limits from how long they take.
    pub fn calibrated(mut self, total_memory: u64, events: &dyn Events) -> Result<Self> {
        events.send(Event::TestsOriginal);
        let built = self.learn(|| self.command(&self.project.binary_flags(&["--no-run"])))?;
        self.grants.add(&built.grants);
        if built.compiled {
            self.copy.adopt_build()?;
        }
        adopt_orphans();
        let (started, output) = (Instant::now(), self.learn(|| self.suite(&[]))?);
        ensure!(output.end == End::Passed, Broken(format!("the project's own tests fail\n\n{}", output.failure())));
        self.grants.add(&output.grants);
        self.copy.adopt_caches();
        let time = Some(started.elapsed() * TIME_FACTOR + TIME_MARGIN);
        Ok(Self { limits: Limits { time, memory: Some(total_memory / MEMORY_PARTS) }, ..self })
    }

    /// For new tests alone, which are quick, and change nothing outside the copy.
    pub fn for_new_tests(mut self, total_memory: u64) -> Result<Self> {
        let has_library = self.project.packages.iter().any(|package| library(package).is_some());
        let built = self.learn(|| self.command(&[if has_library { "--lib" } else { "--bins" }, "--no-run"]))?;
        self.grants.add(&built.grants);
        self.copy.adopt_build()?;
        adopt_orphans();
        Ok(Self { limits: Limits { time: Some(TIME_MARGIN), memory: Some(total_memory / MEMORY_PARTS) }, ..self })
    }

    /// Builds these targets, and runs the tests with these paths.
    pub fn test_exactly(&self, targets: &[String], paths: &[String]) -> Result<CargoOutput> {
        let [targets, paths] = [targets, paths].map(|words| Vec::from_iter(words.iter().map(String::as_str)));
        let built = self.lent(self.command(&[&targets[..], &["--no-run"]].concat()), Limits::default())?;
        built.check_explained(self.project)?;
        if !built.compiled {
            return Ok(built);
        }
        let flags = [&targets[..], &["--no-fail-fast", "--", "--exact", "--format=pretty"], &paths].concat();
        self.lent(self.command(&flags), self.limits)
    }

    fn command(&self, flags: &[impl AsRef<str>]) -> Command {
        cargo_test_command(self.project, self.copy, flags)
    }

    fn suite(&self, flags: &[&str]) -> Command {
        suite_command(self.project, self.copy, self.doctests, flags)
    }

    fn learn(&self, command: impl Fn() -> Command) -> Result<CargoOutput> {
        let run = |outside: Outside| self.copy.restore().and_then(|_| self.cargo(command(), self.limits, outside));
        self.launcher.protection().learn(run, |output| output.end == End::Passed)
    }

    fn lent(&self, command: Command, limits: Limits) -> Result<CargoOutput> {
        self.cargo(command, limits, Outside::Lent(&self.grants))
    }

    fn cargo(&self, mut command: Command, limits: Limits, outside: Outside) -> Result<CargoOutput> {
        command.env("RUSTC_WORKSPACE_WRAPPER", &self.lenient_rustc).env("RUST_BACKTRACE", "0");
        // A cache such as sccache would compile in its server, outside the sandbox.
        command.envs(self.launcher.protection().is_enforced().then_some(("RUSTC_WRAPPER", "")));
        CargoOutput::read(self.launcher.command(command, limits, outside)?)
    }

    pub fn build(&self) -> Result<CargoOutput> {
        let limits = Limits { time: self.limits.time.map(|time| time * BUILD_TIME_FACTOR), memory: None };
        let output = self.lent(self.command(&self.project.binary_flags(&["--no-run"])), limits)?;
        output.check_explained(self.project).map(|()| output)
    }

    /// Runs every chosen test, doctests too if the run had them.
    pub fn test(&self, flags: &[&str]) -> Result<CargoOutput> {
        self.lent(self.suite(flags), self.limits)
    }

    /// Runs the unit and integration tests whose names hold one of these.
    pub fn test_named(&self, names: &[&str]) -> Result<CargoOutput> {
        self.lent(self.command(&self.project.binary_flags(&[&["--no-fail-fast", "--"], names].concat())), self.limits)
    }
}
