//! `list.contains(&x)`.

use super::{CHANCE, ENOUGH, Property, WEIGHED, Weigh};
use crate::invariant::samples::Samples;
use std::collections::BTreeSet;

pub static MEMBER: Property = Property {
    rust: "$0.contains(&$*1)",
    daikon: Some("$1 in $0"),
    fits: |columns| columns[0].kind.is_collection() && !columns[1].kind.is_collection(),
    holds: |values| values[0].items().contains(values[1]),
    weigh: Weigh::Two(weigh),
    implied_by: &[],
};

/// A list that holds most of the values seen holds any one of them by chance.
fn weigh(samples: Samples<2>) -> bool {
    let pairs = samples.distinct(WEIGHED);
    let wanted: BTreeSet<_> = pairs.iter().map(|[_, x]| *x).collect();
    let share = |list: &[_]| wanted.iter().filter(|x| list.contains(**x)).count() as f64 / wanted.len() as f64;
    pairs.len() >= ENOUGH && pairs.iter().map(|[list, _]| share(list.items())).product::<f64>() < CHANCE
}
