//! Runs one mutant against the tests that could notice it, until one does.

use super::controls;
use crate::model::{End, Reach, SiteView, Switch};
use crate::run::{Orders, Patience, Profile, Ran, Runner};
use crate::store::Traces;
use anyhow::Result;
use std::{cell::RefCell, path::PathBuf, time::Duration};

/// After this many tests have run out, others are unlikely to fail instead.
const HANGS_BEFORE_RETRY: usize = 2;
/// A survivor is traced on its cheapest tests, up to this many. More seldom show anything new.
pub const TRACED_TESTS: usize = 10;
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
    /// A file that the sandbox kept it from changing.
    pub refused: RefCell<Option<PathBuf>>,
}

impl<'a> Attempt<'a> {
    pub fn new(runner: &'a Runner<'a>, switch: Option<Switch>) -> Self {
        Self { runner, switch, entered: RefCell::default(), refused: RefCell::default() }
    }

    /// Runs a test, and notes the blocks that it enters.
    pub fn run(&self, test: &Profile, orders: &Orders, is_alone: bool) -> Result<Ran> {
        let ran = if is_alone { self.runner.run_alone(test, orders)? } else { self.runner.run(test, orders)? };
        self.entered.borrow_mut().widen(&ran.reach);
        self.refused.replace_with(|earlier| earlier.take().or(ran.writes.refused.clone()));
        Ok(ran)
    }

    /// Tries the tests in order. A real failure is cheaper to confirm than a hang, so a test that
    /// runs out is set aside while the next is tried.
    pub fn try_tests<'t>(&self, tests: &[&'t Profile]) -> Result<Tried<'t>> {
        let (mut remaining, mut passed, mut set_aside) = (tests.iter(), Vec::new(), Vec::new());
        loop {
            let (test, patience) = match (set_aside.len() < HANGS_BEFORE_RETRY).then(|| remaining.next()).flatten() {
                Some(&test) => (test, Patience::Short),
                None if set_aside.is_empty() => return Ok(Tried::Passed(passed)),
                None => (set_aside.remove(0), Patience::Long),
            };
            if test.is_flaky() {
                continue;
            }
            let trace = test.elapsed >= SLOW_TEST && passed.len() < TRACED_TESTS;
            let orders = Orders { trace, ..self.runner.orders(test, self.switch, patience) };
            let ran = self.run(test, &orders, patience == Patience::Long)?;
            match ran.end {
                End::Failed if self.confirm(test)? => return Ok(Tried::Caught(test, End::Failed)),
                End::Passed | End::Failed => {
                    let traces = (trace && ran.end == End::Passed).then_some(ran.traces);
                    passed.push(Pass { test, view: ran.reach.sites.into_values().next().unwrap_or_default(), traces });
                }
                End::OutOfSteps | End::OutOfTime if patience == Patience::Short => set_aside.push(test),
                end => return Ok(Tried::Caught(test, end)),
            }
        }
    }

    /// Whether the mutant is what made the test fail, rather than a neighbour or chance.
    fn confirm(&self, test: &Profile) -> Result<bool> {
        // A built-in mutant cannot be switched off, so its controls come after the last rebuild.
        let controls = self.switch.map(|_| self.runner);
        let mut failed = None;
        let fails = || {
            let ran = self.run(test, &self.runner.orders(test, self.switch, Patience::Long), true)?;
            let fails = ran.end != End::Passed;
            failed = fails.then_some(ran).or(failed.take());
            Ok(fails)
        };
        let Some(ran) = controls::convicts(test, controls, fails)?.then_some(failed).flatten() else {
            return Ok(false);
        };
        // A kill rests only on what the failing test runs, with the mutant and in the control.
        let control = test.reach.blocks.iter().copied().filter(|_| test.shares || test.is_chancy());
        self.entered.replace(Reach { blocks: ran.reach.blocks.iter().copied().chain(control).collect(), ..ran.reach });
        self.refused.replace(ran.writes.refused);
        Ok(true)
    }
}
