//! Runs each test without mutants, to learn what it reaches and how far it can be trusted.

use super::handover::{self, Handover, Known};
use super::optimising::{self, PaysToOptimise};
use super::{attempt::LIGHT_STEPS, grouping};
use crate::build::{OptimisingCosts, Test};
use crate::model::{Blocks, Case, End, Mutant, Program, Reach, TestName, data_hash, was_read};
use crate::run::{FEWEST_VARYING_RUNS, Launcher, Orders, Profile, Ran, Runner, SHORT_TIME, Suite};
use crate::source::Project;
use crate::system::{Limits, remove};
use anyhow::{Result, ensure};
use invmine_runtime::switch::slot::ANY_FILE;
use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{cmp::Reverse, path::PathBuf, sync::OnceLock};

/// A test that varies is run this often: once to learn, then to filter and to calibrate.
const VARYING_RUNS: usize = 12;
/// It gets the fewest if it is slow, or if all that vary are slow together.
const SLOW_TEST: Duration = Duration::from_millis(100);
const SLOW_TESTS: Duration = Duration::from_secs(2);
/// A test that failed is rerun up to this often and this long, to see whether it ever passes.
const TRIAGE_RUNS: usize = 12;
const TRIAGE_TIME: Duration = Duration::from_secs(5);
/// Probes enlarge every frame of a deep recursion.
const DEEP_STACK_FACTOR: u64 = 32;
/// An unmutated test may use nearly all memory, as it may under `cargo test`.
const MEMORY_PERCENT: u64 = 90;

/// How much is learned of each test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// All that verdicts need. A test that fails is also run with no instrumentation.
    Full,
    /// Likewise, but a heavy test runs once, and the rest is left to [`Survey::deepen`].
    Postponing,
    /// One traced run.
    Traced,
    /// What it reaches, and whether it shares anything.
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
    pub handover: Handover,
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
    known: HashMap<TestName, Known>,
}

impl<'a> Survey<'a> {
    pub fn orders(&self, profile: &Profile) -> Orders {
        let limits = Limits { time: Some(self.timeout), memory: Some(self.total_memory / 100 * MEMORY_PERCENT) };
        Orders {
            observe: true,
            trace: self.depth != Depth::Untraced,
            learn: true,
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
            mutant.block.filter(|_| mutant.function.is_some_and(|it| program.functions[it].twin.is_none()))
        };
        program.is_for_change.then(|| program.chosen().map(|(_, mutant)| block(mutant)).collect())?
    }

    fn begin(&self, runner: Runner<'a>) -> Measured<'a, '_> {
        let trace_folder = self.project.output_folder.join("traces");
        let (profiles, count, costs, heavy_test, collided, known) = Default::default();
        Measured { survey: self, runner, profiles, count, costs, heavy_test, trace_folder, collided, known }
    }

