//! `y == x`, which is "unchanged" when `x` is `old(y)`.

use super::ENOUGH;
use crate::invariant::table::Samples;
use crate::invariant::term::Kind;
use crate::invariant::{Claim, Relation};

pub fn guess(samples: Samples<2>) -> Option<Claim> {
    let [y, x] = samples.columns;
    // Two terms that hardly vary agree by accident, unless they name the same place.
    let variety = match y.kind {
        _ if x.term.is_old_of(&y.term) => 1,
        Kind::Bool | Kind::Enum(_) => 2,
        _ => 3,
    };
    let justified = samples.values().all(|[y, x]| Relation::Equal.accepts(y.compare(x)))
        && samples.values().count() >= ENOUGH
        && samples.distinct(variety).len() == variety;
    let [y, x] = justified.then(|| samples.terms())?;
    Some(Claim::Compare(y, Relation::Equal, x))
}
