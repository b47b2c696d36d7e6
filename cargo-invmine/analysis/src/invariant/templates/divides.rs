//! `y % x == 0`, either way round.

use super::{ENOUGH, VARIED, WEIGHED};
use crate::invariant::Claim;
use crate::invariant::claim::{Expr, Operator};
use crate::invariant::samples::Samples;

pub fn guess(samples: Samples<2>) -> Option<Claim> {
    let [y, x] = samples.columns;
    let is_paired = y.kind.is_int() && y.term.is_quantified() == x.term.is_quantified();
    [[y, x], [x, y]].into_iter().filter(|_| is_paired).find_map(|columns| multiple(Samples { columns, ..samples }))
}

fn multiple(samples: Samples<2>) -> Option<Claim> {
    let pairs = || samples.values().filter_map(|[y, x]| y.int().zip(x.int()));
    let is_telling = |&(y, x): &(i128, i128)| y != 0 && x.unsigned_abs() > 1 && y != x;
    let holds = pairs().all(|(y, x)| y.checked_rem(x) == Some(0)) && pairs().any(|pair| is_telling(&pair));
    let telling =
        || samples.distinct(WEIGHED).iter().filter_map(|[y, x]| y.int().zip(x.int())).filter(is_telling).count();
    let justified = holds && samples.justified(|| samples.has_variety(VARIED), || telling() >= ENOUGH);
    let [y, x] = justified.then(|| samples.terms())?;
    Some(Expr::Term(y).apply(Operator::Remainder, Expr::Term(x)).equals(Expr::int(0)))
}
