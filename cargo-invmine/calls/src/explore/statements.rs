//! Writes a sequence as the statements that a person would: few variables, and an assertion where it matters.

use super::contrast::{Parting, pinned_float};
use super::literals::{float, literal, quoted, tidied, unfolded};
use super::naming;
use crate::code;
use crate::model::{Api, Argument, Borrows, Call, Code, Example, Form, Hole, Label};
use crate::model::{Passed, Passing, Role, Sequence, View, last_name};
use invmine_runtime::driver::wire::Answer;
use regex::Regex;
use std::{collections::BTreeMap, sync::LazyLock};

/// rustfmt gives each argument a line of its own if together they are wider.
const CALL_WIDTH: usize = 60;
/// A wider value gets a variable, even if it is used once.
const INLINE_WIDTH: usize = 40;
const OTHER_NAMES: [&str; 4] = ["other", "third", "fourth", "fifth"];
static ROUNDED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d\.\d{6}").expect("a valid pattern"));

/// What stands for one of a sequence's variables.
#[derive(Clone)]
struct Value {
    code: Code,
    /// It names no variable, so it may be evaluated later.
    is_closed: bool,
    is_reference: bool,
}

/// What is done with the result of a step.
#[derive(Clone, Copy, PartialEq)]
enum Treatment<'a> {
    /// With what mutants gave there.
    Assert(&'a [&'a str]),
    /// It is only evaluated, and looked at as far as the driver got.
    Evaluate,
    Show,
}

pub struct Statements<'a> {
    api: &'a Api,
    sequence: &'a Sequence,
    answer: &'a Answer,
    lines: Vec<Code>,
    values: BTreeMap<Label, Value>,
    names: BTreeMap<Label, String>,
    /// Whether a value that only has `Debug` is compared as text, and not with what that text spells.
    pub pins_debug: bool,
    /// Whether the tests' own helpers make the assertions, where they can.
    pub uses_checkers: bool,
}

fn width(code: &Code) -> usize {
    code.readable().chars().count()
}

fn is_struct(code: &Code) -> bool {
    code.parts().last() == Some(&" }".into())
}

/// The method that takes the value out, and its view.
fn unwrapping<'v>(view: &'v View, mark: &str) -> Option<(&'static str, &'v View)> {
    match (view, mark) {
        (View::Option(inner), "S") => Some((".unwrap()", inner)),
        (View::Result { views, has_debug }, "O") => {
            Some((if has_debug[1] { ".unwrap()" } else { ".ok().unwrap()" }, &views[0]))
        }
        (View::Result { views, has_debug }, "E") => {
            Some((if has_debug[0] { ".unwrap_err()" } else { ".err().unwrap()" }, &views[1]))
        }
        _ => None,
    }
}

impl<'a> Statements<'a> {
    pub fn new(api: &'a Api, sequence: &'a Sequence, answer: &'a Answer) -> Self {
        Self {
            api,
            sequence,
            answer,
            lines: Vec::new(),
            values: BTreeMap::new(),
            names: BTreeMap::new(),
            pins_debug: false,
            uses_checkers: false,
        }
    }

