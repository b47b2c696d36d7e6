//! Keeps a bounded sample of each function's distinct calls, shared fairly among the tests.

use super::term::Frame;
use crate::{by_function::ByFunction, fingerprint};
use invmine_runtime::trace::{Invocation, Signature};
use std::collections::{BTreeMap, BTreeSet, HashMap, hash_map::Entry};
use std::sync::Arc;

/// Mining time grows with it, and every other call is still used to refute.
const CALLS_PER_FUNCTION: usize = 600;

/// The calls that invariants are guessed from.
#[derive(Default)]
pub struct Sampler {
    pub(crate) functions: ByFunction<Calls>,
    /// The functions with a branch that no test enters, where that is known.
    pub partly_run: Places,
}

/// Functions, by file and line.
pub type Places = BTreeSet<(String, u32)>;

#[derive(Default)]
pub(crate) struct Calls {
    /// For each test, the lowest fingerprints: a sample that no order of arrival changes.
    by_test: BTreeMap<usize, BTreeSet<u64>>,
    /// Many tests make the same call, so each is held once, with the number of tests whose sample has it.
    distinct: HashMap<u64, (Invocation, usize)>,
}

impl Sampler {
    /// Offers a call that this test made.
    pub fn add(&mut self, test: usize, call: Invocation) {
        self.functions.entry(&call.function).insert(test, fingerprint(&(&call.inputs, &call.exit)), || call);
    }

    /// As if each of the other's calls had been added here. `rename` gives our id for each of its tests.
    pub fn absorb(&mut self, other: Self, rename: impl Fn(usize) -> usize) {
        for Calls { by_test, distinct } in other.functions.into_values() {
            for (test, keys) in by_test {
                for key in keys {
                    let (call, _) = &distinct[&key];
                    self.functions.entry(&call.function).insert(rename(test), key, || call.clone());
                }
            }
        }
    }

    /// Those of which it has a call.
    pub fn functions(&self) -> impl Iterator<Item = &Arc<Signature>> {
        self.functions.sorted().into_iter().map(|(function, _)| function)
    }
}

impl Calls {
    fn insert(&mut self, test: usize, key: u64, call: impl FnOnce() -> Invocation) {
        let Self { by_test, distinct } = self;
        let is_new_test = !by_test.contains_key(&test);
        if by_test.entry(test).or_default().insert(key) {
            distinct.entry(key).or_insert_with(|| (call(), 0)).1 += 1;
        }
        let quota = (CALLS_PER_FUNCTION / by_test.len()).max(2);
        let affected = if is_new_test && quota > 2 { 0..=usize::MAX } else { test..=test };
        for (_, keys) in by_test.range_mut(affected) {
            while keys.len() > quota
                && let Some(Entry::Occupied(mut dropped)) = keys.pop_last().map(|key| distinct.entry(key))
            {
                dropped.get_mut().1 -= 1;
                if dropped.get().1 == 0 {
                    dropped.remove();
                }
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &Invocation)> {
        self.by_test.iter().flat_map(move |(&test, keys)| keys.iter().map(move |key| (test, &self.distinct[key].0)))
    }
}

/// Merges equal frames, since a repeated call is no new evidence. Each comes with its tests.
pub(crate) fn distinct_rows<'a>(frames: impl Iterator<Item = (usize, Frame<'a>)>) -> Vec<(Frame<'a>, Vec<usize>)> {
    let mut rows: BTreeMap<u64, (Frame, Vec<usize>)> = BTreeMap::new();
    for (test, frame) in frames {
        rows.entry(fingerprint(&frame)).or_insert((frame, Vec::new())).1.push(test);
    }
    rows.into_values().take(2 * CALLS_PER_FUNCTION).collect()
}

#[test]
fn the_sample_is_fair_and_does_not_depend_on_how_the_calls_arrive() {
    use crate::testing::{call, int};
    let calls = [2000, 1000, 5].into_iter().enumerate().flat_map(|(test, count)| (0..count).map(move |x| (test, x)));
    let mut calls: Vec<_> = calls.map(|(test, x)| (test, call("f", &[("x", int(x))], &[]))).collect();
    let [mut whole, mut first, mut second] = <[Sampler; 3]>::default();
    calls.iter().for_each(|(test, call)| whole.add(*test, call.clone()));
    fastrand::Rng::with_seed(1).shuffle(&mut calls);
    calls.drain(..1500).for_each(|(test, call)| first.add(test, call));
    calls.into_iter().for_each(|(test, call)| second.add(test + 10, call));
    first.absorb(second, |test| test - 10);

    let [whole, joined] = [&whole, &first].map(|sampler| Vec::from_iter(sampler.functions.sorted()[0].1.iter()));
    assert!(whole == joined);
    assert_eq!([0, 1, 2].map(|test| whole.iter().filter(|(own, _)| *own == test).count()), [200, 200, 5]);
}
