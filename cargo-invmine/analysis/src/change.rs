//! Finds the call that best shows how a mutant changed a test's values.
//!
//! A trace may be too large to hold, so runs are compared by fingerprints as they are read. Only
//! the few correct calls that are [wanted](Comparison::wants) are then read again.

use crate::invariant::Frame;
use foldhash::quality::FixedState;
use invmine_runtime::trace::{Exit, IntKind, Invocation, Parameter, Value};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::hash::BuildHasher;

/// Some changes lie in what was not captured, so a few are kept to choose from.
const CANDIDATES: usize = 8;

/// One call without the mutant and with it.
pub struct Change<'a> {
    /// From a correct run.
    pub before: &'a Invocation,
    /// From a run with the mutant.
    pub after: &'a Invocation,
}

/// What differs between two calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Difference {
    /// A parameter or `result`, the steps into it such as `.len`, and the value without the mutant and with it.
    Value(String, String, [Value; 2]),
    /// One call panics and the other returns. It holds whether the one with the mutant panics.
    Exit(bool),
}

/// Of the function with its inputs, and of the exit.
fn fingerprints(call: &Invocation) -> [u64; 2] {
    let hasher = FixedState::default();
    [hasher.hash_one((call.function.line, &call.function.name, &call.inputs)), hasher.hash_one(&call.exit)]
}

/// One run of a test that never varies, or several runs of one that does.
#[derive(Default)]
pub struct Usual {
    runs: usize,
    calls: Vec<[u64; 2]>,
    /// By inputs: the position of the first such call, and how many there are. Inputs that gave
    /// several exits hide some state, and prove nothing.
    by_inputs: foldhash::HashMap<u64, Option<(usize, usize)>>,
}

impl Usual {
    /// Takes the next call of a correct run. Runs count from 0, and positions go on from run to run.
    pub fn add(&mut self, run: usize, call: &Invocation) {
        let (own, position) = (fingerprints(call), self.calls.len());
        self.runs = run + 1;
        self.calls.push(own);
        let known = self.by_inputs.entry(own[0]).or_insert(Some((position, 0)));
        *known = known.filter(|&(first, _)| self.calls[first] == own).map(|(first, count)| (first, count + 1));
    }
}

/// A call with the mutant, and the position of the correct call that it differs from.
type Candidate = (usize, Invocation);

/// Takes in a run with a mutant.
pub struct Comparison<'a> {
    usual: &'a Usual,
    calls: usize,
    repeats: foldhash::HashMap<u64, usize>,
    /// Same inputs and another exit. The outermost come first, since a test can assert on those.
    changed: BTreeMap<(u32, usize), Candidate>,
    repeatable: BTreeMap<(u32, usize), Candidate>,
    first_astray: Option<Candidate>,
}

impl<'a> Comparison<'a> {
    /// One that has seen no call yet.
    pub fn new(usual: &'a Usual) -> Self {
        let [changed, repeatable] = Default::default();
        Self { usual, calls: 0, repeats: Default::default(), changed, repeatable, first_astray: None }
    }

    /// Takes the next call.
    pub fn add(&mut self, call: &Invocation) {
        let (usual, own, position) = (self.usual, fingerprints(call), self.calls);
        self.calls += 1;
        if usual.runs == 1 && self.first_astray.is_none() && usual.calls.get(position).is_some_and(|it| *it != own) {
            self.first_astray = Some((position, call.clone()));
        }
        let Some(&Some((first, count))) = usual.by_inputs.get(&own[0]) else { return };
        let repeats = self.repeats.entry(own[0]).or_default();
        *repeats += 1;
        if usual.calls[first] == own || *repeats * usual.runs > count {
            return;
        }
        let is_whole = call.inputs.iter().all(Value::is_whole);
        // In a test that varies, inner calls that look alike may differ in what was not captured.
        let is_comparable = usual.runs == 1 || call.depth == 0 || is_whole;
        for (candidates, belongs) in [(&mut self.changed, is_comparable), (&mut self.repeatable, is_whole)] {
            candidates.extend(belongs.then(|| ((call.depth, position), (first, call.clone()))));
            if candidates.len() > CANDIDATES {
                candidates.pop_last();
            }
        }
    }

    /// The positions of the correct calls that it needs in full.
    pub fn wants(&self) -> Vec<usize> {
        let all = self.changed.values().chain(self.repeatable.values()).chain(&self.first_astray);
        all.map(|(position, _)| *position).collect()
    }

