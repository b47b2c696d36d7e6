//! `result.is_finite()`.

use super::{Property, Weigh};
use crate::invariant::Kind;

/// Few inputs give a NaN, so it takes many to suggest that none does.
const VALUES: usize = 30;
pub static FINITE: Property = Property {
    rust: "$0.is_finite()",
    daikon: None,
    fits: |columns| columns[0].kind == Kind::Float && columns[0].term.is_output && !columns[0].term.is_quantified(),
    holds: |values| values[0].number().is_some_and(f64::is_finite),
    weigh: Weigh::One(|samples| samples.has_distinct(VALUES)),
    implied_by: &[],
};
