//! Claims: the one expression tree that every invariant is checked and printed from.

use super::scalar::Scalar;
use super::templates::Property;
use super::term::{Term, Values};
use crate::temporal::Formula;
use arrayvec::ArrayVec;
use std::cmp::Ordering;
use std::sync::Arc;

/// The most terms that a claim has, its premise included.
pub const MAX_TERMS: usize = 8;

/// A comparison operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Relation {
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    AtMost,
    /// `>`
    Greater,
    /// `>=`
    AtLeast,
}

impl Relation {
    /// Every relation.
    pub const ALL: [Self; 6] = [Self::Equal, Self::NotEqual, Self::Less, Self::AtMost, Self::Greater, Self::AtLeast];

    /// Whether values in this order satisfy it. `None` is the order of a NaN.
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

    /// As Rust writes it.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Greater => ">",
            Self::AtLeast => ">=",
        }
    }

    /// The relation with its operands swapped.
    pub fn mirrored(self) -> Self {
        Self::accepting(|order| self.accepts(Some(order.reverse()))).unwrap_or(self)
    }

    /// The relation that holds where this does not.
    pub fn negated(self) -> Self {
        Self::accepting(|order| !self.accepts(Some(order))).unwrap_or(self)
    }

    /// The relation that holds of just these orders; `None` for all or none.
    pub fn accepting(is_wanted: impl Fn(Ordering) -> bool) -> Option<Self> {
        let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater];
        Self::ALL.into_iter().find(|it| orders.iter().all(|&order| it.accepts(Some(order)) == is_wanted(order)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Remainder,
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Remainder => "%",
        }
    }
}

/// Arithmetic on terms.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Expr {
    Term(Term),
    Number(Scalar),
    Apply(Box<Expr>, Operator, Box<Expr>),
}

impl Expr {
    pub fn int(value: i128) -> Self {
        Self::Number(Scalar::Int(value))
    }

    pub fn apply(self, operator: Operator, right: Self) -> Self {
        Self::Apply(self.into(), operator, right.into())
    }

    pub fn equals(self, other: Self) -> Claim {
        Claim::Equation(self, other)
    }

    pub fn term_count(&self) -> usize {
        match self {
            Self::Apply(left, _, right) => left.term_count() + right.term_count(),
            leaf => usize::from(matches!(leaf, Self::Term(_))),
        }
    }

    fn collect<'a>(&'a self, terms: &mut ArrayVec<&'a Term, MAX_TERMS>) {
        match self {
            Self::Term(term) => terms.push(term),
            Self::Number(_) => {}
            Self::Apply(left, _, right) => [left, right].into_iter().for_each(|side| side.collect(terms)),
        }
    }

    /// Takes a value for each term, from left to right. `None` on overflow.
    fn evaluate<'a>(&self, values: &mut impl Iterator<Item = &'a Scalar>) -> Option<Scalar> {
        let (left, operator, right) = match self {
            Self::Term(_) => return values.next().cloned(),
            Self::Number(number) => return Some(number.clone()),
            Self::Apply(left, operator, right) => (left.evaluate(values)?, *operator, right.evaluate(values)?),
        };
        if let (&Scalar::Int(a), &Scalar::Int(b)) = (&left, &right) {
            return Some(Scalar::Int(match operator {
                Operator::Add => a.checked_add(b)?,
                Operator::Subtract => a.checked_sub(b)?,
                Operator::Multiply => a.checked_mul(b)?,
                // So that 0 is a multiple of 0.
                Operator::Remainder if b == 0 => a,
                Operator::Remainder => a.checked_rem(b)?,
            }));
        }
        let (a, b) = (left.number()?, right.number()?);
        Some(Scalar::float(match operator {
            Operator::Add => a + b,
            Operator::Subtract => a - b,
            Operator::Multiply => a * b,
            Operator::Remainder => a % b,
        }))
    }

    fn map(&self, term: &impl Fn(&Term) -> Option<Term>) -> Option<Self> {
        Some(match self {
            Self::Term(own) => Self::Term(term(own)?),
            Self::Number(_) => self.clone(),
            Self::Apply(left, operator, right) => left.map(term)?.apply(*operator, right.map(term)?),
        })
    }
}

/// Something that may be true of a call.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Claim {
    /// The term is one of these values, which are sorted.
    OneOf(Term, Vec<Scalar>),
    /// A term against a constant.
    Bound(Term, Relation, Scalar),
    /// One term against another.
    Compare(Term, Relation, Term),
    /// Two sides that are equal.
    Equation(Expr, Expr),
    /// A test with nothing to fit, such as "is sorted".
    Has(&'static Property, Vec<Term>),
    /// The call panics.
    Panics,
    /// A rule on the order of an object's calls. It is judged on histories, and not on values.
    Order(Arc<Formula>),
    /// A premise and its conclusion.
    Implies(Box<Claim>, Box<Claim>),
}

impl Claim {
    /// With this as the premise.
    pub fn implies(self, conclusion: Self) -> Self {
        Self::Implies(self.into(), conclusion.into())
    }

    /// `None` if the claim does not apply: a term is missing, or the premise is false.
    pub fn holds(&self, values: impl Values) -> Option<bool> {
        match self {
            Self::Implies(premise, conclusion) => conclusion.holds(premise.holds(values)?.then_some(values)?),
            Self::Panics => values.panicked(),
            Self::Order(_) => None,
            _ => {
                let mut read = ArrayVec::<Scalar, MAX_TERMS>::new();
                for term in self.terms() {
                    read.push(values.read(term)?);
                }
                Some(self.accepts(&read.iter().collect::<ArrayVec<_, MAX_TERMS>>()))
            }
        }
    }

