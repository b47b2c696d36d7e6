//! Reads back what [`Claim::text`] wrote, so that a stored invariant is just its text.

use super::claim::{Claim, Expr, MAX_TERMS, Operator, Relation};
use super::scalar::Scalar;
use super::templates::PROPERTIES;
use super::term::{Step, Term};
use invmine_runtime::trace::{IntKind, Parameter, Shape};

/// Parsing tries several readings of a text, so these bound its length, its nesting and the readings.
const MAX_BYTES: usize = 1000;
const MAX_DEPTHS: [usize; 2] = [3, 4];
const MAX_STARTS: usize = 4;

/// The names that a claim may use.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// What is traced at entry.
    pub inputs: &'a [Parameter],
    /// What is traced at exit.
    pub outputs: &'a [Parameter],
    /// Whether a bare name means the value at exit, with `old(…)` for that at entry.
    pub at_exit: bool,
}

impl Scope<'_> {
    /// `None` unless the claim prints as this very text, as it does not once a parameter is renamed.
    pub fn parse(self, text: &str) -> Option<Claim> {
        let parser = Parser { scope: self, items: Vec::new() };
        let simple = |text| parser.claim(text).filter(|claim| claim.terms().len() <= MAX_TERMS / 2);
        let claim = match split(Some(text).filter(|text| text.len() <= MAX_BYTES)?, &[" => "], String::from) {
            Some((premise, _, conclusion)) => simple(premise)?.implies(simple(conclusion)?),
            None => simple(text)?,
        };
        (claim.text(self.at_exit) == text).then_some(claim)
    }
}

struct Parser<'a> {
    scope: Scope<'a>,
    /// The variables of a closure, and the items that they stand for.
    items: Vec<(&'a str, Term)>,
}

/// The positions that lie outside brackets and literals.
fn outermost(text: &str) -> impl Iterator<Item = usize> {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    text.char_indices().filter_map(move |(position, character)| {
        let was_outside = depth == 0 && quote.is_none();
        match (quote, character) {
            (Some(open), _) if character == open && !is_escaped => quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some(character),
            (None, '(' | '[') => depth += 1,
            (None, ')' | ']') => depth -= 1,
            _ => {}
        }
        is_escaped = character == '\\' && !is_escaped;
        was_outside.then_some(position)
    })
}

/// Splits at the last of the separators that is outermost, and tells which that is.
fn split<'t, T: Copy>(text: &'t str, separators: &[T], spell: fn(T) -> String) -> Option<(&'t str, T, &'t str)> {
    let around = |at: usize, separator| Some((&text[..at], separator, text[at..].strip_prefix(&spell(separator))?));
    outermost(text).filter_map(|at| separators.iter().find_map(|&separator| around(at, separator))).last()
}

fn variant(type_name: &str, variant: &str, fields: &[&str]) -> Scalar {
    let fields = fields.iter().map(|&field| field.to_owned()).collect();
    Scalar::Variant(Shape { type_name: type_name.into(), variant: variant.into(), fields }.into())
}

fn scalar(text: &str) -> Option<Scalar> {
    let is_type = |name: &str| name != "f64" && name.chars().all(|it| it.is_alphanumeric() || it == '_');
    if let Some((type_name, rest)) = text.split_once("::").filter(|(name, _)| is_type(name)) {
        let (tuple, record) = (rest.strip_suffix("(..)").zip(Some("0")), rest.strip_suffix(" { .. }").zip(Some("_")));
        let (name, field) = tuple.or(record).unzip();
        return Some(variant(type_name, name.unwrap_or(rest), field.as_slice()));
    }
    let number = text.parse().map(Scalar::Int).or(text.replace("f64::INFINITY", "inf").parse().map(Scalar::float));
    match number.ok().filter(|_| !text.starts_with(char::is_alphabetic) || text.starts_with("f64")) {
        None if text.starts_with(['"', '\'']) => match syn::parse_str(text).ok()? {
            syn::Lit::Str(text) => Some(Scalar::Text(text.value().into())),
            syn::Lit::Char(character) => Some(Scalar::Char(character.value())),
            _ => None,
        },
        number => number,
    }
}

