//! Runs mutants near the suspects, to see which change or repair the failing tests.

use super::{
    forced_branches::ForcedBranch, neighbours::Neighbours, observed::Failing, observed::Observed, output::Printed,
};
use crate::baseline::Baseline;
use anyhow::Result;
use invmine_analysis::locate::mutants::{Effect, Likeness};
use invmine_model::{BlockId, End, Event, Events, Mutant, MutantId, Program, Switch, Task, TestTarget};
use invmine_run::{Allowance, Orders, Patience, Profile, Ran, Runner, SHORT_TIME};
use invmine_source::{Outline, add_test_inputs, is_rust};
use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

/// The passing tests that a mutant breaks are estimated from this many, or from this many failures.
const SAMPLE: usize = 12;
const ENOUGH_BROKEN: usize = 3;
/// Past so many failing tests, only a mutant that has repaired every one is worth following.
const MAX_FAILING: usize = 8;
/// So many failing tests are run with other inputs, and with single branches forced.
const VARIED_TESTS: usize = 3;
const ROUND: usize = 400;
/// These put a constant in the place of a body or a call, which bypasses a fault anywhere below as well as one there.
const BYPASSING: [&str; 2] = ["BODY", "NONE"];
/// About as many as can be built and run in the default budget.
const MAX_MUTANTS: usize = 3000;
/// A failing test stops early, or not at all, so its own steps are no measure. Repaired, it may go
/// this much further, though hardly beyond the longest test.
const REPAIRED_FACTOR: u64 = 100;
const REPAIRED_STEPS: Allowance = Allowance(3, 200_000);

/// A mutant that bears on a failing test.
pub struct FailureChange {
    pub effect: Effect<BlockId>,
    pub mutant: Mutant,
}

impl FailureChange {
    /// Whether it makes all these failing tests pass, and breaks no other.
    pub fn repairs(&self, cause: &[usize]) -> bool {
        self.effect.broken == 0.0 && cause.iter().all(|&test| self.effect.failing.contains(&(test, Likeness::Exact)))
    }
}

/// The mutants in blocks that the failing tests run, the likeliest first.
fn by_suspicion(program: &Program, observed: &Observed, with_branches: bool) -> Vec<MutantId> {
    let spectrum = observed.spectrum(&Vec::from_iter(0..observed.failing.len()), with_branches);
    let switched =
        program.mutants.iter_enumerated().filter(|(_, it)| it.has_switch() && !BYPASSING.contains(&it.operator));
    let mut near = Vec::from_iter(switched.filter_map(|(id, mutant)| Some((spectrum.get(&mutant.block?)?, id))));
    near.sort_by(|a, b| b.0.total_cmp(a.0));
    near.into_iter().map(|(_, id)| id).collect()
}

/// The program with only the mutants that are worth building, and with other inputs for the failing tests.
pub fn near_suspects(program: &Program, observed: &Observed, outline: &Outline) -> Program {
    let near = by_suspicion(program, observed, false).into_iter().take(MAX_MUTANTS);
    let keys: HashSet<_> = near.map(|id| &program.mutants[id].key).collect();
    let mut program = program.with_mutants(|mutant| keys.contains(&mutant.key));
    // Nothing is traced in it.
    program.types.clear();
    program.functions.iter_mut().for_each(|function| function.probes.clear());
    for Failing { name, .. } in observed.failing.iter().take(VARIED_TESTS) {
        let Some(function) = name.function().and_then(|path| path.rsplit("::").next()) else { continue };
        let target = if let TestTarget::Named { kind, name } = &name.target
            && kind != "bin"
        {
            Some(name.clone())
        } else {
            None
        };
        let mut files =
            outline.inputs().iter().filter(|input| input.targets.contains(&target) && is_rust(&input.source.path));
        files.any(|input| add_test_inputs(&mut program, &input.source, function));
    }
    program
}

pub struct Prober<'a> {
    pub program: &'a Program,
    pub baseline: &'a Baseline,
    pub runner: &'a Runner<'a>,
    pub events: &'a dyn Events,
}

