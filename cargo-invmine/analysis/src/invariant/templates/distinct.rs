//! A list has no duplicates.

use super::{CHANCE, Property, Weigh};
use crate::{invariant::Kind, invariant::samples::Samples};
use std::collections::BTreeSet;

pub static DISTINCT: Property = Property {
    rust: "$0.iter().all(|it| $0.iter().filter(|at| *at == it).count() == 1)",
    daikon: None,
    fits: |columns| matches!(&columns[0].kind, Kind::List(Some(item)) if **item != Kind::Bool),
    holds: |values| values[0].items().iter().enumerate().all(|(i, x)| !values[0].items()[..i].contains(x)),
    weigh: Weigh::One(weigh),
    implied_by: &[],
};

/// The birthday bound, for lists drawn from the items that were seen.
fn weigh(samples: Samples<1>) -> bool {
    let lists: BTreeSet<_> = samples.values().map(|[list]| list.items()).collect();
    let items = lists.iter().copied().flatten().collect::<BTreeSet<_>>().len();
    let pairs: usize = lists.iter().map(|list| list.len() * list.len().saturating_sub(1) / 2).sum();
    lists.len() >= super::ENOUGH && (1.0 - 1.0 / items as f64).powi(pairs as i32) < CHANCE
}
