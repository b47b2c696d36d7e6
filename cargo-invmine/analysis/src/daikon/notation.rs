//! Claims in Daikon's text.

use super::trace::is_class_name;
use super::value::quote;
use crate::invariant::claim::{Expr, Operator};
use crate::invariant::term::Step;
use crate::invariant::{Claim, Relation, Scalar, Term};

/// How terms are named at one program point.
#[derive(Clone, Copy)]
pub struct Notation {
    pub at_exit: bool,
}

impl Notation {
    fn term(self, term: &Term) -> String {
        let (name, is_orig) = (&term.root.name, self.at_exit && !term.is_output);
        let state = |text: String| if is_orig { format!("orig({text})") } else { text };
        match term.path.first() {
            Some(Step::Len) => state(format!("size({name})")),
            Some(Step::LastIndex) => state(format!("size({name})")) + "-1",
            Some(Step::At(index, offset)) => {
                let index = match (is_orig, index.is_output) {
                    (true, true) => format!("post({})", index.root.name),
                    (true, false) => index.root.name.clone(),
                    (false, _) => self.term(index),
                };
                state(format!("{}[{index}{}]", name.trim_end_matches("[]"), if *offset == 0 { "" } else { "-1" }))
            }
            _ => state(name.clone()),
        }
    }

    fn subject(self, term: &Term) -> String {
        self.term(term) + if term.is_quantified() { " elements" } else { "" }
    }

    pub fn claim(self, claim: &Claim) -> String {
        match claim {
            Claim::OneOf(x, values) => format!("{} {}", self.subject(x), one_of(x, values)),
            Claim::Bound(x, relation, bound) => format!("{} {} {}", self.subject(x), relation.symbol(), literal(bound)),
            Claim::Compare(y, relation, x) => self.comparison(y, *relation, x),
            Claim::Equation(left, right) => {
                let text = self
                    .linear(left, right)
                    .unwrap_or_else(|| format!("{} == {}", self.expression(left), self.expression(right)));
                text + if claim.terms()[0].is_quantified() { " (elementwise)" } else { "" }
            }
            Claim::Has(property, terms) => {
                let fill = |text: String, (n, term)| text.replace(&format!("${n}"), &self.term(term));
                terms.iter().enumerate().fold(property.daikon.unwrap_or(property.rust).into(), fill)
            }
            Claim::Panics | Claim::Order(_) => claim.text(self.at_exit),
            Claim::Implies(premise, conclusion) => {
                format!("({})  ==>  ({})", self.claim(premise), self.claim(conclusion))
            }
        }
    }

    /// Daikon names the earlier variable first.
    fn comparison(self, y: &Term, relation: Relation, x: &Term) -> String {
        let mirrored = || format!("{} {} {}", self.term(x), relation.mirrored().symbol(), self.term(y));
        match (y.path.last(), x.path.last()) {
            (_, Some(Step::Next)) if relation == Relation::Equal => format!("{} are equal", self.subject(y)),
            (_, Some(Step::Next)) => format!("{} sorted by {}", self.term(y), relation.symbol()),
            (_, Some(Step::Each)) => mirrored() + " (elementwise)",
            (Some(Step::Each), _) => format!("{} {} {}", self.subject(y), relation.symbol(), self.term(x)),
            (None, _) if relation != Relation::Equal && y.root.name.contains("[]") => mirrored() + " (lexically)",
            _ => mirrored(),
        }
    }

    fn expression(self, expression: &Expr) -> String {
        match expression {
            Expr::Term(term) => self.term(term),
            Expr::Number(number) => literal(number),
            Expr::Apply(left, Operator::Multiply, right) if left == right => format!("{}**2", self.expression(left)),
            Expr::Apply(left, operator, right) => {
                format!("{} {} {}", self.expression(left), operator.symbol(), self.expression(right))
            }
        }
    }

