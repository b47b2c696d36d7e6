//! `y == x * x`.

use crate::invariant::Claim;
use crate::invariant::claim::{Expr, Operator};
use crate::invariant::samples::Samples;

pub fn guess(samples: Samples<2>) -> Option<Claim> {
    let holds = samples
        .values()
        .all(|[y, x]| x.int().and_then(|x| x.checked_mul(x)).is_some_and(|square| y.int() == Some(square)));
    let [y, x] = (holds && samples.has_distinct(5)).then(|| samples.terms())?;
    Some(Expr::Term(y).equals(Expr::Term(x.clone()).apply(Operator::Multiply, Expr::Term(x))))
}
