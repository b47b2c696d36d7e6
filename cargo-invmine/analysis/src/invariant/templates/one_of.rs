//! `x == c`, `matches!(x, a | b | c)`, and their forms for booleans and variants.

use super::ENOUGH;
use crate::invariant::table::Samples;
use crate::invariant::{Claim, Scalar};

const MAX_VALUES: usize = 3;

pub fn guess(samples: Samples<1>) -> Option<Claim> {
    let mut values: Vec<Scalar> = samples.distinct(MAX_VALUES + 1).into_iter().map(|[x]| x.clone()).collect();
    values.sort();
    let listable = match &values[..] {
        [] | [Scalar::Contents(_), ..] => false,
        [Scalar::Float(bits)] => !f64::from_bits(*bits).is_nan(),
        [_] => true,
        // Traces do not show the variants that never occur, so a list may be the whole type.
        [Scalar::Bool(_) | Scalar::Float(_) | Scalar::Variant(_), ..] => false,
        _ => values.len() <= MAX_VALUES,
    };
    let recurs = |value| samples.recurrences(value) >= ENOUGH;
    // One test cannot show that an ordinary number is more than its own choice of input.
    let shown_to_be_general = samples.table.folds_are_tests || values.iter().all(Scalar::is_special);
    let [x] = (listable && shown_to_be_general && values.iter().all(recurs)).then(|| samples.terms())?;
    Some(Claim::OneOf(x, values))
}
