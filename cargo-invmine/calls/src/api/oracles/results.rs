//! Invariants of a result that nearly always hold, and may break at a boundary.

use super::Functions;
use super::draft::{Draft, applied};
use crate::model::{Call, Code, Form, Hole, Law, Passing, Scalar, Standing, View};

pub fn laws(functions: &Functions) -> Vec<Call> {
    let is_usable = |call: &&&Call| functions.are_reusable(&call.holes[usize::from(call.changes_receiver())..]);
    functions.calls.iter().filter(is_usable).flat_map(|call| [in_range(call), is_number(call)]).flatten().collect()
}

fn draft(call: &Call) -> (Draft, Code) {
    let mut draft = Draft::about(&[call]);
    let mut arguments = Vec::new();
    if let Some(receiver) = call.receiver().filter(|_| call.changes_receiver()) {
        arguments.push(draft.variable(receiver.object, Passing::Exclusive));
    }
    arguments.extend(draft.arguments(&call.holes[arguments.len()..]));
    let result = draft.bind("result", applied(call, &arguments));
    (draft, result)
}

/// A function that is given a range of numbers gives one of them.
fn in_range(call: &Call) -> Option<Call> {
    let range = call.code.parts().iter().find(|part| matches!(part.form(), Some(Form::Binary(".." | "..="))))?;
    let (Hole::Scalar(Scalar::Integer(given)), false) = call.yields? else { return None };
    // An index or a length is no member of the range that it was taken from.
    (given.name != "usize").then_some(())?;
    let (draft, result) = draft(call);
    Some(draft.finish(Law::InRange(call.title()), Standing::Expected, range.method("contains", [result.prefixed("&")])))
}

/// A function of no float gives one that is a number. It mostly fails by dividing zero by zero.
fn is_number(call: &Call) -> Option<Call> {
    let is_exact = |hole: &Hole| matches!(hole, Hole::Text | Hole::Bytes | Hole::Scalar(Scalar::Integer(_)));
    let takes_a_pair = call.holes.len() > 1 && call.holes.iter().all(is_exact);
    (takes_a_pair && matches!(call.view, View::Float(_))).then_some(())?;
    let (draft, result) = draft(call);
    Some(draft.finish(Law::IsNumber(call.title()), Standing::Plausible, result.then(".is_nan()").prefixed("!")))
}
