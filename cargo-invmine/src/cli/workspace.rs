//! The copy, the tools and the launcher that a command holds while it builds and runs.

use super::{console::Console, groups::TestOptions};
use crate::build::{self, Builder, Compiled, Fence, Original, Purpose, Toolchain};
use crate::engine::baseline::{Baseline, Preparation};
use crate::engine::learn::{self, Learned};
use crate::engine::{explore::Generator, refute::Refuter, survey::Depth, survey::Survey};
use crate::model::{Event, Events, Fact, Facts, Phase, Plan, Program, TestName, data_hash};
use crate::run::{CargoTest, Launcher, ProcessLauncher, Runner};
use crate::source::{BUILD_FOLDER, Broken, Outline, Project, TestSources, WorkingCopy};
use crate::store::BuildHints;
use crate::system::{Grants, Limits, Supervisor, lock_file};
use anyhow::{Result, bail};
use std::{path::PathBuf, sync::Arc, time::Duration};

/// Far longer than any test that people wait for.
const TIMEOUT_SECONDS: u64 = 300;

/// What a command was told to work on, and how.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub project: &'a Project,
    pub tests: &'a TestOptions,
    pub console: &'a Console,
}

/// Its fields are dropped in this order.
pub struct Workspace<'a> {
    pub request: Request<'a>,
    pub program: &'a Program,
    supervisor: Supervisor,
    launcher: ProcessLauncher,
    pub copy: Arc<WorkingCopy>,
    pub toolchain: Toolchain,
    pub fence: Fence,
    _lock: std::fs::File,
}

/// What is done with the traces of a project's tests.
pub type Job<'a, T> = &'a dyn Fn(&Workspace, &Runner, &Baseline) -> Result<T>;

/// The part of a workspace that needs no scan. Its fields are dropped in this order.
pub struct Bench {
    supervisor: Supervisor,
    copy: Arc<WorkingCopy>,
    toolchain: Toolchain,
    fence: Fence,
    _lock: std::fs::File,
}

impl<'a> Request<'a> {
    fn set_up(self, copy: &str, build_folder: &str) -> Result<Bench> {
        let waits = || self.console.progress.send(Event::WaitsForOtherRun { on_slurm: false });
        let (project, supervisor) = (self.project, Supervisor::start()?);
        let _lock = lock_file(&project.output_folder.join("lock"), waits)?;
        let (toolchain, fence) = (Toolchain::find(project)?, self.tests.sandbox.fence()?);
        let copy = Arc::new(WorkingCopy::create(project, copy, build_folder)?);
        Ok(Bench { supervisor, copy, toolchain, fence, _lock })
    }

    pub fn bench(self) -> Result<Bench> {
        self.set_up("instrumented", BUILD_FOLDER)
    }

