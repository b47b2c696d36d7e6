//! Runs each test without mutants, to learn what it reaches and how far it can be trusted.

use super::bench::{Bench, Profile};
use super::worker::{End, Orders, Pool, Ran, Worker};
use crate::build::suite::{Test, TestKind};
use crate::process::Limits;
use crate::project::{Project, mirror::Mirror};
use crate::store;
use anyhow::Result;
use regex::Regex;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// A test that varies is run this often: once to learn, then to filter and to calibrate.
const VARYING_RUNS: usize = 12;
/// So many suffice for a test that takes over a second.
const SLOW_VARYING_RUNS: usize = 4;
pub const RAN_OUT: &str = "it ran out of time or memory; `--timeout` allows more time";
const DEEP_STACK_FACTOR: u64 = 32;
/// What lets one test see what a mutant did in another, if both run in one process.
const GLOBAL_STATE: &str = r"(?m)^\s*(pub\S*\s+)?static\s+(mut\b|ref\b|\w+\s*:[^=;]*(Atomic|Mutex|Lock|Cell|Lazy|Once))|\bset_var\(|\bset_current_dir\(";
/// What changes the file system and opens nothing, and so gets past a seal.
const CHANGES_FOLDERS: &str = r"\b(create_dir(_all)?|remove_(dir|file)|fs::rename|hard_link|symlink|set_permissions)\(";

pub struct Baseline<'a> {
    pub project: &'a Project,
    pub pool: &'a Pool,
    pub mirror: &'a Mirror,
    pub trace_folder: PathBuf,
    /// How long one test may take.
    pub timeout: Duration,
    pub total_memory: u64,
    /// A test that takes more steps ends the measuring with [`Heavy`].
    pub heavy_steps: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
#[error("test `{0}` computes for long")]
pub struct Heavy(String);

struct Survey<'a, 'b> {
    baseline: &'b Baseline<'a>,
    bench: Bench<'a>,
    collided: AtomicBool,
    /// Whether a test that opens nothing may still change the file system.
    changes_folders: bool,
}

impl<'a> Baseline<'a> {
    pub fn orders(&self, profile: &Profile) -> Orders {
        let limits = Limits { time: Some(self.timeout), memory: Some(self.total_memory / 10 * 9) };
        Orders { observe: true, trace: true, limits, stack_bytes: profile.stack_bytes, ..Orders::default() }
    }

    pub fn measure(&self, tests: Vec<Test>) -> Result<Bench<'a>> {
        store::empty_folder(&self.trace_folder)?;
        let memory_floor = (self.total_memory / (self.pool.jobs() as u64 + 1)).clamp(256 << 20, 2 << 30);
        let bench = Bench {
            mirror: self.mirror,
            tests: Vec::new(),
            takes_turns: false,
            memory_floor,
            outside_world: Default::default(),
        };
        let changes_folders = self.sources_match(CHANGES_FOLDERS, |_| true);
        let mut survey = Survey { baseline: self, bench, collided: AtomicBool::new(false), changes_folders };
        let (together, single): (Vec<_>, Vec<_>) =
            tests.into_iter().enumerate().partition(|(_, test)| test.kind == TestKind::Together);
        let mut profiles = survey.all(single)?;

        let has_global_state = self.sources_match(GLOBAL_STATE, |path| self.project.is_in_packages(path));
        let members =
            |whole: &Test| profiles.iter().filter(|profile| profile.test.is_part_of(whole)).collect::<Vec<_>>();
        let is_needed = |whole: &Test| members(whole).iter().any(|member| member.failure.is_some());
        let is_useful = |whole: &Test| has_global_state && members(whole).iter().all(|member| !member.is_flaky());
        let together = together.into_iter().filter(|(_, whole)| is_needed(whole) || is_useful(whole)).collect();
        for mut whole in survey.all(together)? {
            let before = profiles.len();
            let fails_alone = |profile: &Profile| profile.test.is_part_of(&whole.test) && profile.failure.is_some();
            if whole.failure.is_none() {
                profiles.retain(|profile| !fails_alone(profile));
            } else if profiles.iter().any(fails_alone) {
                continue;
            }
            whole.is_repeat = profiles.len() == before;
            profiles.push(whole);
        }
        Ok(Bench { tests: profiles, ..survey.bench })
    }

    fn sources_match(&self, pattern: &str, is_wanted: impl Fn(&Path) -> bool) -> bool {
        Regex::new(pattern)
            .is_ok_and(|pattern| self.mirror.rust_sources_where(is_wanted).any(|text| pattern.is_match(&text)))
    }
}

