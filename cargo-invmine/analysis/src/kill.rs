//! Statistical kills (Pol, algorithm 4): does a run break more invariants than any correct run?

use crate::invariant::{Frame, Invariant, InvariantId, Model, Scalar, Term, Values};
use crate::{TestId, history::Histories};
use invmine_runtime::trace::{Invocation, Signature, Value};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The first call that broke an invariant.
#[derive(Clone)]
pub struct Violation {
    /// Its position among the run's violations.
    pub order: usize,
    /// The test that made the call.
    pub test: TestId,
    /// What was called; for a rule on call order, the object's last method.
    pub function: Arc<Signature>,
    /// What it was called with.
    pub inputs: Box<[Value]>,
    /// What the invariant does not hold of.
    pub witness: Witness,
}

/// What shows that an invariant is broken.
#[derive(Clone)]
pub enum Witness {
    /// Its terms, each with its value.
    Values(Vec<(Term, Scalar)>),
    /// The methods that were called on an object, without repeats in a row.
    Order(Vec<String>),
}

impl Violation {
    /// Notes the values of the invariant's terms in `frame`.
    pub fn new(order: usize, test: TestId, call: &Invocation, invariant: &Invariant, frame: Frame) -> Self {
        let values = invariant.claim.terms().into_iter().filter_map(|term| Some((term.clone(), frame.read(term)?)));
        let witness = Witness::Values(values.collect());
        Self { order, test, function: call.function.clone(), inputs: call.inputs.clone(), witness }
    }
}

/// The invariants that one run broke.
#[derive(Clone, Default)]
pub struct Violations(pub BTreeMap<InvariantId, Violation>);

impl Violations {
    /// Only guaranteed invariants count.
    pub fn check(&mut self, model: &Model, test: TestId, call: &Invocation) {
        self.check_those(|invariant| invariant.guaranteed, model, test, call);
    }

    /// As [`check`](Self::check), for the invariants that `counts` picks.
    pub fn check_those(&mut self, counts: fn(&Invariant) -> bool, model: &Model, test: TestId, call: &Invocation) {
        model.check(call, |id, holds, frame| {
            let invariant = &model.invariants[id];
            if !holds && counts(invariant) {
                let order = self.0.len();
                self.0.entry(id).or_insert_with(|| Violation::new(order, test, call, invariant, frame));
            }
        });
    }

    /// Call this once the run's calls are checked.
    pub fn check_order(&mut self, model: &Model, test: TestId, histories: &Histories) {
        model.check_order(histories, |id, holds, history| {
            let Some(last) = history.events.last().filter(|_| !holds && !self.0.contains_key(&id)) else { return };
            let mut methods: Vec<String> = history.events.iter().map(|event| event.name().to_owned()).collect();
            methods.dedup();
            let (order, function, witness) = (self.0.len(), last.function.clone(), Witness::Order(methods));
            self.0.insert(id, Violation { order, test, function, inputs: [].into(), witness });
        });
    }

    /// In the order in which they happened.
    pub fn in_order(&self) -> Vec<(InvariantId, &Violation)> {
        let mut all: Vec<_> = self.0.iter().map(|(&id, violation)| (id, violation)).collect();
        all.sort_by_key(|(_, violation)| violation.order);
        all
    }
}

/// A change is detected by what one in so many runs of a test break, since a random test may often miss it.
const RECURRENCE: usize = 3;

/// The invariants that detect a change, given some runs of one test: a third of the runs exceed
/// the threshold, and break each of them.
pub fn recurring(runs: &[Violations], threshold: usize) -> BTreeMap<InvariantId, &Violation> {
    let exceeding = || runs.iter().filter(|run| run.0.len() > threshold);
    let recurs = |id: &InvariantId| exceeding().filter(|run| run.0.contains_key(id)).count() * RECURRENCE >= runs.len();
    exceeding().flat_map(|run| &run.0).filter(|(id, _)| recurs(id)).map(|(&id, violation)| (id, violation)).collect()
}

/// What correct runs broke, by run and by test. None of them was used to learn or filter.
#[derive(Default)]
pub struct Calibration {
    runs: BTreeMap<usize, BTreeMap<TestId, BTreeSet<InvariantId>>>,
}

impl Calibration {
    /// Adds what one test broke in one run.
    pub fn record(&mut self, run: usize, test: TestId, violations: &Violations) {
        self.runs.entry(run).or_default().entry(test).or_default().extend(violations.0.keys());
    }

    /// The most invariants that one correct run broke in these tests.
    pub fn threshold(&self, tests: &[TestId]) -> usize {
        let broken = |run: &BTreeMap<TestId, BTreeSet<InvariantId>>| {
            tests.iter().filter_map(|test| run.get(test)).flatten().collect::<BTreeSet<_>>().len()
        };
        self.runs.values().map(broken).max().unwrap_or(0)
    }