    /// The most telling change. `correct` has the wanted calls, by position.
    pub fn best<'c>(&'c self, correct: &'c HashMap<usize, Invocation>) -> Option<Change<'c>> {
        let astray = || {
            let change = first_shown(&self.first_astray, correct)?;
            (change.before.depth == change.after.depth).then_some(change)
        };
        first_shown(self.changed.values(), correct).or_else(astray)
    }

    /// A change in a call that a new test could repeat, since its arguments were captured whole.
    pub fn repeatable<'c>(&'c self, correct: &'c HashMap<usize, Invocation>) -> Option<Change<'c>> {
        first_shown(self.repeatable.values(), correct)
    }
}

fn first_shown<'a>(
    candidates: impl IntoIterator<Item = &'a Candidate>,
    correct: &'a HashMap<usize, Invocation>,
) -> Option<Change<'a>> {
    let mut changes = candidates.into_iter().filter_map(|(at, after)| Some(Change { before: correct.get(at)?, after }));
    changes.find(|change| change.before.function == change.after.function && change.difference().is_some())
}

impl Change<'_> {
    /// Whether the call was given other values, rather than doing something else with the same.
    pub fn is_in_arguments(&self) -> bool {
        self.before.inputs != self.after.inputs
    }

    /// The first value that differs; `None` if none was captured.
    pub fn difference(&self) -> Option<Difference> {
        let function = &self.after.function;
        let (before, after) = (Frame::of(self.before), Frame::of(self.after));
        match (&self.before.exit, &self.after.exit) {
            _ if self.is_in_arguments() => first_of(&function.inputs, before.inputs, after.inputs),
            (Exit::Returned(_), Exit::Returned(_)) => first_of(&function.outputs, before.outputs, after.outputs),
            (Exit::Unseen, _) | (_, Exit::Unseen) | (Exit::Panicked, Exit::Panicked) => None,
            (_, after) => Some(Difference::Exit(*after == Exit::Panicked)),
        }
    }
}

fn first_of(parameters: &[Parameter], before: &[Value], after: &[Value]) -> Option<Difference> {
    parameters.iter().zip(before.iter().zip(after)).find_map(|(parameter, (before, after))| {
        let (steps, values) = narrow(String::new(), before, after)?;
        Some(Difference::Value(parameter.name.clone(), steps, values))
    })
}

