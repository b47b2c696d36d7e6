//! Claims as Rust expressions, with `old(…)`, `result`, `panics`, and `=>` for implication.

use super::claim::{Claim, Expr, Operator, Relation};
use super::scalar::Scalar;
use super::term::{Step, Term};
use std::fmt::{self, Display, Formatter};

impl Display for Scalar {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(bits) => {
                write!(f, "{}", format!("{:?}", f64::from_bits(*bits)).replace("inf", "f64::INFINITY"))
            }
            Self::Char(value) => write!(f, "{value:?}"),
            Self::Text(value) => write!(f, "{value:?}"),
            Self::Variant(shape) if shape.fields.is_empty() => f.write_str(&shape.path()),
            Self::Variant(shape) if shape.is_positional() => write!(f, "{}(..)", shape.path()),
            Self::Variant(shape) => write!(f, "{} {{ .. }}", shape.path()),
            Self::Address(address) => write!(f, "{address:#x}"),
            Self::List(items) => write!(f, "[{}]", join(items, ", ")),
            Self::Contents(_) => f.write_str("[..]"),
            Self::OutOfBounds => f.write_str("out of bounds"),
        }
    }
}

fn join(values: &[Scalar], separator: &str) -> String {
    values.iter().map(Scalar::to_string).collect::<Vec<_>>().join(separator)
}

impl Term {
    /// At exit, what the function may have changed is wrapped in `old(…)`. A quantified term
    /// gives its list.
    pub fn text(&self, at_exit: bool) -> String {
        let is_old = at_exit && !self.is_output && self.root.mutable;
        let mut text = self.root.name.clone();
        for step in &self.path {
            text += &match step {
                Step::Field(_, name) => format!(".{name}"),
                Step::Unwrap => ".unwrap()".into(),
                Step::UnwrapErr => ".unwrap_err()".into(),
                Step::Len => ".len()".into(),
                Step::LastIndex => ".len() - 1".into(),
                Step::At(index, 0) => format!("[{}]", index.operand(at_exit && !is_old)),
                Step::At(index, offset) => format!("[{} - {offset}]", index.operand(at_exit && !is_old)),
                Step::First => "[0]".into(),
                Step::Last => format!("[{text}.len() - 1]"),
                Step::Min => ".iter().copied().min().unwrap()".into(),
                Step::Max => ".iter().copied().max().unwrap()".into(),
                Step::Sum(kind) => format!(".iter().sum::<{kind:?}>()").to_lowercase(),
                Step::Each | Step::Next => String::new(),
            };
        }
        if is_old { format!("old({text})") } else { text }
    }

    /// As [`text`](Self::text), for use beside an operator: a reference is dereferenced.
    pub fn operand(&self, at_exit: bool) -> String {
        match self.text(at_exit) {
            text if !self.path.is_empty() || !self.root.by_reference => text,
            text if text.starts_with("old(") => text.replacen('(', "(*", 1),
            text => format!("*{text}"),
        }
    }
}

impl Expr {
    fn text(&self, at_exit: bool) -> String {
        match self {
            Self::Term(term) => term.operand(at_exit),
            Self::Number(number) => number.to_string(),
            Self::Apply(left, Operator::Subtract, right) if **left == Self::int(0) => {
                format!("-{}", right.text(at_exit))
            }
            Self::Apply(left, operator, right) => {
                format!("{} {} {}", left.text(at_exit), operator.symbol(), right.text(at_exit))
            }
        }
    }
}

impl Claim {
    /// As Rust. At exit, a value from the entry is written `old(…)`.
    pub fn text(&self, at_exit: bool) -> String {
        match self {
            Self::Implies(premise, conclusion) => format!("{} => {}", premise.text(at_exit), conclusion.text(at_exit)),
            Self::Panics => "panics".into(),
            Self::Order(rule) => rule.text(),
            _ if self.terms().iter().any(|term| term.is_quantified()) => self.quantified(at_exit),
            Self::OneOf(x, values) => one_of(x, values, at_exit),
            Self::Bound(x, relation, bound) => format!("{} {} {bound}", x.operand(at_exit), relation.symbol()),
            Self::Compare(y, relation, x) => {
                format!("{} {} {}", y.operand(at_exit), relation.symbol(), x.operand(at_exit))
            }
            Self::Equation(left, right) => format!("{} == {}", left.text(at_exit), right.text(at_exit)),
            Self::Has(property, terms) => {
                terms.iter().enumerate().fold(property.rust.into(), |text: String, (n, term)| {
                    text.replace(&format!("${n}"), &term.text(at_exit))
                        .replace(&format!("$*{n}"), &term.operand(at_exit))
                })
            }
        }
    }

