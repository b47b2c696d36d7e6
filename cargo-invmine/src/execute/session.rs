//! Takes a project from source to a trustworthy baseline. Instrumentation that makes a passing
//! test fail is found and stepped down on the way.

use super::baseline::{Baseline, Heavy};
use super::bench::{Bench, Profile};
use super::worker::{End, Pool};
use crate::build::Builder;
use crate::build::cargo::Toolchain;
use crate::build::plan::Unit;
use crate::build::search::{Progress, Search};
use crate::build::suite::TestKind;
use crate::cli::TestOptions;
use crate::mutate::{Form, MutantId, Program};
use crate::process::{Limits, Supervisor};
use crate::project::Project;
use crate::project::mirror::Mirror;
use crate::report::{progress, timings};
use crate::{store, system};
use anyhow::Result;
use invmine_runtime::switch::operator;
use std::collections::HashSet;
use std::time::Duration;

/// How many culprits are sought for one test, before the test is left out instead.
const MAX_CULPRITS: usize = 8;
const TIMEOUT_SECONDS: u64 = 300;

/// What a run holds from start to end. The fields are dropped in this order.
pub struct Workspace {
    pub supervisor: Supervisor,
    pub mirror: Mirror,
    pub toolchain: Toolchain,
    pub pool: Pool,
    _lock: std::fs::File,
}

impl Workspace {
    pub fn open(project: &Project, program: &Program, jobs: usize, mirror_name: &str) -> Result<Self> {
        let (supervisor, folder) = (Supervisor::start()?, project.output_folder());
        let lock = store::lock(&folder.join("lock"), || {
            progress::status("Blocking", "waiting for another run of invmine in this project")
        })?;
        Ok(Self {
            supervisor,
            mirror: Mirror::create(project, mirror_name)?,
            toolchain: Toolchain::find(project)?,
            pool: Pool::new(&folder, program, jobs)?,
            _lock: lock,
        })
    }

    /// Builds the project as it stands.
    pub fn builder<'a>(&'a self, project: &'a Project, program: &'a Program) -> Result<Builder<'a>> {
        timings::enter("plain build");
        progress::status("Building", "the project as it stands");
        Builder::new(project, program, &self.toolchain, &self.mirror, self.pool.build_slot.0.clone())
    }
}

pub struct Session<'a> {
    pub project: &'a Project,
    pub program: &'a Program,
    pub pool: &'a Pool,
    pub builder: Builder<'a>,
    pub bench: Bench<'a>,
    /// What `cargo test` prints, if the project's own tests fail.
    pub own_failure: Option<String>,
    /// Tests that pass only without instrumentation.
    pub left_out: Vec<String>,
}

impl<'a> Session<'a> {
    pub fn prepare(
        project: &'a Project,
        program: &'a Program,
        workspace: &'a Workspace,
        options: &TestOptions,
    ) -> Result<Self> {
        Self::with_builder(project, program, workspace, options, workspace.builder(project, program)?)
    }