    /// Whether an unconditional claim is true of these values of its [`terms`](Self::terms).
    pub fn accepts(&self, values: &[&Scalar]) -> bool {
        if values.iter().any(|value| matches!(value, Scalar::OutOfBounds)) {
            return false;
        } else if !values.iter().any(|value| matches!(value, Scalar::List(_))) {
            return self.accepts_items(values);
        }
        let lists: ArrayVec<_, MAX_TERMS> = self.terms().iter().zip(values).map(|(t, v)| (t.items(v), *v)).collect();
        let len = lists.iter().filter_map(|(items, _)| items.map(<[_]>::len)).min().unwrap_or(1);
        (0..len).all(|position| {
            let items = lists.iter().map(|(items, whole)| items.map_or(*whole, |items| &items[position]));
            self.accepts_items(&items.collect::<ArrayVec<_, MAX_TERMS>>())
        })
    }

    /// As [`accepts`](Self::accepts), given one item for each quantified term.
    pub fn accepts_items(&self, values: &[&Scalar]) -> bool {
        let equal = |a: &Scalar, b: &Scalar| Relation::Equal.accepts(a.compare(b));
        match (self, values) {
            (Self::OneOf(_, allowed), [x]) => allowed.iter().any(|value| value == *x || equal(x, value)),
            (Self::Bound(_, relation, bound), [x]) => relation.accepts(x.compare(bound)),
            (Self::Compare(_, relation, _), [y, x]) => relation.accepts(y.compare(x)),
            (Self::Equation(left, right), _) => {
                let values = &mut values.iter().copied();
                left.evaluate(values).zip(right.evaluate(values)).is_some_and(|(left, right)| equal(&left, &right))
            }
            (Self::Has(property, _), _) => (property.holds)(values),
            _ => false,
        }
    }

    /// From left to right, with repeats.
    pub fn terms(&self) -> ArrayVec<&Term, MAX_TERMS> {
        let mut terms = ArrayVec::new();
        match self {
            Self::OneOf(x, _) | Self::Bound(x, ..) => terms.push(x),
            Self::Compare(y, _, x) => terms.extend([y, x]),
            Self::Equation(left, right) => [left, right].into_iter().for_each(|side| side.collect(&mut terms)),
            Self::Has(_, operands) => terms.extend(operands),
            Self::Panics | Self::Order(_) => {}
            Self::Implies(premise, conclusion) => terms.extend(premise.terms().into_iter().chain(conclusion.terms())),
        }
        terms
    }

    /// The same claim about other terms. `None` if one of them has no counterpart.
    pub fn map(&self, term: &impl Fn(&Term) -> Option<Term>) -> Option<Self> {
        Some(match self {
            Self::OneOf(x, values) => Self::OneOf(term(x)?, values.clone()),
            Self::Bound(x, relation, bound) => Self::Bound(term(x)?, *relation, bound.clone()),
            Self::Compare(y, relation, x) => Self::Compare(term(y)?, *relation, term(x)?),
            Self::Equation(left, right) => left.map(term)?.equals(right.map(term)?),
            Self::Has(property, terms) => Self::Has(property, terms.iter().map(term).collect::<Option<_>>()?),
            Self::Panics | Self::Order(_) => self.clone(),
            Self::Implies(premise, conclusion) => premise.map(term)?.implies(conclusion.map(term)?),
        })
    }

    /// The claim without its premise.
    pub fn conclusion(&self) -> &Self {
        if let Self::Implies(_, conclusion) = self { conclusion } else { self }
    }

    /// Whether it speaks of anything that is known only at exit.
    pub fn mentions_output(&self) -> bool {
        *self.conclusion() == Self::Panics || self.terms().iter().any(|term| term.is_output)
    }

    /// Whether the claim only says that something is left as it was.
    pub fn is_unchanged(&self) -> bool {
        matches!(self, Self::Compare(new, Relation::Equal, old) if old.is_old_of(new))
    }

    /// The `x` of `y % x == 0`, where it is a single value. Rust panics if it is 0.
    pub fn divisor(&self) -> Option<&Term> {
        let Self::Equation(Expr::Apply(_, Operator::Remainder, divisor), _) = self else { return None };
        if let Expr::Term(term) = &**divisor { Some(term).filter(|term| !term.is_quantified()) } else { None }
    }

    /// Whether the claim gives a term's new value from its old one, as a counter's step does.
    pub fn is_step(&self) -> bool {
        matches!((self, &self.terms()[..]), (Self::Equation(..), [new, old]) if old.is_old_of(new))
    }

    /// How much the claim tells a reader. Exact effects come before orderings and bounds.
    pub fn interest(&self) -> i32 {
        let depth: usize = self.terms().iter().map(|term| term.fields().len().saturating_sub(1)).sum();
        let worth = match self {
            Self::Implies(_, conclusion) => return conclusion.interest() - 2 - depth as i32,
            _ if self.is_unchanged() => 8,
            _ if self.is_step() => 20,
            Self::Panics => 19,
            Self::Equation(Expr::Apply(_, Operator::Remainder, _), _) => 10,
            Self::Equation(..) | Self::Compare(_, Relation::Equal, _) => 16,
            Self::OneOf(_, values) if values.len() == 1 && values[0].is_special() => 15,
            Self::Has(..) | Self::Order(_) => 12,
            Self::Compare(..) => 11,
            Self::OneOf(..) | Self::Bound(..) => 7,
        };
        worth - 2 * depth as i32 - i32::from(self.terms().iter().any(|term| term.is_derived()))
    }
}
