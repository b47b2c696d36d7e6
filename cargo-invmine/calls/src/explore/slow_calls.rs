//! Finds the calls that spend their time in other crates, where no steps are counted, and gives each a price.
//!
//! The clock decides only for a call that is many times slower than its steps say, so other searches stay repeatable.

use super::cost;
use crate::model::{CallId, Sequence};
use invmine_runtime::driver::wire::Answer;
use std::collections::{BTreeMap, BTreeSet};

/// About the cost that a driver gets through between two ticks of its clock.
const TICK_COST: u64 = 2_000_000;
/// A call is slow if it takes so many times longer than its cost says, over at least so many ticks.
const SLOWNESS: u64 = 12;
const LEAST_TICKS: u64 = 40;

#[derive(Clone, Copy, Default)]
struct Spent {
    runs: u64,
    cost: u64,
    ticks: u64,
}

/// What the sequences that hold each call have taken.
#[derive(Default)]
pub struct Timings(BTreeMap<CallId, Spent>);

impl Timings {
    fn add(&mut self, call: CallId, more: Spent) {
        let spent = self.0.entry(call).or_default();
        spent.runs += more.runs;
        spent.cost += more.cost;
        spent.ticks += more.ticks;
    }

    pub fn note(&mut self, sequence: &Sequence, cost: u64, ticks: u64) {
        for call in BTreeSet::from_iter(sequence.0.iter().map(|step| step.call)) {
            self.add(call, Spent { runs: 1, cost, ticks });
        }
    }
}

#[derive(Default)]
pub struct Prices {
    timings: Timings,
    surcharges: BTreeMap<CallId, u64>,
}

impl Prices {
    pub fn surcharge(&self, sequence: &Sequence) -> u64 {
        sequence.0.iter().filter_map(|step| self.surcharges.get(&step.call)).sum()
    }

    pub fn cost(&self, sequence: &Sequence, answer: &Answer) -> u64 {
        cost(sequence, answer) + self.surcharge(sequence)
    }

    pub fn absorb(&mut self, timings: Timings) {
        timings.0.into_iter().for_each(|(call, spent)| self.timings.add(call, spent));
    }

    /// Only the slowest call gets a new price, since those that stand beside it seem slow too.
    pub fn revise(&mut self) {
        let slowness = |spent: &Spent| spent.ticks * TICK_COST / spent.cost.max(1);
        let timed = self.timings.0.iter().filter(|(_, spent)| spent.ticks >= LEAST_TICKS);
        if let Some((&call, spent)) = timed.max_by_key(|(_, spent)| slowness(spent))
            && slowness(spent) >= SLOWNESS
        {
            self.surcharges.insert(call, spent.ticks * TICK_COST / spent.runs);
            self.timings = Timings::default();
        }
    }
}

#[test]
fn only_the_call_that_takes_the_time_pays_for_it() {
    let of = |calls: &[usize]| {
        let step = |&call: &usize| crate::model::Step { call: CallId::new(call), arguments: Vec::new(), label: 0 };
        Sequence(calls.iter().map(step).collect())
    };
    let mut prices = Prices::default();
    for _ in 0..100 {
        prices.timings.note(&of(&[0, 1]), 1_000, 1);
        prices.timings.note(&of(&[0]), 1_000, 0);
        prices.timings.note(&of(&[2]), TICK_COST, 3);
    }
    prices.revise();
    prices.revise();
    assert_eq!([0, 1, 2].map(|call| prices.surcharge(&of(&[call]))), [0, TICK_COST, 0]);
}
