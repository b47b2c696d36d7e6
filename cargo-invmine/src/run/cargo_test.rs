//! Plain `cargo test`, with none of the instrumentation.

use super::Launcher;
use crate::build::{CargoOutput, Original, cargo_test_command};
use crate::model::{End, Event, Events, TestTarget};
use crate::source::{Broken, Project, WorkingCopy};
use crate::system::{Limits, adopt_orphans};
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// An edit may take this many times as long as the project's own tests, plus the margin.
const TIME_FACTOR: u32 = 3;
const TIME_MARGIN: Duration = Duration::from_secs(10);
/// Building may take far longer than testing.
const BUILD_TIME_FACTOR: u32 = 10;
/// The tests of one edit may use one such part of the machine's memory.
const MEMORY_PARTS: u64 = 4;

/// What one target of the project as it stands prints, if it fails.
pub fn test_original(
    launcher: &dyn Launcher,
    original: &Original,
    target: &TestTarget,
    time: Option<Duration>,
) -> Result<Option<String>> {
    original.copy.restore()?;
    let command = match target {
        TestTarget::Lib => original.command(&["--no-fail-fast", "--lib"]),
        TestTarget::Doc => original.command(&["--no-fail-fast", "--doc"]),
        TestTarget::Named { kind, name } => original.command(&["--no-fail-fast", &format!("--{kind}"), name]),
    };
    Ok(original.failure(&CargoOutput::read(launcher.command(command, Limits { time, memory: None })?)?))
}

/// `cargo test` on a copy that takes plain edits.
pub struct CargoTest<'a> {
    pub launcher: &'a dyn Launcher,
    pub project: &'a Project,
    pub copy: &'a WorkingCopy,
    /// Stands in for rustc so that, as in a run, an unused variable does not make an edit unviable.
    pub lenient_rustc: PathBuf,
    pub doctests: bool,
    pub limits: Limits,
}

impl CargoTest<'_> {
    /// Checks that the tests pass with no edit, and sets the limits from how long they take.
    pub fn calibrated(self, total_memory: u64, events: &dyn Events) -> Result<Self> {
        events.send(Event::TestsOriginal);
        self.build()?;
        adopt_orphans();
        let (started, output) = (Instant::now(), self.test(&[])?);
        ensure!(output.end == End::Passed, Broken(format!("the project's own tests fail\n\n{}", output.failure())));
        let time = Some(started.elapsed() * TIME_FACTOR + TIME_MARGIN);
        Ok(Self { limits: Limits { time, memory: Some(total_memory / MEMORY_PARTS) }, ..self })
    }

    fn cargo(&self, arguments: &[&str], limits: Limits) -> Result<CargoOutput> {
        let mut command = cargo_test_command(self.project, self.copy, "verify-build", arguments);
        command.env("RUSTC_WORKSPACE_WRAPPER", &self.lenient_rustc).env("RUST_BACKTRACE", "0");
        CargoOutput::read(self.launcher.command(command, limits)?)
    }

    pub fn build(&self) -> Result<CargoOutput> {
        let time = self.limits.time.map(|time| time * BUILD_TIME_FACTOR);
        self.cargo(&["--tests", "--no-run"], Limits { time, memory: None })
    }

    /// Runs every test, doctests too if the run had them.
    pub fn test(&self, arguments: &[&str]) -> Result<CargoOutput> {
        self.cargo(&[if self.doctests { &[][..] } else { &["--tests"] }, arguments].concat(), self.limits)
    }

    /// Runs the unit and integration tests whose names hold one of these.
    pub fn test_named(&self, names: &[&str]) -> Result<CargoOutput> {
        self.cargo(&[&["--tests", "--no-fail-fast", "--"], names].concat(), self.limits)
    }
}
