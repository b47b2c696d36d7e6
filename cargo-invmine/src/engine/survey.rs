//! Runs each test without mutants, to learn what it reaches and how far it can be trusted.

use crate::build::Test;
use crate::model::{Case, End, TestName};
use crate::run::{Launcher, Orders, Profile, Ran, Runner, SHORT_TIME, Suite};
use crate::source::{Project, WorkingCopy};
use crate::system::{Limits, empty_folder};
use anyhow::{Result, ensure};
use regex::Regex;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// A test that varies is run this often: once to learn, then to filter and to calibrate.
const VARYING_RUNS: usize = 12;
/// A slow one gets the fewest that give a run to each of those jobs, and one to spare.
const SLOW_VARYING_RUNS: usize = 4;
const SLOW_TEST: Duration = Duration::from_secs(1);
/// A test that failed is rerun up to this often and this long, to see whether it ever passes.
const TRIAGE_RUNS: usize = 12;
const TRIAGE_TIME: Duration = Duration::from_secs(5);
/// Probes enlarge every frame of a deep recursion.
const DEEP_STACK_FACTOR: u64 = 32;
/// An unmutated test may use nearly all memory, as it may under `cargo test`.
const MEMORY_PERCENT: u64 = 90;
/// What lets one test see what a mutant did in another, if both run in one process.
const GLOBAL_STATE: &str = r"(?m)^\s*(pub\S*\s+)?static\s+(mut\b|ref\b|\w+\s*:[^=;]*(Atomic|Mutex|Lock|Cell|Lazy|Once))|\bset_var\(|\bset_current_dir\(";
/// What changes the file system and opens nothing, and so gets past a seal.
const CHANGES_FOLDERS: &str = r"\b(create_dir(_all)?|remove_(dir|file)|fs::rename|hard_link|symlink|set_permissions)\(";

pub struct Survey<'a> {
    pub launcher: &'a dyn Launcher,
    pub project: &'a Project,
    pub copy: &'a WorkingCopy,
    /// How long one test may take.
    pub timeout: Duration,
    pub total_memory: u64,
}

/// A test took so many steps that the survey stopped.
#[derive(Debug, thiserror::Error)]
#[error("test `{0}` computes for long")]
pub struct Heavy(pub TestName);

struct Measuring<'a, 'b> {
    survey: &'b Survey<'a>,
    runner: Runner<'a>,
    heavy_steps: Option<u64>,
    trace_folder: PathBuf,
    collided: AtomicBool,
    /// Whether a test that opens nothing may still change the file system.
    changes_folders: bool,
}

impl<'a> Survey<'a> {
    pub fn orders(&self, profile: &Profile) -> Orders {
        let limits = Limits { time: Some(self.timeout), memory: Some(self.total_memory / 100 * MEMORY_PERCENT) };
        Orders { observe: true, trace: true, limits, stack_bytes: profile.stack_bytes, ..Orders::default() }
    }

    /// Fails with [`Heavy`] if a test takes more than `heavy_steps`.
    pub fn measure(&self, tests: Vec<Test>, heavy_steps: Option<u64>) -> Result<(Runner<'a>, Suite)> {
        let (runner, trace_folder) =
            (Runner::new(self.launcher, self.total_memory), self.project.output_folder.join("traces"));
        empty_folder(&trace_folder)?;
        let (changes_folders, collided) = (self.sources_match(CHANGES_FOLDERS, |_| true)?, false.into());
        let mut measuring = Measuring { survey: self, runner, heavy_steps, trace_folder, collided, changes_folders };
        let profiles = Suite::new(tests.into_iter().map(Profile::new)).all.into_iter();
        let (mut binaries, single): (Vec<_>, _) = profiles.partition(|it| it.name().case == Case::AllFunctions);
        let mut profiles = measuring.all(single)?;

        let has_global_state = self.sources_match(GLOBAL_STATE, |path| self.project.is_in_packages(path))?;
        binaries.retain(|whole| {
            let mut members = profiles.iter().filter(|profile| profile.test.is_part_of(&whole.test));
            members.clone().any(|it| it.failure.is_some()) || (has_global_state && members.all(|it| !it.is_flaky()))
        });
        for mut whole in measuring.all(binaries)? {
            let fails_alone = |profile: &Profile| profile.test.is_part_of(&whole.test) && profile.failure.is_some();
            whole.is_repeat = !profiles.iter().any(fails_alone);
            // A binary that passes stands in for those of its tests that need the others.
            if whole.is_repeat || whole.failure.is_none() {
                profiles.retain(|profile| !fails_alone(profile));
                profiles.push(whole);
            }
        }
        Ok((measuring.runner, Suite::new(profiles)))
    }

    fn sources_match(&self, pattern: &str, is_wanted: impl Fn(&Path) -> bool) -> Result<bool> {
        let pattern = Regex::new(pattern)?;
        Ok(self.copy.any_source(is_wanted, |text| pattern.is_match(text)))
    }
}

impl Measuring<'_, '_> {
    fn all(&mut self, mut profiles: Vec<Profile>) -> Result<Vec<Profile>> {
        let launcher = self.survey.launcher;
        launcher.map(&mut profiles, |profile| self.run(profile))?;
        self.runner.takes_turns |= launcher.reset_files()? || self.collided.load(SeqCst);
        launcher.map(profiles.iter_mut().filter(|it| it.always_passes()), |profile| self.classify(profile))?;
        launcher.reset_files()?;
        self.runner.takes_turns |= self.collided.load(SeqCst);
        Ok(profiles)
    }

    fn keep(&self, profile: &mut Profile, ran: Ran) -> Result<()> {
        profile.absorb(&ran);
        let prefix = format!("{}-{}", profile.id.index(), profile.traces.len());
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
        let orders = Orders { eager: true, ..self.survey.orders(profile) };
        while (passes == 0 || failures == 0) && passes + failures < TRIAGE_RUNS {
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

    /// Finds out whether the test shares anything, and whether it varies. For most tests, one
    /// sealed run that repeats the first answers both.
    fn classify(&self, profile: &mut Profile) -> Result<()> {
        let repeats = |ran: &Ran| -> Result<bool> {
            let is_alike = ran.end == End::Passed && ran.steps == profile.steps && ran.reach.is_same(&profile.reach);
            Ok(is_alike && ran.traces.agrees_with(&profile.traces[0])?)
        };
        let mut orders = Orders { seal: !self.changes_folders, ..self.survey.orders(profile) };
        orders.limits.time = Some(SHORT_TIME.time(profile.elapsed));
        let sealed = self.runner.run(profile, &orders)?;
        let is_self_contained = sealed.sealed && sealed.end == End::Passed && !self.changes_folders;
        if is_self_contained && repeats(&sealed)? {
            profile.shares = false;
            return Ok(());
        }
        let second = self.runner.run(profile, &self.survey.orders(profile))?;
        if repeats(&second)? {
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
        while profile.varies && profile.traces.len() < runs && profile.always_passes() {
            self.run(profile)?;
        }
        Ok(())
    }
}