/// A failing test: its position among those observed, and how it fails in this build.
pub(super) type Target<'a> = (usize, &'a Profile, Printed);

/// What running the failing tests with switches showed.
#[derive(Default)]
pub struct Probed {
    pub failure_changes: Vec<FailureChange>,
    /// By the position of the test.
    pub forced_branches: BTreeMap<usize, Vec<ForcedBranch>>,
    pub neighbours: BTreeMap<usize, Neighbours>,
}

impl Prober<'_> {
    /// Mutants are run in rounds, the likeliest first, until the time is up or `is_settled` says that more would not help.
    pub fn probe(
        &self,
        observed: &Observed,
        time: Duration,
        mut is_settled: impl FnMut(&Probed) -> bool,
    ) -> Result<Probed> {
        let (deadline, mut targets, mut probed) = (Instant::now() + time, Vec::new(), Probed::default());
        for (index, failing) in observed.failing.iter().enumerate() {
            targets.extend(
                self.baseline
                    .tests
                    .named(&failing.name)
                    .filter(|it| it.need.is_none())
                    .and_then(|it| Some((index, it, Printed::of_failing(it)?))),
            );
        }
        let mut mutants =
            Vec::from_iter(by_suspicion(self.program, observed, true).into_iter().filter_map(|id| self.switch(id)));
        mutants.retain(|&(_, switch)| targets.iter().any(|(_, test, _)| test.may_notice(switch)));
        self.events.send(Event::Started(Task::Probing, mutants.len()));
        // These get a third of the time at most.
        let early = Instant::now() + time / 3;
        for target in targets.iter().take(VARIED_TESTS).take_while(|_| Instant::now() < early) {
            probed.neighbours.insert(target.0, self.neighbours(target, early)?);
            probed.forced_branches.insert(target.0, self.forced_branches(target, early)?);
        }
        for round in mutants.chunks(ROUND) {
            let failure_changes = self.runner.launcher.map(round, |&(id, switch)| {
                let failure_change =
                    if Instant::now() < deadline { self.failure_change(id, switch, &targets)? } else { None };
                self.events.send(Event::Advanced);
                Ok(failure_change)
            })?;
            probed.failure_changes.extend(failure_changes.into_iter().flatten());
            if is_settled(&probed) {
                break;
            }
        }
        Ok(probed)
    }

    pub(super) fn switch(&self, id: MutantId) -> Option<(MutantId, Switch)> {
        Some((id, self.baseline.instrumentation.plan.switch(self.program, id)?))
    }

    /// For one quick run of a test with a mutant.
    pub(super) fn orders(&self, switch: Switch, test: &Profile) -> Orders {
        let mut orders = self.runner.orders(test, Some(switch), Patience::Short);
        let longest = || self.baseline.tests.all.iter().filter(|it| !it.hangs()).map(|it| it.steps).max().unwrap_or(0);
        if test.hangs() {
            (orders.budget, orders.limits.time) =
                (Some(REPAIRED_STEPS.steps(longest())), Some(SHORT_TIME.of(Duration::ZERO)));
        } else if test.failure.is_some() {
            orders.budget = Some(REPAIRED_STEPS.steps(longest().min(test.steps * REPAIRED_FACTOR)));
        }
        orders
    }

    /// `None` if it passes.
    pub(super) fn failure(&self, switch: Switch, test: &Profile) -> Result<Option<(End, Printed)>> {
        let Ran { end, output, .. } = self.runner.run(test, &Orders { output: true, ..self.orders(switch, test) })?;
        Ok((end != End::Passed).then(|| (end, Printed::of_test(test.name(), end, &output))))
    }

    fn failure_change(&self, id: MutantId, switch: Switch, targets: &[Target]) -> Result<Option<FailureChange>> {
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
            broken +=
                usize::from(self.runner.run(passing[tried], &self.orders(switch, passing[tried]))?.end != End::Passed);
            tried += 1;
        }
        let broken = (broken * passing.len()) as f64 / tried.max(1) as f64;
        Ok(Some(FailureChange { effect: Effect { block, failing, broken }, mutant: mutant.clone() }))
    }
}
