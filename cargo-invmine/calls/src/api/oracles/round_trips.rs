//! One function undoes another: parse what was printed, decode what was encoded, apply what was diffed.

use super::draft::{Draft, applied};
use super::{Functions, bare, shared};
use crate::code;
use crate::model::{Call, Code, Form, Hole, Law, Passed, Passing, Standing};

/// Two names promise a round trip if they start so, and go on alike.
#[rustfmt::skip]
const OPPOSITES: [[&str; 2]; 11] = [
    ["to_", "from_"], ["as_", "from_"], ["into_", "from_"], ["en", "de"], ["", "de"], ["", "un"], ["format", "parse"],
    ["display", "from_str"], ["display", "parse"], ["to_string", "from_str"], ["to_string", "parse"],
];

pub fn laws(functions: &Functions) -> Vec<Call> {
    let mut laws = Vec::new();
    for forth in functions.pure().filter(|call| call.name != "clone") {
        laws.extend(idempotent(forth));
        for back in &functions.calls {
            if functions.are_reusable(&back.holes) {
                laws.extend(undoing(forth, back));
                laws.extend(reparsing(forth, back));
            }
            laws.extend(patching(forth, back));
        }
    }
    laws.sort_by_key(|call| call.law.as_ref().map(|(_, standing)| *standing));
    laws
}

fn is_promised(forth: &Call, back: &Call) -> bool {
    let fits = |[first, second]: &[&str; 2]| {
        forth.name.strip_prefix(first).is_some_and(|rest| back.name.strip_prefix(second) == Some(rest))
    };
    OPPOSITES.iter().any(fits)
}

/// What it gives, as an argument for another call.
fn result(call: &Call) -> Option<Hole> {
    let made = call.makes.filter(|made| made.variant != Some("E")).map(|made| shared(made.object));
    made.or(call.yields.map(|(hole, _)| hole))
}

fn may_fail(call: &Call) -> bool {
    call.makes.map_or(call.yields.is_some_and(|(_, may_fail)| may_fail), |made| made.variant.is_some())
}

/// Its value. A run that panics is not counted, so a law is never upheld by input that does not convert.
fn value_of(call: &Call, arguments: &[Code]) -> Code {
    let result = applied(call, arguments);
    if may_fail(call) { result.then(".unwrap()") } else { result }
}

/// Another call's result, which may own its text, as the last argument of this one.
fn lent(call: &Call, value: &Code) -> Code {
    let last = Code::Argument(call.holes.len() - 1);
    let is_receiver = |node: &&Code| node.form() == Some(Form::Suffixed) && node.parts()[0] == last;
    let is_text = matches!(call.holes.last(), Some(Hole::Text | Hole::Bytes));
    if is_text && !call.code.nodes().iter().any(is_receiver) { value.prefixed("&") } else { value.clone() }
}

/// That a call gives the value that an argument has.
fn gives(call: &Call, arguments: &[Code], hole: Hole, wanted: &Code) -> Code {
    let result = applied(call, arguments);
    if !may_fail(call) {
        return result.binary(" == ", wanted);
    }
    let option = if call.gives_option { result } else { result.then(".ok()") };
    match hole {
        Hole::Text => option.then(".as_deref()").binary(" == ", code!["Some(", wanted, ")"]),
        Hole::Bytes => option.then(".as_deref()").binary(" == ", code!["Some(&", wanted.then("[..]"), ")"]),
        _ => option.then(".as_ref()").binary(" == ", code!["Some(&", wanted, ")"]),
    }
}

fn idempotent(call: &Call) -> Option<Call> {
    let &[hole] = &call.holes[..] else { return None };
    (result(call)? == bare(hole) && !may_fail(call) && !matches!(hole, Hole::Scalar(_))).then_some(())?;
    let mut draft = Draft::about(&[call]);
    let argument = draft.argument(hole);
    let once = draft.bind("once", applied(call, &[argument]));
    let condition = applied(call, &[lent(call, &once)]).binary(" == ", once);
    Some(draft.finish(Law::Idempotent(call.title()), Standing::Plausible, condition))
}

