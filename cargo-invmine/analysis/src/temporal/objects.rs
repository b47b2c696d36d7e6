//! Turns the histories of one type into a log. An event is a call, and what holds after it.

use super::log::{Log, Sort, Trace};
use crate::fingerprint;
use crate::history::{Event, History, short_name};
use crate::invariant::{Claim, Frame, Model, Point, Scalar, Scope, Step, Term};
use invmine_runtime::trace::{Invocation, Value};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// What each `fn(&self) -> bool` gave in each state, wherever it was called. `None` if it gave both.
#[derive(Default)]
pub struct Answers(BTreeMap<(String, String), HashMap<u64, Option<bool>>>);

impl Answers {
    /// Notes what a call answered, if it is a query of an object.
    pub fn add(&mut self, call: &Invocation) {
        if let ([state @ Value::Data(..)], [Value::Bool(answer)], [receiver]) =
            (&*call.inputs, Frame::of(call).outputs, &call.function.inputs[..])
            && receiver.name == "self"
        {
            let by_state = self.0.entry((call.function.owner.clone(), short_name(&call.function).into())).or_default();
            let known = by_state.entry(fingerprint(state)).or_insert(Some(*answer));
            *known = known.filter(|known| known == answer);
        }
    }
}

type Test<'a> = Box<dyn Fn(&Event) -> Option<bool> + 'a>;

/// The predicates on a type's fields: its invariants, the premises of its methods' invariants, and
/// the flags and variants in its states.
fn predicates(type_name: &str, histories: &[History], model: &Model) -> BTreeMap<String, Claim> {
    let root = invmine_runtime::trace::Parameter::from("self").into();
    let object = Term { is_output: false, index: 0, root, path: Vec::new() };
    let of_object =
        |claim: &Claim| claim.map(&|term| term.with_roots(&|root| (root.root.name == "self").then(|| object.clone())));
    let mut claims = Vec::new();
    for invariant in model.invariants.iter().filter(|invariant| invariant.guaranteed && !invariant.refuted) {
        match (&invariant.point, &invariant.claim) {
            (Point::Type(name), claim) if name == type_name && !claim.terms().is_empty() => claims.push(claim.clone()),
            (Point::Exit(function), Claim::Implies(premise, _)) if function.owner == type_name => {
                claims.extend(of_object(premise))
            }
            _ => {}
        }
    }
    let mut flags = BTreeSet::new();
    for state in histories.iter().flat_map(|history| &history.events).filter_map(|event| event.state.as_ref()) {
        let Value::Data(shape, fields) = state else { continue };
        let fields = shape.fields.iter().zip(fields).enumerate().filter(|_| shape.variant.is_empty());
        let parts = fields.map(|(index, (name, value))| (Some((index, name)), value)).chain([(None, state)]);
        let is_flag = |value: &Value| matches!(value, Value::Bool(_) | Value::Data(..));
        flags.extend(
            parts.filter(|(_, value)| is_flag(value)).filter_map(|(field, value)| Some((field, Scalar::of(value)?))),
        );
    }
    let term = |field: Option<(usize, &String)>| {
        field.map_or(object.clone(), |(index, name)| object.then(Step::Field(index, name.as_str().into())))
    };
    claims.extend(flags.into_iter().map(|(field, value)| Claim::OneOf(term(field), vec![value])));
    claims.into_iter().map(|claim| (claim.text(false), claim)).collect()
}

