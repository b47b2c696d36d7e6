//! Runs one mutant against the tests that could notice it, until one does.

use super::controls;
use anyhow::Result;
use invmine_model::{End, Evidence, Reach, Refusal, SiteView, Switch, TestId, Verdict};
use invmine_run::{Allowance, LIGHT_STEPS, LONG_WAIT, Orders, Patience, Profile, Ran, Runner, Stability};
use invmine_store::Traces;
use invmine_system::locked;
use std::collections::{HashMap, VecDeque};
use std::{cell::RefCell, cmp::Reverse, time::Duration};

/// After this many tests have run out, only light ones are tried. After so many that took the clock or the memory, none is.
const HANGS_BEFORE_RETRY: usize = 2;
/// For a test that has taken far more steps than it should. Each step of a loop may take longer than the last.
const LOOPING_CPU: Allowance = Allowance(20, 2);
/// From here on the long budget is little more than the short one, so a test gets it at once.
const PATIENT_STEPS: u64 = 20_000_000;
/// A survivor is traced on its cheapest tests, up to this many. More seldom show anything new.
pub const TRACED_TESTS: usize = 10;
/// About this much is traced of a survivor, since reading traces is most of its cost.
pub const TRACED_BYTES: u64 = 400_000;
/// A slower test is traced on its first run, which costs less than running it again for a survivor.
const SLOW_TEST: Duration = Duration::from_millis(20);

pub enum Tried<'t> {
    /// By a test that failed or ran out.
    Caught(&'t Profile, End),
    Passed(Vec<Pass<'t>>),
}

pub struct Pass<'t> {
    pub test: &'t Profile,
    /// What it saw at the mutant's site.
    pub view: SiteView,
    pub traces: Option<Traces>,
}

pub struct Attempt<'a> {
    pub runner: &'a Runner<'a>,
    /// `None` for a mutant that is built in.
    pub switch: Option<Switch>,
    /// The blocks and variables that its verdict rests on.
    pub entered: RefCell<Reach>,
    /// The first thing that the sandbox kept it from.
    pub refused: RefCell<Option<Refusal>>,
    /// The first test that failed after such a refusal, and so says nothing.
    pub hindered: RefCell<Option<Verdict>>,
}

fn first_patience(test: &Profile) -> Patience {
    let is_heavy = test.steps >= PATIENT_STEPS && !test.does_io();
    if is_heavy || test.can_sleep_beside_itself() { Patience::Long } else { Patience::Short }
}

/// The runs that were made before their turn, each with whether it was traced.
type Ahead = HashMap<TestId, (Ran, bool)>;

/// So many tests come `between` those that have passed and this one.
fn is_traced(test: &Profile, passed: &[Pass], between: usize) -> bool {
    let bytes: u64 = passed.iter().flat_map(|pass| &pass.traces).map(Traces::bytes).sum();
    test.elapsed >= SLOW_TEST && passed.len() + between < TRACED_TESTS && bytes < TRACED_BYTES
}

impl<'a> Attempt<'a> {
    pub fn new(runner: &'a Runner<'a>, switch: Option<Switch>) -> Self {
        let (entered, refused, hindered) = Default::default();
        Self { runner, switch, entered, refused, hindered }
    }

    /// Runs a test, and notes the blocks that it enters.
    pub fn run(&self, test: &Profile, orders: &Orders, is_alone: bool) -> Result<Ran> {
        let ran = if is_alone { self.runner.run_alone(test, orders)? } else { self.runner.run(test, orders)? };
        self.note(&ran);
        Ok(ran)
    }

    fn note(&self, ran: &Ran) {
        self.entered.borrow_mut().widen(&ran.reach);
        self.refused.replace_with(|earlier| earlier.take().or(ran.effects.refused.clone()));
    }

    /// Runs tests side by side and with all patience, for a mutant that would sleep through one after the other.
    fn run_ahead(&self, tests: Vec<&Profile>, passed: &[Pass]) -> Result<Ahead> {
        let (runner, switch) = (self.runner, self.switch);
        let tests = tests.into_iter().enumerate().map(|(index, test)| (test, is_traced(test, passed, index)));
        let runs = runner.launcher.map(tests, |(test, trace)| {
            let orders = Orders { trace, ..runner.orders(test, switch, Patience::Long) };
            Ok((test.id, (runner.run_alone(test, &orders)?, trace)))
        })?;
        Ok(runs.into_iter().collect())
    }

