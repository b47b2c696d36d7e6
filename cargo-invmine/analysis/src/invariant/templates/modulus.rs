//! `x % m == r`. Daikon has it off by default.

use super::{CHANCE, VARIED, WEIGHED};
use crate::invariant::Claim;
use crate::invariant::claim::{Expr, Operator};
use crate::invariant::samples::Samples;

pub fn guess(samples: Samples<1>) -> Option<Claim> {
    let first = samples.values().next()?[0].int()?;
    let mut modulus = 0;
    for [x] in samples.values() {
        modulus = gcd(modulus, x.int()?.checked_sub(first)?);
        if modulus == 1 {
            return None;
        }
    }
    let remainder = first.checked_rem(modulus)?;
    // Two values fix the modulus; each further one had a chance to miss it.
    let confirming = samples.distinct(WEIGHED).len() as i32 - 2;
    let is_unlikely = || samples.has_distinct(VARIED) && (modulus as f64).powi(-confirming) < CHANCE;
    // Rust's remainder takes the sign of `x`.
    let agrees = || samples.values().all(|[x]| x.int().is_some_and(|x| x % modulus == remainder));
    let [x] = samples.justified(|| false, || is_unlikely() && agrees()).then(|| samples.terms())?;
    Some(Expr::Term(x).apply(Operator::Remainder, Expr::int(modulus)).equals(Expr::int(remainder)))
}

pub fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.saturating_abs() } else { gcd(b, a.wrapping_rem(b)) }
}
