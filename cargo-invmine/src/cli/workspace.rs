//! The copy, the tools and the launcher that a command holds while it builds and runs.

use super::{console::Console, groups::TestOptions};
use crate::build::{self, Builder, Fence, Toolchain};
use crate::engine::baseline::{Baseline, Preparation};
use crate::engine::learn::{self, Learned};
use crate::engine::{explore::Generator, refute::Refuter, survey::Survey};
use crate::model::{Event, Events, Fact, Facts, Phase, Plan, Program};
use crate::report::notices::Notice;
use crate::run::{CargoTest, Launcher, ProcessLauncher, Runner};
use crate::source::{Broken, Outline, Project, TestSources, WorkingCopy};
use crate::system::{Grants, Limits, Supervisor, lock_file};
use anyhow::{Result, bail};
use std::{sync::Arc, time::Duration};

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

impl<'a> Request<'a> {
    fn open(self, program: &'a Program, copy: &str, build_folder: &str) -> Result<Workspace<'a>> {
        let waits = || self.console.progress.send(Event::WaitsForOtherRun { on_slurm: false });
        let (project, supervisor) = (self.project, Supervisor::start()?);
        let _lock = lock_file(&project.output_folder.join("lock"), waits)?;
        let (toolchain, fence) = (Toolchain::find(project)?, self.tests.sandbox.fence()?);
        if !fence.protection.is_enforced() && !self.tests.sandbox.no_sandbox {
            self.console.has_warned_of_sandbox.call_once(|| self.console.progress.notice(Notice::NoSandbox));
        }
        let copy = Arc::new(WorkingCopy::create(project, copy, build_folder)?);
        let launcher = ProcessLauncher::new(project, program, copy.clone(), &fence, self.tests.jobs())?;
        Ok(Workspace { request: self, program, supervisor, launcher, copy, toolchain, fence, _lock })
    }

    pub fn instrumented(self, program: &'a Program) -> Result<Workspace<'a>> {
        self.open(program, "instrumented", build::BUILD_FOLDER)
    }

    /// Fails unless the project's tests pass.
    pub fn with_traces<T>(self, program: &Program, job: Job<T>) -> Result<T> {
        let workspace = self.instrumented(program)?;
        let (runner, baseline) = workspace.baseline(&workspace.builder()?, Plan::default())?;
        if let Some(failure) = &baseline.own_failure {
            let advice = "`cargo invmine locate` ranks the likely causes";
            bail!(Broken(format!("the project's own tests fail; {advice}\n\n{failure}")));
        }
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
        let Workspace { supervisor, launcher, copy, toolchain, .. } =
            &self.open(program, "verify", build::BUILD_FOLDER)?;
        let (lenient_rustc, doctests) = (toolchain.shim(build::shim::LENIENT_RUSTC), !self.tests.no_doctests);
        let (project, limits) = (self.project, Limits::default());
        job(
            CargoTest { launcher, project, copy, lenient_rustc, doctests, limits, grants: Grants::default() },
            supervisor.total_memory,
        )
    }
}

impl Workspace<'_> {
    /// Builds the project as it stands.
    pub fn builder(&self) -> Result<Builder<'_>> {
        self.request.console.progress.send(Event::Phase(Phase::OriginalBuild));
        self.request.console.progress.send(Event::BuildsOriginal);
        Builder::new(self.request.project, self.program, &self.toolchain, &self.copy, &self.fence)
    }

    /// Builds the instrumented copy, starting from `plan`, and traces its tests.
    pub fn baseline(&self, builder: &Builder, plan: Plan) -> Result<(Runner<'_>, Baseline)> {
        let Self { request: Request { project, tests, console }, program, launcher, .. } = self;
        let timeout = Duration::from_secs(tests.timeout.unwrap_or(TIMEOUT_SECONDS));
        let survey = Survey { launcher, project, timeout, total_memory: self.supervisor.total_memory };
        let with_doctests = !tests.no_doctests && project.has_doctests();
        Preparation { program, builder, survey, events: &console.progress }.run(plan, with_doctests)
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

    /// What is built, as the copy holds it. It must not be instrumented yet.
    pub fn outline(&self, builder: &Builder) -> (Outline, Facts) {
        let outline = Outline::new(self.program, builder.original.inputs(self.program, &self.copy));
        let mut facts = builder.original.facts(&self.toolchain);
        for (hash, name) in outline.everywhere.get(&None).into_iter().flatten() {
            *facts.entry(Fact::Input(name.clone())).or_default() += hash;
        }
        (outline, facts)
    }

    pub fn launcher(&self) -> &dyn Launcher {
        &self.launcher
    }

    pub fn test_sources(&self) -> TestSources {
        TestSources::read(self.request.project, self.program, self.copy.files())
    }
}
