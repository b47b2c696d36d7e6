//! `x.count_ones() == 1`, which unlike `is_power_of_two` exists for signed integers too.

use super::{Property, VARIED, Weigh};

pub static POWER_OF_TWO: Property = Property {
    rust: "$0.count_ones() == 1",
    daikon: Some("$0 is a power of 2"),
    fits: |columns| columns[0].kind.is_int() && !columns[0].term.is_quantified(),
    holds: |values| values[0].int().is_some_and(|x| x > 0 && x.count_ones() == 1),
    weigh: Weigh::One(|samples| samples.has_distinct(VARIED)),
    implied_by: &[],
};
