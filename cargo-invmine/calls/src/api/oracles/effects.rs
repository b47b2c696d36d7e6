//! What a method does to its object, as a yes-or-no question such as `contains` shows it.

use super::{Functions, draft::Draft};
use crate::code;
use crate::model::{Call, Code, Hole, Law, Passing, Standing};
use std::collections::BTreeSet;

/// A generic type gets them for its first instance.
pub fn laws(functions: &Functions) -> Vec<Call> {
    let mut asked = BTreeSet::new();
    let questions = functions.calls.iter().filter(|call| is_question(call) && asked.insert(call.title()));
    // With no method to compare, the question's own two laws say nothing.
    questions.map(|question| of_question(functions, question)).filter(|laws| laws.len() > 2).flatten().collect()
}

/// It asks about the object, or about one literal in it.
fn is_question(call: &Call) -> bool {
    call.receiver().is_some_and(|it| it.by == Passing::Shared)
        && call.gives_bool
        && matches!(call.holes[1..], [] | [Hole::Scalar(_) | Hole::Text | Hole::Bytes])
}

/// Whether the question can be put with the method's own first arguments.
fn fits(question: &Call, method: &Call) -> bool {
    let borrowed = |call: &Call| call.receiver().filter(|it| it.by != Passing::Value).map(|it| it.object);
    borrowed(method) == borrowed(question)
        && method.holes[1..].starts_with(&question.holes[1..])
        && method.holes[1..].iter().all(|hole| !matches!(hole, Hole::Object(_)))
}

fn law(law: Law, question: &Call, method: &Call, code: Code) -> Call {
    Call { holes: method.holes.clone(), ..Draft::about(&[method, question]).finish(law, Standing::Incidental, code) }
}

fn of_question(functions: &Functions, question: &Call) -> Vec<Call> {
    let asked = |answer: bool| if answer { question.code.clone() } else { question.code.prefixed("!") };
    let mut laws =
        Vec::from([true, false].map(|it| law(Law::Always(question.title(), it), question, question, asked(it))));
    for answer in [true, false] {
        for method in functions.calls.iter().filter(|method| fits(question, method)) {
            let names = [method.title(), question.title()];
            if method.changes_receiver() {
                let code = code!["{ let _ = ", &method.code, "; ", asked(answer), " }"];
                laws.push(law(Law::Leaves(names.clone(), answer), question, method, code));
            }
            if method.gives_option && (question.holes.len() > 1 || method.holes.len() == 1) {
                let code = asked(answer).binary(" == ", method.code.then(".is_some()"));
                laws.push(law(Law::SomeIf(names, answer), question, method, code));
            }
        }
    }
    laws
}
