//! Words a broken invariant.

use super::text::thousands;
use invmine_analysis::{invariant::Point, kill::Witness};
use invmine_model::{Breach, shorten};

/// Several values share a line, and an order of calls has one to itself.
const TERM_WIDTH: usize = 40;
const ORDER_WIDTH: usize = 120;

/// Such as "`self.len` is 0, `result` is true".
pub fn values(Breach { invariant, violation, .. }: &Breach) -> String {
    let terms = match &violation.witness {
        Witness::Order(methods) => {
            return format!("the order of the calls is {}", shorten(&methods.join(", "), ORDER_WIDTH));
        }
        Witness::Values(terms) => terms,
    };
    let (at_exit, mut parts) = (matches!(invariant.point, Point::Exit(_)), Vec::new());
    for (term, value) in terms {
        let part = format!("`{}` is {}", term.text(at_exit), shorten(&value.to_string(), TERM_WIDTH));
        parts.extend((!parts.contains(&part)).then_some(part));
    }
    parts.join(", ")
}

/// What always held, and the values that broke it.
pub fn notes(breach: &Breach) -> [String; 2] {
    let Breach { invariant, violation, test } = breach;
    let (name, text, support) = (invariant.point.name(), invariant.text(), thousands(invariant.support));
    let held = match (&invariant.point, invariant.rule()) {
        (_, Some(rule)) => {
            format!("in all {support} traced `{name}` objects, {}", rule.words().unwrap_or(format!("`{text}` held")))
        }
        (Point::Entry(_), _) => format!("`{name}` was entered with `{text}` in all {support} traced calls"),
        (Point::Exit(_), _) => format!("`{name}` kept `{text}` in all {support} traced calls"),
        (Point::Type(_), _) => format!("`{name}` kept `{text}` in all {support} traced states"),
    };
    let culprit = invariant.rule().map_or_else(|| format!("a call of `{}`", violation.function.name), |_| "one".into());
    [held, format!("in test `{test}`, {culprit} breaks it: {}", values(breach))]
}
