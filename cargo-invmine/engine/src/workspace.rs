//! The copy, the tools and the launcher that a command holds while it builds and runs.

use crate::baseline::{Baseline, Depth, Preparation, Survey};
use crate::learn::{self, Learned};
use crate::{refute::Refuter, request::Request};
use anyhow::{Context, Result, bail};
use invmine_calls::explore::Generator;
use invmine_compile::{Builder, Compiled, Original, Purpose, SandboxSettings, Toolchain, shim};
use invmine_model::{Event, Fact, Facts, Phase, Plan, Program, TestName, data_hash};
use invmine_run::{CargoTest, Launcher, ProcessLauncher, Runner};
use invmine_source::{BUILD_FOLDER, Broken, LargeData, Outline, TestSources, WorkingCopy};
use invmine_store::{BuildHints, Cache, program_runs};
use invmine_system::{Supervisor, lock_file};
use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

/// Its fields are dropped in this order.
pub struct Workspace<'a> {
    pub request: Request<'a>,
    pub program: &'a Program,
    supervisor: Supervisor,
    launcher: ProcessLauncher,
    pub copy: Arc<WorkingCopy>,
    pub toolchain: Toolchain,
    pub sandbox_settings: SandboxSettings,
    _lock: std::fs::File,
}

/// What is done with the traces of a project's tests.
pub type Job<'a, T> = &'a dyn Fn(&Workspace, &Runner, &Baseline) -> Result<T>;

/// The part of a workspace that needs no scan. Its fields are dropped in this order.
pub struct Bench {
    supervisor: Supervisor,
    copy: Arc<WorkingCopy>,
    toolchain: Toolchain,
    sandbox_settings: SandboxSettings,
    _lock: std::fs::File,
}

impl<'a> Request<'a> {
    fn set_up(self, copy: &str, build_folder: &str) -> Result<Bench> {
        let waits = || self.events.send(Event::WaitsForOtherRun { on_slurm: false });
        let (project, supervisor) = (self.project, Supervisor::start()?);
        let _lock = lock_file(&project.output_folder.join("lock"), waits)?;
        let (toolchain, sandbox_settings) = (Toolchain::find(project)?, self.sandbox_settings()?);
        let copy = Arc::new(WorkingCopy::create(
            project,
            copy,
            build_folder,
            LargeData::in_sandbox(sandbox_settings.protection),
        )?);
        Ok(Bench { supervisor, copy, toolchain, sandbox_settings, _lock })
    }

    pub fn bench(self) -> Result<Bench> {
        self.set_up("instrumented", BUILD_FOLDER)
    }

    pub fn open(self, bench: Bench, program: &'a Program) -> Result<Workspace<'a>> {
        let launcher =
            ProcessLauncher::new(self.project, program, bench.copy.clone(), &bench.sandbox_settings, self.workers())?;
        let Bench { supervisor, copy, toolchain, sandbox_settings, _lock } = bench;
        Ok(Workspace { request: self, program, supervisor, launcher, copy, toolchain, sandbox_settings, _lock })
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
        let Traced { runner, baseline, .. } = workspace.trace_passing(Depth::Full)?;
        job(&workspace, &runner, &baseline)
    }

    /// Does a job on a copy that takes plain edits. Fails unless the project's tests pass.
    pub fn with_cargo_test<T>(self, program: &Program, job: impl FnOnce(&CargoTest) -> Result<T>) -> Result<T> {
        self.with_plain_copy(program, |cargo, memory| job(&cargo.calibrated(memory, self.events)?))
    }

    /// Likewise, for a job that runs only tests of its own.
    pub fn with_new_tests<T>(self, program: &Program, job: impl FnOnce(&CargoTest) -> Result<T>) -> Result<T> {
        self.with_plain_copy(program, |cargo, memory| job(&cargo.for_new_tests(memory)?))
    }

    /// The job also gets the machine's memory.
    fn with_plain_copy<T>(self, program: &Program, job: impl FnOnce(CargoTest, u64) -> Result<T>) -> Result<T> {
        self.protection()?.require()?;
        let bench = self.set_up("verify", self.project.plain_build_folder())?;
        let Workspace { supervisor, launcher, copy, toolchain, .. } = &self.open(bench, program)?;
        let mut cargo = CargoTest::new(launcher, self.project, copy, toolchain.shim(shim::LENIENT_RUSTC));
        cargo.doctests = self.doctests;
        job(cargo, supervisor.total_memory)
    }
}

/// The test binaries, and what they were made from.
pub struct Prepared<'a> {
    pub builder: Builder<'a>,
    pub outline: Arc<Outline>,
    pub facts: Facts,
    compiled: Compiled,
    hints: BuildHints,
}

/// The tests, once they have run with no mutant.
pub struct Traced<'a> {
    pub workspace: &'a Workspace<'a>,
    pub builder: Builder<'a>,
    pub runner: Runner<'a>,
    pub baseline: Baseline,
}

impl Traced<'_> {
    /// Learns the rest about the tests that were postponed.
    pub fn deepen(mut self) -> Result<Self> {
        self.runner = self.workspace.survey(Depth::Full).deepen(self.runner, &mut self.baseline.tests)?;
        Ok(self)
    }
}

