//! `x != 0` for a number that takes both signs, and `p != null`.

use super::CHANCE;
use crate::invariant::samples::Samples;
use crate::invariant::{Claim, Kind, Relation, Scalar};

/// Daikon takes a third of all references to be null, so this many justify "not null".
const REFERENCES: usize = 12;
/// Daikon takes one value in this many to be zero, however wide the range.
const WIDEST_RANGE: f64 = 50.0;

pub fn guess(samples: Samples<1>) -> Option<Claim> {
    let [column] = samples.columns;
    let zero = match column.kind {
        Kind::Int(_) => Scalar::Int(0),
        Kind::Float => Scalar::float(0.0),
        Kind::Address if column.declared.as_ref().is_some_and(|declared| !declared.non_null) => Scalar::NULL,
        _ => return None,
    };
    let (mut least, mut greatest, mut count) = (0f64, 0f64, 0);
    for [x] in samples.values() {
        Relation::NotEqual.accepts(x.compare(&zero)).then_some(())?;
        let x = x.number().unwrap_or_default();
        (least, greatest, count) = (x.min(least), x.max(greatest), count + 1);
    }
    // The chance that so many draws from the range all miss zero.
    let is_unlikely = |range: f64| least < 0.0 && greatest > 0.0 && (1.0 - 1.0 / range).powi(count) < CHANCE;
    let range = greatest - least + 1.0;
    let by_daikon = || match column.kind {
        Kind::Address => count > 0 && samples.has_rows(REFERENCES),
        _ => is_unlikely(if column.term.is_quantified() { range } else { range.min(WIDEST_RANGE) }),
    };
    let [x] = samples.justified(by_daikon, || column.kind.is_int() && is_unlikely(range)).then(|| samples.terms())?;
    Some(Claim::Bound(x, Relation::NotEqual, zero))
}
