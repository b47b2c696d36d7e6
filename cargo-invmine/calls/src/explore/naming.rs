//! Names a test for the behaviour that it shows.

use crate::model::{Api, Argument, Call, Example, Hole, Law, Role, Scalar, Sequence, View, last_name, text_of};
use invmine_runtime::driver::wire::{Answer, Ending};
use regex::Regex;
use std::sync::LazyLock;

const LONG_TEXT: usize = 40;
const LARGE_NUMBER: u128 = 10_000;

pub fn snake_case(name: &str) -> String {
    let (mut text, mut was_lower) = (String::new(), false);
    for character in name.trim_start_matches("r#").chars() {
        text.extend((character.is_uppercase() && was_lower).then_some('_'));
        text.extend(character.to_lowercase());
        was_lower = character.is_lowercase() || character.is_numeric();
    }
    text.replace(|it: char| !it.is_alphanumeric(), "_").trim_matches('_').into()
}

fn verb(call: &Call) -> String {
    snake_case(match &*call.name {
        "from_str" => "parse",
        "" => "output",
        name => name,
    })
}

fn subject(call: &Call) -> String {
    let (owner, verb) = (snake_case(&call.owner), verb(call));
    if owner.is_empty() || verb.starts_with(&owner) { verb } else { format!("{owner}_{verb}") }
}

/// A result that a word or two can say.
fn outcome(text: &str) -> Option<String> {
    static VARIANT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^S?\w+::[\w:]*?[A-Z]\w*::([A-Z]\w*)").expect("a valid pattern"));
    let word = match text {
        "N" | "None" => "none".into(),
        "0" => "zero".into(),
        "true" | "false" => text.into(),
        "\"\"" | "[]" => "empty".into(),
        _ => snake_case(&VARIANT.captures(text)?[1]),
    };
    Some(format!("can_be_{word}"))
}

/// The most striking thing about the arguments.
fn detail(api: &Api, sequence: &Sequence) -> &'static str {
    let (mut texts, mut numbers) = (Vec::new(), Vec::new());
    for step in &sequence.0 {
        for pair in api.calls[step.call].holes.iter().zip(&step.arguments) {
            match pair {
                (Hole::Text, Argument::Sequence(symbols)) => texts.push(text_of(symbols)),
                // Line breaks and the like say nothing of binary data.
                (Hole::Bytes, Argument::Sequence(bytes)) => texts.push("ab".repeat(bytes.len().div_ceil(2))),
                (Hole::Scalar(Scalar::Integer(_)), Argument::Scalar(value)) => numbers.push(*value),
                _ => {}
            }
        }
    }
    let any = |test: &dyn Fn(&str) -> bool| texts.iter().any(|text| test(text));
    let traits = [
        // Shrinking empties each text that does not matter.
        (!texts.is_empty() && texts.iter().all(String::is_empty), "empty_input"),
        (any(&|text| !text.is_ascii()), "non_ascii_text"),
        (any(&|text| text.contains('\n')), "line_breaks"),
        (any(&|text| text.trim() != text), "surrounding_space"),
        (texts.len() == 2 && texts[0] == texts[1], "equal_inputs"),
        (any(&|text| text.len() > LONG_TEXT), "long_input"),
        (!texts.is_empty() && texts.iter().all(|text| text.chars().count() == 1), "a_single_character"),
        (numbers.iter().any(|it| *it < 0), "a_negative_number"),
        (numbers.iter().any(|it| it.unsigned_abs() >= LARGE_NUMBER), "a_large_number"),
        (numbers == [0], "zero"),
    ];
    traits.into_iter().find(|(holds, _)| *holds).map_or("", |(_, name)| name)
}

fn about(call: &Call, topic: String, detail: &str, any_detail: &'static str) -> Example {
    Example {
        function: call.title(),
        file: call.file.clone(),
        topic,
        detail: detail.into(),
        any_detail,
        ..Example::default()
    }
}

