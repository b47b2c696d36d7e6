//! Learns, filters and calibrates invariants, each on separate runs.

use super::entries::Entries;
use anyhow::Result;
use invmine_analysis::by_function::ByFunction;
use invmine_analysis::history::{Histories, History, Linker};
use invmine_analysis::invariant::{Invariant, InvariantId, Model, Places, Sampler, Tally};
use invmine_analysis::kill::{Calibration, Violation, Violations};
use invmine_calls::model::TriedLaw;
use invmine_model::{BlockId, Breach, Event, Events, Function, Phase, Program, TestId};
use invmine_run::{Orders, Patience, Profile, Runner, Suite, TestRuns};
use invmine_runtime::trace::{Invocation, call};
use invmine_store::{CallCounts, Traces};
use invmine_system::locked;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};

/// How many traces are read at once, which bounds the memory.
pub const BATCH: usize = 16;
/// One such part of a varying test's runs filters. A threshold is a maximum, so it needs the more.
const FILTERING_PARTS: usize = 3;

#[derive(Default)]
pub struct Learned {
    /// The time limit left no room for mining, so all else is empty.
    pub is_left_out: bool,
    pub model: Model,
    pub calibration: Calibration,
    /// Every call of each function, recorded or not.
    pub calls: ByFunction<u64>,
    /// The functions that generated calls reach.
    pub generated: ByFunction<()>,
    /// For each invariant that one of those breaks, the call.
    pub broken_by: HashMap<InvariantId, String>,
    /// The invariants that no call of a test supports.
    pub untested: HashSet<InvariantId>,
    pub laws: Vec<TriedLaw>,
    /// `calls`, for each test.
    pub calls_by_test: HashMap<TestId, ByFunction<u64>>,
    pub entries: Entries,
    /// Those of each test's first run.
    pub histories: Vec<(TestId, Histories)>,
    /// What a test breaks when the function on a line keeps every call, as far as that was tried.
    pub unthinned: Mutex<HashMap<(TestId, u32), BTreeSet<InvariantId>>>,
}

impl Learned {
    /// Whether no correct run is known to break an invariant.
    pub fn is_credible(&self, id: InvariantId) -> bool {
        let invariant = &self.model.invariants[id];
        let broken_unthinned = || locked(&self.unthinned).values().any(|broken| broken.contains(&id));
        !invariant.refuted && !self.calibration.ever_broke(id) && !broken_unthinned()
    }

    /// Adds the guaranteed invariants of another model, if no run of a test breaks them.
    pub fn adopt(&mut self, other: Model, tests: &Suite) -> Result<()> {
        let first = self.model.invariants.next_idx();
        self.model.absorb(other);
        let mut tally = Tally::default();
        for traces in tests.trusted_runs().iter().flat_map(|(_, runs)| *runs) {
            traces.read(|call| self.model.confirm(&call, &mut tally))?;
        }
        self.model.settle_from(first, &tally);
        let added = self.model.invariants.iter_enumerated().skip(first.index());
        self.untested.extend(added.filter(|(_, invariant)| invariant.support == 0).map(|(id, _)| id));
        Ok(())
    }

    /// One list for each type. `name` gives the name of a test.
    pub fn joined_histories(&self, name: impl Fn(TestId) -> Arc<str>) -> Histories {
        let mut all = Histories::new();
        for (test, histories) in &self.histories {
            for (type_key, own) in histories {
                let named = own.iter().map(|history| History { test: name(*test), events: history.events.clone() });
                all.entry(type_key.clone()).or_default().extend(named);
            }
        }
        all
    }
}

/// Visits each call of a run, and gives the histories of its objects.
pub fn read_linked(traces: &Traces, mut visit: impl FnMut(Invocation)) -> Result<(Histories, CallCounts)> {
    let mut linker = Linker::new(call::WHOLE_CALLS, false);
    let counts = traces.read(|call| {
        linker.add(&call);
        visit(call);
    })?;
    Ok((linker.finish(), counts))
}

