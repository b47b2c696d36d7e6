//! Writes a sequence as the statements that a person would: few variables, and an assertion where it matters.

use super::contrast::{Parting, pinned_float};
use super::literals::{float, literal, tidied, unfolded};
use super::naming;
use crate::model::{Api, Argument, Borrows, Call, Example, Hole, Label, Passed, Passing, Role, Sequence, View, code};
use invmine_runtime::driver::wire::Answer;
use std::collections::BTreeMap;

/// rustfmt gives each argument a line of its own if together they are wider.
const CALL_WIDTH: usize = 60;
/// A wider value gets a variable, even if it is used once.
const INLINE_WIDTH: usize = 40;
const OTHER_NAMES: [&str; 4] = ["other", "third", "fourth", "fifth"];

#[derive(Clone)]
struct Expression {
    code: String,
    /// It needs brackets before a `.`.
    is_compound: bool,
    /// It names no variable, so it may be evaluated later.
    is_closed: bool,
    is_reference: bool,
}

impl Expression {
    fn simple(code: String) -> Self {
        Self { code, is_compound: false, is_closed: false, is_reference: false }
    }

    fn operand(&self) -> String {
        if self.is_compound { format!("({})", self.code) } else { self.code.clone() }
    }

    fn then(&self, suffix: &str) -> Self {
        Self { code: self.operand() + suffix, is_compound: false, ..*self }
    }

    fn through(&self, code: &str) -> Self {
        let argument = if code.contains("§0.") { self.operand() } else { self.code.clone() };
        Self { is_compound: code.starts_with('*'), ..Self::simple(code::with_arguments(code, |_| argument.clone())) }
    }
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
    lines: Vec<String>,
    values: BTreeMap<Label, Expression>,
    names: BTreeMap<Label, String>,
}

