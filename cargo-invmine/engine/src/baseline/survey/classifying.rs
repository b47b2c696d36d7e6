//! Runs a test again, to learn whether it fails, varies or does I/O.

use super::{Depth, Measured};
use anyhow::Result;
use invmine_model::{End, Reach, Refusal, was_read};
use invmine_run::{FEWEST_VARYING_RUNS, Io, Orders, Ports, Profile, Ran, Runner, SHORT_TIME, Stability};
use invmine_runtime::switch::slot::ANY_FILE;
use std::time::{Duration, Instant};
use std::{cmp::Reverse, sync::atomic::Ordering::SeqCst};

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

impl Measured<'_, '_> {
    /// The slowest go first, so that no worker is left with one at the end.
    pub(super) fn classify_all(&mut self, mut tests: Vec<&mut Profile>) -> Result<()> {
        let (launcher, blocks) = (self.survey.launcher, self.survey.blocks_in_question());
        let matters = |reach: &Reach| {
            !reach.sites.is_empty() || blocks.as_ref().is_none_or(|blocks| !blocks.is_disjoint(&reach.blocks))
        };
        tests.retain(|it| matters(&it.reach));
        tests.sort_by_key(|it| Reverse(it.elapsed));
        launcher
            .map(&mut tests, |it| if it.failure.is_some() { self.classify_failing(it) } else { self.classify(it) })?;
        tests.retain(|it| it.varies() && self.survey.depth.is_for_verdicts());
        let are_slow = tests.iter().map(|it| it.elapsed).sum::<Duration>() >= SLOW_TESTS;
        launcher.map(tests, |test| {
            let runs = if are_slow || test.elapsed >= SLOW_TEST { FEWEST_VARYING_RUNS } else { VARYING_RUNS };
            while test.traces.len() < runs && test.always_passes() {
                let ran = self.runner.run(test, &self.survey.orders(test))?;
                self.add(test, ran)?;
            }
            Ok(())
        })?;
        self.runner.takes_turns |= self.collided.load(SeqCst);
        Ok(())
    }

    fn keep(&self, profile: &mut Profile, ran: Ran) -> Result<()> {
        profile.absorb(&ran);
        let prefix = format!("{}-{}", profile.id.index(), profile.traces.len());
        profile.program_runs = ran.program_runs;
        profile.traces.push(ran.traces.keep(&self.trace_folder, &prefix)?);
        Ok(())
    }

    /// Adds one run to the profile, and looks into it if it failed.
    pub(super) fn add(&self, profile: &mut Profile, mut ran: Ran) -> Result<()> {
        if ran.end == End::Failed && ran.output.contains("has overflowed its stack") {
            profile.stack_bytes *= DEEP_STACK_FACTOR;
            ran = self.runner.run(profile, &self.survey.orders(profile))?;
        }
        let ran = self.investigate(profile, ran)?;
        self.keep(profile, ran)
    }

    /// Finds out why a run failed or was refused something. Gives the run that stands for the test.
    fn investigate(&self, profile: &mut Profile, mut ran: Ran) -> Result<Ran> {
        let is_confined = profile.need.is_none() && self.survey.launcher.protection().is_enforced();
        let is_refused = |ran: &Ran| is_confined && ran.effects.refused.is_some();
        if ran.end != End::Passed && !is_refused(&ran) {
            ran = self.triage(profile, ran)?;
        }
        // A port that a firewall forwards seems closed in the sandbox.
        let may_be_hindered = is_confined && profile.failure.is_some() && ran.effects.meets_others;
        if is_refused(&ran) || may_be_hindered { self.find_needs(profile, ran) } else { Ok(ran) }
    }

    /// Runs it as `cargo test` would. It needs the outside if the sandbox stops it even with the writes allowed that this shows.
    fn find_needs(&self, profile: &mut Profile, confined: Ran) -> Result<Ran> {
        let orders = self.survey.orders(profile);
        let open = self.runner.run_exclusively(profile, &Orders { learn: true, ..orders })?;
        if open.end != End::Passed && confined.effects.refused.is_none() && open.effects.refused.is_none() {
            return Ok(confined);
        }
        let (had_failed, old_allowed_writes) = (profile.failure.take().is_some(), profile.allowed_writes.clone());
        profile.allowed_writes.add(&open.effects.allowed_writes);
        let mut ran = self.runner.run_exclusively(profile, &orders)?;
        if ran.effects.refused.is_some() || (ran.end != End::Passed && open.end == End::Passed) {
            profile.need = open.effects.refused.clone().or(ran.effects.refused).or(Some(Refusal::Unseen));
            ran = open;
        } else if had_failed && ran.end == End::Passed && profile.allowed_writes == old_allowed_writes {
            profile.mark(Stability::Flaky);
        }
        if ran.end == End::Passed { Ok(ran) } else { self.triage(profile, ran) }
    }