/// The smallest part of the two values that differs, and the steps that lead to it.
fn narrow(steps: String, before: &Value, after: &Value) -> Option<(String, [Value; 2])> {
    let inside = |a: &[Value], b: &[Value], step: &dyn Fn(usize) -> String| {
        a.iter().zip(b).enumerate().find_map(|(index, (a, b))| narrow(steps.clone() + &step(index), a, b))
    };
    match (before, after) {
        _ if before == after => None,
        (Value::Opaque, _) | (_, Value::Opaque) => None,
        // Of one of them only the length was recorded.
        (Value::Text { len, start: a }, Value::Text { len: other, start: b })
            if len == other && (a.is_empty() || b.is_empty()) =>
        {
            None
        }
        (Value::Tuple(a), Value::Tuple(b)) => inside(a, b, &|index| format!(".{index}")),
        (Value::Data(shape, a), Value::Data(other, b)) if shape == other => match &*shape.variant {
            "" => inside(a, b, &|index| format!(".{}", shape.fields[index])),
            "Some" | "Ok" => inside(a, b, &|_| ".unwrap()".into()),
            _ => Some((steps, [before.clone(), after.clone()])),
        },
        (Value::Collection { len, items: a, .. }, Value::Collection { len: other, items: b, .. }) if len == other => {
            inside(a, b, &|index| format!("[{index}]"))
        }
        (Value::Collection { len, .. }, Value::Collection { len: other, .. }) => {
            Some((steps + ".len()", [len, other].map(|&len| Value::Int(IntKind::Usize, len.into()))))
        }
        _ => Some((steps, [before.clone(), after.clone()])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{call, data, int, list, option};

    fn f(name: &str, depth: u32, x: Value, result: i64) -> Invocation {
        let pair = data("Pair", "", &[("a", int(0)), ("b", int(result))]);
        Invocation { depth, ..call(name, &[("x", x)], &[("result", pair)]) }
    }

    /// The best change and the best repeatable one, in words; empty if there is none.
    fn changes(correct: &[&[Invocation]], mutated: &[Invocation]) -> [String; 2] {
        let mut usual = Usual::default();
        correct.iter().enumerate().for_each(|(run, calls)| calls.iter().for_each(|call| usual.add(run, call)));
        let mut comparison = Comparison::new(&usual);
        mutated.iter().for_each(|call| comparison.add(call));
        let wanted = comparison.wants().into_iter().map(|at| (at, correct.concat()[at].clone())).collect();
        let words = |change: Change| {
            let function = &change.after.function.name;
            match change.difference().unwrap() {
                Difference::Value(root, steps, [before, after]) => {
                    format!("{function}: {root}{steps} {before} -> {after}")
                }
                Difference::Exit(panics) => format!("{function}: now panics is {panics}"),
            }
        };
        [comparison.best(&wanted), comparison.repeatable(&wanted)].map(|change| change.map(words).unwrap_or_default())
    }

    #[test]
    fn the_outermost_changed_call_is_chosen_and_its_field_named() {
        let run = |shift| {
            let inner = (0..20).map(|x| f("inner", 1, int(x), x + shift));
            Vec::from_iter(inner.chain([f("outer", 0, Value::Opaque, 3 + shift)]))
        };
        assert_eq!(changes(&[&run(0)], &run(5)), ["outer: result.b 3 -> 8", "inner: result.b 0 -> 5"]);
        assert_eq!(changes(&[&run(0)], &run(0)), ["", ""]);
    }

    #[test]
    fn other_arguments_count_only_in_a_test_that_never_varies() {
        let run = |x| [f("g", 0, int(0), 0), f("g", 0, int(x), 2), f("g", 0, int(x + 1), 2)];
        assert_eq!(changes(&[&run(1)], &run(7)), ["g: x 1 -> 7", ""]);
        assert_eq!(changes(&[&run(1), &run(1)], &run(7)), ["", ""]);
        for other in [f("h", 0, int(7), 2), f("g", 1, int(7), 2)] {
            assert_eq!(changes(&[&[f("g", 0, int(1), 2)]], &[other]), ["", ""]);
        }
    }

    #[test]
    fn opaque_arguments_are_not_taken_to_be_equal_inside_a_test_that_varies() {
        let eq = |depth, result| [f("eq", depth, Value::Opaque, result)];
        assert_eq!(changes(&[&eq(1, 1), &eq(1, 1)], &eq(1, 0))[0], "");
        assert_eq!(changes(&[&eq(0, 1), &eq(0, 1)], &eq(0, 0))[0], "eq: result.b 1 -> 0");
        assert_eq!(changes(&[&eq(1, 1)], &eq(1, 0))[0], "eq: result.b 1 -> 0");
    }

    #[test]
    fn a_result_that_varies_or_a_call_that_no_correct_run_made_is_no_change() {
        let now = |result| f("now", 0, int(0), result);
        assert_eq!(changes(&[&[now(1)], &[now(2)]], &[now(3)]), ["", ""]);
        assert_eq!(changes(&[&[now(1)], &[now(1)]], &[now(1), now(3)]), ["", ""]);
        assert_eq!(changes(&[&[now(1), now(1)]], &[now(1), now(3)])[1], "now: result.b 1 -> 3");
    }

    #[test]
    fn the_smallest_part_that_differs_is_named() {
        let returning = |value| [call("f", &[], &[("result", value)])];
        let differ = |before, after| changes(&[&returning(before)], &returning(after))[0].clone();
        let pair = |second| Value::Tuple([Value::Opaque, second].into());
        assert_eq!(differ(pair(list([1, 2])), pair(list([1, 3]))), "f: result.1[1] 2 -> 3");
        assert_eq!(differ(list([1, 2]), list([7])), "f: result.len() 2 -> 1");
        assert_eq!(differ(option(Some(int(1))), option(Some(int(2)))), "f: result.unwrap() 1 -> 2");
        assert_eq!(differ(option(Some(int(1))), option(None)), "f: result Some(1) -> None");
        let error = |code| data("Result", "Err", &[("0", int(code))]);
        assert_eq!(differ(error(1), error(2)), "f: result Err(1) -> Err(2)");
        assert_eq!(differ(int(1), Value::Opaque), "");

        let ending = |exit| [Invocation { exit, ..call("f", &[], &[("result", int(1))]) }];
        assert_eq!(changes(&[&ending(Exit::Panicked)], &returning(int(1)))[0], "f: now panics is false");
        assert_eq!(changes(&[&returning(int(1))], &ending(Exit::Unseen))[0], "");
    }
}
