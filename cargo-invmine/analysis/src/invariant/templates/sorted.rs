//! A list is sorted, one way or the other, or all its items are equal.

use super::ENOUGH;
use crate::invariant::{Claim, Kind, Relation};
use crate::{invariant::samples::Samples, invariant::term::Step};
use std::collections::BTreeSet;

pub fn guess(samples: Samples<1>) -> Option<Claim> {
    let [list] = samples.columns;
    let is_ordered = list.kind.item().is_number()
        || (list.declared.is_none() && matches!(list.kind.item(), Kind::Char | Kind::Text));
    if !matches!(list.kind, Kind::List(Some(_))) || !is_ordered {
        return None;
    }
    let neighbours = || samples.values().flat_map(|[list]| list.items().windows(2));
    neighbours().next()?;
    let relations = [Relation::Equal, Relation::Less, Relation::Greater, Relation::AtMost, Relation::AtLeast];
    let relation =
        relations.into_iter().find(|relation| neighbours().all(|pair| relation.accepts(pair[0].compare(&pair[1]))))?;
    let long = || samples.values().filter(|[list]| list.items().len() >= 3).collect::<BTreeSet<_>>();
    // Items that are all one constant have a claim of their own.
    let is_constant =
        relation == Relation::Equal && neighbours().map(|pair| &pair[0]).collect::<BTreeSet<_>>().len() == 1;
    let justified = samples.justified(|| samples.has_rows(ENOUGH), || long().len() >= ENOUGH);
    (justified && !is_constant)
        .then(|| Claim::Compare(list.term.then(Step::Each), relation, list.term.then(Step::Next)))
}
