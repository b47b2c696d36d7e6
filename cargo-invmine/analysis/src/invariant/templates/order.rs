//! `y < x` and `y <= x`, either way round.

use super::ENOUGH;
use crate::invariant::table::Samples;
use crate::invariant::{Claim, Relation};
use std::cmp::Ordering;

pub fn guess(samples: Samples<2>) -> Option<Claim> {
    let (mut direction, mut touches) = (None, false);
    let mut ranges = [(f64::INFINITY, f64::NEG_INFINITY); 2];
    for [y, x] in samples.values() {
        match y.compare(x)? {
            Ordering::Equal => touches = true,
            order if *direction.get_or_insert(order) != order => return None,
            _ => {}
        }
        for ((least, greatest), value) in ranges.iter_mut().zip([y.number()?, x.number()?]) {
            (*least, *greatest) = (least.min(value), greatest.max(value));
        }
    }
    // If the ranges barely overlap, the order follows from them and says nothing of the pair.
    let [(y_least, y_greatest), (x_least, x_greatest)] = ranges;
    let overlap = y_least < x_greatest && x_least < y_greatest;
    let relation = match (direction?, touches) {
        (Ordering::Less, true) => Relation::AtMost,
        (Ordering::Less, false) => Relation::Less,
        (_, true) => Relation::AtLeast,
        (_, false) => Relation::Greater,
    };
    let [y, x] = (overlap && samples.distinct(ENOUGH).len() == ENOUGH).then(|| samples.terms())?;
    Some(Claim::Compare(y, relation, x))
}