    /// Learns the rest about the tests that were postponed.
    pub fn deepen(&self, runner: Runner<'a>, tests: &mut Suite) -> Result<Runner<'a>> {
        let mut measured = self.begin(runner);
        let mut postponed = Vec::from_iter(tests.all.iter_mut().filter(|test| test.is_postponed));
        measured.classify_all(postponed.iter_mut().map(|test| &mut **test).collect())?;
        for test in postponed {
            // It has passed once.
            if test.failure.take().is_some() {
                test.mark_flaky();
            }
        }
        Ok(measured.runner)
    }

    /// Given `costs`, it fails with [`PaysToOptimise`] if that is so.
    pub fn measure(&self, tests: Vec<Test>, build: &str, costs: Option<OptimisingCosts>) -> Result<Measured<'a, '_>> {
        let known = handover::take(self.project, build, self.handover);
        let mut measured = Measured { costs, known, ..self.begin(Runner::new(self.launcher, self.total_memory)) };
        let kept = HashSet::<_>::from_iter(measured.known.values().flat_map(|it| &it.traces).flatten());
        std::fs::create_dir_all(&measured.trace_folder)?;
        let files = std::fs::read_dir(&measured.trace_folder)?.flatten().map(|it| it.path());
        for path in files.filter(|it| !kept.contains(it)) {
            remove(&path)?;
        }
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
        for whole in self.all(groups)? {
            let is_of_use = if whole.is_repeat { !whole.is_flaky() } else { whole.failure.is_none() };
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
        let mut unknown = Vec::new();
        for profile in &mut profiles {
            profile.id = self.count.into();
            self.count += 1;
            let is_group = matches!(profile.name().case, Case::AllFunctions | Case::AllBinaries);
            profile.is_repeat = is_group && !self.profiles.iter().any(|part| fails_without(part, &profile.test));
            match self.known.remove(profile.name()) {
                Some(known) => known.fill(profile),
                None => unknown.push(profile),
            }
        }
        let is_new = HashSet::<_>::from_iter(unknown.iter().map(|it| it.id));
        launcher.map(unknown, |profile| self.run_first(profile))?;
        self.runner.takes_turns |= self.collided.load(SeqCst);
        if let Some(costs) = self.costs {
            let pays = optimising::decide(self.survey.program, costs, &profiles, self.heavy_test.take());
            pays.map_or(Ok(()), Err)?;
        }
        profiles.retain(|it| !(it.is_repeat && grouping::carries_nothing(it, &self.profiles)));
        let mut open = Vec::from_iter(profiles.iter_mut().filter(|it| is_new.contains(&it.id)));
        open.retain(|it| self.survey.depth != Depth::Traced && !it.is_flaky() && !it.hangs());
        for it in open.iter_mut().filter(|_| self.survey.depth == Depth::Postponing) {
            it.is_postponed = it.steps > LIGHT_STEPS && it.failure.is_none();
        }
        open.retain(|it| !it.is_postponed);
        self.classify_all(open).map(|()| profiles)
    }

    /// The slowest go first, so that no worker is left with one at the end.
    fn classify_all(&mut self, mut tests: Vec<&mut Profile>) -> Result<()> {
        let (launcher, blocks) = (self.survey.launcher, self.survey.blocks_in_question());
        let matters = |reach: &Reach| {
            !reach.sites.is_empty() || blocks.as_ref().is_none_or(|blocks| !blocks.is_disjoint(&reach.blocks))
        };
        tests.retain(|it| matters(&it.reach));
        tests.sort_by_key(|it| Reverse(it.elapsed));
        launcher
            .map(&mut tests, |it| if it.failure.is_some() { self.classify_failing(it) } else { self.classify(it) })?;
        tests.retain(|it| it.varies && self.survey.depth.is_for_verdicts());
        let are_slow = tests.iter().map(|it| it.elapsed).sum::<Duration>() >= SLOW_TESTS;
        launcher.map(tests, |test| {
            let runs = if are_slow || test.elapsed >= SLOW_TEST { FEWEST_VARYING_RUNS } else { VARYING_RUNS };
            while test.traces.len() < runs && test.always_passes() {
                self.run(test)?;
            }
            Ok(())
        })?;
        self.runner.takes_turns |= self.collided.load(SeqCst);
        Ok(())
    }

    /// After a heavy test the others still run, as far as they are light, if they can tell to optimise the dependencies too.
    fn run_first(&self, profile: &mut Profile) -> Result<()> {
        let goes_on = self.survey.depth.is_for_verdicts() && self.costs.is_some_and(|it| !it.dependencies.is_zero());
        match self.run(profile) {
            Err(error) if goes_on && error.is::<PaysToOptimise>() => {
                self.heavy_test.get_or_init(|| profile.name().clone());
                Ok(())
            }
            done => done,
        }
    }

    fn keep(&self, profile: &mut Profile, ran: Ran) -> Result<()> {
        profile.absorb(&ran);
        if ran.end == End::Passed {
            profile.count_pass();
        }
        // Its id may be that of another test, whose traces were handed over.
        let prefix = format!("{}-{}-{:.8}", profile.id.index(), profile.traces.len(), data_hash(profile.name()));
        profile.traces.push(ran.traces.keep(&self.trace_folder, &prefix)?);
        Ok(())
    }

    /// Adds one run to the profile.
    fn run(&self, profile: &mut Profile) -> Result<()> {
        let budget = self.costs.map(|it| if self.heavy_test.get().is_some() { LIGHT_STEPS } else { it.heavy_steps });
        let mut ran = self.runner.run(profile, &Orders { budget, ..self.survey.orders(profile) })?;
        let heavy_test = Some(profile.name().clone());
        ensure!(ran.end != End::OutOfSteps, PaysToOptimise { heavy_test, with_dependencies: false });
        if ran.end == End::Failed && ran.output.contains("has overflowed its stack") {
            profile.stack_bytes *= DEEP_STACK_FACTOR;
            ran = self.runner.run(profile, &self.survey.orders(profile))?;
        }
        if ran.end != End::Passed {
            ran = self.triage(profile, ran)?;
        }
        self.keep(profile, ran)
    }

    /// Reruns a test that failed, alone, to tell a failure from a collision and from flakiness.
    fn triage(&self, profile: &mut Profile, mut ran: Ran) -> Result<Ran> {
        let (started, mut passes, mut failures) = (Instant::now(), 0, usize::from(ran.end.ran_out()));
        let may_have_collided = profile.shares && self.survey.launcher.workers() > 1 && !self.runner.takes_turns;
        let runs = if self.survey.depth == Depth::Untraced { 1 } else { TRIAGE_RUNS };
        let orders = Orders { eager: true, ..self.survey.orders(profile) };
        while (passes == 0 || failures == 0) && passes + failures < runs {
            if passes + failures > 0 && started.elapsed() + ran.elapsed >= TRIAGE_TIME {
                break;
            }
            let run = if profile.shares { Runner::run_exclusively } else { Runner::run };
            ran = run(&self.runner, profile, &orders)?;
            *if ran.end == End::Passed { &mut passes } else { &mut failures } += 1;
        }
        match (passes, failures) {
            (0, _) => profile.failure = Some((ran.end, ran.output.clone())),
            (_, 0) if may_have_collided => self.collided.store(true, SeqCst),
            _ => profile.mark_flaky(),
        }
        Ok(ran)
    }

    /// One that fails alike when it is sealed can be run with many mutants at once.
    fn classify_failing(&self, profile: &mut Profile) -> Result<()> {
        let mut orders = Orders { seal: true, learn: false, trace: false, ..self.survey.orders(profile) };
        orders.limits.time = Some(SHORT_TIME.time(profile.elapsed));
        let Ran { sealed, steps, reach, writes, .. } = self.runner.run(profile, &orders)?;
        let opens = was_read(&reach.variables, ANY_FILE.as_bytes()) || profile.writes() || writes.refused.is_some();
        let is_alike = steps == profile.steps && reach.is_same(&profile.reach) && profile.test.parts.is_empty();
        profile.shares = !sealed || opens || writes.in_copy || !is_alike;
        Ok(())
    }

    /// Finds out whether the test shares anything, and whether it varies. For most tests, one
    /// sealed run that repeats the first answers both.
    fn classify(&self, profile: &mut Profile) -> Result<()> {
        profile.is_postponed = false;
        let repeats = |ran: &Ran| -> Result<bool> {
            let is_alike = ran.end == End::Passed && ran.steps == profile.steps && ran.reach.is_same(&profile.reach);
            // Nothing is learned from a repeat's trace, in which each test's objects lie where chance puts its thread.
            Ok(is_alike && (profile.is_repeat || ran.traces.agrees_with(&profile.traces[0])?))
        };
        let mut orders = Orders { seal: true, learn: false, ..self.survey.orders(profile) };
        orders.limits.time = Some(SHORT_TIME.time(profile.elapsed));
        let sealed = self.runner.run(profile, &orders)?;
        // Making or removing a folder opens nothing, and so gets past a seal.
        let writes = profile.writes() || sealed.writes.in_copy || sealed.writes.refused.is_some();
        let is_self_contained = sealed.sealed && sealed.end == End::Passed && !writes && profile.test.parts.is_empty();
        if is_self_contained && repeats(&sealed)? {
            profile.shares = false;
            return Ok(());
        }
        let second = self.runner.run(profile, &self.survey.orders(profile))?;
        let is_repeated = repeats(&second)?;
        profile.grants.add(&second.writes.outside);
        profile.is_contained &= !second.writes.meets_others;
        if is_repeated {
            // The sealed run differed: by the seal, or by a chance that more runs will show.
            profile.varies = is_self_contained;
        } else if second.end == End::Passed {
            (profile.varies, profile.shares) = (true, !is_self_contained);
            self.keep(profile, second)?;
            // The seal made no difference to it, so that run is as good as any.
            if is_self_contained && !was_read(&sealed.reach.variables, ANY_FILE.as_bytes()) {
                self.keep(profile, sealed)?;
            }
        } else {
            profile.shares = !is_self_contained;
            let last = self.triage(profile, second)?;
            return self.keep(profile, last).map(|()| profile.traces.truncate(1));
        }
        Ok(())
    }
}