    pub fn open(self, bench: Bench, program: &'a Program) -> Result<Workspace<'a>> {
        let launcher =
            ProcessLauncher::new(self.project, program, bench.copy.clone(), &bench.fence, self.tests.jobs())?;
        let Bench { supervisor, copy, toolchain, fence, _lock } = bench;
        Ok(Workspace { request: self, program, supervisor, launcher, copy, toolchain, fence, _lock })
    }

    /// With a copy of its own, so that cargo keeps both the drivers' build and the tests'.
    pub fn for_drivers(self, program: &'a Program) -> Result<Workspace<'a>> {
        let bench = if self.project.keeps_builds_apart() { self.set_up("drivers", BUILD_FOLDER) } else { self.bench() };
        self.open(bench?, program)
    }

    pub fn instrumented(self, program: &'a Program) -> Result<Workspace<'a>> {
        self.open(self.bench()?, program)
    }

    /// Fails unless the project's tests pass.
    pub fn with_traces<T>(self, program: &Program, job: Job<T>) -> Result<T> {
        let workspace = self.instrumented(program)?;
        let (runner, baseline) = workspace.traced(Depth::Full)?;
        job(&workspace, &runner, &baseline)
    }

    /// Does a job on a copy that takes plain edits. Fails unless the project's tests pass.
    pub fn with_cargo_test<T>(self, program: &Program, job: impl FnOnce(&CargoTest) -> Result<T>) -> Result<T> {
        self.with_plain_copy(program, |cargo, memory| job(&cargo.calibrated(memory, &self.console.progress)?))
    }

    /// Likewise, for a job that runs only tests of its own.
    pub fn with_new_tests<T>(self, program: &Program, job: impl FnOnce(&CargoTest) -> Result<T>) -> Result<T> {
        self.with_plain_copy(program, |cargo, memory| job(&cargo.for_new_tests(memory)?))
    }

    /// The job also gets the machine's memory.
    fn with_plain_copy<T>(self, program: &Program, job: impl FnOnce(CargoTest, u64) -> Result<T>) -> Result<T> {
        self.tests.sandbox.protection()?.require()?;
        let bench = self.set_up("verify", self.project.plain_build_folder())?;
        let Workspace { supervisor, launcher, copy, toolchain, .. } = &self.open(bench, program)?;
        let (lenient_rustc, doctests) = (toolchain.shim(build::shim::LENIENT_RUSTC), !self.tests.no_doctests);
        let (project, limits) = (self.project, Limits::default());
        job(
            CargoTest {
                launcher,
                project,
                copy,
                lenient_rustc,
                doctests,
                limits,
                grants: Grants::default(),
                skips: Vec::new(),
            },
            supervisor.total_memory,
        )
    }
}

/// The test binaries, and what they were made from.
pub struct Prepared<'a> {
    pub builder: Builder<'a>,
    pub outline: Arc<Outline>,
    pub facts: Facts,
    depth: Depth,
    unwanted: Vec<TestName>,
    compiled: Compiled,
    hints: BuildHints,
}

impl Prepared<'_> {
    pub fn with_depth(self, depth: Depth, unwanted: Vec<TestName>) -> Self {
        Self { depth, unwanted, ..self }
    }
}

impl Workspace<'_> {
    /// Whether the target of a test fails with no instrumentation. It replaces the test binaries.
    pub fn fails_plainly(&self, test: &TestName) -> Result<bool> {
        let Request { project, tests, console } = self.request;
        console.progress.send(Event::Phase(Phase::OriginalBuild));
        console.progress.send(Event::TestsOriginal);
        let mut project = project.clone();
        project.tests.targets = vec![test.target.flag()];
        let time = Duration::from_secs(tests.timeout.unwrap_or(TIMEOUT_SECONDS));
        Ok(Original::build(&project, &self.fence)?.test(true, Some(time))?.is_some())
    }

