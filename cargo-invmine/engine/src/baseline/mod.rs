//! Takes a project from source to a trustworthy baseline. Instrumentation that makes a passing
//! test fail is found and reduced on the way.

pub mod constants;
pub(crate) mod grouping;
pub(crate) mod optimising;
mod survey;

pub use survey::{Depth, Survey};

use self::{constants::Constants, optimising::PaysToOptimise, survey::Measured, survey::TRACES_FOLDER};
use anyhow::{Result, bail, ensure};
use cargo_metadata::TargetKind;
use invmine_compile::{Build, Builder, Compiled, Narrowing, Search, Test, Unlinkable};
use invmine_model::{Blocks, Case, End, Event, Events, Facts, Instrumentation, LeftOut, Names};
use invmine_model::{Phase, Plan, Program, Reduction, TestName, Unit};
use invmine_run::{Profile, Runner, Suite, list_tests};
use invmine_source::{Broken, Outline, Project};
use invmine_store::{Traces, redaction::redact_output};
use invmine_system::{adopt_orphans, empty_folder};
use std::{collections::HashSet, sync::Arc, time::Duration};

/// How many culprits are sought for one test, before the test is left out instead. Each costs builds.
const MAX_CULPRITS: usize = 8;
/// Plain `cargo test` gets so many times what our own build and tests took, beside the time for one test.
const PLAIN_TIME_FACTOR: u32 = 3;

/// What the tests do with no mutant.
pub struct Baseline {
    pub tests: Suite,
    pub outline: Arc<Outline>,
    /// What the build was made from, beside the source.
    pub facts: Facts,
    pub instrumentation: Instrumentation,
    /// The plan before any test made it be reduced, which the next run may start from.
    pub compiling_plan: Plan,
    /// What `cargo test` prints, if the project's own tests fail. It is empty if that was not asked.
    pub own_failure: Option<String>,
    /// Each with the names of the functions and constants that it may use.
    pub left_out: Vec<(LeftOut, Names)>,
    /// How many of those are doctests that do not compile when instrumented.
    pub lost_doctests: usize,
    /// For a run on a change: the functions and constants whose tests it may have altered. `None` stands for all.
    pub affected: Option<Names>,
    /// `None` if it is not known what the constants run.
    pub constants: Option<Constants>,
}

impl Baseline {
    /// No later run reads the traces, and a large project's take hundreds of megabytes.
    pub fn drop_large_traces(&self, project: &Project) -> Result<()> {
        const KEPT_BYTES: u64 = 4 << 20;
        let bytes: u64 = self.tests.all.iter().flat_map(|test| &test.traces).map(Traces::bytes).sum();
        if bytes > KEPT_BYTES { empty_folder(&project.output_folder.join(TRACES_FOLDER)) } else { Ok(()) }
    }

    /// The functions and constants that any test may use which runs or names one of those `edited`.
    pub fn used_beside(&self, program: &Program, edited: &Names) -> Names {
        let used = self.tests.all.iter().filter(|test| !test.is_repeat).map(|test| {
            let mut names = program.used_by(&test.reach.blocks);
            names.extend(self.outline.named_by(test.name()).unwrap_or_else(|| edited.clone()));
            names
        });
        let in_build = program.used_by(&self.instrumentation.run_in_build.blocks);
        used.chain([in_build])
            .filter(|names| !names.is_disjoint(edited))
            .flatten()
            .chain(edited.iter().cloned())
            .collect()
    }
}

pub struct Preparation<'a, 'b> {
    pub program: &'b Program,
    pub outline: &'b Arc<Outline>,
    pub facts: &'b Facts,
    pub builder: &'b Builder<'b>,
    pub survey: Survey<'a>,
    /// Tests that are not to be run.
    pub unwanted: &'b [TestName],
    pub events: &'b dyn Events,
}

