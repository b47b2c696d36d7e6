//! The evidence in one traced run of the tests: what they reach, break and call.

use super::flow::{self, Flow};
use super::output::{FailurePlaces, Printed};
use crate::learn::{self, Learned};
use anyhow::Result;
use invmine_analysis::by_function::ByFunction;
use invmine_model::{BlockId, Breach, FunctionId, Program, Reach, SiteId, TestName};
use invmine_run::Suite;
use invmine_runtime::trace::{Exit, Invocation};
use invmine_store::Traces;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// Half of a call's weight is for being late, and half for an unusual neighbour.
const HALF: f64 = 0.5;
/// A wrong value is followed back through so many calls.
const FOLLOWED_CALLS: usize = 5_000;

/// Something that a test does or does not do, in a block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sighting {
    Enters,
    /// A condition at a site has this value.
    Finds(SiteId, bool),
}

pub struct Failing {
    pub name: TestName,
    pub printed: Printed,
    pub sightings: BTreeSet<(BlockId, Sighting)>,
    /// The functions that were running when it ended, innermost first.
    pub stack: Vec<FunctionId>,
    /// The first invariant that each function broke.
    pub broken: BTreeMap<FunctionId, Breach>,
    /// For each function: how odd or late its calls are, from 0 to 1.
    pub order: BTreeMap<FunctionId, f64>,
    /// The test's last call that has to do with the failure.
    pub call: Option<Invocation>,
    /// The call that first gave a part of the wrong value, with that part; or else the one that panicked.
    pub origin: Option<(Invocation, Option<String>)>,
    /// Those that ran only in calls which gave nothing to the failure.
    pub idle: BTreeSet<FunctionId>,
}

impl Failing {
    /// The function that first gave a part of the wrong value.
    pub fn maker(&self, program: &Program) -> Option<FunctionId> {
        let (call, _) = self.origin.as_ref().filter(|(_, part)| part.is_some())?;
        program.function_of(&call.function)
    }
}

pub struct Observed {
    pub failing: Vec<Failing>,
    /// How many passing tests have each sighting.
    pub passing: BTreeMap<(BlockId, Sighting), usize>,
}

/// The functions in the order in which their calls ended, and those that a panic or a stop ended.
pub fn calls(program: &Program, traces: &Traces) -> Result<(Vec<FunctionId>, Vec<FunctionId>)> {
    let mut ids = ByFunction::<Option<Option<FunctionId>>>::default();
    let mut order = Vec::new();
    let mut stack = Vec::new();
    traces.read(|call| {
        let Some(id) = *ids.entry(&call.function).get_or_insert_with(|| program.function_of(&call.function)) else {
            return;
        };
        order.push(id);
        // A panic that was caught is followed by further calls; a destructor is part of the unwinding.
        match call.exit {
            Exit::Panicked => stack.push(id),
            // A future that was waiting has no part in the failure.
            Exit::Unseen if program.functions[id].is_async => {}
            Exit::Unseen if !call.function.outputs.is_empty() => stack.push(id),
            _ if call.depth == 0 && !call.function.name.ends_with("::drop") => stack.clear(),
            _ => {}
        }
    })?;
    stack.dedup();
    Ok((order, stack))
}

fn last_calls(traces: &Traces) -> Result<Vec<Invocation>> {
    let mut calls = VecDeque::new();
    traces.read(|call| {
        calls.push_back(call);
        calls.drain(..calls.len().saturating_sub(FOLLOWED_CALLS));
    })?;
    Ok(calls.into())
}

/// The outcomes of the conditions that a run evaluated.
fn branches(program: &Program, reach: &Reach) -> Vec<(BlockId, Sighting)> {
    let mut found = Vec::new();
    for (&site, view) in &reach.sites {
        let Some(block) = program.mutants[program.sites[site].mutants[0]].block else { continue };
        found.extend(view.was_true.then_some((block, Sighting::Finds(site, true))));
        found.extend(view.was_false.then_some((block, Sighting::Finds(site, false))));
    }
    found
}

pub fn sightings(program: &Program, reach: &Reach) -> BTreeSet<(BlockId, Sighting)> {
    reach.blocks.iter().map(|&block| (block, Sighting::Enters)).chain(branches(program, reach)).collect()
}

