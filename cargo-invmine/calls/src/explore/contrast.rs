//! Compares two runs of one sequence, by what a caller could see of them.

use crate::model::{Api, Sequence, View};
use invmine_model::Gave;
use invmine_runtime::driver::{show, wire::Answer, wire::Ending};

/// Nobody would read a longer expected value.
const LONGEST_VALUE: usize = 1_000;
const MOST_ITEMS: usize = 32;

/// Lossy text hides what it stands for, and `usize::MAX` depends on the machine.
const UNPINNED: [&str; 2] = ["\u{fffd}", "18446744073709551615"];

/// The first step at which two runs part.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Parting {
    pub step: usize,
    pub sign: Sign,
}

/// How a test would show a mutant, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    Value,
    Panic,
    /// A crash or a timeout.
    Weak,
    /// It shows only between two revisions, and in nothing that a test could assert.
    Untestable,
}

/// Whether a test could repeat all of it.
pub fn is_sound(answer: &Answer) -> bool {
    answer.ending == Ending::Finished && answer.looked_outside.is_none()
}

pub fn is_whole(answer: &Answer) -> bool {
    is_sound(answer) && !answer.seen.contains(&Answer::SKIPPED)
}

/// A float as a test pins it, and how far a result may be from that.
pub fn pinned_float(text: &str, digits: i32) -> Option<(f64, f64)> {
    let value: f64 = text.parse().ok()?;
    let exponent = if value.is_normal() { value.abs().log10().floor() as i32 + 1 } else { 0 };
    let rounded = format!("{value:.*e}", digits as usize - 1).parse().ok()?;
    Some((rounded, format!("1e{}", exponent - digits).parse().ok()?))
}

/// The view of what lies inside the marks, and the text after them.
pub fn innermost<'v, 't>(view: &'v View, text: &'t str) -> (&'v View, &'t str) {
    match (view, text.split_at_checked(1)) {
        (View::Through(_, inner), _) => innermost(inner, text),
        (View::Option(inner), Some(("S", rest))) => innermost(inner, rest),
        (View::Result { views, .. }, Some((mark, rest))) => innermost(&views[usize::from(mark == "E")], rest),
        _ => (view, text),
    }
}

fn can_pin(text: &str) -> bool {
    let has_many_items = !text.ends_with('"') && text.matches(", ").count() > MOST_ITEMS;
    let is_stable = !UNPINNED.iter().any(|it| text.contains(it)) && !text.contains(show::WIDE) && !text.ends_with('_');
    text.chars().count() <= LONGEST_VALUE && !has_many_items && is_stable
}

/// Whether an assertion of the first text would fail on the second.
fn is_told_apart(view: &View, before: &str, after: &str) -> bool {
    match (innermost(view, before), innermost(view, after)) {
        ((View::Float(digits), before), (View::Float(_), after)) if before != after => {
            let (Some((pinned, tolerance)), Ok(after)) = (pinned_float(before, *digits), after.parse::<f64>()) else {
                return false;
            };
            (pinned - after).abs() > 2.0 * tolerance || pinned.is_nan() != after.is_nan()
        }
        _ => before != after && can_pin(before),
    }
}

/// `before` must be sound. With no texts, hashes are compared.
/// `Debug` shows private state, so it counts only for a mutant that `is_in_format`.
pub fn parting(api: &Api, sequence: &Sequence, [before, after]: [&Answer; 2], is_in_format: bool) -> Option<Parting> {
    let differs = |&step: &usize| match before.texts.get(step).zip(after.texts.get(step)) {
        _ if before.seen[step] == Answer::SKIPPED => false,
        _ if api.calls[sequence.0[step].call].is_debug() && !is_in_format => false,
        Some((before, after)) => is_told_apart(&api.calls[sequence.0[step].call].view, before, after),
        None => before.seen[step] != after.seen[step],
    };
    let (shared, last) = (before.seen.len().min(after.seen.len()), before.seen.len().checked_sub(1)?);
    match ((0..shared).find(differs), after.ending) {
        (Some(step), _) => Some(Parting { step, sign: Sign::Value }),
        (None, Ending::Finished | Ending::Refused | Ending::Stalled | Ending::Waited) => None,
        _ if before.texts.get(shared.min(last)).is_some_and(|text| !can_pin(text)) => None,
        (None, Ending::Panicked) => Some(Parting { step: shared.min(last), sign: Sign::Panic }),
        (None, Ending::OutOfSteps) => Some(Parting { step: shared.min(last), sign: Sign::Weak }),
        (None, Ending::Crashed | Ending::OutOfMemory) => Some(Parting { step: last, sign: Sign::Weak }),
    }
}

/// The first step that gave another value, even if no test could pin it.
pub fn first_other_value(
    api: &Api,
    sequence: &Sequence,
    [before, after]: [&Answer; 2],
    is_in_format: bool,
) -> Option<usize> {
    let differs = |&step: &usize| {
        let call = &api.calls[sequence.0[step].call];
        let is_float =
            before.texts.get(step).is_some_and(|text| matches!(innermost(&call.view, text).0, View::Float(_)));
        before.seen[step] != Answer::SKIPPED
            && before.seen[step] != after.seen[step]
            && !is_float
            && (is_in_format || !call.is_debug())
    };
    (0..before.seen.len().min(after.seen.len())).find(differs)
}

pub fn value(view: &View, text: &str) -> String {
    match (view, text.split_at_checked(1)) {
        (View::Nothing, _) => "_".into(),
        (View::Float(digits), _) => pinned_float(text, *digits).map_or(text.into(), |(value, _)| format!("{value:?}")),
        (View::Through(_, inner), _) => value(inner, text),
        (View::Option(inner), Some(("S", rest))) => format!("Some({})", value(inner, rest)),
        (View::Option(_), _) => "None".into(),
        (View::Result { views, .. }, Some(("O", rest))) => format!("Ok({})", value(&views[0], rest)),
        (View::Result { views, .. }, Some((_, rest))) => format!("Err({})", value(&views[1], rest)),
        _ => text.into(),
    }
}

/// What a step gave, from a detailed answer.
pub fn gave(api: &Api, sequence: &Sequence, answer: &Answer, step: usize, is_at_end: bool) -> Gave {
    match (answer.texts.get(step).filter(|_| step < answer.seen.len() && !is_at_end), answer.ending) {
        (Some(_), _) if api.calls[sequence.0[step].call].view == View::Nothing => Gave::Return,
        (Some(text), _) => Gave::Value(value(&api.calls[sequence.0[step].call].view, text)),
        (None, Ending::Panicked) => Gave::Panic(answer.panic.as_ref().map(|it| it.message.clone()).unwrap_or_default()),
        (None, Ending::OutOfSteps | Ending::Stalled | Ending::Waited | Ending::OutOfMemory) => Gave::Hang,
        (None, Ending::Refused) => Gave::Refused,
        (None, _) => Gave::Crash,
    }
}
