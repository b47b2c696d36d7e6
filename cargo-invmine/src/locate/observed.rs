//! The evidence in one traced run of the tests: what they reach, break and call.

use super::output::{Places, Printed};
use crate::execute::bench::Profile;
use crate::execute::diagnose::describe_violation;
use crate::execute::learn::{self, Learned};
use crate::execute::session::Session;
use crate::mutate::{BlockId, FunctionId, Program};
use crate::store::traces::Traces;
use anyhow::Result;
use invmine_analysis::by_function::ByFunction;
use invmine_runtime::switch::slot::SiteRecord;
use invmine_runtime::trace::Exit;
use std::collections::{BTreeMap, BTreeSet};

/// Something that a test does or does not do, in a block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    Enters,
    /// A condition at a site has this value.
    Finds(usize, bool),
}

pub struct Failing {
    pub name: String,
    pub printed: Printed,
    pub events: BTreeSet<(BlockId, Event)>,
    /// The functions that were running when it ended, innermost first.
    pub stack: Vec<FunctionId>,
    /// For each function with a broken invariant: what held, and what broke it.
    pub broken: BTreeMap<FunctionId, [String; 2]>,
    /// For each function: how odd or late its calls are, from 0 to 1.
    pub order: BTreeMap<FunctionId, f64>,
}

pub struct Observed {
    pub failing: Vec<Failing>,
    /// How many passing tests have each event.
    pub passing: BTreeMap<(BlockId, Event), usize>,
}

impl Profile {
    pub fn is_hung(&self) -> bool {
        self.failure.as_ref().is_some_and(|output| output.ends_with(crate::execute::baseline::RAN_OUT))
    }

    pub fn printed(&self) -> Option<Printed> {
        Some(Printed::of_test(&self.test.name, self.failure.as_ref()?, self.is_hung()))
    }
}

/// The functions in the order in which their calls ended, and those that a panic or a stop ended.
pub fn calls(program: &Program, traces: &Traces) -> Result<(Vec<FunctionId>, Vec<FunctionId>)> {
    let (mut ids, mut order, mut stack) = (ByFunction::<Option<Option<FunctionId>>>::default(), Vec::new(), Vec::new());
    traces.read(|call| {
        let Some(id) = *ids.entry(&call.function).get_or_insert_with(|| program.function_of(&call.function)) else {
            return;
        };
        order.push(id);
        // A panic that was caught is followed by further calls; a destructor is part of the unwinding.
        match call.exit {
            Exit::Panicked => stack.push(id),
            Exit::Unseen if !call.function.outputs.is_empty() => stack.push(id),
            _ if call.depth == 0 && !call.function.name.ends_with("::drop") => stack.clear(),
            _ => {}
        }
    })?;
    stack.dedup();
    Ok((order, stack))
}

fn pairs(order: &[FunctionId]) -> impl Iterator<Item = [FunctionId; 2]> {
    order.array_windows().copied()
}

impl Observed {
    pub fn gather(session: &Session, learned: &Learned) -> Result<Self> {
        let (program, mut seen) = (session.program, BTreeSet::new());
        for (_, runs) in session.trusted_runs() {
            seen.extend(pairs(&calls(program, &runs[0])?.0));
        }
        let (mut observed, places) = (Self { failing: Vec::new(), passing: BTreeMap::new() }, Places::new(program));
        for (test, profile) in session.bench.tests.iter().enumerate().filter(|(_, profile)| !profile.is_flaky()) {
            let (Some(printed), Some(traces)) = (profile.printed(), profile.traces.last()) else { continue };
            let (order, unwound) = calls(program, traces)?;
            let mut lateness: BTreeMap<_, _> =
                order.iter().zip(1..).map(|(&id, at)| (id, f64::from(at) / order.len() as f64 / 2.0)).collect();
            let odd: BTreeSet<FunctionId> = pairs(&order).filter(|pair| !seen.contains(pair)).flatten().collect();
            odd.into_iter().for_each(|id| *lateness.entry(id).or_default() += 0.5);
            let (violations, mut broken) = (learn::all_violations(&learned.model, test, traces)?, BTreeMap::new());
            for (id, violation) in violations.in_order().into_iter().filter(|(id, _)| learned.is_credible(*id)) {
                let describe = || describe_violation(&learned.model.invariants[id], violation, &profile.test.name);
                program
                    .function_of(&violation.call.function)
                    .into_iter()
                    .for_each(|it| _ = broken.entry(it).or_insert_with(describe));
            }
            let mut stack = [places.stack(&Printed { frames: Vec::new(), ..printed.clone() }), unwound].concat();
            stack.dedup();
            observed.failing.push(Failing {
                name: profile.test.name.clone(),
                printed,
                events: BTreeSet::new(),
                stack,
                broken,
                order: lateness,
            });
        }
        observed
            .add_events(session, |profile| profile.reach.blocks.iter().map(|&block| (block, Event::Enters)).collect());
        Ok(observed)
    }

    /// Adds the outcomes of conditions, which only a build with mutants watches.
    pub fn add_branches(&mut self, session: &Session) {
        let program = session.program;
        self.add_events(session, |profile| {
            let sites = profile.reach.sites.iter().filter_map(|(&site, view)| {
                Some((site, program.mutants[program.sites[site].mutants[0]].block?, view.flags))
            });
            let outcomes = sites.flat_map(|(site, block, flags)| {
                [(SiteRecord::WAS_TRUE, true), (SiteRecord::WAS_FALSE, false)]
                    .map(|(flag, value)| (flags & flag != 0).then_some((block, Event::Finds(site, value))))
            });
            outcomes.flatten().collect()
        });
    }

    fn add_events(&mut self, session: &Session, events: impl Fn(&Profile) -> Vec<(BlockId, Event)>) {
        for profile in &session.bench.tests {
            let failing = self.failing.iter_mut().filter(|failing| failing.name == profile.test.name);
            failing.for_each(|failing| failing.events.extend(events(profile)));
        }
        for (test, _) in session.trusted_runs() {
            events(&session.bench.tests[test])
                .into_iter()
                .for_each(|event| *self.passing.entry(event).or_default() += 1);
        }
    }

    /// For each block that the tests of a cause run: the best coefficient of its events.
    pub fn spectrum(&self, cause: &[usize], with_branches: bool) -> BTreeMap<BlockId, f64> {
        let mut counts = BTreeMap::<(BlockId, Event), usize>::new();
        cause
            .iter()
            .flat_map(|&test| &self.failing[test].events)
            .for_each(|&event| *counts.entry(event).or_default() += 1);
        let mut best = BTreeMap::<BlockId, f64>::new();
        for (event, failing) in counts.into_iter().filter(|((_, event), _)| with_branches || *event == Event::Enters) {
            let passing = self.passing.get(&event).copied().unwrap_or(0);
            let value = invmine_analysis::locate::ochiai(failing as f64, passing as f64, cause.len());
            best.entry(event.0).and_modify(|best| *best = best.max(value)).or_insert(value);
        }
        best
    }
}