fn pairs(order: &[FunctionId]) -> impl Iterator<Item = [FunctionId; 2]> {
    order.array_windows().copied()
}

impl Observed {
    pub fn gather(program: &Program, tests: &Suite, learned: &Learned) -> Result<Self> {
        let (places, mut seen) = (FailurePlaces::new(program), BTreeSet::new());
        for test in tests.trusted() {
            seen.extend(pairs(&calls(program, &test.traces[0])?.0));
        }
        let mut observed = Self { failing: Vec::new(), passing: BTreeMap::new() };
        for test in tests.all.iter().filter(|test| !test.is_flaky()) {
            let (Some(printed), Some(traces)) = (Printed::of_failing(test), test.traces.last()) else { continue };
            let (called, unwound) = calls(program, traces)?;
            let lateness = called.iter().zip(1..).map(|(&id, at)| (id, f64::from(at) / called.len() as f64 * HALF));
            let mut order = BTreeMap::from_iter(lateness);
            for odd in BTreeSet::from_iter(pairs(&called).filter(|pair| !seen.contains(pair)).flatten()) {
                *order.entry(odd).or_default() += HALF;
            }
            let (violations, mut broken) = (learn::all_violations(&learned.model, test.id, traces)?, BTreeMap::new());
            for (id, violation) in violations.in_order().into_iter().filter(|(id, _)| learned.is_credible(*id)) {
                let Some(function) = program.function_of(&violation.function) else { continue };
                broken
                    .entry(function)
                    .or_insert_with(|| learn::breach(&learned.model.invariants[id], violation, tests));
            }
            let mut stack = [places.stack(&Printed { frames: Vec::new(), ..printed.clone() }), unwound].concat();
            stack.dedup();
            let (name, sightings, all) = (test.name().clone(), BTreeSet::new(), last_calls(traces)?);
            let Flow { last, wrong, idle } = flow::follow(&all, &printed);
            let function = |at: usize| program.function_of(&all[at].function);
            let busy = BTreeSet::from_iter((0..all.len()).filter(|at| !idle.contains(at)).filter_map(function));
            let idle = idle.into_iter().filter_map(function).filter(|id| !busy.contains(id)).collect();
            let unwinding = last.map_or(&[][..], |last| &all[..=last]).iter().rev();
            let panicked = unwinding.take_while(|it| it.exit == Exit::Panicked).last().map(|it| (it.clone(), None));
            let origin = wrong.and_then(|(part, chain)| Some((all[*chain.last()?].clone(), Some(part)))).or(panicked);
            let call = last.map(|at| all[at].clone());
            observed.failing.push(Failing { name, printed, sightings, stack, broken, order, call, origin, idle });
        }
        observed.add(tests, |reach| reach.blocks.iter().map(|&block| (block, Sighting::Enters)).collect());
        Ok(observed)
    }

    /// Adds the outcomes of conditions, which only a build with mutants watches.
    pub fn add_branches(&mut self, program: &Program, tests: &Suite) {
        self.add(tests, |reach| branches(program, reach));
    }

    fn add(&mut self, tests: &Suite, sightings: impl Fn(&Reach) -> Vec<(BlockId, Sighting)>) {
        for failing in &mut self.failing {
            failing.sightings.extend(tests.named(&failing.name).into_iter().flat_map(|test| sightings(&test.reach)));
        }
        for sighting in tests.trusted().flat_map(|test| sightings(&test.reach)) {
            *self.passing.entry(sighting).or_default() += 1;
        }
    }

    /// For each block that the tests of a cause run: the best coefficient of its sightings.
    pub fn spectrum(&self, cause: &[usize], with_branches: bool) -> BTreeMap<BlockId, f64> {
        let (mut counts, mut best) = (BTreeMap::<_, usize>::new(), BTreeMap::<BlockId, f64>::new());
        for &sighting in cause.iter().flat_map(|&test| &self.failing[test].sightings) {
            *counts.entry(sighting).or_default() += 1;
        }
        for (sighting, failing) in counts.into_iter().filter(|((_, it), _)| with_branches || *it == Sighting::Enters) {
            let passing = self.passing.get(&sighting).copied().unwrap_or(0);
            let value = invmine_analysis::locate::ochiai(failing as f64, passing as f64, cause.len());
            best.entry(sighting.0).and_modify(|best| *best = best.max(value)).or_insert(value);
        }
        best
    }
}