/// `wanted` are a formula's constants, each of which may be any predicate on `self`.
pub fn log(type_name: &str, histories: &[History], model: &Model, answers: &Answers, wanted: &[&str]) -> Log {
    let (mut log, mut tests) = (Log::default(), Vec::<Test>::new());
    let events = || histories.iter().flat_map(|history| &history.events);
    for name in events().map(Event::name).collect::<BTreeSet<_>>() {
        log.add(name.into(), Sort::Call);
        tests.push(Box::new(move |event| Some(event.name() == name)));
    }
    let mut claims = predicates(type_name, histories, model);
    let scope = Scope { inputs: &["self".into()], outputs: &[], at_exit: false };
    claims.extend(wanted.iter().filter_map(|&text| Some((text.to_owned(), scope.parse(text)?))));
    for (text, claim) in claims {
        let test = move |event: &Event| claim.holds(Frame::of_object(event.state.as_ref()?));
        if events().any(|event| test(event).is_some()) {
            log.add(text, Sort::State);
            tests.push(Box::new(test));
        }
    }
    for ((_, method), by_state) in answers.0.iter().filter(|((owner, _), _)| owner == type_name) {
        for (sign, value) in [("", true), ("!", false)] {
            log.add(format!("{sign}self.{method}()"), Sort::Result);
            // A state that gave both answers shows that the method reads what was not captured.
            let is_function_of_state = by_state.values().all(Option::is_some);
            tests.push(Box::new(move |event| match &event.result {
                Some(Scalar::Bool(answer)) if event.name() == method => Some(*answer == value),
                _ if is_function_of_state => Some((*by_state.get(&fingerprint(event.state.as_ref()?))?)? == value),
                _ => None,
            }));
        }
    }
    let variants = events().filter(|it| it.function.inputs.first().is_some_and(|first| first.name == "self"));
    let variants = variants.filter_map(|event| {
        if let Some(Scalar::Variant(shape)) = &event.result { Some((event.name(), shape.path())) } else { None }
    });
    for (method, variant) in variants.collect::<BTreeSet<_>>() {
        log.add(format!("{method}() is {variant}"), Sort::Call);
        let gives = move |result: &Scalar| matches!(result, Scalar::Variant(shape) if shape.path() == variant);
        tests.push(Box::new(move |it| Some(it.name() == method && it.result.as_ref().is_some_and(&gives))));
    }
    for history in histories {
        let mut trace = Trace::default();
        for event in &history.events {
            for (proposition, test) in tests.iter().enumerate() {
                trace.mark(proposition, test(event));
            }
            trace.events += 1;
        }
        log.traces.push(trace);
    }
    log.drop_const_copies_of_calls();
    log
}

impl Log {
    /// A method that always gives one variant needs no proposition for that.
    fn drop_const_copies_of_calls(&mut self) {
        let is_same = |a: usize, b: usize| self.traces.iter().all(|trace| trace.marks.get(&a) == trace.marks.get(&b));
        let is_const_copy = |index: usize| {
            self.propositions[index].sort == Sort::Call
                && (0..index).any(|other| self.propositions[other].sort == Sort::Call && is_same(index, other))
        };
        let kept: Vec<usize> = (0..self.propositions.len()).filter(|&index| !is_const_copy(index)).collect();
        self.propositions = kept.iter().map(|&index| self.propositions[index].clone()).collect();
        for trace in &mut self.traces {
            trace.marks =
                kept.iter().enumerate().filter_map(|(new, old)| Some((new, trace.marks.remove(old)?))).collect();
        }
    }
}

#[test]
fn each_proposition_is_evaluated_on_the_objects_values() {
    use crate::history::Linker;
    use crate::testing::{call, data, int, option};
    let tank = |level| data("Tank", "", &[("level", int(level)), ("open", Value::Bool(level > 0))]);
    let change = |name, before, after, result| {
        call(name, &[("&mut self", tank(before))], &[("result", option(result)), ("&mut self", tank(after))])
    };
    let calls = [
        call("Tank::new", &[], &[("result", tank(0))]),
        change("Tank::fill", 0, 5, None),
        call("Tank::is_full", &[("&self", tank(5))], &[("result", Value::Bool(true))]),
        change("Tank::drain", 5, 0, Some(int(5))),
        change("Tank::drain", 0, 0, None),
    ];
    let (mut linker, mut answers) = (Linker::new(99, true), Answers::default());
    for mut call in calls {
        call.place.address = 1;
        linker.add(&call);
        answers.add(&call);
    }

    let log = log("Tank", &linker.finish()["Tank"], &Model::default(), &answers, &["self.level < 3", "self.other < 3"]);

    let row = |(id, proposition): (usize, &super::Proposition)| {
        let marks =
            log.traces[0].column(id).into_iter().map(|value| value.map_or('?', |it| if it { 'x' } else { '.' }));
        format!("{} {}", String::from_iter(marks), proposition.name)
    };
    let expected = [
        "...xx drain",
        ".x... fill",
        "..x.. is_full",
        "x.... new",
        "x..xx !self.open",
        "x..xx self.level < 3",
        ".xx.. self.open",
        "?xx?? self.is_full()",
        "?..?? !self.is_full()",
        "....x drain() is None",
        "...x. drain() is Some",
    ];
    assert_eq!(Vec::from_iter(log.propositions.iter().enumerate().map(row)), expected);
}