/// Each file as the one run of a test.
pub fn file_runs(files: &[Traces]) -> Vec<TestRuns<'_>> {
    files.iter().enumerate().map(|(id, file)| (id.into(), std::slice::from_ref(file))).collect()
}

/// Only how often the first run of each test calls each function.
pub fn counted(tests: &[TestRuns]) -> Result<Learned> {
    let first_runs = tests.par_iter().filter_map(|(_, runs)| runs.first());
    let mut learned = Learned::default();
    for (function, count) in first_runs.map(|run| run.read(drop)).collect::<Result<Vec<_>>>()?.into_iter().flatten() {
        *learned.calls.entry(&function) += count;
    }
    Ok(learned)
}

/// The calls to mine from the first run of each test, and all that is learned with no mining.
pub fn sample(tests: &[TestRuns]) -> Result<(Sampler, Learned)> {
    let (mut sampler, mut learned, mut named) = (Sampler::default(), Learned::default(), HashMap::new());
    let read = |&(id, runs): &TestRuns| {
        // The tests that the trace names, numbered in the order in which they appear.
        let (mut own, mut names) = (Sampler::default(), HashMap::<Arc<str>, usize>::new());
        let mut entries = Entries::default();
        let (histories, counts) = read_linked(runs.first().unwrap_or(&Traces::default()), |call| {
            let next = names.len();
            entries.add(&call);
            own.add(*names.entry(call.test.clone()).or_insert(next), call);
        })?;
        let names = BTreeMap::from_iter(names.into_iter().map(|(name, number)| (number, name)));
        Ok((id, own, names, histories, counts, entries))
    };
    for batch in tests.chunks(BATCH) {
        for (id, own, names, histories, counts, entries) in batch.par_iter().map(read).collect::<Result<Vec<_>>>()? {
            let number = |name: Arc<str>| {
                let next = tests.len() + named.len();
                if name.is_empty() { id.index() } else { *named.entry(name).or_insert(next) }
            };
            let numbers: Vec<usize> = names.into_values().map(number).collect();
            sampler.absorb(own, |test| numbers[test]);
            learned.histories.push((id, histories));
            learned.entries.absorb(&entries);
            for (function, count) in counts {
                *learned.calls.entry(&function) += count;
                *learned.calls_by_test.entry(id).or_default().entry(&function) += count;
            }
        }
    }
    Ok((sampler, learned))
}

pub fn from_tests(program: &Program, tests: &Suite, seed: u64, events: &dyn Events) -> Result<Learned> {
    events.send(Event::Phase(Phase::Mining));
    let partly_run = partly_run(program, tests.trusted());
    let is_partly_run = |it: &&Function| partly_run.contains(&(program.source(it.file).name.clone(), it.line as u32));
    let partial = Vec::from_iter(program.functions.iter().filter(is_partly_run));
    let mut learned = learn(&tests.trusted_runs(), partly_run.clone(), seed, events)?;
    // A branch that no test enters may make its calls in another order.
    for invariant in &mut learned.model.invariants {
        let Some(rule) = invariant.rule() else { continue };
        let may_differ = |caller: &&Function| rule.atoms.iter().any(|atom| caller.calls.contains(&atom.name));
        invariant.refuted |= partial.iter().any(may_differ);
    }
    Ok(learned)
}

pub fn learn(tests: &[TestRuns], partly_run: Places, seed: u64, events: &dyn Events) -> Result<Learned> {
    let (mut sampler, mut learned) = sample(tests)?;
    sampler.partly_run = partly_run;
    let mut model = Model::mine(&sampler, seed);
    drop(sampler);
    model.mine_order(&learned.joined_histories(|_| Arc::default()));

    let (mut filtering, mut calibrating) = (Vec::new(), Vec::new());
    for &(id, runs) in tests {
        for (run, traces) in runs.iter().enumerate() {
            if run <= runs.len() / FILTERING_PARTS { &mut filtering } else { &mut calibrating }.push((id, run, traces));
        }
    }
    for batch in filtering.chunks(BATCH) {
        let tally = |&(_, run, traces): &(TestId, usize, &Traces)| {
            let mut tally = Tally::default();
            let (histories, _) = read_linked(traces, |call| model.confirm(&call, &mut tally))?;
            model.confirm_order(&histories, &mut tally);
            Ok((run, tally))
        };
        for (run, tally) in batch.par_iter().map(tally).collect::<Result<Vec<_>>>()? {
            model.settle(&tally, run == 0);
        }
    }
    let broken = calibrating.into_par_iter().map(|(id, run, traces)| Ok((id, run, violations(&model, id, traces)?)));
    for (id, run, violations) in broken.collect::<Result<Vec<_>>>()? {
        for &broken in violations.0.keys() {
            events.send(Event::CorrectRunBreaks(&model.invariants[broken]));
        }
        learned.calibration.record(run, id, &violations);
    }
    Ok(Learned { model, ..learned })
}