    /// With an assertion wherever a mutant parts from the original. `hosts` are the functions that hold the mutants.
    pub fn asserting<'k>(mut self, kills: impl Iterator<Item = &'k (Parting, Answer)>, hosts: &[&str]) -> Example {
        let mut rivals = BTreeMap::<usize, Vec<&str>>::new();
        for (parting, after) in kills {
            rivals.entry(parting.step).or_default().extend(after.texts.get(parting.step).map(String::as_str));
        }
        rivals.entry(self.sequence.0.len() - 1).or_default();
        self.write(&rivals.iter().map(|(&step, texts)| (step, Treatment::Assert(texts))).collect());
        let named =
            naming::of_behaviour(self.api, self.sequence, self.answer, hosts, &Vec::from_iter(rivals.into_keys()));
        self.example(named)
    }

    /// Up to the call that does not return.
    pub fn failing(mut self) -> Example {
        self.write(&[(self.sequence.0.len() - 1, Treatment::Evaluate)].into());
        let named = naming::of_failure(self.api, self.sequence, self.answer);
        self.example(named)
    }

    /// On one line, and ending in the last call.
    pub fn shown(mut self) -> String {
        self.write(&[(self.sequence.0.len() - 1, Treatment::Show)].into());
        self.example(Example::default()).on_one_line()
    }

    fn example(self, named: Example) -> Example {
        let all = |part: fn(&Call) -> &Vec<String>| {
            let parts = self.sequence.0.iter().flat_map(|step| part(&self.api.calls[step.call]));
            std::collections::BTreeSet::from_iter(parts.cloned()).into_iter().collect()
        };
        Example {
            traits: all(|call| &call.traits),
            conditions: all(|call| &call.conditions),
            origin: self.api.origin.clone(),
            runtime: self
                .sequence
                .0
                .iter()
                .any(|step| self.api.calls[step.call].is_async)
                .then(|| self.api.runtime.clone()),
            lines: self.lines,
            ..named
        }
    }

    /// The steps that use what a step makes, and how.
    fn uses(&self, at: usize) -> Vec<(usize, Passed)> {
        let (own, mut uses) = (&self.sequence.0[at], Vec::new());
        for (index, step) in
            self.sequence.0.iter().enumerate().skip(at + 1).filter(|_| self.api.calls[own.call].makes.is_some())
        {
            for (hole, argument) in self.api.calls[step.call].holes.iter().zip(&step.arguments) {
                if let (Hole::Object(passed), true) = (hole, *argument == Argument::Variable(own.label)) {
                    uses.push((index, *passed));
                }
            }
            if step.label == own.label && self.api.calls[step.call].makes.is_some() {
                break;
            }
        }
        uses
    }

    /// Code of a step's call, with the step's arguments.
    fn filled(&self, at: usize, code: &Code) -> Value {
        let step = &self.sequence.0[at];
        let call = &self.api.calls[step.call];
        let mut is_closed = true;
        let filled = code.with_arguments(|index| match (call.holes[index], &step.arguments[index]) {
            (Hole::Object(passed), Argument::Variable(label)) => {
                let value = &self.values[label];
                is_closed &= value.is_closed;
                let is_whole_value = |node: &&Code| match node.form() {
                    Some(Form::Call) => node.parts()[1..].contains(&Code::Argument(index)),
                    form => form == Some(Form::Binary(" == ")) && node.parts().contains(&Code::Argument(index)),
                };
                let is_taken_whole = code.nodes().iter().any(is_whole_value);
                match passed.by {
                    _ if passed.is_bare && value.is_reference && is_taken_whole => value.code.prefixed("*"),
                    Passing::Shared if !passed.is_bare && !value.is_reference => value.code.prefixed("&"),
                    Passing::Exclusive if !passed.is_bare && !value.is_reference => value.code.prefixed("&mut "),
                    _ => value.code.clone(),
                }
            }
            (hole, argument) => {
                let is_passed = code.form() == Some(Form::Call) && code.parts().contains(&Code::Argument(index));
                literal(
                    hole,
                    argument,
                    is_passed && call.makes.is_none() && call.view != View::Literal && !call.is_excerpt,
                )
            }
        });
        let is_reference = call.makes.is_some_and(|made| made.lent.is_some());
        Value { code: filled.rewritten(&mut tidied), is_closed, is_reference }
    }

    fn write(&mut self, treatments: &BTreeMap<usize, Treatment>) {
        let mut borrows = Borrows::default();
        for (at, step) in self.sequence.0.iter().enumerate() {
            let before = borrows.live.clone();
            for label in borrows.step(self.api, step).unwrap_or_default() {
                let has_drop = before.iter().any(|it| {
                    it.label == label && it.lent.is_none() && self.api.objects[it.object].traits.contains("Drop")
                });
                self.lines
                    .extend(self.names.remove(&label).filter(|_| has_drop).map(|name| code!["drop(", name, ");"]));
            }
            let (call, uses, treatment) = (&self.api.calls[step.call], self.uses(at), treatments.get(&at).copied());
            let (mut value, mut view) = (self.filled(at, &call.code), &call.view);
            let mut text = self.answer.texts.get(at).map_or("", String::as_str);
            let is_mutable = uses.iter().any(|(_, passed)| passed.by == Passing::Exclusive) && !value.is_reference;
            if call.code == Code::Binding || (call.pattern.is_some() && text.starts_with('S')) {
                value = self.bind_by_pattern(at, value, is_mutable, !uses.is_empty() || treatment.is_some());
                self.values.insert(step.label, value.clone());
                let (View::Option(inner), Some(_)) = (view, treatment) else { continue };
                view = inner;
                text = &text[1..];
            } else if let (Some(Treatment::Assert(_)), Some(line)) = (treatment, self.checked(at, text)) {
                self.lines.push(line);
                continue;
            } else if call.is_excerpt {
                self.set_up(at, "");
            } else if call.law.is_some() {
                let setup = Vec::from_iter(call.setup.iter().map(|line| self.filled(at, line).code));
                self.lines.extend(setup);
            } else if !uses.is_empty() {
                if let Some(mark) = call.makes.and_then(|made| made.variant) {
                    let Some((method, inner)) = unwrapping(view, mark) else { continue };
                    value.code = value.code.then(method);
                    view = inner;
                    text = text.get(1..).unwrap_or_default();
                }
                let is_asserted = treatment.is_some() && *view != View::Nothing;
                if is_asserted || !self.can_inline(at, &value, &uses) {
                    value = self.bind(at, &value, is_mutable);
                }
                self.values.insert(step.label, value.clone());
                if !is_asserted {
                    continue;
                }
            }
            let is_plain = call.holes.iter().all(|hole| !matches!(hole, Hole::Object(_)));
            match treatment {
                Some(Treatment::Show) => self.lines.push(value.code),
                Some(Treatment::Assert(rivals)) if *view != View::Nothing => {
                    self.assert(value.code, view, text, rivals, is_plain)
                }
                Some(Treatment::Evaluate) => self.evaluate(value.code, view, text),
                _ => self.perform(value.code, call, text),
            }
        }
    }

    fn can_inline(&self, at: usize, value: &Value, uses: &[(usize, Passed)]) -> bool {
        let ([(user, passed)], own) = (uses, &self.api.calls[self.sequence.0[at].call]) else { return false };
        let taker = &self.api.calls[self.sequence.0[*user].call];
        // A law may name its argument more than once.
        if taker.law.is_some() {
            return false;
        }
        // A temporary value ends with its statement.
        let is_outlived =
            passed.is_kept || taker.makes.is_some_and(|made| made.borrows && !self.uses(*user).is_empty());
        // Arguments are evaluated in order, and an earlier one may move or borrow what this one names.
        let (label, arguments) = (Argument::Variable(self.sequence.0[at].label), &self.sequence.0[*user].arguments);
        let is_alone = arguments.iter().all(|it| *it == label || !matches!(it, Argument::Variable(_)));
        let is_first = arguments[0] == label && passed.by == Passing::Value && !own.makes.is_some_and(|it| it.borrows);
        let is_chained = passed.by == Passing::Value && passed.is_bare;
        let is_next = (at + 1..*user)
            .all(|between| self.api.calls[self.sequence.0[between].call].role == Role::Builder && !own.is_async);
        let is_lent_on = value.is_reference && passed.is_bare && arguments[0] == label && is_next;
        is_lent_on
            || (passed.by == Passing::Value || (passed.by == Passing::Shared && !is_outlived))
                && ((value.is_closed && !own.is_async) || (is_next && (is_first || is_alone)))
                && (is_chained
                    || (own.role == Role::Builder && !value.code.is_compound() && !is_struct(&value.code))
                    || width(&value.code) <= INLINE_WIDTH)
    }

    /// A new name for what a step makes.
    fn name(&mut self, at: usize) -> String {
        let step = &self.sequence.0[at];
        let own = &self.api.calls[step.call];
        let usual = own.makes.map_or("value", |made| &self.api.objects[made.object].variable);
        let wanted = if own.is_excerpt { &own.name } else { usual };
        let is_taken = |name: &str| {
            let is_in = |call: &Call| {
                call.code.paths().any(|path| last_name(path) == name) || call.held.iter().any(|held| held == name)
            };
            // Another example of the same test may call a function of that name.
            self.api.calls.iter().any(|call| call.owner.is_empty() && !call.is_excerpt && call.name == name)
                || self.sequence.0.iter().any(|step| is_in(&self.api.calls[step.call]))
                || self.names.iter().any(|(label, taken)| taken == name && *label != step.label)
        };
        let name = [wanted]
            .into_iter()
            .chain(OTHER_NAMES)
            .find(|name| !is_taken(name))
            .map_or(format!("{wanted}_{at}"), Into::into);
        self.names.insert(step.label, name.clone());
        name
    }

    fn bind(&mut self, at: usize, value: &Value, is_mutable: bool) -> Value {
        let name = self.name(at);
        self.lines.push(code![if is_mutable { "let mut " } else { "let " }, &name, " = ", &value.code, ";"]);
        Value { code: name.into(), is_closed: false, is_reference: value.is_reference }
    }

    /// For a value that a test's statement binds, or that is taken out of an enum.
    fn bind_by_pattern(&mut self, at: usize, value: Value, is_mutable: bool, is_used: bool) -> Value {
        let name = if is_used { self.name(at) } else { "_unused".into() };
        let binding = if is_mutable { format!("mut {name}") } else { name.clone() };
        match &self.api.calls[self.sequence.0[at].call].pattern {
            Some(pattern) => {
                let pattern = pattern.with_arguments(|_| (&binding).into());
                self.lines.push(code![
                    "let ",
                    pattern,
                    " = ",
                    &value.code.parts()[1],
                    " else { panic!(\"another variant\") };"
                ]);
            }
            None => self.set_up(at, &binding),
        }
        Value { code: name.into(), is_closed: false, ..value }
    }

    /// The call of a helper that asserts that a step gives this.
    fn checked(&self, at: usize, text: &str) -> Option<Code> {
        static QUOTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""(\\.|[^"\\])*""#).expect("a valid pattern"));
        let step = &self.sequence.0[at];
        let call = &self.api.calls[step.call];
        let checker = call.checker.as_ref().filter(|_| self.uses_checkers)?;
        let expected = if checker.expects_text { QUOTED.find(text)?.as_str() } else { text };
        let spelled = |index: usize| literal(call.holes[index], &step.arguments[index], false);
        Some(code![checker.code.with_arguments(spelled).with_binding(expected), ";"])
    }

    /// The statements that a step takes from a test.
    fn set_up(&mut self, at: usize, binding: &str) {
        let step = &self.sequence.0[at];
        let call = &self.api.calls[step.call];
        let spelled = |index: usize| literal(call.holes[index], &step.arguments[index], false);
        self.lines.extend(call.setup.iter().map(|line| line.with_arguments(spelled).with_binding(binding)));
    }

    /// A call that is made for its effect.
    fn perform(&mut self, value: Code, call: &Call, text: &str) {
        let is_result = matches!(call.view, View::Result { .. }) || text.starts_with("Ok(") || text.starts_with("Err(");
        let has_effect =
            call.holes.iter().any(|hole| matches!(hole, Hole::Object(Passed { by: Passing::Exclusive, .. })));
        let is_only_a_value = !has_effect && (call.view != View::Nothing || call.makes.is_some());
        self.lines.push(match text.chars().next() {
            // rustfmt would give the `unwrap` of a wider call two more lines.
            Some('O') if is_result && width(&value) + ".unwrap()".len() <= CALL_WIDTH => {
                code![value.then(unwrapping(&call.view, "O").map_or(".unwrap()", |it| it.0)), ";"]
            }
            Some('E') if is_result => holds(value.then(".is_err()")),
            _ if call.must_use || is_result || is_only_a_value => code!["let _ = ", value, ";"],
            _ => code![value, ";"],
        });
    }

    fn evaluate(&mut self, value: Code, view: &View, text: &str) {
        match (view, text.split_at_checked(1).and_then(|(mark, rest)| Some((unwrapping(view, mark)?, rest)))) {
            (_, Some(((method, inner), rest))) => self.evaluate(value.then(method), inner, rest),
            (View::Through(code, _), _) => {
                self.lines.push(code!["let _ = ", code.with_arguments(|_| value.clone()), ";"])
            }
            _ => self.lines.push(code!["let _ = ", value, ";"]),
        }
    }

    /// `may_bind` if the value borrows from nothing that ends with its statement.
    fn assert(&mut self, value: Code, view: &View, text: &str, rivals: &[&str], may_bind: bool) {
        let line = match (view, text) {
            (View::Nothing, _) => return,
            (View::Through(code, inner), _) => {
                let is_owned = *code == Code::Argument(0).formatted("");
                return self.assert(code.with_arguments(|_| value.clone()), inner, text, rivals, may_bind || is_owned);
            }
            (View::Option(_) | View::Result { .. }, _) => {
                let (mark, rest) = text.split_at_checked(1).unwrap_or(("N", ""));
                let inside = Vec::from_iter(rivals.iter().filter_map(|it| it.strip_prefix(mark)));
                // An error's wording is pinned only where nothing else tells a mutant apart.
                let is_worded = |inner: &View| {
                    mark == "E" && inside.is_empty() && *inner != View::Literal && !matches!(inner, View::Variant(_))
                };
                match unwrapping(view, mark).filter(|(_, inner)| **inner != View::Nothing && !is_worded(inner)) {
                    Some((method, inner)) => return self.assert(value.then(method), inner, rest, &inside, may_bind),
                    None => holds(value.then(match mark {
                        "S" => ".is_some()",
                        "O" => ".is_ok()",
                        "E" => ".is_err()",
                        _ => ".is_none()",
                    })),
                }
            }
            (View::Variant(_), _) => holds(code!["matches!(", value, ", ", Code::shown(text), ")"]),
            (View::Debug, _) if self.pins_debug => {
                let flags = if ROUNDED.is_match(text) { ".6?" } else { "?" };
                self.lines.push(code!["let result = ", value, ";"]);
                code!["assert_eq!(", Code::from("result").formatted(flags), ", ", quoted(text), ");"]
            }
            (View::Float(digits), _) => holds(is_near(value, pinned_float(text, *digits).unwrap_or_default())),
            (_, "true") => holds(value),
            (_, "false") if value.form() == Some(Form::Binary(" == ")) => {
                holds(Code::Node(Form::Binary(" != "), value.parts().into()))
            }
            (_, "false") => holds(value.prefixed("!")),
            (_, "[]") => holds(value.then(".is_empty()")),
            _ => self.equality(value, text, may_bind),
        };
        self.lines.push(line);
    }

    /// A value gets a variable where that spares rustfmt from breaking the assertion up.
    fn equality(&mut self, mut value: Code, text: &str, may_bind: bool) -> Code {
        let expected = Code::shown(text);
        let is_long_text = text.starts_with('"') && width(&expected) > CALL_WIDTH;
        let fits = |value: &Code| width(value) + ", ".len() + width(&expected) <= CALL_WIDTH;
        let is_shorter =
            if is_long_text { width(&value) > CALL_WIDTH } else { !fits(&value) && fits(&"result".into()) };
        if may_bind && is_shorter {
            self.lines.push(code!["let result = ", value, ";"]);
            value = "result".into();
        }
        match is_long_text {
            true => code!["assert_eq!(\n    ", value, ",\n    ", unfolded(text, "     "), "\n);"],
            false => code!["assert_eq!(", value, ", ", expected, ");"],
        }
    }
}

fn holds(condition: Code) -> Code {
    code!["assert!(", condition, ");"]
}

fn is_near(value: Code, (pinned, tolerance): (f64, f64)) -> Code {
    let distance = match pinned {
        _ if pinned.is_nan() => return value.then(".is_nan()"),
        _ if pinned.is_infinite() => {
            let sign = value.binary(if pinned > 0.0 { " > " } else { " < " }, "0.0");
            return code![value.then(".is_infinite()"), " && ", sign];
        }
        0.0 => value,
        _ => value.binary(if pinned < 0.0 { " + " } else { " - " }, float(pinned.abs(), "f64")),
    };
    distance.then(".abs()").binary(" < ", format!("{tolerance:e}"))
}
