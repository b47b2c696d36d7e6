//! Statistical kills (Pol, algorithm 4): does a run break more invariants than any correct run?

use crate::history::{Event, Histories};
use crate::invariant::{Claim, Frame, Invariant, InvariantId, Model, Point, Values};
use invmine_runtime::trace::{Exit, Invocation};
use std::collections::{BTreeMap, BTreeSet};

/// In place of a term, for the calls of an object that broke a rule on their order.
pub const ORDER: &str = "the order of the calls";

/// The first call that broke an invariant.
#[derive(Clone)]
pub struct Violation {
    /// Its position among the run's violations.
    pub order: usize,
    /// The test that made the call.
    pub test: usize,
    /// The call itself.
    pub call: Invocation,
    /// The invariant's terms and their values, such as `self.len` and `0`.
    pub values: Vec<(String, String)>,
}

impl Violation {
    /// Notes the values of the invariant's terms in `frame`.
    pub fn new(order: usize, test: usize, call: &Invocation, invariant: &Invariant, frame: Frame) -> Self {
        Self {
            order,
            test,
            call: call.clone(),
            values: values(&invariant.claim, frame, matches!(invariant.point, Point::Exit(_))),
        }
    }
}

/// The invariants that one run broke.
#[derive(Clone, Default)]
pub struct Violations(pub BTreeMap<InvariantId, Violation>);

impl Violations {
    /// Only guaranteed invariants count.
    pub fn check(&mut self, model: &Model, test: usize, call: &Invocation) {
        self.check_those(|invariant| invariant.guaranteed, model, test, call);
    }

    /// As [`check`](Self::check), for the invariants that `counts` picks.
    pub fn check_those(&mut self, counts: fn(&Invariant) -> bool, model: &Model, test: usize, call: &Invocation) {
        model.check(call, |id, holds, frame| {
            let invariant = &model.invariants[id];
            if !holds && counts(invariant) {
                let order = self.0.len();
                self.0.entry(id).or_insert_with(|| Violation::new(order, test, call, invariant, frame));
            }
        });
    }

    /// Call this once the run's calls are checked. The violation's call is the history's last.
    pub fn check_order(&mut self, model: &Model, test: usize, histories: &Histories) {
        model.check_order(histories, |id, holds, history| {
            let Some(last) = history.events.last().filter(|_| !holds && !self.0.contains_key(&id)) else { return };
            let (function, test_name) = (last.function.clone(), history.test.clone());
            let call = Invocation {
                function,
                test: test_name,
                depth: 0,
                inputs: [].into(),
                exit: Exit::Unseen,
                place: Default::default(),
            };
            let mut names: Vec<&str> = history.events.iter().map(Event::name).collect();
            names.dedup();
            self.0.insert(
                id,
                Violation { order: self.0.len(), test, call, values: vec![(ORDER.into(), names.join(", "))] },
            );
        });
    }

    /// In the order in which they happened.
    pub fn in_order(&self) -> Vec<(InvariantId, &Violation)> {
        let mut all: Vec<_> = self.0.iter().map(|(&id, violation)| (id, violation)).collect();
        all.sort_by_key(|(_, violation)| violation.order);
        all
    }
}

fn values(claim: &Claim, frame: Frame, at_exit: bool) -> Vec<(String, String)> {
    let mut values = Vec::new();
    for term in claim.terms() {
        let pair = frame.read(term).map(|value| (term.text(at_exit), value.to_string()));
        values.extend(pair.filter(|pair| !values.contains(pair)));
    }
    values
}

/// The invariants that convict a change, given some runs of one test: a third of the runs exceed
/// the threshold, and break each of them.
pub fn recurring(runs: &[Violations], threshold: usize) -> BTreeMap<InvariantId, &Violation> {
    let exceeding = || runs.iter().filter(|run| run.0.len() > threshold);
    let recurs = |id: &InvariantId| exceeding().filter(|run| run.0.contains_key(id)).count() * 3 >= runs.len();
    exceeding().flat_map(|run| &run.0).filter(|(id, _)| recurs(id)).map(|(&id, violation)| (id, violation)).collect()
}