/// Leaves each test out of the mining in turn, and gives the invariants that each then breaks.
/// `name` is for a test whose trace names none.
pub fn hold_out(
    runs: &[TestRuns],
    name: impl Fn(TestId) -> String,
    partly_run_without: impl Fn(&str) -> Places,
    seed: u64,
    events: &dyn Events,
) -> Result<Vec<(String, Vec<Invariant>)>> {
    let mut tests: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for (own, traces) in runs.iter().filter_map(|(id, runs)| Some((name(*id), runs.first()?))) {
        let name = |call: &Invocation| if call.test.is_empty() { own.clone() } else { call.test.to_string() };
        traces.read(|call| tests.entry(name(&call)).or_default().push(call))?;
    }
    let (names, calls): (Vec<String>, Vec<_>) = tests.into_iter().unzip();
    events.send(Event::ValidatesTests(names.len()));
    let partly_run: Vec<Places> = names.iter().map(|name| partly_run_without(name)).collect();
    Ok(names.into_iter().zip(invmine_analysis::holdout::broken_when_left_out(&calls, &partly_run, seed)).collect())
}

/// What a run breaks of the guaranteed invariants.
pub fn violations(model: &Model, test: TestId, traces: &Traces) -> Result<Violations> {
    broken(|invariant| invariant.guaranteed, model, test, traces)
}

pub fn all_violations(model: &Model, test: TestId, traces: &Traces) -> Result<Violations> {
    broken(|_| true, model, test, traces)
}

fn broken(counts: fn(&Invariant) -> bool, model: &Model, test: TestId, traces: &Traces) -> Result<Violations> {
    let mut violations = Violations::default();
    let (histories, _) = read_linked(traces, |call| violations.check_those(counts, model, test, &call))?;
    violations.check_order(model, test, &histories);
    Ok(violations)
}

pub fn breach(invariant: &Invariant, violation: &Violation, tests: &Suite) -> Breach {
    let test = tests.all[violation.test].name().clone();
    Breach { invariant: invariant.clone(), violation: violation.clone(), test }
}

/// The functions with a branch that none of these tests enters.
pub fn partly_run<'a>(program: &Program, tests: impl Iterator<Item = &'a Profile>) -> Places {
    with_other_blocks(program, &tests.flat_map(|test| &test.reach.blocks).collect())
}

/// The functions with a block that is not among these.
pub fn with_other_blocks(program: &Program, reached: &HashSet<&BlockId>) -> Places {
    let missed = program.blocks.indices().filter(|id| !reached.contains(id));
    let functions = missed.map(|id| &program.functions[program.blocks[id].function]);
    functions.map(|function| (program.source(function.file).name.clone(), function.line as u32)).collect()
}

/// From a build with no mutant in it, a trace with every call; `None` if the test's first trace has them all already.
pub fn run_unthinned(runner: &Runner, test: &Profile) -> Result<Option<Traces>> {
    let is_thinned = test.traces[0].read(drop)?.iter().any(|(_, count)| *count > call::WHOLE_CALLS.into());
    let usual = runner.orders(test, None, Patience::Long);
    let orders = Orders { trace: true, unthinned_line: call::EVERY_LINE, is_original: true, ..usual };
    is_thinned.then(|| Ok(runner.run(test, &orders)?.traces)).transpose()
}
