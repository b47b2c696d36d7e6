//! Runs one mutant against the tests that could notice it, until one does.

use super::bench::{Bench, Patience, Profile};
use super::worker::{End, Orders, SiteView, Worker};
use crate::mutate::SiteId;
use crate::store::traces::Traces;
use anyhow::Result;
use std::time::Duration;

/// After this many tests have run out, others are unlikely to fail instead.
const HANGS_BEFORE_RETRY: usize = 2;
/// A test of more steps than this is not rerun to confirm a kill, if it never varies.
const HEAVY_STEPS: u64 = 20_000_000;

/// A survivor is traced on its cheapest tests, up to this many.
pub const TRACED_TESTS: usize = 10;
/// A slower test is traced on its first run, which costs less than running it again for a survivor.
const SLOW_TEST: Duration = Duration::from_millis(20);

pub enum Finding {
    Killed(usize),
    Hung(usize, End),
    Passed(Vec<Pass>),
}

pub struct Pass {
    pub test: usize,
    /// What it saw at the mutant's site.
    pub view: SiteView,
    /// Valid until the worker's next trial.
    pub traces: Option<Traces>,
}

pub struct Trial<'a> {
    pub bench: &'a Bench<'a>,
    pub worker: &'a Worker,
    /// `None` for a mutant that is built in.
    pub switch: Option<(SiteId, usize)>,
}

impl Trial<'_> {
    pub fn orders(&self, profile: &Profile, patience: Patience) -> Orders {
        Orders { switch: self.switch, ..self.bench.orders(profile, patience) }
    }

    /// Tries the tests in order. A real failure is cheaper to confirm than a hang, so a test that
    /// runs out is set aside while the next is tried.
    pub fn run(&self, tests: &[usize]) -> Result<Finding> {
        let (mut passed, mut set_aside) = (Vec::new(), Vec::new());
        let mut remaining = tests.iter().copied().peekable();
        loop {
            let retry = set_aside.len() >= HANGS_BEFORE_RETRY || remaining.peek().is_none();
            let (test, patience) = match retry {
                true if set_aside.is_empty() => return Ok(Finding::Passed(passed)),
                true => (set_aside.remove(0), Patience::Long),
                false => (remaining.next().unwrap_or_default(), Patience::Short),
            };
            let profile = &self.bench.tests[test];
            if profile.is_flaky() {
                continue;
            }
            let trace = profile.elapsed >= SLOW_TEST && passed.len() < TRACED_TESTS;
            let orders = Orders { trace, ..self.orders(profile, patience) };
            let ran = match patience {
                Patience::Short => self.bench.run(self.worker, profile, &orders)?,
                Patience::Long => self.bench.run_alone(self.worker, profile, &orders)?,
            };
            match ran.end {
                End::Failed if self.confirm(profile)? => return Ok(Finding::Killed(test)),
                End::Passed | End::Failed => {
                    let traces =
                        (trace && ran.end == End::Passed).then(|| self.worker.keep(test, ran.traces)).transpose()?;
                    passed.push(Pass { test, view: ran.reach.sites.into_values().next().unwrap_or_default(), traces });
                }
                End::OutOfSteps | End::OutOfTime if patience == Patience::Short => set_aside.push(test),
                end => return Ok(Finding::Hung(test, end)),
            }
        }
    }

    /// Whether the mutant is what made the test fail, rather than a neighbour or chance.
    fn confirm(&self, profile: &Profile) -> Result<bool> {
        if profile.steps > HEAVY_STEPS && !profile.varies && !profile.shares {
            return Ok(true);
        }
        // A kill rests only on what the failing test runs.
        let earlier = self.worker.take_entered();
        let fails_again =
            self.bench.run_alone(self.worker, profile, &self.orders(profile, Patience::Long))?.end != End::Passed;
        let trusted = match (fails_again, profile.shares) {
            // A built-in mutant cannot be switched off for a control.
            _ if self.switch.is_none() => true,
            (true, false) => true,
            // An earlier mutant may have left something behind, which one run may clear away.
            (true, true) => passes(self.bench, self.worker, profile)? || passes(self.bench, self.worker, profile)?,
            (false, _) => is_steady(self.bench, self.worker, profile)?,
        };
        if !trusted {
            profile.mark_flaky();
        }
        if !(trusted && fails_again) {
            self.worker.restore_entered(&earlier);
        }
        // A randomised test that is steady without the mutant may catch it only sometimes.
        Ok(trusted && (fails_again || (profile.varies && !profile.shares && self.switch.is_some())))
    }
}

fn passes(bench: &Bench, worker: &Worker, profile: &Profile) -> Result<bool> {
    Ok(bench.run_alone(worker, profile, &bench.orders(profile, Patience::Long))?.end == End::Passed)
}

/// Whether a test keeps passing with no mutant, for as many runs as fit in about a second.
pub fn is_steady(bench: &Bench, worker: &Worker, profile: &Profile) -> Result<bool> {
    let most = if profile.varies || profile.shares { 24 } else { 8 };
    let runs = (1000 / profile.elapsed.as_millis().max(1)).min(most);
    for _ in 0..runs {
        if !passes(bench, worker, profile)? {
            return Ok(false);
        }
    }
    Ok(true)
}
