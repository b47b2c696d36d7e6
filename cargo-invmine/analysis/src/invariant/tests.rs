use super::*;
use crate::testing::{call, data, int, list, option, size, text};
use invmine_runtime::trace::{Exit, Invocation, Value};
use proptest::prelude::*;

fn model(calls: &[Invocation]) -> Model {
    let model = crate::testing::mine(calls, false);
    // Whatever any test mines must read back as a claim that judges each call alike.
    for invariant in &model.invariants {
        let read =
            invariant.point.parse(&invariant.text()).unwrap_or_else(|| panic!("cannot read `{}`", invariant.text()));
        assert!(
            calls.iter().map(Frame::of).all(|frame| read.holds(frame) == invariant.claim.holds(frame)),
            "{}",
            invariant.text()
        );
    }
    model
}

fn mined(calls: impl IntoIterator<Item = Invocation>) -> Vec<String> {
    let model = model(&calls.into_iter().collect::<Vec<_>>());
    model.invariants.iter().filter(|invariant| !invariant.refuted).map(Invariant::text).collect()
}

fn unary(f: impl Fn(i64) -> i64, inputs: impl IntoIterator<Item = i64>) -> Vec<String> {
    mined(inputs.into_iter().map(|x| call("f", &[("x", int(x))], &[("result", int(f(x)))])))
}

