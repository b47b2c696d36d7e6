//! Plain `cargo test`, with none of the instrumentation.

use super::Launcher;
use anyhow::{Result, ensure};
use invmine_compile::{CargoOutput, cargo_test_command, shim, suite_command};
use invmine_model::{End, Event, Events};
use invmine_source::{Broken, Project, WorkingCopy, library};
use invmine_system::{AllowedWrites, Limits, Outside, adopt_orphans};
use std::time::{Duration, Instant};
use std::{collections::BTreeSet, path::PathBuf, process::Command};

/// An edit may take this many times as long as the project's own tests, plus the margin.
const TIME_FACTOR: u32 = 3;
const TIME_MARGIN: Duration = Duration::from_secs(10);
/// Building may take far longer than testing.
const BUILD_TIME_FACTOR: u32 = 10;
/// The tests of one edit may use one such part of the machine's memory.
const MEMORY_PARTS: u64 = 4;

/// `cargo test` on a copy that takes plain edits.
#[derive(Clone)]
pub struct CargoTest<'a> {
    pub launcher: &'a dyn Launcher,
    pub project: &'a Project,
    pub copy: &'a WorkingCopy,
    /// Stands in for rustc so that, as in a run, an unused variable does not make an edit unviable.
    pub lenient_rustc: PathBuf,
    pub doctests: bool,
    pub limits: Limits,
    pub allowed_writes: AllowedWrites,
    /// What libtest must be told, to leave out the tests that need more than the sandbox gives.
    pub skips: Vec<String>,
    /// What the compiler says of the project as it stands.
    pub own_warnings: BTreeSet<String>,
}

impl<'a> CargoTest<'a> {
    pub fn new(
        launcher: &'a dyn Launcher,
        project: &'a Project,
        copy: &'a WorkingCopy,
        lenient_rustc: PathBuf,
    ) -> Self {
        let (limits, allowed_writes, skips, own_warnings) = Default::default();
        Self { launcher, project, copy, lenient_rustc, doctests: true, limits, allowed_writes, skips, own_warnings }
    }

    /// Checks that the tests pass with no edit, and sets the limits from how long they take.
    pub fn calibrated(mut self, total_memory: u64, events: &dyn Events) -> Result<Self> {
        events.send(Event::TestsOriginal);
        let built = self.original(self.command(&self.project.binary_flags(&["--no-run"])), Outside::OpenToBuild)?;
        if built.compiled {
            self.copy.adopt_build()?;
        }
        adopt_orphans();
        let started = Instant::now();
        let output = self.original(self.suite(&[]), Outside::Open)?;
        let failure = || Broken(format!("the project's own tests fail\n\n{}", output.redacted_failure()));
        ensure!(output.end == End::Passed, failure());
        self.copy.adopt_caches();
        let time = Some(started.elapsed() * TIME_FACTOR + TIME_MARGIN);
        self.limits = Limits { time, memory: Some(total_memory / MEMORY_PARTS) };
        let protection = self.launcher.protection();
        if output.effects.refused.is_some() || (protection.is_enforced() && !protection.is_supervised()) {
            self.skip_what_the_sandbox_fails(events)?;
        }
        Ok(self)
    }

    /// Such a test would fail with every edit, and so seem to catch it.
    fn skip_what_the_sandbox_fails(&mut self, events: &dyn Events) -> Result<()> {
        let run = |cargo: &Self| cargo.copy.restore().and_then(|_| cargo.test(&["--no-fail-fast"]));
        let output = run(self)?;
        if output.end == End::Passed {
            return Ok(());
        }
        let failed = BTreeSet::from_iter(output.failed_tests());
        // rustdoc splits its arguments at spaces, so a doctest goes by its item.
        let word =
            |name: &str| name.split(" (line ").next()?.split_whitespace().rfind(|&word| word != "-").map(String::from);
        self.skips = failed.iter().filter_map(|name| word(name)).flat_map(|word| ["--skip".into(), word]).collect();
        if self.project.tests.selecting().is_empty() && failed.iter().all(|name| !name.contains(' ')) {
            self.skips.push("--exact".into());
        }
        let advice = "`--allow-network` or `--allow-write` lets them reach what they need";
        ensure!(run(self)?.end == End::Passed, "the project's tests pass only outside the sandbox; {advice}");
        events.send(Event::SkipsOutsideTests(failed.len()));
        Ok(())
    }