    pub fn with_builder(
        project: &'a Project,
        program: &'a Program,
        workspace: &'a Workspace,
        options: &TestOptions,
        mut builder: Builder<'a>,
    ) -> Result<Self> {
        let Workspace { mirror, pool, .. } = workspace;
        system::adopt_orphans();
        let timeout = Duration::from_secs(options.timeout.unwrap_or(TIMEOUT_SECONDS));
        let mut baseline = Baseline {
            heavy_steps: None,
            project,
            pool,
            mirror,
            trace_folder: project.output_folder().join("traces"),
            timeout,
            total_memory: workspace.supervisor.total_memory,
        };
        let (mut left_out, mut pass_plainly, mut repaired) = (Vec::new(), HashSet::new(), HashSet::new());
        progress::status(
            "Building",
            &format!(
                "with probes in {} and {}",
                progress::count(program.functions.len(), "function"),
                progress::count(program.mutants.len(), "mutant")
            ),
        );
        loop {
            timings::enter("instrumented build");
            let mut tests = builder.build(&[], !options.no_doctests && project.has_doctests())?;
            tests.retain(|test| !left_out.contains(&test.name));
            progress::status(
                "Tracing",
                &progress::count(tests.iter().filter(|test| test.kind != TestKind::Together).count(), "test"),
            );
            timings::enter("tracing");
            // Only mutants run the tests often enough to pay for another build.
            baseline.heavy_steps = builder.heavy_steps().filter(|_| !program.mutants.is_empty());
            let bench = match baseline.measure(tests) {
                Err(heavy) if heavy.is::<Heavy>() => {
                    progress::status("Optimising", &format!("the build, since {heavy}"));
                    builder.optimise();
                    continue;
                }
                measured => measured?,
            };
            let once = bench.tests.iter().filter(|profile| !profile.is_repeat).map(|profile| profile.elapsed);
            progress::detail(|| format!("traced, the tests take {:.3} s", once.sum::<Duration>().as_secs_f64()));
            let failing: Vec<&Profile> = bench.tests.iter().filter(|profile| profile.failure.is_some()).collect();
            let mut own_failures = Vec::new();
            for profile in failing.iter().filter(|profile| pass_plainly.insert(profile.test.target_flags.clone())) {
                let plain = builder.plain.run(&profile.test, Limits { time: Some(timeout), memory: None })?;
                own_failures.extend((!plain.succeeded).then(|| builder.plain.failure(&plain)));
            }
            if failing.is_empty() || !own_failures.is_empty() {
                left_out.extend(builder.lost_doctests.clone());
                let own_failure = (!own_failures.is_empty()).then(|| own_failures.join("\n\n"));
                return Ok(Self { project, program, pool, builder, bench, own_failure, left_out });
            }
            for profile in failing {
                progress::status(
                    "Adjusting",
                    &format!("the instrumentation, which makes `{}` fail", profile.test.name),
                );
                let is_first_try = repaired.insert(profile.test.name.clone());
                if !is_first_try || !(Repair { program, builder: &mut builder, baseline: &baseline, profile }).run()? {
                    left_out.push(profile.test.name.clone());
                }
            }
        }
    }

    /// Whether a test runs a mutant's switch, unless the baseline shows that a swapped operator
    /// gives it the same values.
    pub fn may_notice(&self, id: MutantId, test: usize) -> bool {
        let (plan, profile) = (&self.builder.plan, &self.bench.tests[test]);
        let seen = self.program.mutants[id].site.and_then(|site| Some((site, profile.reach.sites.get(&site)?)));
        let Some((site, view)) = seen.filter(|_| plan.switch(self.program, id).is_some()) else { return false };
        let is_known = matches!(plan.form(self.program, site), Some(Form::Operands { .. }))
            && view.is_complete()
            && !profile.varies;
        operator::code(&self.program.mutants[id].to)
            .filter(|_| is_known)
            .is_none_or(|code| view.differing >> code & 1 == 1)
    }
}

/// The search for what makes one passing test fail.
struct Repair<'a, 'b> {
    program: &'a Program,
    builder: &'b mut Builder<'a>,
    baseline: &'b Baseline<'a>,
    profile: &'b Profile,
}

impl Repair<'_, '_> {
    fn fails(&mut self, muted: &[Unit]) -> Result<bool> {
        let tests = self.builder.build(muted, matches!(self.profile.test.kind, TestKind::Doctest { .. }))?;
        let Some(test) = tests.iter().find(|test| test.name == self.profile.test.name) else { return Ok(true) };
        self.builder.plan.muted.clear();
        Ok(self.baseline.pool.first().run(test, &self.baseline.orders(self.profile))?.end != End::Passed)
    }

    /// What the test ran, and what may be in its way without running.
    fn suspects(&self) -> Vec<Unit> {
        let (program, reach) = (self.program, &self.profile.reach);
        let called: HashSet<_> = reach.blocks.iter().map(|&block| program.blocks[block].function).collect();
        let mut units = self.builder.plan.units(program);
        units.retain(|unit| unit.function(program).is_none_or(|function| called.contains(&function)));
        units
    }

    /// `false` if the test cannot be made to pass. Nothing steps down for a test that fails anyway.
    fn run(mut self) -> Result<bool> {
        if !self.fails(&[])? {
            // The repair of another test helped this one too.
            return Ok(true);
        }
        if self.fails(&self.suspects())? {
            return Ok(false);
        }
        let reason = format!("the probe makes `{}` fail", self.profile.test.name);
        for _ in 0..MAX_CULPRITS {
            let mut search = Search::new(self.suspects());
            let culprit = loop {
                let fails = self.fails(search.muted())?;
                match search.observe(fails) {
                    Progress::Continue => {}
                    Progress::Culprit(unit) => break unit,
                    Progress::Elsewhere => return Ok(false),
                }
            };
            self.builder.plan.step_down(culprit, &reason);
            while self.builder.plan.is_on(self.program, culprit) && self.fails(search.muted())? {
                self.builder.plan.step_down(culprit, &reason);
            }
            if !self.fails(&[])? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