/// `hosts` are the functions that hold its mutants, and `asserted` are the steps that it looks at.
pub fn of_behaviour(api: &Api, sequence: &Sequence, answer: &Answer, hosts: &[&str], asserted: &[usize]) -> Example {
    let calls = Vec::from_iter(sequence.0.iter().map(|step| &api.calls[step.call]));
    let (last, earlier) = (calls[calls.len() - 1], 0..calls.len() - 1);
    let changes = |at: &usize| {
        let call = calls[*at];
        call.role == Role::Function && (call.changes_receiver() || call.makes.is_some_and(|made| made.is_successor))
    };
    let is_host = |call: &Call| hosts.contains(&&*call.title());
    let mut causes = Vec::from_iter(earlier.clone().filter(changes).filter(|&at| is_host(calls[at])));
    causes.extend(earlier.rev().find(changes).filter(|_| causes.is_empty() && !is_host(last)));
    causes.dedup_by_key(|at| &calls[*at].name);
    causes.truncate(2);
    if let Some(&at) = causes.last() {
        let look = asserted.iter().find(|&&step| step > at).map_or(last, |&step| calls[step]);
        let names = Vec::from_iter(causes.iter().map(|&at| verb(calls[at]))).join("_and_");
        let topic = if verb(look) == names {
            format!("{names}_when_repeated")
        } else {
            format!("{}_after_{names}", verb(look))
        };
        // A crate's main type goes without saying, and what it hands out does not.
        let is_handed_out = !look.owner.is_empty()
            && look.owner == calls[at].owner
            && calls.iter().any(|it| it.makes.is_some() && !it.owner.is_empty() && it.owner != look.owner);
        return about(
            calls[causes[0]],
            if is_handed_out { format!("{}_{topic}", snake_case(&look.owner)) } else { topic },
            "",
            "",
        );
    }
    // A part of a test is named for the function that it exposes, since its test's own case may be gone.
    let (owner, name) = hosts.first().map_or(("", &*last.name), |host| host.rsplit_once("::").unwrap_or(("", host)));
    let host = &Call { owner: owner.into(), name: name.into(), file: last.file.clone(), ..Call::default() };
    let call = calls.iter().copied().rfind(|call| call.role == Role::Function).unwrap_or(if last.is_excerpt {
        host
    } else {
        last
    });
    let (text, detail) = (answer.texts.last().map_or("", String::as_str), detail(api, sequence));
    let is_format = call.format.is_some();
    let is_for_display = hosts.iter().all(|host| host.ends_with("::fmt")) && !is_format;
    if let Some(owner) = hosts.first().and_then(|host| host.strip_suffix("::fmt")).filter(|_| is_for_display) {
        return about(call, format!("{}_display_output", snake_case(owner)), "", "");
    }
    let named = |outcome: &str, detail: &str, any_detail| {
        about(call, format!("{}_{outcome}", subject(call)), detail, any_detail)
    };
    let is_result = matches!(last.view, View::Result { .. }) || text.starts_with("Ok(") || text.starts_with("Err(");
    let has_input = calls.iter().any(|call| call.holes.iter().any(|hole| !matches!(hole, Hole::Object(_))));
    match outcome(text) {
        _ if call.format.as_ref().is_some_and(|flags| !["", "?"].contains(&&**flags)) => {
            named("follows_the_format", "", "")
        }
        _ if is_format => named("output", "", ""),
        _ if is_result && text.starts_with('E') => named("rejects", detail, "invalid_input"),
        _ if is_result => named("accepts", detail, "valid_input"),
        outcome if !has_input => {
            let maker = calls.first().filter(|it| !it.name.is_empty() && it.name != call.name);
            about(
                call,
                subject(call),
                &outcome.or(maker.map(|it| format!("after_{}", verb(it)))).unwrap_or_default(),
                "results",
            )
        }
        outcome => {
            let detail = if detail.is_empty() {
                outcome.unwrap_or("handles_ordinary_input".into())
            } else {
                format!("handles_{detail}")
            };
            about(call, subject(call), &detail, "handles_edge_cases")
        }
    }
}

