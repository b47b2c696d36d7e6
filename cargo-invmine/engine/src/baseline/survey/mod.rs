//! Runs each test without mutants, to learn what it reaches and how far it can be trusted.

mod classifying;

use super::{grouping, optimising};
use anyhow::Result;
use invmine_compile::{OptimisingCosts, Test};
use invmine_model::{Blocks, Case, End, Mutant, Program, TestName};
use invmine_run::{LIGHT_STEPS, Launcher, Orders, Profile, Runner, Stability, Suite};
use invmine_source::Project;
use invmine_system::{Limits, empty_folder};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{path::PathBuf, sync::OnceLock, time::Duration};

/// An unmutated test may use nearly all memory, as it may under `cargo test`.
const MEMORY_PERCENT: u64 = 90;

pub const TRACES_FOLDER: &str = "traces";

/// How much is learned of each test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// All that verdicts need. A test that fails is also run with no instrumentation.
    Full,
    /// Likewise, but a heavy test runs once, and the rest is left to [`Survey::deepen`].
    Postponing,
    /// One traced run.
    Traced,
    /// What it reaches, and whether it does I/O.
    Untraced,
}

impl Depth {
    pub fn is_for_verdicts(self) -> bool {
        matches!(self, Self::Full | Self::Postponing)
    }
}

pub struct Survey<'a> {
    pub launcher: &'a dyn Launcher,
    pub project: &'a Project,
    pub program: &'a Program,
    /// How long one test may take.
    pub timeout: Duration,
    pub total_memory: u64,
    pub depth: Depth,
}

pub struct Measured<'a, 'b> {
    survey: &'b Survey<'a>,
    pub runner: Runner<'a>,
    pub profiles: Vec<Profile>,
    /// How many tests were measured, which numbers their traces.
    count: usize,
    costs: Option<OptimisingCosts>,
    /// The first test that took more steps than those allow.
    heavy_test: OnceLock<TestName>,
    trace_folder: PathBuf,
    collided: AtomicBool,
}

impl<'a> Survey<'a> {
    pub fn orders(&self, profile: &Profile) -> Orders {
        let limits = Limits { time: Some(self.timeout), memory: Some(self.total_memory / 100 * MEMORY_PERCENT) };
        Orders {
            observe: true,
            trace: self.depth != Depth::Untraced,
            is_original: true,
            limits,
            stack_bytes: profile.stack_bytes,
            ..Orders::default()
        }
    }

    /// For a run on a change: the blocks of its mutants. No verdict rests on a test that enters none, so one run of it
    /// is enough. `None` if any test may matter.
    fn blocks_in_question(&self) -> Option<Blocks> {
        let program = self.program;
        let block = |mutant: &Mutant| {
            mutant.block.filter(|_| mutant.function.is_some_and(|it| program.functions[it].const_copy.is_none()))
        };
        program.is_for_change.then(|| program.mutants.iter().map(block).collect())?
    }

    fn begin(&self, runner: Runner<'a>) -> Measured<'a, '_> {
        let trace_folder = self.project.output_folder.join(TRACES_FOLDER);
        let (profiles, count, costs, heavy_test, collided) = Default::default();
        Measured { survey: self, runner, profiles, count, costs, heavy_test, trace_folder, collided }
    }

