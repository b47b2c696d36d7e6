//! `y < x` and `y <= x`, either way round, and `y != x`.

use super::ENOUGH;
use crate::invariant::samples::Samples;
use crate::invariant::{Claim, Kind, Relation};
use std::cmp::Ordering;

pub fn guess(samples: Samples<2>) -> Option<Claim> {
    let (mut less, mut equal, mut greater) = (false, false, false);
    for [y, x] in samples.values() {
        match y.compare(x) {
            Some(Ordering::Less) => less = true,
            Some(Ordering::Equal) => equal = true,
            Some(Ordering::Greater) => greater = true,
            None => (less, greater) = (true, true),
        }
        if less && equal && greater {
            return None;
        }
    }
    let relation = match (less, equal, greater) {
        (false, _, false) => return None,
        (true, _, true) => Relation::NotEqual,
        (true, true, _) => Relation::AtMost,
        (true, false, _) => Relation::Less,
        (_, true, _) => Relation::AtLeast,
        (_, false, _) => Relation::Greater,
    };
    // Names of classes have no order worth stating.
    let is_name = samples.columns.iter().any(|column| column.declared.as_ref().is_some_and(|it| it.is_class_name));
    let relation = if is_name { (!equal).then_some(Relation::NotEqual)? } else { relation };
    let [y, x] = samples
        .justified(|| by_daikon(samples, relation), || is_general(samples, relation))
        .then(|| samples.terms())?;
    Some(Claim::Compare(y, relation, x))
}

fn by_daikon(samples: Samples<2>, relation: Relation) -> bool {
    let [y, _] = samples.columns;
    match &y.kind {
        Kind::List(_) => y.kind.item().is_number() && relation != Relation::NotEqual && samples.has_variety(ENOUGH),
        _ if y.term.is_quantified() => y.kind.is_number() && relation != Relation::NotEqual && samples.has_rows(ENOUGH),
        kind => (kind.is_number() || *kind == Kind::Text) && samples.has_rows(ENOUGH),
    }
}

fn is_general(samples: Samples<2>, relation: Relation) -> bool {
    let kind = &samples.columns[0].kind;
    if relation == Relation::NotEqual {
        return *kind == Kind::Bool && samples.has_rows(ENOUGH) && samples.has_distinct(2);
    }
    let mut ranges = [(f64::INFINITY, f64::NEG_INFINITY); 2];
    for values in samples.values() {
        for ((least, greatest), value) in ranges.iter_mut().zip(values.map(|value| value.number().unwrap_or_default()))
        {
            (*least, *greatest) = (least.min(value), greatest.max(value));
        }
    }
    // If the ranges barely overlap, the order follows from them and says nothing of the pair.
    let [(y_least, y_greatest), (x_least, x_greatest)] = ranges;
    kind.is_number()
        && y_least < x_greatest
        && x_least < y_greatest
        && samples.has_rows(ENOUGH)
        && samples.has_distinct(ENOUGH)
}
