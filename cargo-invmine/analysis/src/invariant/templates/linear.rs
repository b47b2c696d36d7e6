//! `y == a * x + b` over integers, as in `self.len == old(self.len) + 1`.

use super::{ON_A_LINE, modulus::gcd};
use crate::invariant::claim::{Expr, Operator};
use crate::invariant::samples::Samples;
use crate::invariant::{Claim, Scalar, Term};

pub fn guess(samples: Samples<2>) -> Option<Claim> {
    let points = samples.columns[0].kind.is_int().then(|| samples.distinct(ON_A_LINE))?;
    let [[y0, x0], [y1, x1], ..] = points[..] else { return None };
    let (rise, run) = (y1.int()?.checked_sub(y0.int()?)?, x1.int()?.checked_sub(x0.int()?)?);
    let [y, x] = samples.columns.map(|column| &column.term);
    // A counter's step has only the offset to fit.
    let is_step = rise == run && x.is_old_of(y);
    if !samples.justified(|| points.len() == ON_A_LINE, || points.len() >= ON_A_LINE - usize::from(is_step)) {
        return None;
    }
    fit(samples, [run, rise.checked_neg()?])
        .filter(|claim| !matches!(claim, Claim::Equation(Expr::Term(_), Expr::Term(_))))
}

/// The equation of the line or plane with this normal, if every sample lies on it.
pub fn fit<const N: usize>(samples: Samples<N>, normal: [i128; N]) -> Option<Claim> {
    let divisor = normal.iter().fold(0, |divisor, &factor| gcd(divisor, factor)) * normal[0].signum();
    let normal = (!normal.contains(&0)).then(|| normal.map(|factor| factor / divisor))?;
    let add = |sum: i128, (value, factor): (&&Scalar, i128)| sum.checked_add(value.int()?.checked_mul(factor)?);
    let mut products = samples.values().map(|point| point.iter().zip(normal).try_fold(0, add));
    let constant = products.next()??;
    if !products.all(|product| product == Some(constant)) {
        return None;
    }
    let scaled = |factor: i128, term: Term| match factor {
        1 => Expr::Term(term),
        _ => Expr::int(factor).apply(Operator::Multiply, Expr::Term(term)),
    };
    let mut terms = normal.into_iter().zip(samples.terms());
    let left = terms.next().map(|(factor, term)| scaled(factor, term))?;
    let mut parts: Vec<(bool, Expr)> =
        terms.map(|(factor, term)| (factor > 0, scaled(factor.saturating_abs(), term))).collect();
    parts.extend((constant != 0).then(|| (constant < 0, Expr::int(constant.saturating_abs()))));
    // What is added comes first, so that unsigned arithmetic does not go below zero on the way.
    parts.sort_by_key(|(is_subtracted, _)| *is_subtracted);
    let first = if parts[0].0 { Expr::int(0) } else { parts.remove(0).1 };
    let add = |sum: Expr, (is_subtracted, part)| {
        sum.apply(if is_subtracted { Operator::Subtract } else { Operator::Add }, part)
    };
    Some(left.equals(parts.into_iter().fold(first, add)))
}
