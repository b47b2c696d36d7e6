//! Proposes laws on what a method does to its object, as a yes-or-no question such as `contains` shows it.

use crate::code;
use crate::model::{Api, Call, Code, Hole, Law, Passed, Passing, Role, Standing};
use std::collections::BTreeSet;

const MOST_LAWS: usize = 200;

fn receiver(call: &Call) -> Option<Passed> {
    let is_plain = call.role == Role::Function && !call.is_async && call.law.is_none();
    match call.holes.first() {
        Some(&Hole::Object(passed)) if is_plain && passed.is_bare && passed.by != Passing::Value => Some(passed),
        _ => None,
    }
}

/// It asks about the object, or about one literal in it.
fn is_question(call: &Call) -> bool {
    receiver(call).is_some_and(|it| it.by == Passing::Shared)
        && call.gives_bool
        && matches!(call.holes[1..], [] | [Hole::Scalar(_) | Hole::Text | Hole::Bytes])
}

/// Whether the question can be put with the method's own first arguments.
fn fits(question: &Call, method: &Call) -> bool {
    receiver(method).map(|it| it.object) == receiver(question).map(|it| it.object)
        && method.holes[1..].starts_with(&question.holes[1..])
        && method.holes[1..].iter().all(|hole| !matches!(hole, Hole::Object(_)))
}

fn law(law: Law, question: &Call, method: &Call, code: Code) -> Call {
    super::laws::law_call((law, Standing::Incidental), &[method, question], method.holes.clone(), code)
}

fn of_question(api: &Api, question: &Call) -> Vec<Call> {
    let mut laws = Vec::new();
    for answer in [true, false] {
        let asked = if answer { question.code.clone() } else { question.code.prefixed("!") };
        laws.push(law(Law::Always(question.title(), answer), question, question, asked.clone()));
        for method in api.calls.iter().filter(|method| fits(question, method)) {
            let names = [method.title(), question.title()];
            if method.changes_receiver() {
                let code = code!["{ let _ = ", &method.code, "; ", &asked, " }"];
                laws.push(law(Law::Leaves(names.clone(), answer), question, method, code));
            }
            if method.gives_option && (question.holes.len() > 1 || method.holes.len() == 1) {
                let code = asked.binary(" == ", method.code.then(".is_some()"));
                laws.push(law(Law::SomeIf(names, answer), question, method, code));
            }
        }
    }
    laws
}

/// A generic type gets them for its first instance.
pub fn laws(api: &Api) -> Vec<Call> {
    let mut asked = BTreeSet::new();
    let questions = api.calls.iter().filter(|call| is_question(call) && asked.insert(call.title()));
    let mut found = Vec::new();
    for own in questions.map(|question| of_question(api, question)) {
        // With no method to compare, the question's own two laws say nothing.
        if own.len() > 2 && found.len() + own.len() <= MOST_LAWS {
            found.extend(own);
        }
    }
    found
}
