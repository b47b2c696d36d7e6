//! `y == x * x`.

use super::VARIED;
use crate::invariant::Claim;
use crate::invariant::claim::{Expr, Operator};
use crate::invariant::samples::Samples;

pub fn guess(samples: Samples<2>) -> Option<Claim> {
    let square = |x: i128| x.checked_mul(x);
    let holds = samples.values().all(|[y, x]| x.int().and_then(square).is_some_and(|it| y.int() == Some(it)));
    let [y, x] = (holds && samples.has_distinct(VARIED)).then(|| samples.terms())?;
    Some(Expr::Term(y).equals(Expr::Term(x.clone()).apply(Operator::Multiply, Expr::Term(x))))
}
