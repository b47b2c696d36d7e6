//! Runs each test without mutants, to learn what it reaches and how far it can be trusted.

use super::grouping;
use super::handover::{self, Handover, Known};
use crate::build::Test;
use crate::model::{Blocks, Case, End, Mutant, Program, Reach, TestName, data_hash, was_read};
use crate::run::{Launcher, Orders, Profile, Ran, Runner, SHORT_TIME, Suite};
use crate::source::Project;
use crate::system::{Limits, remove};
use anyhow::{Result, ensure};
use invmine_runtime::switch::slot::ANY_FILE;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// A test that varies is run this often: once to learn, then to filter and to calibrate.
const VARYING_RUNS: usize = 12;
/// A slow one gets the fewest that give a run to each of those jobs, and one to spare.
const SLOW_VARYING_RUNS: usize = 4;
const SLOW_TEST: Duration = Duration::from_millis(200);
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
    /// One traced run.
    Traced,
    /// What it reaches, and whether it shares anything.
    Untraced,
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

/// A test took so many steps that the survey stopped.
#[derive(Debug, thiserror::Error)]
#[error("test `{0}` computes for long")]
pub struct Heavy(pub TestName);

pub struct Measured<'a, 'b> {
    survey: &'b Survey<'a>,
    pub runner: Runner<'a>,
    pub profiles: Vec<Profile>,
    /// How many tests were measured, which numbers their traces.
    count: usize,
    heavy_steps: Option<u64>,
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

    /// Fails with [`Heavy`] if a test takes more than `heavy_steps`.
    pub fn measure(&self, tests: Vec<Test>, build: &str, heavy_steps: Option<u64>) -> Result<Measured<'a, '_>> {
        let (runner, trace_folder) =
            (Runner::new(self.launcher, self.total_memory), self.project.output_folder.join("traces"));
        let known = handover::take(self.project, build, self.handover);
        let kept = HashSet::<_>::from_iter(known.values().flat_map(|it| &it.traces).flatten());
        std::fs::create_dir_all(&trace_folder)?;
        for path in std::fs::read_dir(&trace_folder)?.flatten().map(|it| it.path()).filter(|it| !kept.contains(it)) {
            remove(&path)?;
        }
        let mut measured = Measured {
            survey: self,
            runner,
            profiles: Vec::new(),
            heavy_steps,
            trace_folder,
            collided: false.into(),
            count: 0,
            known,
        };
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
        launcher.map(&mut unknown, |profile| self.run(profile))?;
        self.runner.takes_turns |= self.collided.load(SeqCst);
        let blocks = self.survey.blocks_in_question();
        let matters = |reach: &Reach| {
            !reach.sites.is_empty() || blocks.as_ref().is_none_or(|blocks| !blocks.is_disjoint(&reach.blocks))
        };
        unknown.retain(|it| self.survey.depth != Depth::Traced && !it.is_flaky() && !it.hangs() && matters(&it.reach));
        launcher.map(unknown, |it| if it.failure.is_some() { self.classify_failing(it) } else { self.classify(it) })?;
        self.runner.takes_turns |= self.collided.load(SeqCst);
        Ok(profiles)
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
        let mut ran = self.runner.run(profile, &Orders { budget: self.heavy_steps, ..self.survey.orders(profile) })?;
        ensure!(ran.end != End::OutOfSteps, Heavy(profile.name().clone()));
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
            ran = self.runner.run_alone(profile, &orders)?;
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
        if is_repeated {
            // The sealed run differed: by the seal, or by a chance that more runs will show.
            profile.varies = is_self_contained;
        } else if second.end == End::Passed {
            (profile.varies, profile.shares) = (true, !is_self_contained);
            self.keep(profile, second)?;
        } else {
            profile.shares = !is_self_contained;
            let last = self.triage(profile, second)?;
            return self.keep(profile, last).map(|()| profile.traces.truncate(1));
        }
        let runs = if profile.elapsed >= SLOW_TEST { SLOW_VARYING_RUNS } else { VARYING_RUNS };
        while self.survey.depth == Depth::Full
            && profile.varies
            && profile.traces.len() < runs
            && profile.always_passes()
        {
            self.run(profile)?;
        }
        Ok(())
    }
}