fn width(code: &str) -> usize {
    code::readable(code).chars().count()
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
        Self { api, sequence, answer, lines: Vec::new(), values: BTreeMap::new(), names: BTreeMap::new() }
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
        code::readable(&self.lines.join(" "))
    }

    fn example(self, named: Example) -> Example {
        let all = |part: fn(&Call) -> &Vec<String>| {
            let parts = self.sequence.0.iter().flat_map(|step| part(&self.api.calls[step.call]));
            std::collections::BTreeSet::from_iter(parts.cloned()).into_iter().collect()
        };
        Example {
            traits: all(|call| &call.traits),
            conditions: all(|call| &call.conditions),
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

    fn call(&mut self, at: usize) -> Expression {
        let (step, mut is_closed) = (&self.sequence.0[at], true);
        let call = &self.api.calls[step.call];
        let spelled = code::with_arguments(&call.code, |index| match (call.holes[index], &step.arguments[index]) {
            (Hole::Object(passed), Argument::Variable(label)) => {
                let value = &self.values[label];
                is_closed &= value.is_closed;
                match passed.by {
                    _ if passed.is_bare && value.is_reference && call.code.contains(" == ") => {
                        format!("*{}", value.operand())
                    }
                    _ if passed.is_bare => value.operand(),
                    Passing::Shared if value.is_reference => value.code.clone(),
                    Passing::Shared => format!("&{}", value.operand().strip_prefix("vec!").unwrap_or(&value.operand())),
                    Passing::Exclusive => format!("&mut {}", value.operand()),
                    Passing::Value => value.code.clone(),
                }
            }
            (hole, argument) => {
                let is_plain_argument =
                    [format!("§{index},"), format!("§{index})")].iter().any(|it| call.code.contains(it));
                literal(
                    hole,
                    argument,
                    is_plain_argument
                        && call.makes.is_none()
                        && !call.code.contains("::from(")
                        && call.view != View::Literal,
                )
            }
        });
        let is_compound =
            call.code.starts_with(['&', '-', '!']) || call.code.starts_with("§0 ") || call.code.ends_with('}');
        Expression {
            code: tidied(&spelled.replace('¶', "")),
            is_compound,
            is_closed,
            is_reference: call.makes.is_some_and(|it| it.is_reference),
        }
    }

    fn write(&mut self, treatments: &BTreeMap<usize, Treatment>) {
        let mut borrows = Borrows::default();
        for (at, step) in self.sequence.0.iter().enumerate() {
            let before = borrows.live.clone();
            for label in borrows.step(self.api, step).unwrap_or_default() {
                let has_drop = before
                    .iter()
                    .any(|it| it.label == label && !it.is_reference && self.api.objects[it.object].has_drop);
                self.lines.extend(self.names.remove(&label).filter(|_| has_drop).map(|name| format!("drop({name});")));
            }
            let (call, uses, treatment) = (&self.api.calls[step.call], self.uses(at), treatments.get(&at).copied());
            let (mut value, mut view) = (self.call(at), &call.view);
            let mut text = self.answer.texts.get(at).map_or("", String::as_str);
            if !uses.is_empty() {
                if let Some(mark) = call.makes.and_then(|made| made.variant) {
                    let Some((method, inner)) = unwrapping(view, mark) else { continue };
                    (value, view, text) = (value.then(method), inner, text.get(1..).unwrap_or_default());
                }
                let is_asserted = treatment.is_some() && *view != View::Nothing;
                if is_asserted || !self.can_inline(at, &value, &uses) {
                    value = self.bind(at, &value, uses.iter().any(|(_, passed)| passed.by == Passing::Exclusive));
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
                    self.assert(value, view, text, rivals, is_plain)
                }
                Some(Treatment::Evaluate) => self.evaluate(value, view, text),
                _ => self.perform(value, call, text),
            }
        }
    }

    fn can_inline(&self, at: usize, value: &Expression, uses: &[(usize, Passed)]) -> bool {
        let ([(user, passed)], own) = (uses, &self.api.calls[self.sequence.0[at].call]) else { return false };
        let taker = &self.api.calls[self.sequence.0[*user].call];
        // A temporary value ends with its statement.
        let is_outlived =
            passed.is_kept || taker.makes.is_some_and(|made| made.borrows && !self.uses(*user).is_empty());
        // Arguments are evaluated in order, and an earlier one may move or borrow what this one names.
        let (label, arguments) = (Argument::Variable(self.sequence.0[at].label), &self.sequence.0[*user].arguments);
        let is_alone = arguments.iter().all(|it| *it == label || !matches!(it, Argument::Variable(_)));
        let is_first = arguments[0] == label && passed.by == Passing::Value && !own.makes.is_some_and(|it| it.borrows);
        let is_chained = passed.by == Passing::Value && passed.is_bare;
        let is_next =
            (at + 1..*user).all(|between| self.api.calls[self.sequence.0[between].call].role == Role::Builder);
        (passed.by == Passing::Value || (passed.by == Passing::Shared && !is_outlived))
            && (value.is_closed || (is_next && (is_first || is_alone)))
            && (is_chained || (own.role == Role::Builder && !value.is_compound) || width(&value.code) <= INLINE_WIDTH)
    }

    fn bind(&mut self, at: usize, value: &Expression, is_mutable: bool) -> Expression {
        let step = &self.sequence.0[at];
        let wanted = self.api.calls[step.call].makes.map_or("value", |made| &self.api.objects[made.object].variable);
        let is_function = |name: &str| {
            self.sequence
                .0
                .iter()
                .any(|it| code::paths(&self.api.calls[it.call].code).any(|path| code::last_name(path) == name))
        };
        let is_free = |name: &&str| {
            !is_function(name) && !self.names.iter().any(|(label, taken)| taken == name && *label != step.label)
        };
        let name = [wanted].into_iter().chain(OTHER_NAMES).find(is_free).map_or(format!("{wanted}_{at}"), Into::into);
        self.lines.push(format!("let {}{name} = {};", if is_mutable { "mut " } else { "" }, value.code));
        self.names.insert(step.label, name.clone());
        Expression { is_reference: value.is_reference, ..Expression::simple(name) }
    }

    /// A call that is made for its effect.
    fn perform(&mut self, value: Expression, call: &Call, text: &str) {
        let is_result = matches!(call.view, View::Result { .. }) || text.starts_with("Ok(") || text.starts_with("Err(");
        let has_effect =
            call.holes.iter().any(|hole| matches!(hole, Hole::Object(Passed { by: Passing::Exclusive, .. })));
        self.lines.push(match text.chars().next() {
            // rustfmt would give the `unwrap` of a wider call two more lines.
            Some('O') if is_result && width(&value.code) + ".unwrap()".len() <= CALL_WIDTH => {
                value.then(unwrapping(&call.view, "O").map_or(".unwrap()", |it| it.0)).code + ";"
            }
            Some('E') if is_result => format!("assert!({}.is_err());", value.operand()),
            _ if call.must_use
                || is_result
                || (!has_effect && (call.view != View::Nothing || call.makes.is_some())) =>
            {
                format!("let _ = {};", value.code)
            }
            _ => value.code + ";",
        });
    }

    fn evaluate(&mut self, value: Expression, view: &View, text: &str) {
        match (view, text.split_at_checked(1).and_then(|(mark, rest)| Some((unwrapping(view, mark)?, rest)))) {
            (_, Some(((method, inner), rest))) => self.evaluate(value.then(method), inner, rest),
            (View::Through(code, _), _) => self.lines.push(format!("let _ = {};", value.through(code).code)),
            _ => self.lines.push(format!("let _ = {};", value.code)),
        }
    }

    /// `may_bind` if the value borrows from nothing that ends with its statement.
    fn assert(&mut self, value: Expression, view: &View, text: &str, rivals: &[&str], may_bind: bool) {
        let line = match (view, text) {
            (View::Nothing, _) => return,
            (View::Through(code, inner), _) => {
                return self.assert(value.through(code), inner, text, rivals, may_bind || code.contains("to_string"));
            }
            (View::Option(_) | View::Result { .. }, _) => {
                let (mark, rest) = text.split_at_checked(1).unwrap_or(("N", ""));
                let inside = Vec::from_iter(rivals.iter().filter_map(|it| it.strip_prefix(mark)));
                // An error's wording is pinned only where nothing else tells a mutant apart.
                let is_worded = |inner: &View| mark == "E" && inside.is_empty() && *inner != View::Literal;
                match unwrapping(view, mark).filter(|(_, inner)| **inner != View::Nothing && !is_worded(inner)) {
                    Some((method, inner)) => return self.assert(value.then(method), inner, rest, &inside, may_bind),
                    None => {
                        let test =
                            [("S", "is_some"), ("O", "is_ok"), ("E", "is_err")].into_iter().find(|it| it.0 == mark);
                        format!("assert!({}.{}());", value.operand(), test.map_or("is_none", |it| it.1))
                    }
                }
            }
            (View::Float(digits), _) => match pinned_float(text, *digits).unwrap_or_default() {
                (pinned, _) if pinned.is_nan() => format!("assert!({}.is_nan());", value.operand()),
                (pinned, _) if pinned.is_infinite() => format!(
                    "assert!({0}.is_infinite() && {0} {1} 0.0);",
                    value.operand(),
                    if pinned > 0.0 { '>' } else { '<' }
                ),
                (0.0, tolerance) => format!("assert!({}.abs() < {tolerance:e});", value.operand()),
                (pinned, tolerance) => {
                    format!(
                        "assert!(({} {} {}).abs() < {tolerance:e});",
                        value.operand(),
                        if pinned < 0.0 { '+' } else { '-' },
                        float(pinned.abs(), "f64")
                    )
                }
            },
            (_, "true") => format!("assert!({});", value.code),
            (_, "false") if value.is_compound && value.code.matches(" == ").count() == 1 => {
                format!("assert!({});", value.code.replace(" == ", " != "))
            }
            (_, "false") => format!("assert!(!{});", value.operand()),
            (_, "[]") => format!("assert!({}.is_empty());", value.operand()),
            _ if text.starts_with('"') && width(text) > CALL_WIDTH => {
                let is_bound = may_bind && width(&value.code) > CALL_WIDTH;
                self.lines.extend(is_bound.then(|| format!("let result = {};", value.code)));
                format!(
                    "assert_eq!(\n    {},\n    {}\n);",
                    if is_bound { "result" } else { &value.code },
                    unfolded(text, "     ")
                )
            }
            _ if may_bind
                && width(&value.code) + 2 + width(text) > CALL_WIDTH
                && "result, ".len() + width(text) <= CALL_WIDTH =>
            {
                self.lines.push(format!("let result = {};", value.code));
                format!("assert_eq!(result, {text});")
            }
            _ => format!("assert_eq!({}, {text});", value.code),
        };
        self.lines.push(line);
    }
}