    /// Learns the rest about the tests that were postponed.
    pub fn deepen(&self, runner: Runner<'a>, tests: &mut Suite) -> Result<Runner<'a>> {
        let mut measured = self.begin(runner);
        let mut postponed = Vec::from_iter(tests.all.iter_mut().filter(|test| test.stability() == Stability::Unknown));
        for test in &mut postponed {
            test.stability = Stability::Deterministic.into();
        }
        measured.classify_all(postponed.iter_mut().map(|test| &mut **test).collect())?;
        for test in postponed {
            // It has passed once.
            if test.failure.take().is_some() {
                test.mark(Stability::Flaky);
            }
        }
        Ok(measured.runner)
    }

    /// Given `costs`, it fails with `PaysToOptimise` if that is so.
    pub fn measure(&self, tests: Vec<Test>, costs: Option<OptimisingCosts>) -> Result<Measured<'a, '_>> {
        let mut measured = Measured { costs, ..self.begin(Runner::new(self.launcher, self.total_memory)) };
        empty_folder(&measured.trace_folder)?;
        let (mut binaries, single): (Vec<_>, _) = tests.into_iter().partition(|it| it.name.case == Case::AllFunctions);
        measured.profiles = measured.all(single)?;
        binaries.retain(|whole| self.depth != Depth::Untraced && grouping::is_worth_running(whole, &measured.profiles));
        measured.add_groups(binaries)?;
        Ok(measured)
    }
}

fn fails_without(part: &Profile, whole: &Test) -> bool {
    part.test.is_part_of(whole) && part.failure.is_some()
}

impl<'a> Measured<'a, '_> {
    /// Measures tests that each run several others. One that passes stands in for those that fail without the rest.
    pub fn add_groups(&mut self, groups: Vec<Test>) -> Result<()> {
        let groups = groups.into_iter().map(|whole| grouping::within_sandbox(whole, &self.profiles));
        let groups = groups.map(|whole| grouping::in_parallel_if_slow(whole, &self.profiles)).collect();
        for whole in self.all(groups)? {
            let is_of_use =
                if whole.is_repeat { !whole.is_flaky() && whole.need.is_none() } else { whole.failure.is_none() };
            if is_of_use {
                self.profiles.retain(|profile| !fails_without(profile, &whole.test));
                self.profiles.push(whole);
            }
        }
        Ok(())
    }

    pub fn failing(&self) -> impl Iterator<Item = &Profile> {
        self.profiles.iter().filter(|profile| profile.failure.is_some())
    }

    pub fn finish(self) -> (Runner<'a>, Suite) {
        (self.runner, Suite::new(self.profiles))
    }

    fn all(&mut self, tests: Vec<Test>) -> Result<Vec<Profile>> {
        let (launcher, mut profiles) = (self.survey.launcher, Vec::from_iter(tests.into_iter().map(Profile::new)));
        for profile in &mut profiles {
            profile.id = self.count.into();
            self.count += 1;
            let is_group = matches!(profile.name().case, Case::AllFunctions | Case::AllBinaries);
            profile.is_repeat = is_group && !self.profiles.iter().any(|part| fails_without(part, &profile.test));
        }
        launcher.map(&mut profiles, |profile| self.run_first(profile))?;
        self.runner.takes_turns |= self.collided.load(SeqCst);
        if let Some(costs) = self.costs {
            let pays = optimising::decide(self.survey.program, costs, &profiles, self.heavy_test.take());
            pays.map_or(Ok(()), Err)?;
        }
        profiles.retain(|it| !(it.is_repeat && grouping::carries_nothing(it, &self.profiles)));
        let mut open = Vec::from_iter(&mut profiles);
        open.retain(|it| self.survey.depth != Depth::Traced && !it.is_flaky() && !it.hangs());
        // It seldom catches what its parts miss, and is rerun when it does.
        let is_slow_repeat = |test: &mut &mut Profile| test.is_repeat && test.waits_long() && test.failure.is_none();
        open.extract_if(.., is_slow_repeat).for_each(|test| test.mark(Stability::StepsVary));
        let is_heavy = |test: &mut &mut Profile| test.steps > LIGHT_STEPS && test.failure.is_none();
        if self.survey.depth == Depth::Postponing {
            open.extract_if(.., is_heavy).for_each(|test| test.mark(Stability::Unknown));
        }
        self.classify_all(open).map(|()| profiles)
    }

    /// After a heavy test the others still run, as far as they are light, if they can tell to optimise the dependencies too.
    fn run_first(&self, profile: &mut Profile) -> Result<()> {
        let goes_on = self.survey.depth.is_for_verdicts() && self.costs.is_some_and(|it| !it.dependencies.is_zero());
        let budget = match self.heavy_test.get() {
            None => self.costs.map(|it| it.heavy_steps),
            Some(_) if goes_on => Some(LIGHT_STEPS),
            Some(_) => return Ok(()),
        };
        let ran = self.runner.run(profile, &Orders { budget, ..self.survey.orders(profile) })?;
        if ran.end == End::OutOfSteps {
            self.heavy_test.get_or_init(|| profile.name().clone());
            return Ok(());
        }
        self.add(profile, ran)
    }
}