    /// Reruns a test that failed, alone, to tell a failure from a collision and from flakiness.
    fn triage(&self, profile: &mut Profile, mut ran: Ran) -> Result<Ran> {
        let (started, mut passes, mut failures) = (Instant::now(), 0, usize::from(ran.end.ran_out()));
        let may_have_collided = profile.does_io() && self.survey.launcher.workers() > 1 && !self.runner.takes_turns;
        let runs = if self.survey.depth == Depth::Untraced { 1 } else { TRIAGE_RUNS };
        let orders = Orders { eager: true, ..self.survey.orders(profile) };
        while (passes == 0 || failures == 0) && passes + failures < runs {
            if passes + failures > 0 && started.elapsed() + ran.elapsed >= TRIAGE_TIME {
                break;
            }
            let run = if profile.does_io() { Runner::run_exclusively } else { Runner::run };
            ran = run(&self.runner, profile, &orders)?;
            *if ran.end == End::Passed { &mut passes } else { &mut failures } += 1;
        }
        match (passes, failures) {
            (0, _) => profile.failure = Some((ran.end, ran.output.clone())),
            (_, 0) if may_have_collided => self.collided.store(true, SeqCst),
            _ => profile.mark(Stability::Flaky),
        }
        Ok(ran)
    }

    /// For a run that may block on what it is denied.
    fn short_orders(&self, profile: &Profile) -> Orders {
        let mut orders = self.survey.orders(profile);
        orders.limits.time = Some(SHORT_TIME.time(profile));
        orders
    }

    /// One that fails alike with I/O forbidden can be run with many mutants at once.
    fn classify_failing(&self, profile: &mut Profile) -> Result<()> {
        if profile.need.is_some() {
            return Ok(());
        }
        let orders = Orders { forbids_io: true, trace: false, ..self.short_orders(profile) };
        let Ran { had_no_io, steps, reach, effects, .. } = self.runner.run(profile, &orders)?;
        let opens = was_read(&reach.variables, ANY_FILE.as_bytes()) || profile.writes() || effects.refused.is_some();
        let is_alike = steps == profile.steps && reach.is_same(&profile.reach) && profile.test.parts.is_empty();
        if had_no_io && !opens && !effects.in_copy && is_alike {
            profile.io = Io::None;
        }
        Ok(())
    }

    /// A test that names its ports gets a network of its own, if it passes there and then meets no other run.
    fn try_own_network(&self, profile: &mut Profile) -> Result<()> {
        if profile.ports != Ports::Fixed || profile.io != Io::Shared || profile.need.is_some() {
            return Ok(());
        }
        profile.ports = Ports::Own;
        let orders = Orders { trace: false, ..self.short_orders(profile) };
        let ran = self.runner.run(profile, &orders)?;
        if ran.end == End::Passed && ran.effects.refused.is_none() && Io::of(&ran.effects) == Io::Private {
            profile.io = Io::Private;
        } else {
            profile.ports = Ports::Fixed;
        }
        Ok(())
    }

    /// Finds out whether the test does I/O, and whether it varies. For most tests, one
    /// run with I/O forbidden that repeats the first answers both.
    fn classify(&self, profile: &mut Profile) -> Result<()> {
        self.try_own_network(profile)?;
        let repeats = |ran: &Ran| -> Result<bool> {
            let is_alike = ran.end == End::Passed && ran.steps == profile.steps && ran.reach.is_same(&profile.reach);
            // Nothing is learned from a repeat's trace, in which each test's objects lie where chance puts its thread.
            Ok(is_alike && (profile.is_repeat || ran.traces.agrees_with(&profile.traces[0])?))
        };
        let orders = Orders { forbids_io: true, ..self.short_orders(profile) };
        // One that works outside must not be stopped halfway.
        let without_io = if profile.need.is_some() { Ran::default() } else { self.runner.run(profile, &orders)? };
        // Making or removing a folder opens nothing, and so gets past that ban.
        let writes = profile.writes() || without_io.effects.in_copy || without_io.effects.refused.is_some();
        let needs_no_io =
            without_io.had_no_io && without_io.end == End::Passed && !writes && profile.test.parts.is_empty();
        if needs_no_io && repeats(&without_io)? {
            profile.io = Io::None;
            return Ok(());
        }
        let second = self.runner.run(profile, &self.survey.orders(profile))?;
        let is_repeated = repeats(&second)?;
        profile.io = if needs_no_io && !is_repeated { Io::None } else { profile.io.max(Io::of(&second.effects)) };
        if is_repeated {
            // If the ban cannot be why that run differed, more runs will show by what chance it did.
            if needs_no_io {
                profile.mark(Stability::ValuesVary);
            }
        } else if second.end == End::Passed {
            profile.mark(Stability::ValuesVary);
            self.keep(profile, second)?;
            // The ban made no difference to it, so that run is as good as any.
            if needs_no_io && !was_read(&without_io.reach.variables, ANY_FILE.as_bytes()) {
                self.keep(profile, without_io)?;
            }
        } else {
            let last = self.investigate(profile, second)?;
            return self.keep(profile, last).map(|()| profile.traces.truncate(1));
        }
        Ok(())
    }
}
