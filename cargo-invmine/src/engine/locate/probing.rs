//! Runs mutants near the suspects, to see which change or repair the failing tests.

use super::{observed::Observed, output::Printed};
use crate::engine::baseline::Baseline;
use crate::model::{BlockId, End, Event, Events, Mutant, MutantId, Program, Switch, Task};
use crate::run::{Allowance, Orders, Patience, Profile, Ran, Runner, SHORT_TIME};
use anyhow::Result;
use invmine_analysis::locate::mutants::{Effect, Likeness};
use std::collections::HashSet;
use std::time::{Duration, Instant};

/// The passing tests that a mutant breaks are estimated from this many, or from this many failures.
const SAMPLE: usize = 12;
const ENOUGH_BROKEN: usize = 3;
/// Past so many failing tests, only a mutant that has repaired every one is worth following.
const MAX_FAILING: usize = 8;
/// About as many as can be built and run in the default budget.
const MAX_MUTANTS: usize = 3000;
/// A failing test stops early, or not at all, so its own steps are no measure. Repaired, it may go
/// this much further, though hardly beyond the longest test.
const REPAIRED_FACTOR: u64 = 100;
const REPAIRED_STEPS: Allowance = Allowance(3, 200_000);

/// A mutant that bears on a failing test.
pub struct Lever {
    pub effect: Effect<BlockId>,
    pub mutant: Mutant,
}

impl Lever {
    /// Whether it makes all these failing tests pass, and breaks no other.
    pub fn repairs(&self, cause: &[usize]) -> bool {
        self.effect.broken == 0.0 && cause.iter().all(|&test| self.effect.failing.contains(&(test, Likeness::Exact)))
    }
}

/// The mutants in blocks that the failing tests run, the likeliest first.
fn by_suspicion(program: &Program, observed: &Observed, with_branches: bool) -> Vec<MutantId> {
    let spectrum = observed.spectrum(&Vec::from_iter(0..observed.failing.len()), with_branches);
    let switched = program.mutants.iter_enumerated().filter(|(_, mutant)| mutant.site.is_some());
    let mut near = Vec::from_iter(switched.filter_map(|(id, mutant)| Some((spectrum.get(&mutant.block?)?, id))));
    near.sort_by(|a, b| b.0.total_cmp(a.0));
    near.into_iter().map(|(_, id)| id).collect()
}

/// The program with only the mutants that are worth building.
pub fn near_suspects(program: &Program, observed: &Observed) -> Program {
    let near = by_suspicion(program, observed, false).into_iter().take(MAX_MUTANTS);
    let keys: HashSet<_> = near.map(|id| &program.mutants[id].key).collect();
    program.with_mutants(|mutant| keys.contains(&mutant.key))
}

pub struct Prober<'a> {
    pub program: &'a Program,
    pub baseline: &'a Baseline,
    pub runner: &'a Runner<'a>,
    pub events: &'a dyn Events,
}

/// A failing test: its position among those observed, and how it fails in this build.
type Target<'a> = (usize, &'a Profile, Printed);

impl Prober<'_> {
    /// No mutant is started once the time is up.
    pub fn levers(&self, observed: &Observed, time: Duration) -> Result<Vec<Lever>> {
        let (deadline, mut targets) = (Instant::now() + time, Vec::new());
        for (index, failing) in observed.failing.iter().enumerate() {
            targets.extend(
                self.baseline.tests.named(&failing.name).and_then(|it| Some((index, it, Printed::of_failing(it)?))),
            );
        }
        let mut mutants =
            Vec::from_iter(by_suspicion(self.program, observed, true).into_iter().filter_map(|id| self.switch(id)));
        mutants.retain(|&(_, switch)| targets.iter().any(|(_, test, _)| test.may_notice(switch)));
        self.events.send(Event::Started(Task::Probing, mutants.len()));
        let levers = self.runner.launcher.map(mutants, |(id, switch)| {
            let lever = if Instant::now() < deadline { self.lever(id, switch, &targets)? } else { None };
            self.events.send(Event::Advanced);
            Ok(lever)
        })?;
        Ok(levers.into_iter().flatten().collect())
    }

    pub(super) fn switch(&self, id: MutantId) -> Option<(MutantId, Switch)> {
        Some((id, self.baseline.instrumentation.plan.switch(self.program, id)?))
    }

    /// One quick run of a test with a mutant. `None` if it passes.
    pub(super) fn failure(&self, switch: Switch, test: &Profile) -> Result<Option<(End, Printed)>> {
        let mut orders = Orders { output: true, ..self.runner.orders(test, Some(switch), Patience::Short) };
        let longest = || self.baseline.tests.all.iter().filter(|it| !it.hangs()).map(|it| it.steps).max().unwrap_or(0);
        if test.hangs() {
            (orders.budget, orders.limits.time) =
                (Some(REPAIRED_STEPS.steps(longest())), Some(SHORT_TIME.time(Duration::ZERO)));
        } else if test.failure.is_some() {
            orders.budget = Some(REPAIRED_STEPS.steps(longest().min(test.steps * REPAIRED_FACTOR)));
        }
        let Ran { end, output, .. } = self.runner.run(test, &orders)?;
        Ok((end != End::Passed).then(|| (end, Printed::of_test(test.name(), end, &output))))
    }

    fn lever(&self, id: MutantId, switch: Switch, targets: &[Target]) -> Result<Option<Lever>> {
        let (mutant, mut failing) = (&self.program.mutants[id], Vec::new());
        let is_repair = |failing: &[(usize, Likeness)]| failing.iter().all(|(_, it)| *it == Likeness::Exact);
        for (tried, (index, test, before)) in targets.iter().filter(|(_, test, _)| test.may_notice(switch)).enumerate()
        {
            if tried >= MAX_FAILING && (failing.len() < tried || !is_repair(&failing)) {
                break;
            }
            let likeness = match self.failure(switch, test)? {
                None => Likeness::Exact,
                Some((End::OutOfTime | End::OutOfMemory, _)) => return Ok(None),
                Some((_, after)) if after.place == before.place && after.message == before.message => continue,
                Some((_, after)) if after.place != before.place => Likeness::Elsewhere,
                Some((_, after)) if after.gap().is_some() && after.gap() < before.gap() => Likeness::Closer,
                Some(_) => Likeness::SamePlace,
            };
            failing.push((*index, likeness));
        }
        let Some(block) = mutant.block.filter(|_| !failing.is_empty()) else { return Ok(None) };
        let mut passing = Vec::from_iter(self.baseline.tests.trusted().filter(|test| test.may_notice(switch)));
        fastrand::Rng::with_seed(id.raw().into()).shuffle(&mut passing);
        let (is_repair, mut tried, mut broken) = (is_repair(&failing), 0, 0);
        while tried < passing.len() && broken < ENOUGH_BROKEN && (tried < SAMPLE || (is_repair && broken == 0)) {
            broken += usize::from(self.failure(switch, passing[tried])?.is_some());
            tried += 1;
        }
        let broken = (broken * passing.len()) as f64 / tried.max(1) as f64;
        Ok(Some(Lever { effect: Effect { block, failing, broken }, mutant: mutant.clone() }))
    }
}
