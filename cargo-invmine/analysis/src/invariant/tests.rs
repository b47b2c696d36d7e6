use super::*;
use crate::testing::{call, data, int, option, size};
use invmine_runtime::trace::Invocation;
use proptest::prelude::*;

/// Deals the calls to three tests in turn.
fn model(calls: &[Invocation]) -> Model {
    let mut sampler = Sampler::default();
    calls.iter().enumerate().for_each(|(index, call)| sampler.add(index % 3, call.clone()));
    let (mut model, mut tally) = (Model::mine(&sampler, 0), Tally::default());
    calls.iter().for_each(|call| model.confirm(call, &mut tally));
    model.settle(&tally, true);
    model
}

fn mined(calls: impl IntoIterator<Item = Invocation>) -> Vec<String> {
    let model = model(&calls.into_iter().collect::<Vec<_>>());
    model.invariants.iter().filter(|invariant| !invariant.refuted).map(Invariant::text).collect()
}

fn unary(f: impl Fn(i64) -> i64, inputs: impl IntoIterator<Item = i64>) -> Vec<String> {
    mined(inputs.into_iter().map(|x| call("f", &[("x", int(x))], &[("result", int(f(x)))])))
}

fn stack(len: usize, capacity: usize) -> invmine_runtime::trace::Value {
    data("Stack", "", &[("capacity", size(capacity)), ("len", size(len))])
}

fn states() -> impl Iterator<Item = (usize, usize)> {
    (3..20).flat_map(|capacity| (0..=capacity).map(move |len| (len, capacity)))
}

#[test]
fn a_line_is_found_and_nothing_that_it_implies() {
    assert_eq!(unary(|x| 3 * x - 2, 10..40), ["result == 3 * x - 2"]);
    assert_eq!(unary(|x| 100 - x, 10..40), ["result == 100 - x"]);
}

#[test]
fn a_few_calls_justify_nothing() {
    assert!(unary(|x| x + 1, [3, 9]).is_empty());
    assert!(unary(|x| x + 1, [3, 9].repeat(500)).is_empty(), "repeats are no evidence");
}

#[test]
fn constants_lists_bounds_and_non_zero() {
    assert_eq!(unary(|_| 42, 10..40), ["result == 42"]);
    assert_eq!(unary(|x| x / 3 % 3, 10..100), ["matches!(result, 0 | 1 | 2)"]);
    assert_eq!(unary(|x| x % 10 + 1, 100..200), ["result >= 1"]);
    assert_eq!(unary(|x| [-3, -2, -1, 1, 2, 3][x as usize % 6], 100..200), ["result != 0"]);
}

#[test]
fn what_the_type_implies_is_not_said() {
    assert!(mined((100..200).map(|x| call("f", &[("x", size(x))], &[("result", size(x % 10))]))).is_empty());
}

#[test]
fn a_value_that_one_test_alone_shows_is_not_general() {
    let mut sampler = Sampler::default();
    for x in 10..70 {
        sampler.add(x as usize % 2, call("f", &[("x", int(x))], &[("result", int(5 + x % 2))]));
    }
    assert!(Model::mine(&sampler, 0).invariants.is_empty());
}

#[test]
fn pop_gets_its_cases_as_implications() {
    let found = mined(states().map(|(len, capacity)| {
        let result = option((len > 0).then(|| int((len * capacity * 7919 % 101) as i64 - 50)));
        call(
            "Stack::pop",
            &[("&mut self", stack(len, capacity))],
            &[("result", result), ("&mut self", stack(len.saturating_sub(1), capacity))],
        )
    }));
    for expected in [
        "old(self.len) == 0 => result.is_none()",
        "old(self.len) > 0 => self.len == old(self.len) - 1",
        "self.capacity == old(self.capacity)",
    ] {
        assert!(found.contains(&expected.to_owned()), "{expected} is not in {found:#?}");
    }
}

#[test]
fn a_type_invariant_is_said_once() {
    let calls = states().flat_map(|(len, capacity)| {
        ["Stack::a", "Stack::b"].map(|name| call(name, &[("&self", stack(len, capacity))], &[]))
    });
    let model = model(&calls.collect::<Vec<_>>());
    let points: Vec<_> =
        model.invariants.iter().filter(|i| i.text() == "self.len <= self.capacity").map(|i| &i.point).collect();
    assert_eq!(points, [&Point::Type("Stack".into())]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    /// The sample holds every call here, so confirming must refute nothing.
    #[test]
    fn every_guess_holds_on_the_calls_it_came_from(
        pairs in prop::collection::vec((-6i64..6, prop_oneof![-6i64..6, Just(i64::MAX), Just(i64::MIN)]), 0..150),
        shape in 0..4usize,
    ) {
        let calls: Vec<_> = pairs.iter().map(|&(a, b)| {
            let result = [int(a.max(b)), int(a.wrapping_mul(b)), option((a < b).then(|| int(a + 1))), int(a.abs())][shape].clone();
            call("f", &[("a", int(a)), ("b", int(b))], &[("result", result)])
        }).collect();
        for invariant in model(&calls).invariants {
            prop_assert!(!invariant.refuted && invariant.support > 0, "{}", invariant.text());
        }
    }
}