    pub fn try_tests<'t>(&self, tests: &[&'t Profile]) -> Result<Tried<'t>> {
        self.try_until(tests, |test| self.confirm(test))
    }

    /// Whether a test fails even once, which may be chance.
    pub fn seems_killed(&self, tests: &[&Profile]) -> Result<bool> {
        Ok(matches!(self.try_until(tests, |_| Ok(true))?, Tried::Caught(_, End::Failed)))
    }

    /// Tries the tests in order. One that runs out is set aside, so that a mutant which any light test
    /// fails is killed and not hung, in whichever order they come.
    fn try_until<'t>(&self, tests: &[&'t Profile], confirms: impl Fn(&Profile) -> Result<bool>) -> Result<Tried<'t>> {
        let mut remaining = VecDeque::from_iter(tests.iter().copied());
        let mut passed = Vec::new();
        let mut set_aside = Vec::<(&Profile, Patience, End)>::new();
        let mut ahead = Ahead::new();
        loop {
            let slow_hangs = set_aside.iter().filter(|(.., end)| *end != End::OutOfSteps).count();
            let is_affordable = |test: &&Profile| {
                let is_light = test.steps <= LIGHT_STEPS && slow_hangs < HANGS_BEFORE_RETRY;
                set_aside.is_empty()
                    || ahead.contains_key(&test.id)
                    || (!test.waits_long() && (set_aside.len() < HANGS_BEFORE_RETRY || is_light))
            };
            let next = remaining.iter().position(is_affordable).and_then(|index| remaining.remove(index));
            set_aside.sort_by_key(|(test, ..)| Reverse((test.steps, test.id)));
            let (test, patience, has_looped) = match next.ok_or_else(|| set_aside.pop()) {
                Ok(test) if ahead.contains_key(&test.id) => (test, Patience::Long, false),
                Ok(test) => (test, first_patience(test), false),
                Err(Some((test, Patience::Long, end) | (test, _, end @ End::OutOfMemory))) => {
                    return Ok(Tried::Caught(test, end));
                }
                Err(Some((test, _, end))) => (
                    test,
                    Patience::Long,
                    end == End::OutOfSteps && !test.does_io() && test.stability() < Stability::StepsVary,
                ),
                Err(None) => return Ok(Tried::Passed(passed)),
            };
            if test.is_flaky() || test.need.is_some() {
                continue;
            }
            let (ran, trace) = match ahead.remove(&test.id) {
                Some((ran, trace)) => {
                    self.note(&ran);
                    (ran, trace)
                }
                None => {
                    let trace = is_traced(test, &passed, 0);
                    let cpu_seconds = has_looped.then(|| LOOPING_CPU.cpu_time(test).as_secs());
                    let orders = Orders { trace, cpu_seconds, ..self.runner.orders(test, self.switch, patience) };
                    (self.run(test, &orders, patience == Patience::Long)?, trace)
                }
            };
            if ran.end == End::Passed && ran.asleep >= LONG_WAIT && ahead.is_empty() {
                // If the mutant has made this test wait, it may well do so to the others.
                let may_wait = |other: &&Profile| (other.waits_long() || !test.waits_long()) && !other.may_collide();
                let impatient =
                    set_aside.extract_if(.., |(other, patience, _)| *patience == Patience::Short && may_wait(other));
                remaining.extend(impatient.map(|(other, ..)| other));
                let waiting = remaining.iter().copied().filter(|other| may_wait(other) && !other.is_flaky());
                ahead = self.run_ahead(waiting.collect(), &passed)?;
            }
            if let Some(refusal) = ran.effects.refused.filter(|_| ran.end != End::Passed) {
                self.hindered.borrow_mut().get_or_insert(Verdict::from_test(test.name(), Evidence::Refused(refusal)));
                continue;
            }
            match ran.end {
                End::Failed if confirms(test)? => return Ok(Tried::Caught(test, End::Failed)),
                End::Passed | End::Failed => {
                    let traces = (trace && ran.end == End::Passed).then_some(ran.traces);
                    passed.push(Pass { test, view: ran.reach.sites.into_values().next().unwrap_or_default(), traces });
                }
                // It has not had as much time as it would take with no instrumentation.
                End::OutOfTime if has_looped => return Ok(Tried::Caught(test, End::OutOfSteps)),
                end if next.is_some() => set_aside.push((test, patience, end)),
                end => return Ok(Tried::Caught(test, end)),
            }
        }
    }

    /// Likewise, within the steps of a light test. A loop over many inputs mostly fails early, if at all.
    pub fn seems_killed_early(&self, tests: &[&Profile]) -> Result<bool> {
        // A run that stops halfway must leave nothing for the next.
        for test in tests.iter().filter(|test| !test.may_collide() && !test.writes() && !test.is_repeat) {
            let orders = self.runner.orders(test, self.switch, Patience::Short);
            match self.runner.run(test, &Orders { budget: Some(LIGHT_STEPS), ..orders })?.end {
                End::Passed | End::OutOfSteps => {}
                // If it took the clock or the memory, so would the others.
                end => return Ok(end == End::Failed),
            }
        }
        Ok(false)
    }

    /// Whether the mutant is what made the test fail, rather than a neighbour or chance.
    fn confirm(&self, test: &Profile) -> Result<bool> {
        // A built-in mutant cannot be switched off, so its controls come after the last rebuild.
        let controls = self.switch.map(|_| self.runner);
        let mut failed = None;
        let mut ahead = controls::rerun_ahead(self.runner, test, self.switch)?;
        let rerun = || {
            let ran = match ahead.pop() {
                Some(ran) => ran,
                None => {
                    let ran = self.runner.run_alone(test, &self.runner.orders(test, self.switch, Patience::Long))?;
                    locked(&test.reruns).with_mutants += ran.elapsed;
                    ran
                }
            };
            self.note(&ran);
            let fails = ran.end != End::Passed;
            if fails {
                failed = Some(ran);
            }
            Ok(fails)
        };
        let Some(ran) = controls::confirms_kill(test, controls, rerun)?.then_some(failed).flatten() else {
            return Ok(false);
        };
        // A kill rests only on what the failing test runs, with the mutant and in the control.
        let control = test.reach.blocks.iter().copied().filter(|_| test.does_io() || !test.is_deterministic());
        self.entered.replace(Reach { blocks: ran.reach.blocks.iter().copied().chain(control).collect(), ..ran.reach });
        self.refused.replace(ran.effects.refused);
        Ok(true)
    }
}
