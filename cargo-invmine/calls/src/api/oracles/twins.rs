//! Two ways to one answer: `get` and `get_mut`, or the form for texts and that for bytes.

use super::Functions;
use super::draft::{Draft, alike_in_debug, applied, applied_on, collected};
use crate::model::{Call, Code, Hole, Law, Passing, Standing};

pub fn laws(functions: &Functions) -> Vec<Call> {
    let mut laws = Vec::new();
    for plain in functions.pure() {
        for twin in functions.calls.iter().filter(|twin| twin.owner == plain.owner && twin.name != plain.name) {
            laws.extend(mutable(functions, plain, twin));
            laws.extend(for_bytes(plain, twin));
        }
    }
    laws
}

fn without<'a>(name: &'a str, words: &[&str]) -> Vec<&'a str> {
    name.split('_').filter(|word| !words.contains(word)).collect()
}

fn mutable(functions: &Functions, plain: &Call, twin: &Call) -> Option<Call> {
    let object = plain.receiver()?.object;
    let is_twin = without(&twin.name, &["mut"]) == without(&plain.name, &[]) && twin.changes_receiver();
    // An address, or a guard, tells nothing of what it leads to.
    let is_data = !plain.name.contains("ptr") && (plain.view.shows_a_value() || functions.iterator_of(plain).is_some());
    (is_twin && is_data && twin.receiver()?.object == object && twin.holes[1..] == plain.holes[1..]).then_some(())?;
    let mut draft = Draft::about(&[twin, plain]);
    let receiver = draft.variable(object, Passing::Exclusive);
    let arguments = draft.arguments(&plain.holes[1..]);
    let result = |call: &Call| {
        let result = applied_on(call, &receiver, &arguments);
        if functions.iterator_of(plain).is_some() { collected(&result) } else { result }
    };
    let condition = alike_in_debug(&result(twin), &result(plain));
    Some(draft.finish(Law::Agree([twin.title(), plain.title()]), Standing::Expected, condition))
}

/// Errors may be worded for their own kind of input, so only values are compared.
fn for_bytes(plain: &Call, twin: &Call) -> Option<Call> {
    let as_bytes = |hole: &Hole| if *hole == Hole::Text { Hole::Bytes } else { *hole };
    let is_twin = without(&twin.name, &["bytes", "slice", "ascii"]) == without(&plain.name, &["str", "string"]);
    (is_twin && plain.holes.contains(&Hole::Text) && plain.holes.iter().map(as_bytes).eq(twin.holes.clone()))
        .then_some(())?;
    let mut draft = Draft::about(&[twin, plain]);
    let texts = draft.arguments(&plain.holes);
    let converted =
        |(hole, text): (&Hole, &Code)| if *hole == Hole::Text { text.then(".as_bytes()") } else { text.clone() };
    let bytes = Vec::from_iter(plain.holes.iter().zip(&texts).map(converted));
    let value = |call: &Call, arguments: &[Code]| {
        let result = applied(call, arguments);
        let result = if call.gives_result() { result.then(".ok()") } else { result };
        match call.yields {
            Some((Hole::Text, false)) => result.then(".as_bytes().to_vec()"),
            Some((Hole::Text, true)) => result.then(".map(|text| text.as_bytes().to_vec())"),
            _ => result,
        }
    };
    let condition = value(twin, &bytes).binary(" == ", value(plain, &texts));
    Some(draft.finish(Law::Agree([twin.title(), plain.title()]), Standing::Expected, condition))
}
