//! Follows the value that a failing assertion saw back through the traced calls.

use super::output::Printed;
use invmine_runtime::trace::{Exit, Invocation, Value};
use std::collections::BTreeSet;

/// Nearly any call may give one of these by chance.
const COMMON: [&str; 8] = ["", "0", "1", "true", "false", "()", "None", "[]"];

#[derive(Default)]
pub struct Flow {
    /// The test's last call that has to do with the failure.
    pub last: Option<usize>,
    /// The wrong part of the value, and the calls that handed it up, from the test's own to the one that first gave it.
    pub wrong: Option<(String, Vec<usize>)>,
    /// The calls that gave nothing to the failure: the test's own, with all inside them.
    pub idle: BTreeSet<usize>,
}

/// The text of a value and of each of its parts.
fn add_parts(value: &Value, parts: &mut BTreeSet<String>) {
    parts.insert(value.to_string());
    if let Value::Collection { items: inner, .. } | Value::Tuple(inner) | Value::Data(_, inner) = value {
        inner.iter().for_each(|part| add_parts(part, parts));
    }
}

fn parts(values: &[Value]) -> BTreeSet<String> {
    let mut parts = BTreeSet::new();
    values.iter().for_each(|value| add_parts(value, &mut parts));
    parts
}

fn outputs(call: &Invocation) -> &[Value] {
    if let Exit::Returned(values) = &call.exit { values } else { &[] }
}

/// What the call gave and was not given.
fn made(call: &Invocation) -> BTreeSet<String> {
    &parts(outputs(call)) - &parts(&call.inputs)
}

/// Each side as a whole, and then the first word in which they differ.
fn candidates([left, right]: [&str; 2]) -> Vec<String> {
    let words = |side| Vec::from_iter(str::split(side, [' ', ',', '(', ')', '[', ']', '{', '}']).map(String::from));
    let differing = words(left).into_iter().zip(words(right)).find(|(a, b)| a != b);
    differing.into_iter().flat_map(|(a, b)| [a, b]).chain([left.into(), right.into()]).collect()
}

/// The calls directly inside one, or with `None` those of the test; the last first. `calls` are in the order of their ends.
fn inside(calls: &[Invocation], outer: Option<usize>) -> impl Iterator<Item = usize> {
    let (end, depth) = outer.map_or((calls.len(), 0), |at| (at, calls[at].depth + 1));
    (0..end).rev().take_while(move |&at| calls[at].depth >= depth).filter(move |&at| calls[at].depth == depth)
}

pub fn follow(calls: &[Invocation], printed: &Printed) -> Flow {
    let own = Vec::from_iter(inside(calls, None).filter(|&at| !calls[at].function.name.ends_with("::drop")));
    let chain = |part: &String| {
        let maker = |outer| inside(calls, outer).find(|&at| made(&calls[at]).contains(part));
        Some(Vec::from_iter(std::iter::successors(maker(None), |&at| maker(Some(at))))).filter(|all| !all.is_empty())
    };
    let mut wrong = printed.sides().into_iter().flat_map(candidates).filter_map(|part| Some((chain(&part)?, part)));
    let wrong = wrong.next().map(|(chain, part)| (part, chain));
    let panicked = own.first().copied().filter(|&at| calls[at].exit == Exit::Panicked);
    let Some(end) = panicked.or(wrong.as_ref().map(|(_, chain)| chain[0])) else {
        return Flow { last: own.first().copied(), ..Flow::default() };
    };

    let (mut used, mut idle) = (BTreeSet::<String>::new(), BTreeSet::new());
    for &at in &own {
        let call = &calls[at];
        let is_seen =
            matches!(call.exit, Exit::Returned(_)) && call.inputs.iter().chain(outputs(call)).all(Value::is_whole);
        let gives = |part: &String| used.contains(part) && !COMMON.contains(&&**part);
        let is_compared = |part: &String| printed.sides().is_some_and(|sides| sides.contains(&&**part));
        if at >= end || !is_seen || parts(outputs(call)).iter().any(|part| gives(part) || is_compared(part)) {
            used.extend(parts(&call.inputs));
        } else {
            idle.extend((0..at).rev().take_while(|&inner| calls[inner].depth > 0).chain([at]));
        }
    }
    Flow { last: Some(end), wrong: wrong.filter(|_| panicked.is_none()), idle }
}
