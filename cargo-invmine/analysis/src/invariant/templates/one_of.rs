//! `x == c`, `matches!(x, a | b | c)`, and their forms for booleans and variants.

use super::ENOUGH;
use crate::invariant::{Claim, Kind, Scalar};
use crate::{invariant::samples::Samples, invariant::table::Column};

/// As in Daikon.
const MAX_VALUES: usize = 3;

pub fn guess(samples: Samples<1>) -> Option<Claim> {
    let mut values: Vec<Scalar> = samples.distinct(MAX_VALUES + 1).into_iter().map(|[x]| x.clone()).collect();
    values.sort();
    let listable = (1..=MAX_VALUES).contains(&values.len()) && !values.iter().any(|x| matches!(x, Scalar::Contents(_)));
    let justified = listable && samples.justified(|| by_daikon(samples, &values), || is_general(samples, &values));
    let [x] = justified.then(|| samples.terms())?;
    Some(Claim::OneOf(x, values))
}

fn by_daikon(samples: Samples<1>, values: &[Scalar]) -> bool {
    let [Column { kind, declared, .. }] = samples.columns;
    match kind.item() {
        _ if !kind.is_collection() && declared.as_ref().is_some_and(|it| it.is_class_name) => values.len() == 1,
        Kind::Bool | Kind::Address => values.len() == 1,
        Kind::Text if kind.is_collection() => values.len() <= 2,
        _ => true,
    }
}

fn is_general(samples: Samples<1>, values: &[Scalar]) -> bool {
    let listable = match values {
        [Scalar::List(_), ..] => false,
        [_] => true,
        // Traces do not show the variants that never occur, so a list may be the whole type.
        [Scalar::Bool(_) | Scalar::Float(_) | Scalar::Variant(_), ..] => false,
        _ => true,
    };
    // One test cannot show that an ordinary number is more than its own choice of input.
    let shown_to_be_general = samples.table.folds_are_tests || values.iter().all(Scalar::is_special);
    listable
        && shown_to_be_general
        && samples.has_rows(ENOUGH)
        && values.iter().all(|x| samples.recurrences(x) >= ENOUGH)
}