    pub fn builder(&self, purpose: Purpose) -> Result<Builder<'_>> {
        let Self { request: Request { project, console, .. }, program, toolchain, fence, copy, .. } = self;
        Builder::new(project, program, (toolchain, fence), copy, purpose, &console.progress)
    }

    /// One for each choice of packages, features and doctests.
    fn hints_file(&self) -> PathBuf {
        let Request { project, tests, .. } = self.request;
        project.output_folder.join("cache").join(format!("{}.json", data_hash(&(project.context(), tests.no_doctests))))
    }

    /// Builds the instrumented copy. Unless it `is_fresh`, it starts from what earlier builds found.
    pub fn prepare(&self, is_fresh: bool) -> Result<Prepared<'_>> {
        let (program, events) = (self.program, &self.request.console.progress);
        events.send(Event::Phase(Phase::InstrumentedBuild));
        let builder = self.builder(if is_fresh { Purpose::FreshTests } else { Purpose::Tests })?;
        events.send(Event::BuildsInstrumented(program));
        let hints = if is_fresh { BuildHints::default() } else { BuildHints::load(&self.hints_file()) };
        let likely = hints.likely(program);
        let mut compiled = builder.compile(likely.clone())?;

        events.send(Event::Phase(Phase::Cache));
        let (outline, mut facts) = (Outline::new(program, builder.inputs(&compiled)), builder.facts(&compiled));
        for (hash, name) in outline.everywhere.get(&None).into_iter().flatten() {
            *facts.entry(Fact::Input(name.clone())).or_default() += hash;
        }
        let proved = hints.proved(program, &outline, &data_hash(&Vec::from_iter(&facts)));
        if (&proved.steps, &proved.rejected) != (&likely.steps, &likely.rejected) {
            events.send(Event::Phase(Phase::InstrumentedBuild));
            compiled = builder.compile(Plan { longest_build: compiled.plan.longest_build, ..proved })?;
        }
        Ok(Prepared {
            builder,
            outline: outline.into(),
            facts,
            depth: Depth::Full,
            unwanted: Vec::new(),
            compiled,
            hints,
        })
    }

    fn survey(&self, depth: Depth) -> Survey<'_> {
        let Self { request: Request { project, tests, .. }, program, launcher, .. } = self;
        let timeout = Duration::from_secs(tests.timeout.unwrap_or(TIMEOUT_SECONDS));
        Survey { launcher, project, program, timeout, total_memory: self.supervisor.total_memory, depth }
    }

    /// Learns the rest about the tests that were postponed.
    pub fn deepen<'b>(&'b self, runner: Runner<'b>, baseline: &mut Baseline) -> Result<Runner<'b>> {
        self.survey(Depth::Full).deepen(runner, &mut baseline.tests)
    }

    /// Adds the doctests, and traces the tests.
    pub fn baseline<'b>(&'b self, prepared: Prepared<'b>) -> Result<(Builder<'b>, Runner<'b>, Baseline)> {
        let Self { request: Request { project, tests, console }, program, .. } = self;
        let Prepared { builder, outline, facts, depth, unwanted, compiled, hints } = prepared;
        let survey = self.survey(depth);
        let preparation = Preparation {
            program,
            outline: &outline,
            facts: &facts,
            builder: &builder,
            survey,
            unwanted: &unwanted,
            events: &console.progress,
        };
        let (runner, mut baseline) = preparation.run(compiled, !tests.no_doctests && project.has_doctests())?;
        baseline.affected = program.edited.as_ref().map(|edited| baseline.used_beside(program, edited));
        hints.save(
            &self.hints_file(),
            &baseline.compiling_plan,
            program,
            &outline,
            &data_hash(&Vec::from_iter(&facts)),
        )?;
        Ok((builder, runner, baseline))
    }

    /// Both steps, for a command that builds nothing more. Fails unless the project's tests pass.
    pub fn traced(&self, depth: Depth) -> Result<(Runner<'_>, Baseline)> {
        let (_, runner, baseline) = self.baseline(self.prepare(false)?.with_depth(depth, Vec::new()))?;
        if let Some(failure) = &baseline.own_failure {
            let advice = "`cargo invmine locate` ranks the likely causes";
            bail!(Broken(format!("the project's own tests fail; {advice}\n\n{failure}")));
        }
        Ok((runner, baseline))
    }

    /// From the tests, and then from generated calls.
    pub fn learn(&self, baseline: &Baseline, generators: &[Generator]) -> Result<Learned> {
        let (program, tests, events) = (self.program, &baseline.tests, &self.request.console.progress);
        let mut learned = learn::from_tests(program, tests, self.request.tests.seed, events)?;
        generators.iter().try_for_each(|generator| self.refuter(baseline).run(generator, &mut learned))?;
        Ok(learned)
    }

    pub fn refuter<'b>(&'b self, Baseline { tests, .. }: &'b Baseline) -> Refuter<'b> {
        Refuter { program: self.program, tests, launcher: &self.launcher, events: &self.request.console.progress }
    }

    pub fn runner(&self) -> Runner<'_> {
        Runner::new(&self.launcher, self.supervisor.total_memory)
    }

    pub fn launcher(&self) -> &dyn Launcher {
        &self.launcher
    }

    pub fn test_sources(&self) -> TestSources {
        TestSources::read(self.request.project, self.program, self.copy.files())
    }
}