    /// Whether any correct run broke it.
    pub fn ever_broke(&self, id: InvariantId) -> bool {
        self.runs.values().flat_map(BTreeMap::values).any(|broken| broken.contains(&id))
    }

    /// The invariants that detect a mutant, given two runs of `tests` with it: both runs exceed
    /// the threshold, and both break these, which no correct run did.
    pub fn convicting(&self, tests: &[TestId], first: &Violations, second: &Violations) -> Vec<InvariantId> {
        if first.0.len().min(second.0.len()) <= self.threshold(tests) {
            return Vec::new();
        }
        let ids = first.in_order().into_iter().map(|(id, _)| id);
        ids.filter(|id| second.0.contains_key(id) && !self.ever_broke(*id)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{call, history, int, mine};

    const TEST: TestId = TestId::from_raw_unchecked(0);

    fn broke(ids: &[usize]) -> Violations {
        let violation = |order| Violation {
            order,
            test: TEST,
            function: call("f", &[], &[]).function,
            inputs: [].into(),
            witness: Witness::Order(Vec::new()),
        };
        Violations(ids.iter().enumerate().map(|(order, &id)| (id.into(), violation(order))).collect())
    }

    fn noisy() -> Calibration {
        let mut calibration = Calibration::default();
        for (run, test, ids) in [(0, 0, &[1, 2][..]), (0, 1, &[2, 3]), (1, 0, &[4]), (1, 2, &[])] {
            calibration.record(run, TestId::new(test), &broke(ids));
        }
        calibration
    }

    #[test]
    fn the_threshold_is_the_worst_run_of_the_tests_that_ran() {
        assert_eq!(
            [&[0][..], &[0, 1], &[2], &[]]
                .map(|tests| noisy().threshold(&Vec::from_iter(tests.iter().copied().map(TestId::new)))),
            [2, 3, 0, 0]
        );
    }

    #[test]
    fn a_change_is_convicted_by_what_a_third_of_its_runs_break() {
        let runs = [&[1, 2][..], &[1, 3], &[3], &[], &[], &[]].map(broke);
        assert_eq!(
            [0, 1, 2].map(|threshold| Vec::from_iter(recurring(&runs, threshold).into_keys())),
            [&[1, 3][..], &[1], &[]]
        );
    }

    #[test]
    fn a_run_keeps_the_first_call_that_broke_each_guaranteed_invariant() {
        let f = |x, result| call("f", &[("x", int(x))], &[("result", int(result))]);
        let model = mine(&Vec::from_iter((0..60).map(|n| f(n % 20, n % 20 + 7))), false);
        let mut violations = Violations::default();
        [f(900, 907), f(1, 5), f(2, 5)].iter().for_each(|call| violations.check(&model, TEST + 3, call));

        let [(id, violation)] = violations.in_order()[..] else { panic!("not one violation") };
        assert_eq!((&*model.invariants[id].text(), violation.test), ("result == x + 7", TEST + 3));
        let Witness::Values(values) = &violation.witness else { panic!("no values") };
        let values = Vec::from_iter(values.iter().map(|(term, value)| format!("{} {value}", term.text(true))));
        assert_eq!(values, ["result 5", "x 1"]);
    }

    #[test]
    fn a_history_out_of_order_is_a_violation() {
        let files = |methods, count| Histories::from([("File".into(), vec![history(methods); count])]);
        let (mut model, mut violations) = (Model::default(), Violations::default());
        model.mine_order(&files("open write flush close", 7));
        violations.check_order(&model, TEST, &files("open write len flush close", 1));
        assert!(violations.0.is_empty());

        violations.check_order(&model, TEST, &files("open write write close", 1));
        let (_, first) = violations.in_order()[0];
        assert_eq!(first.function.name, "File::close");
        assert!(matches!(&first.witness, Witness::Order(methods) if methods == &["open", "write", "close"]));
    }

    #[test]
    fn a_kill_exceeds_the_threshold_twice_and_repeats() {
        assert_eq!(noisy().convicting(&[TEST], &broke(&[9, 1, 8]), &broke(&[1, 8, 9])), [9, 8]);
        assert!(noisy().convicting(&[TEST], &broke(&[8, 9]), &broke(&[8, 9])).is_empty());
        assert!(noisy().convicting(&[TEST], &broke(&[7, 8, 9]), &broke(&[9])).is_empty());
        assert!(noisy().convicting(&[TEST + 2], &broke(&[8]), &broke(&[9])).is_empty());
    }
}
