//! `y == x`, which is "unchanged" when `x` is `old(y)`.

use super::ENOUGH;
use crate::invariant::samples::Samples;
use crate::invariant::{Claim, Kind, Relation, Scalar};

pub fn guess(samples: Samples<2>) -> Option<Claim> {
    let [y, x] = samples.columns;
    // Two terms that hardly vary agree by accident, unless they name the same place.
    let variety = match y.kind {
        _ if x.term.is_old_of(&y.term) => 1,
        Kind::Bool | Kind::Enum(_) => 2,
        _ => 3,
    };
    // Only the variant of an enum is read, so its fields may differ.
    let is_whole = |value: &Scalar| !matches!(value, Scalar::Variant(shape) if !shape.fields.is_empty());
    let justified = samples.are_alike()
        && samples.values().all(|[y, x]| Relation::Equal.accepts(y.compare(x)) && is_whole(y))
        && samples.justified(|| samples.has_distinct(1), || samples.has_rows(ENOUGH) && samples.has_distinct(variety));
    let [y, x] = justified.then(|| samples.terms())?;
    Some(Claim::Compare(y, Relation::Equal, x))
}
