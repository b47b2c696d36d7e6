//! `x != 0`, for a term that takes both signs.

use crate::invariant::table::Samples;
use crate::invariant::{Claim, Relation, Scalar};

pub fn guess(samples: Samples<1>) -> Option<Claim> {
    let (mut least, mut greatest, mut count) = (0, 0, 0);
    for [x] in samples.values() {
        let x = x.int().filter(|&x| x != 0)?;
        (least, greatest, count) = (x.min(least), x.max(greatest), count + 1);
    }
    // The chance that so many draws from the observed range all miss zero.
    let chance = (1.0 - 1.0 / (greatest as f64 - least as f64 + 1.0)).powi(count);
    let [x] = (least < 0 && greatest > 0 && chance < 0.01).then(|| samples.terms())?;
    Some(Claim::Bound(x, Relation::NotEqual, Scalar::Int(0)))
}