impl Survey<'_, '_> {
    fn all(&mut self, tests: Vec<(usize, Test)>) -> Result<Vec<Profile>> {
        let pool = self.baseline.pool;
        let first = pool.map(tests, |worker, (id, test)| {
            let mut profile = Profile::new(test);
            self.run(worker, id, &mut profile)?;
            Ok((id, profile))
        })?;
        self.bench.takes_turns |= self.bench.mirror.restore()? || self.collided.load(SeqCst);
        let profiles = pool.map(first, |worker, (id, mut profile)| {
            if profile.failure.is_none() && !profile.is_flaky() {
                self.classify(worker, id, &mut profile)?;
            }
            Ok(profile)
        })?;
        self.bench.mirror.restore()?;
        self.bench.takes_turns |= self.collided.load(SeqCst);
        Ok(profiles)
    }

    fn keep(&self, id: usize, profile: &mut Profile, ran: Ran) -> Result<()> {
        profile.absorb(&ran);
        profile.traces.push(ran.traces.keep(&self.baseline.trace_folder, &format!("{id}-{}", profile.traces.len()))?);
        Ok(())
    }

    /// Adds one run to the profile, and tells whether the test can still be trusted.
    fn run(&self, worker: &Worker, id: usize, profile: &mut Profile) -> Result<bool> {
        let orders = Orders { budget: self.baseline.heavy_steps, ..self.baseline.orders(profile) };
        let mut ran = self.bench.run(worker, profile, &orders)?;
        if ran.end == End::OutOfSteps {
            return Err(Heavy(profile.test.name.clone()).into());
        }
        if ran.end == End::Failed && ran.output.contains("has overflowed its stack") {
            profile.stack_bytes *= DEEP_STACK_FACTOR;
            ran = self.bench.run(worker, profile, &self.baseline.orders(profile))?;
        }
        if ran.end != End::Passed {
            ran = self.triage(worker, profile, ran)?;
        }
        self.keep(id, profile, ran)?;
        Ok(profile.failure.is_none() && !profile.is_flaky())
    }

    /// Reruns a test that failed, alone, to tell a failure from a collision and from flakiness.
    fn triage(&self, worker: &Worker, profile: &mut Profile, mut ran: Ran) -> Result<Ran> {
        let (started, mut passes, mut failures) = (Instant::now(), 0, usize::from(ran.end != End::Failed));
        let may_have_collided = profile.shares && self.baseline.pool.jobs() > 1 && !self.bench.takes_turns;
        let orders = Orders { eager: true, ..self.baseline.orders(profile) };
        let is_settled = |passes, failures| (passes > 0 && failures > 0) || passes + failures >= 12;
        while !is_settled(passes, failures)
            && (passes + failures == 0 || (started.elapsed() + ran.elapsed).as_secs() < 5)
        {
            ran = self.bench.run_alone(worker, profile, &orders)?;
            *if ran.end == End::Passed { &mut passes } else { &mut failures } += 1;
        }
        match (passes, failures) {
            (0, _) if ran.end == End::Failed => profile.failure = Some(ran.output.clone()),
            (0, _) => profile.failure = Some(format!("{}\n{RAN_OUT}", ran.output)),
            (_, 0) if may_have_collided => self.collided.store(true, SeqCst),
            _ => profile.mark_flaky(),
        }
        Ok(ran)
    }

    /// Finds out whether the test shares anything, and whether it varies. For most tests, one
    /// sealed run that repeats the first answers both.
    fn classify(&self, worker: &Worker, id: usize, profile: &mut Profile) -> Result<()> {
        let mut orders = Orders { seal: !self.changes_folders, ..self.baseline.orders(profile) };
        orders.limits.time = Some(profile.elapsed * 5 + Duration::from_secs(2));
        let sealed = self.bench.run(worker, profile, &orders)?;
        let is_self_contained = sealed.sealed && sealed.end == End::Passed && !self.changes_folders;
        if is_self_contained
            && sealed.steps == profile.steps
            && sealed.reach.is_same(&profile.reach)
            && sealed.traces.agrees_with(&profile.traces[0])?
        {
            profile.shares = false;
            return Ok(());
        }
        let (first_reach, first_steps) = (profile.reach.clone(), profile.steps);
        let second = self.bench.run(worker, profile, &self.baseline.orders(profile))?;
        let repeats = second.end == End::Passed && second.steps == first_steps && second.reach.is_same(&first_reach);
        if repeats && second.traces.agrees_with(&profile.traces[0])? {
            // The sealed run differed: by the seal, or by a chance that more runs will show.
            profile.varies = is_self_contained;
        } else if second.end == End::Passed {
            (profile.varies, profile.shares) = (true, !is_self_contained);
            self.keep(id, profile, second)?;
        } else {
            profile.shares = !is_self_contained;
            let last = self.triage(worker, profile, second)?;
            return self.keep(id, profile, last).map(|()| profile.traces.truncate(1));
        }
        let runs = if profile.elapsed.as_secs() >= 1 { SLOW_VARYING_RUNS } else { VARYING_RUNS };
        while profile.varies && profile.traces.len() < runs && self.run(worker, id, profile)? {}
        Ok(())
    }
}