/// Both may first take the same object, which holds their settings.
fn undoing(forth: &Call, back: &Call) -> Option<Call> {
    let (&from, settings) = forth.holes.split_last()?;
    let (&to, same_settings) = back.holes.split_last()?;
    let fits = settings == same_settings && result(forth)? == bare(to) && result(back)? == bare(from);
    let standing = match (bare(from), bare(to)) {
        _ if !fits || matches!(settings, [_, _, ..] | [Hole::Scalar(_)]) => return None,
        // An object may have been put together from parts that do not fit.
        (Hole::Object(_), _) if is_promised(forth, back) => Standing::Plausible,
        // A conversion within one type mostly tidies its input.
        (from, to) if from == to && back.name.starts_with("from_") => return None,
        // Two such functions may well give sizes, and not the data.
        (Hole::Scalar(from), Hole::Scalar(to)) if from == to && is_promised(forth, back) => Standing::Plausible,
        _ if is_promised(forth, back) => Standing::Expected,
        (from, to) if from == to || matches!(to, Hole::Scalar(_)) || !settings.is_empty() => return None,
        // Most texts do not parse, and a parser may rightly tidy those that do.
        (Hole::Object(_), _) if !may_fail(forth) => Standing::Plausible,
        _ => Standing::Incidental,
    };
    let mut draft = Draft::about(&[forth, back]);
    let mut arguments = draft.arguments(&forth.holes);
    let converted = draft.bind("converted", value_of(forth, &arguments));
    let original = arguments.pop()?;
    arguments.push(lent(back, &converted));
    let condition = gives(back, &arguments, from, &original);
    Some(draft.finish(Law::Undoes([forth.title(), back.title()]), standing, condition))
}

/// A value that the parser itself has made is surely valid.
fn reparsing(print: &Call, parse: &Call) -> Option<Call> {
    let (&[value @ Hole::Object(_)], &[text @ (Hole::Text | Hole::Bytes)]) = (&print.holes[..], &parse.holes[..])
    else {
        return None;
    };
    (is_promised(print, parse) && result(parse)? == bare(value) && result(print)? == text).then_some(())?;
    let mut draft = Draft::about(&[print, parse]);
    let argument = draft.argument(text);
    let parsed = draft.bind("parsed", value_of(parse, &[argument]));
    let printed = draft.bind("printed", value_of(print, std::slice::from_ref(&parsed)));
    let condition = gives(parse, &[lent(parse, &printed)], value, &parsed);
    Some(draft.finish(Law::Undoes([print.title(), parse.title()]), Standing::Expected, condition))
}

/// The second is given the old value and the difference. It gives the new one, or makes the old one that.
fn patching(diff: &Call, apply: &Call) -> Option<Call> {
    let (&[old, new], &[target, patch @ Hole::Object(_)]) = (&diff.holes[..], &apply.holes[..]) else { return None };
    let fits = bare(old) == bare(new) && bare(target) == bare(old) && bare(patch) != bare(old);
    (fits && result(diff)? == bare(patch)).then_some(())?;
    let mut draft = Draft::about(&[diff, apply]);
    let arguments = draft.arguments(&diff.holes);
    let difference = draft.bind("difference", value_of(diff, &arguments));
    let condition = if matches!(target, Hole::Object(Passed { by: Passing::Exclusive, .. })) {
        let patched = draft.bind("mut patched", arguments[0].then(".clone()"));
        draft.perform(applied(apply, &[patched.clone(), difference]));
        patched.binary(" == ", &arguments[1])
    } else {
        (result(apply)? == bare(new)).then_some(())?;
        gives(apply, &[arguments[0].clone(), difference], new, &arguments[1])
    };
    Some(draft.finish(Law::Applies([diff.title(), apply.title()]), Standing::Expected, condition))
}