impl<'a> Parser<'a> {
    fn claim(&self, text: &'a str) -> Option<Claim> {
        let tests = [
            (".is_some()", variant("Option", "Some", &["0"])),
            (".is_none()", variant("Option", "None", &[])),
            (".is_ok()", variant("Result", "Ok", &["0"])),
            (".is_err()", variant("Result", "Err", &["0"])),
            (".is_nan()", Scalar::float(f64::NAN)),
        ];
        let tested = || {
            tests
                .into_iter()
                .find_map(|(end, value)| Some(Claim::OneOf(self.term(text.strip_suffix(end)?)?, vec![value])))
        };
        let boolean =
            || Some(Claim::OneOf(self.term(text.trim_start_matches('!'))?, vec![Scalar::Bool(!text.starts_with('!'))]));
        let panics = (text == "panics").then_some(Claim::Panics);
        let special =
            panics.or_else(|| self.property(text)).or_else(|| self.quantified(text)).or_else(|| self.listed(text));
        special.or_else(|| self.comparison(text)).or_else(tested).or_else(boolean)
    }

    fn listed(&self, text: &str) -> Option<Claim> {
        let (term, _, mut rest) = split(text.strip_prefix("matches!(")?.strip_suffix(')')?, &[", "], String::from)?;
        let mut values = Vec::new();
        while let Some((before, _, last)) = split(rest, &[" | "], String::from) {
            values.insert(0, scalar(last)?);
            rest = before;
        }
        values.insert(0, scalar(rest)?);
        Some(Claim::OneOf(self.term(term)?, values))
    }

    fn comparison(&self, text: &str) -> Option<Claim> {
        let (left, relation, right) = split(text, &Relation::ALL, |relation| format!(" {} ", relation.symbol()))?;
        let (left, right) = (self.expression(left, MAX_DEPTHS[0])?, self.expression(right, MAX_DEPTHS[1])?);
        Some(match (left, relation, right) {
            (Expr::Term(y), Relation::Equal, Expr::Number(value)) => Claim::OneOf(y, vec![value]),
            (Expr::Term(y), relation, Expr::Number(value)) => Claim::Bound(y, relation, value),
            (Expr::Term(y), relation, Expr::Term(x)) => Claim::Compare(y, relation, x),
            (left, _, right) if left.term_count() + right.term_count() <= MAX_TERMS => left.equals(right),
            _ => return None,
        })
    }

    fn expression(&self, text: &str, depth: usize) -> Option<Expr> {
        let operation = |operators| split(text, operators, |operator: Operator| format!(" {} ", operator.symbol()));
        let sum = operation(&[Operator::Add, Operator::Subtract]);
        let negation = || Some(("0", Operator::Subtract, text.strip_prefix('-').filter(|_| scalar(text).is_none())?));
        let product = || operation(&[Operator::Multiply, Operator::Remainder]);
        let Some((left, operator, right)) = sum.or_else(negation).or_else(product) else {
            return scalar(text).map(Expr::Number).or_else(|| self.term(text).map(Expr::Term));
        };
        let depth = depth.checked_sub(1)?;
        Some(self.expression(left, depth)?.apply(operator, self.expression(right, depth)?))
    }

    fn quantified(&self, text: &'a str) -> Option<Claim> {
        let (list, rest) = text.split_once(".iter().").filter(|_| self.items.is_empty())?;
        let list = self.term(list)?;
        if rest == "is_sorted()" {
            return Some(Claim::Compare(list.then(Step::Each), Relation::AtMost, list.then(Step::Next)));
        }
        let (method, closure) = rest.strip_suffix(')')?.split_once("(|")?;
        let second = match method.strip_prefix("zip(").and_then(|zipped| zipped.strip_suffix(".iter()).all")) {
            Some(other) => self.term(other)?.then(Step::Each),
            None => list.then(Step::Next),
        };
        let (names, body) = closure.split_once("| ")?;
        let items = names.trim_matches(['(', ')']).split(", ").zip([list.then(Step::Each), second]).collect();
        Parser { scope: self.scope, items }.claim(body)
    }