impl<'a> Preparation<'a, '_> {
    pub fn run(&self, compiled: Compiled, with_doctests: bool) -> Result<(Runner<'a>, Baseline)> {
        let (mut left_out, mut repaired, mut passes_plainly) = (Vec::<(LeftOut, Names)>::new(), HashSet::new(), false);
        adopt_orphans();
        self.events.send(Event::Phase(Phase::InstrumentedBuild));
        let plan = compiled.plan.clone();
        let mut build = self.checked(self.builder.complete(compiled, with_doctests), &plan)?;
        let first_plan = build.written_plan.clone();
        loop {
            let mut plan = build.instrumentation.plan.clone();
            let mut tests = list_tests(self.survey.launcher, &build)?;
            let advice = "check the choice of packages, targets and names";
            ensure!(!tests.is_empty() || self.survey.project.tests.is_default(), "no test is chosen; {advice}");
            tests.retain(|it| left_out.iter().all(|(name, _)| *name != LeftOut::Test(it.name.clone())));
            tests.retain(|it| !self.unwanted.contains(&it.name));

            self.events.send(Event::TracesTests(tests.iter().filter(|it| it.name.case != Case::AllFunctions).count()));
            self.events.send(Event::Phase(Phase::Tracing));
            let measured = self.measure(&build, tests, &mut passes_plainly, with_doctests);
            if let Some(reason) = measured.as_ref().err().and_then(|error| error.downcast_ref()) {
                build = self.optimised(build, reason, with_doctests)?;
                continue;
            }
            let (runner, tests, own_failure) = measured?;
            self.events
                .send(Event::TracedTests(tests.all.iter().filter(|it| !it.is_repeat).map(|it| it.elapsed).sum()));

            let failing = Vec::from_iter(tests.all.iter().filter(|profile| profile.failure.is_some()));
            if failing.is_empty() || own_failure.is_some() {
                let Plan { is_optimised, optimises_dependencies, .. } = plan;
                let compiling_plan = Plan { is_optimised, optimises_dependencies, ..first_plan };
                let constants = Constants::measure(self.program, &build, &self.survey, &runner)?;
                let Build { instrumentation, lost_doctests, .. } = build;
                left_out.extend(lost_doctests.iter().map(|test| self.with_uses(test.clone(), &Blocks::new())));
                let lost_doctests = lost_doctests.len();
                let found = Baseline {
                    tests,
                    outline: self.outline.clone(),
                    facts: self.facts.clone(),
                    instrumentation,
                    compiling_plan,
                    own_failure,
                    left_out,
                    lost_doctests,
                    affected: None,
                    constants,
                };
                return Ok((runner, found));
            }
            for profile in failing {
                self.events.send(Event::AdjustsFor(profile.name()));
                if !repaired.insert(profile.name().clone()) || !self.repair(profile, &mut plan)? {
                    left_out.push(self.with_uses(LeftOut::Test(profile.name().clone()), &profile.reach.blocks));
                }
            }
            build = self.build(plan, with_doctests)?;
        }
    }

    /// A test that fails stops early, so all that it names counts beside the blocks that it `ran`.
    fn with_uses(&self, test: LeftOut, ran: &Blocks) -> (LeftOut, Names) {
        let program = self.program;
        let named = if let LeftOut::Test(name) = &test { self.outline.named_by(name) } else { None };
        let mut names = named.unwrap_or_else(|| program.functions.iter().map(|it| it.short_name.clone()).collect());
        names.extend(ran.iter().map(|&block| program.functions[program.blocks[block].function].short_name.clone()));
        (test, program.with_callees(names))
    }

    fn build(&self, plan: Plan, with_doctests: bool) -> Result<Build> {
        self.events.send(Event::Phase(Phase::InstrumentedBuild));
        self.checked(self.builder.build(plan.clone(), &[], with_doctests), &plan)
    }

    /// The doctests stay as they are, unless the heavy test is one, or they load the library that is replaced.
    fn optimised(&self, old: Build, reason: &PaysToOptimise, with_doctests: bool) -> Result<Build> {
        let (heavy, optimises_dependencies) = (reason.heavy_test.as_ref(), reason.with_dependencies);
        self.events.send(Event::Optimises { heavy, with_dependencies: optimises_dependencies });
        let is_doctest = heavy.is_some_and(|test| test.doctest().is_some());
        let relinks = with_doctests && (is_doctest || self.survey.project.has_target(TargetKind::DyLib));
        let plan = Plan { is_optimised: true, optimises_dependencies, ..old.instrumentation.plan };
        let mut build = self.build(plan, relinks)?;
        if !relinks {
            build.tests.extend(old.tests.into_iter().filter(Test::needs_doctests));
            build.instrumentation.compiled.extend(old.instrumentation.compiled);
            build.lost_doctests = old.lost_doctests;
        }
        Ok(build)
    }

    /// A doctest that does not compile may be the project's own fault.
    fn checked(&self, build: Result<Build>, plan: &Plan) -> Result<Build> {
        let (has_lost, plan) = match &build {
            Ok(build) => (!build.lost_doctests.is_empty(), &build.instrumentation.plan),
            Err(error) => (error.downcast_ref().is_some_and(|it: &Unlinkable| it.is_in_doctests), plan),
        };
        if has_lost && let Some(failure) = self.test_original(true, None, plan)? {
            bail!(Broken(format!("the project's tests or doctests fail, so there is nothing to mutate\n\n{failure}")));
        }
        build
    }

    /// Runs the tests one by one, and in cargo's order where that may matter. Also gives what plain
    /// `cargo test` prints, if a test fails and that does too.
    fn measure(
        &self,
        build: &Build,
        tests: Vec<Test>,
        passes_plainly: &mut bool,
        with_doctests: bool,
    ) -> Result<(Runner<'a>, Suite, Option<String>)> {
        let plan = &build.instrumentation.plan;
        let costs = self.builder.optimising_costs(build, self.survey.depth == Depth::Traced);
        let mut measured = self.survey.measure(tests, costs)?;
        let mut check_plainly = |measured: &mut Measured| -> Result<Option<String>> {
            if measured.failing().next().is_some() && !self.survey.depth.is_for_verdicts() {
                return Ok(Some(String::new()));
            } else if measured.failing().next().is_some() && !*passes_plainly {
                let usual: Duration = measured.profiles.iter().filter(|it| !it.hangs()).map(|it| it.elapsed).sum();
                let time = self.survey.timeout + (usual + plan.longest_whole_build) * PLAIN_TIME_FACTOR;
                if let Some(failure) = self.test_original(with_doctests, Some(time), plan)? {
                    let has_secret = measured.profiles.iter().any(|it| it.failure.is_some() && it.secret.is_some());
                    return Ok(Some(if has_secret { redact_output(&failure) } else { failure }));
                }
                *passes_plainly = true;
            }
            // Their parts pass, and cargo runs those at once rather than in turn.
            measured.profiles.retain(|it| !it.is_repeat || it.failure.is_none());
            Ok(None)
        };
        let mut own_failure = check_plainly(&mut measured)?;
        if own_failure.is_none() {
            let failing = measured.failing().next().map(|profile| profile.name().clone());
            measured.add_groups(Vec::from_iter(grouping::all_binaries(build, &measured.profiles)))?;
            if let Some(name) = failing.filter(|name| measured.failing().all(|it| it.name() != name)) {
                self.events.send(Event::RunsInOrderFor(&name));
            }
            own_failure = check_plainly(&mut measured)?;
        }
        let (runner, tests) = measured.finish();
        Ok((runner, tests, own_failure))
    }

    fn test_original(&self, with_doctests: bool, time: Option<Duration>, plan: &Plan) -> Result<Option<String>> {
        let failure = self.builder.original()?.test(with_doctests, time)?;
        self.builder.relink(plan).map(|()| failure)
    }

    /// Builds with `muted` left out, and runs the test once.
    fn fails(&self, profile: &Profile, plan: &mut Plan, muted: &[Unit]) -> Result<bool> {
        let build = self.builder.build(plan.clone(), muted, profile.name().doctest().is_some())?;
        let test = list_tests(self.survey.launcher, &build)?.into_iter().find(|test| test.name == *profile.name());
        *plan = build.instrumentation.plan;
        test.map_or(Ok(true), |test| {
            let runner = Runner::new(self.survey.launcher, self.survey.total_memory);
            let mut rebuilt = Profile::new(test);
            (rebuilt.allowed_writes, rebuilt.need) = (profile.allowed_writes.clone(), profile.need.clone());
            Ok(runner.run_alone(&rebuilt, &self.survey.orders(profile))?.end != End::Passed)
        })
    }

    /// Reduces what makes a test fail. `false` if it fails anyway, in which case nothing is reduced.
    fn repair(&self, profile: &Profile, plan: &mut Plan) -> Result<bool> {
        let program = self.program;
        let called: HashSet<_> = profile.reach.blocks.iter().map(|&block| program.blocks[block].function).collect();
        // What the test ran, and what may be in its way without running.
        let is_suspect = |unit: &Unit| {
            !unit.never_runs() && unit.function(program).is_none_or(|function| called.contains(&function))
        };
        let suspects = |plan: &Plan| Vec::from_iter(plan.units(program).into_iter().filter(is_suspect));
        // The repair of another test may have helped this one too.
        if !self.fails(profile, plan, &[])? {
            return Ok(true);
        }
        if self.fails(profile, plan, &suspects(plan))? {
            return Ok(false);
        }
        for _ in 0..MAX_CULPRITS {
            let mut search = Search::new(suspects(plan));
            let culprit = loop {
                match search.observe(self.fails(profile, plan, search.muted())?) {
                    Narrowing::Continue => {}
                    Narrowing::Culprit(unit) => break unit,
                    Narrowing::Elsewhere => return Ok(false),
                }
            };
            plan.reduce(culprit, Reduction::FailsTest(profile.name().clone()));
            while plan.is_on(program, culprit) && self.fails(profile, plan, search.muted())? {
                plan.reduce(culprit, Reduction::FailsTest(profile.name().clone()));
            }
            if !self.fails(profile, plan, &[])? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
