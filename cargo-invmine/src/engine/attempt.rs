//! Runs one mutant against the tests that could notice it, until one does.

use crate::model::{Blocks, End, SiteView, Switch};
use crate::run::{Orders, Patience, Profile, Ran, Runner};
use crate::store::Traces;
use anyhow::Result;
use std::{cell::RefCell, time::Duration};

/// After this many tests have run out, others are unlikely to fail instead.
const HANGS_BEFORE_RETRY: usize = 2;
/// A test of more steps takes seconds, so it is not rerun to confirm a kill if it never varies.
const HEAVY_STEPS: u64 = 20_000_000;
/// A survivor is traced on its cheapest tests, up to this many. More seldom show anything new.
pub const TRACED_TESTS: usize = 10;
/// A slower test is traced on its first run, which costs less than running it again for a survivor.
const SLOW_TEST: Duration = Duration::from_millis(20);
/// A test that convicts is rerun with no mutant for about this long, and at most this often. One
/// that varies or shares has more ways to be flaky.
const STEADY_TIME: Duration = Duration::from_secs(1);
const STEADY_RUNS: u128 = 8;
const DOUBTFUL_STEADY_RUNS: u128 = 24;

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
    /// The blocks that its verdict rests on.
    pub entered: RefCell<Blocks>,
}

impl<'a> Attempt<'a> {
    pub fn new(runner: &'a Runner<'a>, switch: Option<Switch>) -> Self {
        Self { runner, switch, entered: RefCell::default() }
    }

    /// Runs a test, and notes the blocks that it enters.
    pub fn run(&self, test: &Profile, orders: &Orders, is_alone: bool) -> Result<Ran> {
        let ran = if is_alone { self.runner.run_alone(test, orders)? } else { self.runner.run(test, orders)? };
        self.entered.borrow_mut().extend(&ran.reach.blocks);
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
        if test.steps > HEAVY_STEPS && !test.varies && !test.shares {
            return Ok(true);
        }
        let again = self.run(test, &self.runner.orders(test, self.switch, Patience::Long), true)?;
        let fails_again = again.end != End::Passed;
        let is_trusted = match (fails_again, test.shares) {
            // A built-in mutant cannot be switched off for a control.
            _ if self.switch.is_none() => true,
            (true, false) => true,
            // An earlier mutant may have left something behind, which one run may clear away.
            (true, true) => passes(self.runner, test)? || passes(self.runner, test)?,
            (false, _) => is_steady(self.runner, test)?,
        };
        if !is_trusted {
            test.mark_flaky();
        } else if fails_again {
            // A kill rests only on what the failing test runs, with the mutant and in the control.
            let control = test.reach.blocks.iter().copied().filter(|_| test.shares);
            self.entered.replace(again.reach.blocks.into_iter().chain(control).collect());
        }
        // A randomised test that is steady without the mutant may catch it only sometimes.
        Ok(is_trusted && (fails_again || (test.varies && !test.shares && self.switch.is_some())))
    }
}

fn passes(runner: &Runner, test: &Profile) -> Result<bool> {
    Ok(runner.run_alone(test, &runner.orders(test, None, Patience::Long))?.end == End::Passed)
}

/// Whether a test keeps passing with no mutant.
pub fn is_steady(runner: &Runner, test: &Profile) -> Result<bool> {
    let most = if test.varies || test.shares { DOUBTFUL_STEADY_RUNS } else { STEADY_RUNS };
    for _ in 0..(STEADY_TIME.as_millis() / test.elapsed.as_millis().max(1)).min(most) {
        if !passes(runner, test)? {
            return Ok(false);
        }
    }
    Ok(true)
}