/// What correct runs broke, by run and by test. None of them was used to learn or filter.
#[derive(Default)]
pub struct Calibration {
    runs: BTreeMap<usize, BTreeMap<usize, BTreeSet<InvariantId>>>,
}

impl Calibration {
    /// Adds what one test broke in one run.
    pub fn record(&mut self, run: usize, test: usize, violations: &Violations) {
        self.runs.entry(run).or_default().entry(test).or_default().extend(violations.0.keys());
    }

    /// The most invariants that one correct run broke in these tests.
    pub fn threshold(&self, tests: &[usize]) -> usize {
        let broken = |run: &BTreeMap<usize, BTreeSet<InvariantId>>| {
            tests.iter().filter_map(|test| run.get(test)).flatten().collect::<BTreeSet<_>>().len()
        };
        self.runs.values().map(broken).max().unwrap_or(0)
    }

    /// Whether any correct run broke it.
    pub fn ever_broke(&self, id: InvariantId) -> bool {
        self.runs.values().flat_map(BTreeMap::values).any(|broken| broken.contains(&id))
    }

    /// The invariants that convict a mutant, given two runs of `tests` with it: both runs exceed
    /// the threshold, and both break these, which no correct run did.
    pub fn convicting(&self, tests: &[usize], first: &Violations, second: &Violations) -> Vec<InvariantId> {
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

    fn broke(ids: &[InvariantId]) -> Violations {
        let violation = |order| Violation { order, test: 0, call: call("f", &[], &[]), values: Vec::new() };
        Violations(ids.iter().enumerate().map(|(order, &id)| (id, violation(order))).collect())
    }

    fn noisy() -> Calibration {
        let mut calibration = Calibration::default();
        for (run, test, ids) in [(0, 0, &[1, 2][..]), (0, 1, &[2, 3]), (1, 0, &[4]), (1, 2, &[])] {
            calibration.record(run, test, &broke(ids));
        }
        calibration
    }

    #[test]
    fn the_threshold_is_the_worst_run_of_the_tests_that_ran() {
        assert_eq!([&[0][..], &[0, 1], &[2], &[]].map(|tests| noisy().threshold(tests)), [2, 3, 0, 0]);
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
        [f(900, 907), f(1, 5), f(2, 5)].iter().for_each(|call| violations.check(&model, 3, call));

        let [(id, violation)] = violations.in_order()[..] else { panic!("not one violation") };
        assert_eq!((&*model.invariants[id].text(), violation.test), ("result == x + 7", 3));
        assert_eq!(violation.values, [("result".into(), "5".into()), ("x".into(), "1".into())]);
    }

    #[test]
    fn a_history_out_of_order_is_a_violation() {
        let files = |methods, count| Histories::from([("File".into(), vec![history(methods); count])]);
        let (mut model, mut violations) = (Model::default(), Violations::default());
        model.mine_order(&files("open write flush close", 7));
        violations.check_order(&model, 0, &files("open write len flush close", 1));
        assert!(violations.0.is_empty());

        violations.check_order(&model, 0, &files("open write write close", 1));
        let (_, first) = violations.in_order()[0];
        assert_eq!((&*first.call.function.name, &*first.values[0].1), ("File::close", "open, write, close"));
    }

    #[test]
    fn a_kill_exceeds_the_threshold_twice_and_repeats() {
        assert_eq!(noisy().convicting(&[0], &broke(&[9, 1, 8]), &broke(&[1, 8, 9])), [9, 8]);
        assert!(noisy().convicting(&[0], &broke(&[8, 9]), &broke(&[8, 9])).is_empty());
        assert!(noisy().convicting(&[0], &broke(&[7, 8, 9]), &broke(&[9])).is_empty());
        assert!(noisy().convicting(&[2], &broke(&[8]), &broke(&[9])).is_empty());
    }
}
