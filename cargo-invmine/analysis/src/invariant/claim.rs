//! Claims: the one expression tree that every invariant is checked and printed from.

use super::term::{Frame, Scalar, Term};
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Relation {
    pub fn accepts(self, order: Option<Ordering>) -> bool {
        match self {
            Self::Equal => order.is_some_and(Ordering::is_eq),
            Self::NotEqual => !order.is_some_and(Ordering::is_eq),
            Self::Less => order.is_some_and(Ordering::is_lt),
            Self::AtMost => order.is_some_and(Ordering::is_le),
            Self::Greater => order.is_some_and(Ordering::is_gt),
            Self::AtLeast => order.is_some_and(Ordering::is_ge),
        }
    }

    pub fn symbol(self) -> &'static str {
        ["==", "!=", "<", "<=", ">", ">="][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Claim {
    /// The term is one of these values, which are sorted.
    OneOf(Term, Vec<Scalar>),
    Bound(Term, Relation, Scalar),
    Compare(Term, Relation, Term),
    /// `y == slope * x + offset`.
    Linear {
        y: Term,
        slope: i128,
        x: Term,
        offset: i128,
    },
    Implies(Box<Claim>, Box<Claim>),
}

impl Claim {
    /// `None` if the claim does not apply: a term is missing, or the premise is false.
    pub fn holds(&self, frame: Frame) -> Option<bool> {
        match self {
            Self::Implies(premise, conclusion) => conclusion.holds(premise.holds(frame)?.then_some(frame)?),
            Self::OneOf(x, _) | Self::Bound(x, ..) => Some(self.accepts(&[&x.value(frame)?])),
            Self::Compare(y, _, x) | Self::Linear { y, x, .. } => {
                Some(self.accepts(&[&y.value(frame)?, &x.value(frame)?]))
            }
        }
    }

    /// Whether an unconditional claim is true of these values of its [`terms`](Self::terms).
    pub fn accepts(&self, values: &[&Scalar]) -> bool {
        match (self, values) {
            (Self::OneOf(_, allowed), [x]) => allowed.iter().any(|value| Relation::Equal.accepts(x.compare(value))),
            (Self::Bound(_, relation, bound), [x]) => relation.accepts(x.compare(bound)),
            (Self::Compare(_, relation, _), [y, x]) => relation.accepts(y.compare(x)),
            (Self::Linear { slope, offset, .. }, [y, x]) => x
                .int()
                .and_then(|x| x.checked_mul(*slope)?.checked_add(*offset))
                .is_some_and(|line| y.int() == Some(line)),
            _ => false,
        }
    }

    pub fn terms(&self) -> Vec<&Term> {
        match self {
            Self::OneOf(x, _) | Self::Bound(x, ..) => vec![x],
            Self::Compare(y, _, x) | Self::Linear { y, x, .. } => vec![y, x],
            Self::Implies(premise, conclusion) => [premise.terms(), conclusion.terms()].concat(),
        }
    }

    pub fn mentions_output(&self) -> bool {
        self.terms().iter().any(|term| term.is_output)
    }

    /// Whether the claim only says that something is left as it was.
    pub fn is_unchanged(&self) -> bool {
        matches!(self, Self::Compare(new, Relation::Equal, old) if old.is_old_of(new))
    }

    /// How much the claim tells a reader. Exact effects come before orderings and bounds.
    pub fn interest(&self) -> i32 {
        let depth: usize = self.terms().iter().map(|term| term.fields().len().saturating_sub(1)).sum();
        let worth = match self {
            Self::Implies(_, conclusion) => return conclusion.interest() - 2 - depth as i32,
            _ if self.is_unchanged() => 8,
            Self::Linear { y, x, .. } if x.is_old_of(y) => 20,
            Self::Linear { .. } | Self::Compare(_, Relation::Equal, _) => 16,
            Self::OneOf(_, values) if values.len() == 1 && values[0].is_special() => 15,
            Self::Compare(..) => 11,
            Self::OneOf(..) | Self::Bound(..) => 7,
        };
        worth - 2 * depth as i32
    }

    /// The Rust expression, with `=>` for implication.
    pub fn text(&self, at_exit: bool) -> String {
        match self {
            Self::Implies(premise, conclusion) => format!("{} => {}", premise.text(at_exit), conclusion.text(at_exit)),
            Self::OneOf(x, values) => one_of(x, values, at_exit),
            Self::Bound(x, relation, bound) => format!("{} {} {bound}", x.operand(at_exit), relation.symbol()),
            Self::Compare(y, relation, x) => {
                format!("{} {} {}", y.operand(at_exit), relation.symbol(), x.operand(at_exit))
            }
            Self::Linear { y, slope, x, offset } => {
                let (y, x) = (y.operand(at_exit), x.operand(at_exit));
                let scaled = if slope.unsigned_abs() == 1 { x } else { format!("{} * {x}", slope.unsigned_abs()) };
                match (slope.signum(), offset.signum()) {
                    (-1, 0) => format!("{y} == -{scaled}"),
                    (-1, _) => format!("{y} == {offset} - {scaled}"),
                    (_, 0) => format!("{y} == {scaled}"),
                    (_, 1) => format!("{y} == {scaled} + {offset}"),
                    _ => format!("{y} == {scaled} - {}", offset.unsigned_abs()),
                }
            }
        }
    }
}

fn one_of(x: &Term, values: &[Scalar], at_exit: bool) -> String {
    let (plain, operand) = (x.text(at_exit), x.operand(at_exit));
    match values {
        [Scalar::Bool(true)] => operand,
        [Scalar::Bool(false)] => format!("!{operand}"),
        [Scalar::Variant(shape)] if ["Option", "Result"].contains(&shape.type_name.as_str()) => {
            format!("{plain}.is_{}()", shape.variant.to_lowercase())
        }
        [text @ Scalar::Text(_)] => format!("{plain} == {text}"),
        [value] if !matches!(value, Scalar::Variant(_)) => format!("{operand} == {value}"),
        _ => format!("matches!({plain}, {})", values.iter().map(Scalar::to_string).collect::<Vec<_>>().join(" | ")),
    }
}