    /// As `a * x + b * y + c == 0`, if the equation is linear.
    fn linear(self, left: &Expr, right: &Expr) -> Option<String> {
        let mut parts = Vec::new();
        summands(left, 1.0, &mut parts).and(summands(right, -1.0, &mut parts))?;
        parts.retain(|(factor, _)| *factor != 0.0);
        parts.sort_by_key(|(_, term)| term.map_or((true, false, 0), |term| (false, !term.path.is_empty(), term.index)));
        let sign = parts.first()?.0.signum();
        let mut text = String::new();
        for (factor, term) in parts {
            text += if text.is_empty() {
                ""
            } else if factor * sign < 0.0 {
                " - "
            } else {
                " + "
            };
            text += &match term {
                Some(term) if factor.abs() == 1.0 => self.term(term),
                Some(term) => format!("{} * {}", factor.abs(), self.term(term)),
                None => factor.abs().to_string(),
            };
        }
        Some(text + " == 0")
    }
}

fn summands<'a>(expression: &'a Expr, factor: f64, parts: &mut Vec<(f64, Option<&'a Term>)>) -> Option<()> {
    match expression {
        Expr::Term(term) => parts.push((factor, Some(term))),
        Expr::Number(number) => parts.push((factor * number.number()?, None)),
        Expr::Apply(left, operator, right) => match (operator, &**left) {
            (Operator::Add, _) => summands(left, factor, parts).and(summands(right, factor, parts))?,
            (Operator::Subtract, _) => summands(left, factor, parts).and(summands(right, -factor, parts))?,
            (Operator::Multiply, Expr::Number(number)) => summands(right, factor * number.number()?, parts)?,
            _ => return None,
        },
    }
    Some(())
}

fn one_of(x: &Term, values: &[Scalar]) -> String {
    let value = |value: &Scalar| match value {
        Scalar::Text(name) if is_class_name(&x.root.name) => format!("{name}.class"),
        other => literal(other),
    };
    match values {
        [Scalar::Address(1..)] if x.is_quantified() => "have only one value".into(),
        [Scalar::Address(1..)] => "has only one value".into(),
        [Scalar::List(items)] if !is_class_name(&x.root.name) && matches!(items.first(), Some(Scalar::Address(_))) => {
            let nulls = match items.iter().filter(|item| **item == Scalar::NULL).count() {
                0 => "contains no nulls and ",
                count if count == items.len() => "contains only nulls and ",
                _ => "",
            };
            format!("{nulls}has only one value, of length {}", items.len())
        }
        [only] => format!("== {}", value(only)),
        _ => format!("one of {{ {} }}", values.iter().map(value).collect::<Vec<_>>().join(", ")),
    }
}

/// As Java prints it.
fn literal(value: &Scalar) -> String {
    match value {
        Scalar::Address(0) => "null".into(),
        Scalar::Text(text) => quote(text),
        Scalar::List(items) => {
            let item = |item: &Scalar| {
                if let Scalar::Text(text) = item { quote(text).trim_matches('"').into() } else { literal(item) }
            };
            format!("[{}]", items.iter().map(item).collect::<Vec<_>>().join(", "))
        }
        Scalar::Float(bits) => match f64::from_bits(*bits) {
            value if value.is_nan() => "Double.NaN".into(),
            value if value.is_infinite() => {
                format!("Double.{}_INFINITY", if value > 0.0 { "POSITIVE" } else { "NEGATIVE" })
            }
            value if value == 0.0 || (1e-3..1e7).contains(&value.abs()) => format!("{value:?}"),
            value => match format!("{value:E}") {
                text if text.contains('.') => text,
                text => text.replace('E', ".0E"),
            },
        },
        other => other.to_string(),
    }
}

#[test]
fn values_are_written_as_java_prints_them() {
    let floats = [0.0, 0.001, 9999999.0, 1e7, -1.5e-4, f64::NAN, f64::NEG_INFINITY, f64::INFINITY];
    let expected = "0.0 0.001 9999999.0 1.0E7 -1.5E-4 Double.NaN Double.NEGATIVE_INFINITY Double.POSITIVE_INFINITY";
    assert_eq!(floats.map(|value| literal(&Scalar::float(value))).join(" "), expected);
    assert_eq!(literal(&Scalar::List([Scalar::Text("a".into()), Scalar::NULL].into())), "[a, null]");
}
