//! Learns, filters and calibrates invariants, each on separate runs.

use super::bench::Patience;
use super::worker::{Orders, Worker};
use crate::project::test_sources::TestSources;
use crate::report::{progress, timings};
use crate::store::traces::{CallCounts, Traces};
use crate::system::locked;
use anyhow::Result;
use invmine_analysis::by_function::ByFunction;
use invmine_analysis::history::{Histories, History, Linker};
use invmine_analysis::invariant::{Invariant, InvariantId, Model, Places, Sampler, Tally};
use invmine_analysis::kill::{Calibration, Violations};
use invmine_runtime::trace::{Invocation, call};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

/// How many traces are read at once.
const BATCH: usize = 16;

pub struct Learned {
    pub model: Model,
    pub calibration: Calibration,
    /// Every call of each function, recorded or not.
    pub calls: ByFunction<u64>,
    /// The same, for each test.
    pub calls_by_test: HashMap<usize, ByFunction<u64>>,
    /// Those of each test's first run.
    pub histories: Vec<(usize, Histories)>,
    /// What a test breaks when the function on a line keeps every call, as far as that was tried.
    pub unthinned: Mutex<HashMap<(usize, u32), BTreeSet<InvariantId>>>,
}

impl Learned {
    /// Whether no correct run is known to break an invariant.
    pub fn is_credible(&self, id: InvariantId) -> bool {
        let invariant = &self.model.invariants[id];
        let broken_unthinned = || locked(&self.unthinned).values().any(|broken| broken.contains(&id));
        !invariant.refuted && !self.calibration.ever_broke(id) && !broken_unthinned()
    }
}

/// A test's id, and the traces of its correct runs. A trace may also name the tests inside it.
pub type TestRuns<'a> = (usize, &'a [Traces]);
pub type Runs<'a> = [TestRuns<'a>];