fn stack(len: usize, capacity: usize) -> Value {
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
fn a_bound_of_no_special_value_needs_results_to_pile_up_against_it() {
    let has_bound = |limit| unary(|x| (x * 7919 % 1000).min(limit), 100..300).contains(&format!("result <= {limit}"));
    assert_eq!([600, 950].map(has_bound), [true, false]);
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

#[test]
fn stored_invariants_judge_calls_as_the_mined_ones_do() {
    let method = |name, (len, capacity)| call(name, &[("&self", stack(len, capacity))], &[("result", size(len))]);
    let calls: Vec<_> = states().flat_map(|state| ["Stack::a", "Stack::b"].map(|name| method(name, state))).collect();
    let functions = [0, 1].map(|index| calls[index].function.clone());
    let (stored, mut broken) = (Model::of(model(&calls).invariants, &functions), Vec::new());
    let wrong = call("Stack::b", &[("&self", stack(9, 5))], &[("result", size(2))]);
    stored.check(&wrong, |id, holds, _| broken.extend((!holds).then(|| stored.invariants[id].text())));
    broken.sort();
    broken.dedup();
    assert_eq!(broken, ["result == self.len", "self.len <= self.capacity"]);
}

/// The exit claims of a function of a random list of 3 to 9 items and a random number.
fn of_lists(f: impl Fn(Vec<i64>, i64) -> Value) -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(1);
    let calls = (0..90).map(|_| {
        let (items, x): (Vec<i64>, i64) = ((0..rng.usize(3..10)).map(|_| rng.i64(-30..30)).collect(), rng.i64(-20..20));
        call("f", &[("&v", list(items.clone())), ("x", int(x))], &[("result", f(items, x))])
    });
    mined(calls).into_iter().filter(|text| text.contains("result")).collect()
}

#[track_caller]
fn assert_finds(found: &[String], expected: &str) {
    assert!(found.iter().any(|text| text == expected), "{expected} is not in {found:#?}");
}

#[test]
fn arithmetic_forms() {
    assert_finds(&unary(|x| x * 7919 % 1000 * 4 + 1, 10..40), "result % 4 == 1");
    assert_finds(&unary(|x| 1 << (x % 9), 10..40), "result.count_ones() == 1");
    assert_eq!(unary(|x| x * x, 10..40), ["result == x * x"]);
    assert_finds(&unary(|x| x * (x % 5 + 2), 10..40), "result % x == 0");
    let planes = (0..60).map(|n| (n * 37 % 50, n * 11 % 23));
    let found =
        mined(planes.map(|(a, b)| call("f", &[("a", int(a)), ("b", int(b))], &[("result", int(5 - a + 2 * b))])));
    assert_eq!(found, ["result == 2 * b + 5 - a"]);
}

#[test]
fn derived_values_of_lists() {
    assert_eq!(of_lists(|v, _| int(v[0]))[0], "result == v[0]");
    assert_eq!(of_lists(|v, _| int(v[v.len() - 1]))[0], "result == v[v.len() - 1]");
    assert_eq!(of_lists(|v, _| int(v.iter().sum()))[0], "result == v.iter().sum::<i64>()");
    assert_eq!(of_lists(|v, _| int(v.into_iter().max().unwrap()))[0], "result == v.iter().copied().max().unwrap()");
    let calls = (0..60).map(|n| ([n, 3 * n % 17, 40 - n, n * n % 7], n as usize % 4));
    let found = mined(calls.map(|(v, i)| call("f", &[("&v", list(v)), ("i", size(i))], &[("result", int(v[i]))])));
    assert_finds(&found, "result == v[i]");
}

#[test]
fn values_are_read_inside_options_and_results() {
    let wrap = |variant, value| data("Result", variant, &[("0", int(value))]);
    let found = of_lists(|v, x| if x < 0 { wrap("Err", x) } else { wrap("Ok", v[0]) });
    for expected in ["result.unwrap_err() == x", "result.unwrap() == v[0]"] {
        assert!(found.iter().any(|text| text.ends_with(expected)), "{expected} is not in {found:#?}");
    }
}

#[test]
fn forms_on_lists() {
    let sorted = |mut v: Vec<i64>| {
        v.sort();
        v
    };
    assert_finds(&of_lists(|v, _| list(sorted(v))), "result.iter().is_sorted()");
    assert_finds(&of_lists(|v, x| int(v[x.unsigned_abs() as usize % v.len()])), "v.contains(&result)");
    assert_finds(&of_lists(|v, _| list(v.into_iter().rev())), "result.iter().eq(v.iter().rev())");
    assert_finds(&of_lists(|v, _| list(v[..2].to_vec())), "v.iter().take(result.len()).eq(result.iter())");
    assert_finds(&of_lists(|v, x| list(v.into_iter().map(|a| a.min(x)))), "result.iter().all(|a| *a <= x)");
    assert_finds(&of_lists(|v, _| list(v.into_iter().map(|a| a.max(0)))), "result.iter().all(|a| *a >= 0)");
    assert_finds(
        &of_lists(|v, _| list(v.into_iter().map(|a| a + 3))),
        "result.iter().zip(v.iter()).all(|(a, b)| *a == *b + 3)",
    );
    let unique = |v: Vec<i64>| list((0..v.len()).filter(|&i| !v[..i].contains(&v[i])).map(|i| v[i]));
    assert_finds(
        &of_lists(|v, _| unique(v)),
        "result.iter().all(|it| result.iter().filter(|at| *at == it).count() == 1)",
    );
}

#[test]
fn forms_on_strings_and_floats() {
    let words = (100..140).map(|n: usize| format!("{n}{}", "x".repeat(n % 5)));
    let found = mined(words.map(|word| call("f", &[("&s", text(&word))], &[("result", text(&word[..3]))])));
    assert_finds(&found, "s.starts_with(&result[..])");
    let float = |value: f64| Value::F64(value.to_bits());
    let found =
        mined((0..40).map(f64::from).map(|c| call("f", &[("c", float(c))], &[("result", float(1.8 * c + 32.0))])));
    assert_finds(&found, "result == 1.8 * c + 32.0");
}

#[test]
fn the_condition_of_a_panic_is_found() {
    let checked = |panics: fn(i64, i64) -> bool| {
        let calls = (0..80).map(|n| (n * 7 % 40, n % 9)).map(|(a, b)| Invocation {
            exit: if panics(a, b) { Exit::Panicked } else { Exit::Returned([].into()) },
            ..call("f", &[("a", int(a)), ("b", int(b))], &[])
        });
        mined(calls).into_iter().filter(|text| text.contains("panics")).collect::<Vec<_>>()
    };
    assert_eq!(checked(|_, b| b == 0), ["b == 0 => panics"]);
    assert_eq!(checked(|a, b| b == 0 || a > 30), ["b == 0 => panics", "a >= 31 => panics"]);
    assert_eq!(checked(|a, _| a > 30), ["a >= 31 => panics"]);
    assert_eq!(checked(|a, b| (a * b) % 7 == 3), [""; 0]);
}

#[test]
fn a_bound_is_guaranteed_only_if_the_inputs_went_past_it() {
    let bound = |inputs: std::ops::Range<i64>| {
        let calls: Vec<_> = inputs.map(|x| call("f", &[("x", int(x))], &[("result", int((x % 7).abs()))])).collect();
        model(&calls)
            .invariants
            .into_iter()
            .find(|it| it.text() == "result >= 0")
            .map(|it| (it.guaranteed, it.negation()))
    };
    assert_eq!(bound(-50..50), Some((true, "result < 0".into())));
    assert_eq!(bound(0..100), Some((false, "result < 0".into())));
}

#[test]
fn a_variant_with_fields_is_never_said_to_be_unchanged() {
    let calls =
        (0..40).map(|n| call("f", &[("&mut x", option(Some(int(n))))], &[("&mut x", option(Some(int(n * n % 11))))]));
    assert!(!mined(calls).contains(&"*x == old(*x)".into()));
}

#[test]
fn stored_text_is_read_only_if_it_fits_the_signature() {
    let function =
        call("f", &[("&mut self", int(0)), ("&s", int(0))], &[("result", int(0)), ("&mut self", int(0))]).function;
    let reads = |text: &str| Point::Exit(function.clone()).parse(text).is_some();
    let fitting = [
        r#"s == "a => \"b\" == c" => matches!(result, ' ' | '\'' | '|')"#,
        "matches!(self.op, Op::Pair { .. }) => result.unwrap().0 == -2 * old(self.n.get()) - 1",
        "self.items[old(self.len) - 1].unwrap() == old(self.items[self.len]) + 1",
        "!old(self.on) => result <= -f64::INFINITY",
    ];
    fitting.iter().for_each(|text| assert!(reads(text), "{text}"));
    let long = format!("result == {}1", "result + ".repeat(30));
    ["result == t", "result ==", "", "self.a[", "((", "a => b => c", &long]
        .iter()
        .for_each(|text| assert!(!reads(text), "{text}"));
}

proptest! {
    #![proptest_config(crate::testing::seeded(64))]

    #[test]
    fn every_guess_about_lists_holds_on_the_calls_it_came_from(
        cases in prop::collection::vec((prop::collection::vec(-3i64..9, 0..6), 0..6usize), 0..80),
        shape in 0..4usize,
    ) {
        let calls: Vec<_> = cases.iter().map(|(v, i)| {
            let result = [list(v.iter().map(|a| a * 2)), option(v.get(*i).copied().map(int)), int(v.iter().sum()), list(v.iter().copied().skip(*i))];
            call("f", &[("&v", list(v.clone())), ("i", size(*i))], &[("result", result[shape].clone())])
        }).collect();
        for invariant in model(&calls).invariants {
            prop_assert!(!invariant.refuted && invariant.support > 0, "{}", invariant.text());
        }
    }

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