impl Workspace<'_> {
    /// Whether the target of a test fails with no instrumentation. It replaces the test binaries.
    pub fn fails_plainly(&self, test: &TestName) -> Result<bool> {
        let Request { project, events, .. } = self.request;
        events.send(Event::Phase(Phase::OriginalBuild));
        events.send(Event::TestsOriginal);
        let mut project = project.clone();
        project.tests.targets = vec![test.target.flag()];
        Ok(Original::build(&project, &self.sandbox_settings)?.test(true, Some(self.request.test_timeout()))?.is_some())
    }

    pub fn builder(&self, purpose: Purpose) -> Result<Builder<'_>> {
        let Self { request: Request { project, events, .. }, program, toolchain, sandbox_settings, copy, .. } = self;
        Builder::new(project, program, (toolchain, sandbox_settings), copy, purpose, *events)
    }

    /// One for each choice of packages, features and doctests.
    fn hints_file(&self) -> PathBuf {
        let Request { project, doctests, .. } = self.request;
        project.output_folder.join("cache").join(format!("{}.json", data_hash(&(project.context(), doctests))))
    }

    /// Builds the instrumented copy. Unless it `is_fresh`, it starts from what earlier builds found.
    pub fn prepare(&self, is_fresh: bool) -> Result<Prepared<'_>> {
        let (program, events) = (self.program, self.request.events);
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
        Ok(Prepared { builder, outline: outline.into(), facts, compiled, hints })
    }

    fn survey(&self, depth: Depth) -> Survey<'_> {
        let Self { request, program, launcher, .. } = self;
        let total_memory = self.supervisor.total_memory;
        Survey { launcher, project: request.project, program, timeout: request.test_timeout(), total_memory, depth }
    }

    /// Adds the doctests, and runs every test but the `unwanted` with no mutant.
    pub fn trace<'w>(&'w self, prepared: Prepared<'w>, depth: Depth, unwanted: &[TestName]) -> Result<Traced<'w>> {
        let Request { project, events, doctests, .. } = self.request;
        let Prepared { builder, outline, facts, compiled, hints } = prepared;
        let program = self.program;
        let survey = self.survey(depth);
        let preparation =
            Preparation { program, outline: &outline, facts: &facts, builder: &builder, survey, unwanted, events };
        let (runner, mut baseline) = preparation.run(compiled, doctests && project.has_doctests())?;
        baseline.affected = program.edited.as_ref().map(|edited| baseline.used_beside(program, edited));
        program_runs::save(
            project,
            baseline.tests.all.iter().filter(|test| test.secret.is_none()).flat_map(|test| &test.program_runs),
        )?;
        let facts_hash = data_hash(&Vec::from_iter(&facts));
        hints.save(&self.hints_file(), &baseline.compiling_plan, program, &outline, &facts_hash)?;
        Ok(Traced { workspace: self, builder, runner, baseline })
    }

    /// Both steps. Fails unless the project's tests pass.
    pub fn trace_passing(&self, depth: Depth) -> Result<Traced<'_>> {
        let traced = self.trace(self.prepare(false)?, depth, &[])?;
        if let Some(failure) = &traced.baseline.own_failure {
            let advice = "`cargo invmine locate` ranks the likely causes";
            bail!(Broken(format!("the project's own tests fail; {advice}\n\n{failure}")));
        }
        Ok(traced)
    }

    /// `settings` is a hash of whatever else a whole report depends on. If it is to be `fresh`, the cache is emptied.
    pub fn open_cache(&self, prepared: &Prepared, settings: &str, fresh: bool) -> Result<Cache> {
        let Request { project, doctests, no_sandbox, allow_network, .. } = self.request;
        let allowed = Vec::from_iter(self.sandbox_settings.allowed.iter().map(|path| project.relative(path)));
        let own = std::env::current_exe()?;
        let gone = || format!("cannot read {}; if invmine was just replaced, run it again", own.display());
        let own_size = own.metadata().with_context(gone)?.len();
        let mut facts = prepared.facts.clone();
        facts.insert(Fact::Flags, data_hash(&(doctests, no_sandbox, allow_network, allowed)));
        facts.insert(Fact::Release, data_hash(&(env!("CARGO_PKG_VERSION"), own_size)));
        // A manifest can switch a test off, and change no source.
        let manifests = project.members.iter().map(|member| self.copy.path(member.manifest_path.as_ref()));
        let manifests = Vec::from_iter(manifests.map(|path| std::fs::read(path).ok()));
        let mutants = BTreeMap::from_iter(self.program.mutants.iter().map(|mutant| (&mutant.key, mutant.inclusion)));
        let settings = data_hash(&(settings, mutants, &self.program.edited, project.is_compared, manifests));
        let folder = project.output_folder.join("cache");
        Cache::open(&folder, &project.context(), &settings, prepared.outline.clone(), facts, fresh)
    }

    /// From the tests, and then from generated calls.
    pub fn learn(&self, baseline: &Baseline, generators: &[Generator]) -> Result<Learned> {
        let (program, tests, events) = (self.program, &baseline.tests, self.request.events);
        let mut learned = learn::from_tests(program, tests, self.request.seed, events)?;
        self.refuter(baseline).run(generators, &mut learned)?;
        Ok(learned)
    }

    pub fn refuter<'b>(&'b self, Baseline { tests, .. }: &'b Baseline) -> Refuter<'b> {
        Refuter { program: self.program, tests, launcher: &self.launcher, events: self.request.events }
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