    /// What a call would have to show to break the claim.
    pub fn negation(&self, at_exit: bool) -> String {
        match self {
            Self::Implies(premise, conclusion) => {
                format!("{} && {}", premise.text(at_exit), conclusion.negation(at_exit))
            }
            _ if self.terms().iter().any(|term| term.is_quantified()) => format!("!{}", self.text(at_exit)),
            Self::Bound(x, Relation::AtLeast, Scalar::Int(1)) if x.path.last() == Some(&Step::Len) => {
                format!("{} == 0", x.text(at_exit))
            }
            Self::Bound(x, relation, bound) => Self::Bound(x.clone(), relation.negated(), bound.clone()).text(at_exit),
            Self::Compare(y, relation, x) => Self::Compare(y.clone(), relation.negated(), x.clone()).text(at_exit),
            _ => {
                let text = self.text(at_exit);
                let opposites = [("is_some()", "is_none()"), ("is_ok()", "is_err()")];
                let mut pairs = opposites.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
                let swapped = pairs.find_map(|(ours, theirs)| Some(format!("{}{theirs}", text.strip_suffix(ours)?)));
                let is_equality = !text.starts_with("matches!") && !text.contains('|') && text.contains(" == ");
                swapped.or(text.strip_prefix('!').map(str::to_owned)).unwrap_or_else(|| match is_equality {
                    true => text.replacen(" == ", " != ", 1),
                    false => format!("!{text}"),
                })
            }
        }
    }

    /// Such as `items.iter().all(|a| *a >= 0)`.
    fn quantified(&self, at_exit: bool) -> String {
        let mut lists: Vec<&Term> = self.terms().into_iter().filter(|term| term.is_quantified()).collect();
        lists.dedup();
        let is_free = |name: &&str| {
            self.terms().iter().all(|term| !term.text(false).split(['.', '[', ']', ' ']).any(|word| word == *name))
        };
        let names: Vec<&str> = ["a", "b", "x", "y", "it", "at"].into_iter().filter(is_free).collect();
        let variable = |term: &Term| match lists.iter().position(|list| *list == term) {
            Some(index) => {
                let root = invmine_runtime::trace::Parameter::from(&*format!("&{}", names.get(index)?)).into();
                Some(Term { is_output: true, index, root, path: Vec::new() })
            }
            None => Some(term.clone()),
        };
        let body = self.map(&variable).map_or_else(String::new, |body| body.text(at_exit));
        let (list, variables) = (lists[0].text(at_exit), names[..lists.len().min(names.len())].join(", "));
        match (self, lists.get(1)) {
            (_, None) => format!("{list}.iter().all(|{variables}| {body})"),
            (Self::Compare(_, Relation::AtMost, _), Some(next)) if next.path.last() == Some(&Step::Next) => {
                format!("{list}.iter().is_sorted()")
            }
            (_, Some(next)) if next.path.last() == Some(&Step::Next) => {
                format!("{list}.iter().is_sorted_by(|{variables}| {body})")
            }
            (_, Some(other)) => {
                format!("{list}.iter().zip({}.iter()).all(|({variables})| {body})", other.text(at_exit))
            }
        }
    }
}

fn one_of(x: &Term, values: &[Scalar], at_exit: bool) -> String {
    let (plain, operand) = (x.text(at_exit), x.operand(at_exit));
    match values {
        [Scalar::Bool(true)] => operand,
        [Scalar::Bool(false)] => format!("!{operand}"),
        [Scalar::Float(bits)] if f64::from_bits(*bits).is_nan() => format!("{plain}.is_nan()"),
        [Scalar::Variant(shape)] if ["Option", "Result"].contains(&shape.type_name.as_str()) => {
            format!("{plain}.is_{}()", shape.variant.to_lowercase())
        }
        [text @ Scalar::Text(_)] => format!("{plain} == {text}"),
        [value] if !matches!(value, Scalar::Variant(_)) => format!("{operand} == {value}"),
        _ => format!("matches!({plain}, {})", join(values, " | ")),
    }
}