/// What the first run of each test shows.
#[derive(Default)]
pub struct Sample {
    pub sampler: Sampler,
    histories: Vec<(usize, Histories)>,
    calls: ByFunction<u64>,
    calls_by_test: HashMap<usize, ByFunction<u64>>,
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

pub fn sample(tests: &Runs) -> Result<Sample> {
    let (mut sample, mut named) = (Sample::default(), HashMap::<Arc<str>, usize>::new());
    let read = |&(id, runs): &TestRuns| {
        // The tests that the trace names, numbered in the order in which they appear.
        let (mut own, mut names) = (Sampler::default(), HashMap::<Arc<str>, usize>::new());
        let (histories, counts) = read_linked(runs.first().unwrap_or(&Traces::default()), |call| {
            let next = names.len();
            own.add(*names.entry(call.test.clone()).or_insert(next), call);
        })?;
        Ok((id, own, names.into_iter().map(|(name, number)| (number, name)).collect(), histories, counts))
    };
    for batch in tests.chunks(BATCH) {
        for (id, own, names, histories, counts) in
            batch.par_iter().map(read).collect::<Result<Vec<(_, _, BTreeMap<_, _>, _, _)>>>()?
        {
            let number = |name: Arc<str>| {
                let next = tests.len() + named.len();
                if name.is_empty() { id } else { *named.entry(name).or_insert(next) }
            };
            let numbers: Vec<usize> = names.into_values().map(number).collect();
            sample.sampler.absorb(own, |test| numbers[test]);
            sample.histories.push((id, histories));
            for (function, count) in counts {
                *sample.calls.entry(&function) += count;
                *sample.calls_by_test.entry(id).or_default().entry(&function) += count;
            }
        }
    }
    Ok(sample)
}

/// One list for each type. `name` gives the name of a test.
pub fn join_histories(by_test: &[(usize, Histories)], name: impl Fn(usize) -> Arc<str>) -> Histories {
    let mut all = Histories::new();
    for (test, histories) in by_test {
        for (type_name, own) in histories {
            let named = own.iter().map(|history| History { test: name(*test), events: history.events.clone() });
            all.entry(type_name.clone()).or_default().extend(named);
        }
    }
    all
}

pub fn learn(tests: &Runs, partly_run: Places, seed: u64) -> Result<Learned> {
    let Sample { mut sampler, histories, calls, calls_by_test } = sample(tests)?;
    sampler.partly_run = partly_run;
    let mut model = Model::mine(&sampler, seed);
    drop(sampler);
    model.mine_order(&join_histories(&histories, |_| Arc::default()));

    // The first third of a varying test's runs filter, and the rest calibrate.
    let runs = tests.iter().flat_map(|&(id, runs)| {
        runs.iter().enumerate().map(move |(run, traces)| (id, run, run <= runs.len() / 3, traces))
    });
    let (filtering, calibrating): (Vec<_>, Vec<_>) = runs.partition(|&(_, _, filters, _)| filters);
    for batch in filtering.chunks(BATCH) {
        let tally = |&(_, run, _, traces): &(usize, usize, bool, &Traces)| {
            let mut tally = Tally::default();
            let (histories, _) = read_linked(traces, |call| model.confirm(&call, &mut tally))?;
            model.confirm_order(&histories, &mut tally);
            Ok((run, tally))
        };
        for (run, tally) in batch.par_iter().map(tally).collect::<Result<Vec<_>>>()? {
            model.settle(&tally, run == 0);
        }
    }
    let broken = calibrating.into_par_iter().map(|(id, run, _, traces)| Ok((id, run, violations(&model, id, traces)?)));
    let mut calibration = Calibration::default();
    for (id, run, violations) in broken.collect::<Result<Vec<_>>>()? {
        for invariant in violations.0.keys().map(|&broken| &model.invariants[broken]) {
            let name = invariant.point.name();
            progress::detail(|| {
                format!("a correct run breaks `{}` of `{name}`, which raises the threshold", invariant.text())
            });
        }
        calibration.record(run, id, &violations);
    }
    Ok(Learned { model, calibration, calls, calls_by_test, histories, unthinned: Mutex::default() })
}

/// The functions that the tests call, with no invariants.
pub fn unmined(tests: &Runs) -> Result<Learned> {
    let Sample { calls, calls_by_test, histories, .. } = sample(tests)?;
    Ok(Learned {
        model: Model::default(),
        calibration: Calibration::default(),
        calls,
        calls_by_test,
        histories,
        unthinned: Mutex::default(),
    })
}

/// What a run breaks of the guaranteed invariants.
pub fn violations(model: &Model, test: usize, traces: &Traces) -> Result<Violations> {
    broken(|invariant| invariant.guaranteed, model, test, traces)
}

pub fn all_violations(model: &Model, test: usize, traces: &Traces) -> Result<Violations> {
    broken(|_| true, model, test, traces)
}

fn broken(counts: fn(&Invariant) -> bool, model: &Model, test: usize, traces: &Traces) -> Result<Violations> {
    let mut violations = Violations::default();
    let (histories, _) = read_linked(traces, |call| violations.check_those(counts, model, test, &call))?;
    violations.check_order(model, test, &histories);
    Ok(violations)
}

impl super::session::Session<'_> {
    /// The tests that always pass.
    pub fn trusted_runs(&self) -> Vec<TestRuns<'_>> {
        let trusted = self
            .bench
            .tests
            .iter()
            .enumerate()
            .filter(|(_, test)| test.failure.is_none() && !test.is_flaky() && !test.is_repeat);
        trusted.map(|(id, test)| (id, &test.traces[..])).collect()
    }

    /// The functions with a branch that no trusted test enters, other than the one named.
    pub fn partly_run(&self, without: Option<&str>) -> Places {
        let tests = self.trusted_runs().into_iter().map(|(id, _)| &self.bench.tests[id]);
        let reached: BTreeSet<_> =
            tests.filter(|it| Some(&*it.test.name) != without).flat_map(|it| &it.reach.blocks).collect();
        let missed = self.program.blocks.iter().enumerate().filter(|(id, _)| !reached.contains(id));
        let functions = missed.map(|(_, block)| &self.program.functions[block.function]);
        functions.map(|function| (self.program.source(function.file).name.clone(), function.line as u32)).collect()
    }

    /// The invariants that a correct run breaks, with no call thinned out. A refactoring shifts
    /// which calls are recorded, so a baseline must hold on all of them.
    pub fn refuted_unthinned(&self, model: &Model) -> Result<BTreeSet<InvariantId>> {
        let broken = self.pool.map(self.trusted_runs(), |worker, (test, runs)| {
            runs.iter()
                .chain(&self.run_unthinned(worker, test)?)
                .map(|run| all_violations(model, test, run))
                .collect::<Result<Vec<_>>>()
        })?;
        Ok(broken.into_iter().flatten().flat_map(|violations| violations.0.into_keys()).collect())
    }

    /// A trace with every call in it; `None` if the test's first trace has them all already.
    pub fn run_unthinned(&self, worker: &Worker, test: usize) -> Result<Option<Traces>> {
        let profile = &self.bench.tests[test];
        if profile.traces[0].read(drop)?.iter().all(|(_, count)| *count <= call::WHOLE_CALLS.into()) {
            return Ok(None);
        }
        let orders =
            Orders { trace: true, unthinned_line: call::EVERY_LINE, ..self.bench.orders(profile, Patience::Long) };
        Ok(Some(self.bench.run(worker, profile, &orders)?.traces))
    }

    pub fn test_sources(&self) -> TestSources {
        TestSources::read(self.project, self.program, &self.bench.mirror.files())
    }

    pub fn learn(&self, seed: u64) -> Result<Learned> {
        timings::enter("mining");
        learn(&self.trusted_runs(), self.partly_run(None), seed)
    }
}