/// For the options that it gives.
pub fn of_command_line(api: &Api, sequence: &Sequence, answer: &Answer) -> Example {
    let calls = sequence
        .0
        .iter()
        .map(|step| &api.calls[step.call])
        .filter(|call| call.words.first().is_some_and(|word| word.to_string().starts_with(&call.name)));
    let mut options =
        Vec::from_iter(calls.map(|call| snake_case(&call.name.replace('-', "_"))).filter(|it| !it.is_empty()));
    options.sort();
    options.dedup();
    let (program, named) = (snake_case(&api.name.replace('-', "_")), options[..options.len().min(3)].join("_and_"));
    let topic = match (answer.ending, answer.texts.last().is_some_and(|text| text.starts_with('O')), &*named) {
        (Ending::Finished, true, "") => "output_with_no_options".into(),
        (Ending::Finished, true, _) => format!("output_with_{named}"),
        (Ending::Finished, false, "") => "rejects_invalid_input".into(),
        (Ending::Finished, false, _) => format!("fails_with_{named}"),
        _ => format!("{program}_does_not_panic"),
    };
    let start = &api.calls[sequence.0[0].call];
    Example { function: api.name.clone(), conditions: start.conditions.clone(), ..about(start, topic, "", "") }
}

/// The example, named for a law of this call.
pub fn of_law(call: &Call, law: &Law, example: Example) -> Example {
    let name = |title: &str| snake_case(last_name(title)).replace("display", "to_string");
    let predicate = match law {
        Law::Undoes([_, back]) | Law::Applies([_, back]) => format!("is_undone_by_{}", name(back)),
        Law::Idempotent(_) => "is_idempotent".into(),
        Law::Symmetric(_) => "is_symmetric".into(),
        Law::Antisymmetric(_) => "is_antisymmetric".into(),
        Law::Transitive(_) => "is_transitive".into(),
        Law::Reflexive(_) => "is_constant_on_equal_arguments".into(),
        Law::CloneEquals(_) => "equals_its_source".into(),
        Law::CloneLooksAlike([_, look]) => format!("keeps_{}", name(look)),
        Law::Agree([_, other]) | Law::SomeIf([_, other], _) | Law::TellsApart([_, other]) => {
            format!("agrees_with_{}", name(other))
        }
        Law::Leaves([_, question], answer) | Law::Always(question, answer) => {
            format!("leaves_{}_{answer}", name(question))
        }
        Law::LikeStd(_, model) => format!("agrees_with_{}", name(model)),
        Law::InChunks(_) => "takes_input_in_chunks".into(),
        Law::InRange(_) => "stays_in_its_range".into(),
        Law::IsNumber(_) => "gives_a_number".into(),
        Law::Resets([_, used]) => format!("forgets_{}", name(used)),
        Law::Repeatable(_) => "changes_no_later_result".into(),
    };
    let topic = format!("{}_{predicate}", subject(call).replace("display", "to_string"));
    Example { topic, detail: String::new(), any_detail: "", ..example }
}

pub fn of_failure(api: &Api, sequence: &Sequence, answer: &Answer) -> Example {
    let call = &api.calls[sequence.0[sequence.0.len() - 1].call];
    let outcome = match answer.ending {
        Ending::Panicked => "does_not_panic",
        Ending::OutOfSteps => "returns",
        _ => "does_not_crash",
    };
    let detail =
        Some(detail(api, sequence)).filter(|it| !it.is_empty()).map(|it| format!("on_{it}")).unwrap_or_default();
    about(call, format!("{}_{outcome}", subject(call)), &detail, "")
}

/// For a test of these examples, which have one topic.
pub fn test_name(examples: &[&Example]) -> String {
    let first = examples[0];
    let is_shared = !first.detail.is_empty() && examples.iter().all(|it| it.detail == first.detail);
    format!("{}_{}", first.topic, if is_shared { &first.detail } else { first.any_detail }).trim_end_matches('_').into()
}