    /// Tries each property on the terms that stand where its pattern has them.
    fn property(&self, text: &str) -> Option<Claim> {
        let mut fitting = PROPERTIES
            .iter()
            .filter(|it| it.rust.split('$').skip(1).all(|part| text.contains(&part.trim_start_matches('*')[1..])));
        fitting.find_map(|&property| {
            let [first, second] = ["0", "1"].map(|number| {
                let pattern = property.rust.replace("$*", "$");
                let Some((before, after)) = pattern.split_once(&format!("${number}")) else { return Vec::new() };
                let (before, after) =
                    (before.rsplit('$').next().unwrap_or_default(), after.split('$').next().unwrap_or_default());
                let before = before.trim_start_matches(['0', '1']);
                let starts = text.match_indices(before).map(|(at, _)| &text[at + before.len()..]);
                let starts = starts.take(if before.is_empty() { 1 } else { MAX_STARTS });
                starts
                    .flat_map(|rest| rest.match_indices(after).filter_map(|(at, _)| self.term(&rest[..at])))
                    .collect::<Vec<Term>>()
            });
            let pairs = first.iter().flat_map(|x| second.iter().map(move |y| vec![x.clone(), y.clone()]));
            let choices = pairs.chain(first.iter().map(|x| vec![x.clone()]));
            choices.map(|terms| Claim::Has(property, terms)).find(|claim| claim.text(self.scope.at_exit) == text)
        })
    }

    fn term(&self, text: &str) -> Option<Term> {
        match text.strip_prefix("old(").and_then(|inner| inner.strip_suffix(')')) {
            Some(inner) => self.path(inner, true),
            None => self.path(text, false),
        }
    }

    fn path(&self, text: &str, is_old: bool) -> Option<Term> {
        let text = text.trim_start_matches('*');
        let (name, mut rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
        if let Some((_, item)) = self.items.iter().find(|(variable, _)| *variable == name) {
            return rest.is_empty().then(|| item.clone());
        }
        let root = |is_output, parameters: &[Parameter]| {
            let index = parameters.iter().position(|parameter| parameter.name == name)?;
            Some(Term { is_output, index, root: parameters[index].clone().into(), path: Vec::new() })
        };
        let mut term = root(true, self.scope.outputs)
            .filter(|_| self.scope.at_exit && !is_old)
            .or_else(|| root(false, self.scope.inputs))?;
        while !rest.is_empty() {
            let (step, len) = self.step(rest, &term, is_old)?;
            term.path.push(step);
            rest = &rest[len..];
        }
        Some(term)
    }

    /// The step that `text` starts with, and its length.
    fn step(&self, text: &str, before: &Term, is_old: bool) -> Option<(Step, usize)> {
        let fixed = [Step::Unwrap, Step::UnwrapErr, Step::Len, Step::First, Step::Last, Step::Min, Step::Max];
        for step in fixed.into_iter().chain(IntKind::ALL.map(Step::Sum)) {
            let written = before.then(step.clone()).text(false).split_off(before.text(false).len());
            if text.starts_with(&written) {
                return Some((step, written.len()));
            }
        }
        let len = outermost(text).find(|&at| at > 0 && text[at..].starts_with(['.', '['])).unwrap_or(text.len());
        if let Some(index) = text[..len].strip_prefix('[').and_then(|inside| inside.strip_suffix(']')) {
            let (index, offset) = index.strip_suffix(" - 1").map_or((index, 0), |index| (index, 1));
            let index = if is_old { self.path(index, true) } else { self.term(index) }?;
            return Some((Step::At(index.into(), offset), len));
        }
        let name = text[..len].strip_prefix('.')?;
        let is_name =
            !name.is_empty() && name.trim_end_matches("()").chars().all(|it| it.is_alphanumeric() || "_#".contains(it));
        is_name.then(|| (Step::Field(name.parse().unwrap_or(0), name.into()), len))
    }
}