    /// For new tests alone, which are quick, and change nothing outside the copy.
    pub fn for_new_tests(mut self, total_memory: u64) -> Result<Self> {
        let has_library = self.project.packages.iter().any(|package| library(package).is_some());
        let build = self.command(&[if has_library { "--lib" } else { "--bins" }, "--no-run"]);
        self.original(build, Outside::OpenToBuild)?;
        self.copy.adopt_build()?;
        adopt_orphans();
        Ok(Self { limits: Limits { time: Some(TIME_MARGIN), memory: Some(total_memory / MEMORY_PARTS) }, ..self })
    }

    /// It builds the project's own crates with clippy. `None` if that is not installed.
    pub fn with_clippy(&self) -> Option<Self> {
        let mut command = Command::new("clippy-driver");
        command.arg("--version").current_dir(self.copy.path(&self.project.root));
        invmine_system::output(command, Limits::default()).ok().filter(|output| output.end == End::Passed)?;
        let lenient_rustc =
            self.lenient_rustc.with_file_name(shim::CLIPPY).with_extension(std::env::consts::EXE_EXTENSION);
        Some(Self { lenient_rustc, ..self.clone() })
    }

    pub fn build_exactly(&self, targets: &[String]) -> Result<CargoOutput> {
        self.compile(self.command(&[targets, &["--no-run".into()]].concat()), Limits::default())
    }

    /// Builds these targets, and runs the tests with these paths.
    pub fn test_exactly(&self, targets: &[String], paths: &[String]) -> Result<CargoOutput> {
        let built = self.build_exactly(targets)?;
        let [targets, paths] = [targets, paths].map(|words| Vec::from_iter(words.iter().map(String::as_str)));
        if !built.compiled {
            return Ok(built);
        }
        let flags = [&targets[..], &["--no-fail-fast", "--", "--exact", "--format=pretty"], &paths].concat();
        self.confined(self.command(&flags), self.limits)
    }

    fn command(&self, flags: &[impl AsRef<str>]) -> Command {
        cargo_test_command(self.project, self.copy, flags)
    }

    fn suite(&self, flags: &[&str]) -> Command {
        let mut command = suite_command(self.project, self.copy, self.doctests, flags);
        if !self.skips.is_empty() && command.get_args().all(|argument| argument != "--") {
            command.arg("--");
        }
        command.args(&self.skips);
        command
    }

    /// Runs the project with no edit, and learns which writes to allow it later.
    fn original(&mut self, command: Command, outside: Outside) -> Result<CargoOutput> {
        self.copy.restore()?;
        let output = self.cargo(command, self.limits, outside)?;
        self.allowed_writes.add(&output.effects.allowed_writes);
        self.own_warnings.extend(output.diagnostics.iter().map(|warning| warning.message.clone()));
        Ok(output)
    }

    fn confined(&self, command: Command, limits: Limits) -> Result<CargoOutput> {
        self.cargo(command, limits, Outside::Shut(&self.allowed_writes))
    }

    /// A build that runs none of the edited code needs no sandbox, and its build scripts may need more than one gives.
    fn compile(&self, command: Command, limits: Limits) -> Result<CargoOutput> {
        let output = match self.project.runs_own_code_to_build() {
            true => self.confined(command, limits)?,
            false => self.cargo(command, limits, Outside::OpenToBuild)?,
        };
        output.check_explained(self.project).map(|()| output)
    }

    fn cargo(&self, mut command: Command, limits: Limits, outside: Outside) -> Result<CargoOutput> {
        command.env("RUSTC_WORKSPACE_WRAPPER", &self.lenient_rustc).env("RUST_BACKTRACE", "0");
        // A cache such as sccache would compile in its server, outside the sandbox.
        command.envs(self.launcher.protection().is_enforced().then_some(("RUSTC_WRAPPER", "")));
        CargoOutput::read(self.launcher.command(command, limits, outside)?)
    }

    pub fn build(&self) -> Result<CargoOutput> {
        let limits = Limits { time: self.limits.time.map(|time| time * BUILD_TIME_FACTOR), memory: None };
        self.compile(self.command(&self.project.binary_flags(&["--no-run"])), limits)
    }

    /// Runs every chosen test, doctests too if the run had them.
    pub fn test(&self, flags: &[&str]) -> Result<CargoOutput> {
        self.confined(self.suite(flags), self.limits)
    }

    /// Runs the unit and integration tests whose names hold one of these.
    pub fn test_named(&self, names: &[&str]) -> Result<CargoOutput> {
        self.confined(
            self.command(&self.project.binary_flags(&[&["--no-fail-fast", "--"], names].concat())),
            self.limits,
        )
    }
}
