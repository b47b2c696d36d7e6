//! Finds the call that best shows how a mutant changed a test's values.

use crate::fingerprint;
use crate::invariant::Frame;
use invmine_runtime::trace::{Exit, Invocation, Parameter, Value};
use std::collections::HashMap;

/// One call without the mutant and with it.
pub struct Change<'a> {
    /// From a correct run.
    pub before: &'a Invocation,
    /// From a run with the mutant.
    pub after: &'a Invocation,
}

/// A value that differs, named as a Rust expression.
#[derive(Debug, PartialEq, Eq)]
pub struct Difference {
    /// Such as `self.len`.
    pub name: String,
    /// Its value without the mutant.
    pub before: String,
    /// Its value with the mutant.
    pub after: String,
}

fn key(call: &Invocation) -> u64 {
    fingerprint(&(call.function.line, &call.function.name, &call.inputs))
}

/// `correct` holds one run of a test that never varies, or several runs of one that does.
pub fn find<'a>(correct: &'a [Vec<Invocation>], mutated: &'a [Invocation]) -> Option<Change<'a>> {
    same_inputs_other_exit(correct, mutated, |_| true).or_else(|| {
        let [only] = correct else { return None };
        let (before, after) = only.iter().zip(mutated).find(|(before, after)| before != after)?;
        let change = Change { before, after };
        (before.function == after.function && before.depth == after.depth && change.difference().is_some())
            .then_some(change)
    })
}

/// A change in a call that a new test could repeat, since its arguments were captured whole.
pub fn find_repeatable<'a>(correct: &'a [Vec<Invocation>], mutated: &'a [Invocation]) -> Option<Change<'a>> {
    same_inputs_other_exit(correct, mutated, |call| call.inputs.iter().all(Value::is_whole))
}

/// Prefers the outermost such call, since a test can assert on that.
fn same_inputs_other_exit<'a>(
    correct: &'a [Vec<Invocation>],
    mutated: &'a [Invocation],
    is_wanted: fn(&Invocation) -> bool,
) -> Option<Change<'a>> {
    // Inputs that gave several exits hide some state, and prove nothing.
    let mut known: HashMap<u64, Option<(&Invocation, usize)>> = HashMap::new();
    for call in correct.iter().flatten() {
        let entry = known.entry(key(call)).or_insert(Some((call, 0)));
        *entry = entry.filter(|(first, _)| first.exit == call.exit).map(|(first, count)| (first, count + 1));
    }
    // In a test that varies, inner calls that look alike may differ in what was not captured.
    let is_comparable =
        |call: &&Invocation| correct.len() == 1 || call.depth == 0 || call.inputs.iter().all(Value::is_whole);
    let changes = mutated.iter().filter(|call| is_wanted(call)).filter(is_comparable).filter_map(|after| {
        let (before, count) = known.get_mut(&key(after))?.as_mut()?;
        *count = count.checked_sub(correct.len())?;
        Some(Change { before, after })
            .filter(|change| change.before.exit != after.exit && change.difference().is_some())
    });
    changes.min_by_key(|change| change.after.depth)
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
            (before, after) => {
                let [before, after] =
                    [before, after].map(|exit| if *exit == Exit::Panicked { "panic" } else { "return" }.into());
                Some(Difference { name: "the exit".into(), before, after })
            }
        }
    }
}

fn first_of(parameters: &[Parameter], before: &[Value], after: &[Value]) -> Option<Difference> {
    parameters.iter().zip(before.iter().zip(after)).find_map(|(parameter, (a, b))| narrow(parameter.name.clone(), a, b))
}

/// The smallest part of the two values that differs.
fn narrow(name: String, before: &Value, after: &Value) -> Option<Difference> {
    let inside = |a: &[Value], b: &[Value], label: &dyn Fn(usize) -> String| {
        a.iter().zip(b).enumerate().find_map(|(index, (a, b))| narrow(label(index), a, b))
    };
    match (before, after) {
        _ if before == after => None,
        (Value::Opaque, _) | (_, Value::Opaque) => None,
        (Value::Tuple(a), Value::Tuple(b)) => inside(a, b, &|index| format!("{name}.{index}")),
        (Value::Data(shape, a), Value::Data(other, b)) if shape == other && shape.variant.is_empty() => {
            inside(a, b, &|index| format!("{name}.{}", shape.fields[index]))
        }
        (Value::Data(shape, a), Value::Data(other, b))
            if shape == other && ["Some", "Ok"].contains(&shape.variant.as_str()) =>
        {
            inside(a, b, &|_| format!("{name}.unwrap()"))
        }
        (Value::Collection { len, items: a, .. }, Value::Collection { len: other, items: b, .. }) if len == other => {
            inside(a, b, &|index| format!("{name}[{index}]"))
        }
        (Value::Collection { len, .. }, Value::Collection { len: other, .. }) => {
            Some(Difference { name: format!("{name}.len()"), before: len.to_string(), after: other.to_string() })
        }
        _ => Some(Difference { name, before: before.to_string(), after: after.to_string() }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{call, data, int};

    fn f(name: &str, depth: u32, x: i64, result: i64) -> Invocation {
        Invocation {
            depth,
            ..call(name, &[("x", int(x))], &[("result", data("Pair", "", &[("a", int(0)), ("b", int(result))]))])
        }
    }

    #[test]
    fn the_outermost_changed_call_is_chosen_and_its_field_named() {
        let (correct, mutated) =
            ([vec![f("inner", 1, 1, 2), f("outer", 0, 1, 3)]], [f("inner", 1, 1, 5), f("outer", 0, 1, 6)]);
        let change = find(&correct, &mutated).unwrap();
        assert_eq!(change.after.function.name, "outer");
        assert_eq!(
            change.difference(),
            Some(Difference { name: "result.b".into(), before: "3".into(), after: "6".into() })
        );
    }

    #[test]
    fn other_arguments_count_only_in_a_test_that_never_varies() {
        let (run, mutated) = (vec![f("g", 0, 1, 2)], [f("g", 0, 7, 2)]);
        assert!(find(std::slice::from_ref(&run), &mutated).unwrap().is_in_arguments());
        assert!(find(&[run.clone(), run], &mutated).is_none());
    }

    #[test]
    fn opaque_arguments_are_not_taken_to_be_equal_in_a_test_that_varies() {
        let eq = |result| Invocation { depth: 1, ..call("eq", &[("x", Value::Opaque)], &[("result", int(result))]) };
        assert!(find(&[vec![eq(1)], vec![eq(1)]], &[eq(0)]).is_none());
        assert!(find(&[vec![eq(1)]], &[eq(0)]).is_some());
    }

    #[test]
    fn a_result_that_varies_between_correct_runs_is_no_change() {
        assert!(find(&[vec![f("now", 0, 0, 1)], vec![f("now", 0, 0, 2)]], &[f("now", 0, 0, 3)]).is_none());
    }
}
