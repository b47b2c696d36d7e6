//! Leaves each test out of the mining in turn, to measure how far the invariants generalise.

use crate::invariant::{Invariant, Model, Places, Sampler, Tally};
use invmine_runtime::trace::{Invocation, Signature};
use rayon::prelude::*;
use std::collections::BTreeSet;

/// For each test: the guaranteed invariants that the other tests give, and that it breaks.
/// `partly_run` gives the functions that are so without a test.
pub fn broken_when_left_out(tests: &[Vec<Invocation>], partly_run: &[Places], seed: u64) -> Vec<Vec<Invariant>> {
    partly_run.par_iter().enumerate().map(|(left_out, places)| broken(tests, left_out, places.clone(), seed)).collect()
}

fn broken(tests: &[Vec<Invocation>], left_out: usize, partly_run: Places, seed: u64) -> Vec<Invariant> {
    // Only the functions that it calls matter, and the other methods of their types.
    fn family(function: &Signature) -> &str {
        if function.owner.is_empty() { &function.name } else { &function.owner }
    }
    let families: BTreeSet<&str> = tests[left_out].iter().map(|call| family(&call.function)).collect();
    let others = tests.iter().enumerate().filter(|(test, _)| *test != left_out);
    let calls = others.flat_map(|(test, calls)| calls.iter().map(move |call| (test, call)));
    let calls = calls.filter(|(_, call)| families.contains(family(&call.function)));

    let mut sampler = Sampler { partly_run, ..Sampler::default() };
    for (test, call) in calls.clone() {
        sampler.add(test, call.clone());
    }
    let (mut model, mut tally) = (Model::mine(&sampler, seed), Tally::default());
    for (_, call) in calls {
        model.confirm(call, &mut tally);
    }
    model.settle(&tally, true);

    let mut broken = BTreeSet::new();
    for call in &tests[left_out] {
        model.check(call, |id, holds, _| broken.extend((!holds && model.invariants[id].guaranteed).then_some(id)));
    }
    broken.into_iter().map(|id| model.invariants[id].clone()).collect()
}

#[test]
fn only_the_test_with_a_case_of_its_own_breaks_an_invariant() {
    use crate::testing::{call, int};
    let f = |x: i64| call("f", &[("x", int(x))], &[("result", int(x.min(100) + 1))]);
    let tests = [10..40, 40..70, 70..100, 100..103].map(|inputs| inputs.map(f).collect());
    let broken = broken_when_left_out(&tests, &vec![Places::new(); 4], 0);
    let texts: Vec<Vec<String>> = broken.iter().map(|all| all.iter().map(Invariant::text).collect()).collect();
    assert_eq!(texts, [&[][..], &[], &[], &["result == x + 1"]]);
}
