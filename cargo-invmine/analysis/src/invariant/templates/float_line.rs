//! `y == a * x + b` over floats, where it holds exactly and `a` and `b` are short decimals.

use super::{ENOUGH, ON_A_LINE};
use crate::invariant::claim::{Expr, Operator};
use crate::invariant::samples::Samples;
use crate::invariant::{Claim, Kind, Scalar};

/// Four decimals: a longer number is a fit, and no constant of the source.
const SCALE: f64 = 1e4;

pub fn guess(samples: Samples<2>) -> Option<Claim> {
    let points = (samples.columns[0].kind == Kind::Float).then(|| samples.distinct(2))?;
    let [[y0, x0], [y1, x1]] = points[..] else { return None };
    let (y0, x0) = (y0.number()?, x0.number()?);
    let round = |value: f64| Some((value * SCALE).round() / SCALE).filter(|value| value.is_finite());
    let slope = round((y1.number()? - y0) / (x1.number()? - x0)).filter(|&slope| slope != 0.0)?;
    let offset = round(y0 - slope * x0)?;
    let ([y, x], number) = (samples.terms(), |value| Expr::Number(Scalar::float(value)));
    let scaled = if slope == 1.0 { Expr::Term(x) } else { number(slope).apply(Operator::Multiply, Expr::Term(x)) };
    let line = match offset {
        0.0 if slope == 1.0 => return None,
        0.0 => scaled,
        ..0.0 => scaled.apply(Operator::Subtract, number(-offset)),
        _ => scaled.apply(Operator::Add, number(offset)),
    };
    let claim = Expr::Term(y).equals(line);
    let holds = samples.values().all(|values| claim.accepts_items(&values));
    (holds && samples.justified(|| samples.has_distinct(ON_A_LINE), || samples.has_distinct(ENOUGH))).then_some(claim)
}
