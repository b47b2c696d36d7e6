//! `z == a * x + b * y + c` over integers.

use super::{ENOUGH, ON_A_LINE, VARIED, linear};
use crate::{invariant::Claim, invariant::samples::Samples};

pub fn guess(samples: Samples<3>) -> Option<Claim> {
    let mut points = samples.values().map(|[z, x, y]| Some([z.int()?, x.int()?, y.int()?]));
    let origin = points.next()??;
    let mut offsets = points.map_while(|point| {
        let [z, x, y] = std::array::from_fn(|n| i64::try_from(point?[n].checked_sub(origin[n])?).ok().map(i128::from));
        Some([z?, x?, y?])
    });
    let u = offsets.find(|offset| *offset != [0; 3])?;
    let cross = |v: [i128; 3]| [1, 2, 0].map(|n| (u[n] * v[(n + 1) % 3]).saturating_sub(u[(n + 1) % 3] * v[n]));
    let claim = linear::fit(samples, offsets.map(cross).find(|normal| *normal != [0; 3])?)?;
    // A column with two or three values can be fitted by the plane, rather than confirm it.
    let is_varied =
        || samples.has_distinct(ENOUGH) && (0..3).all(|column| samples.only(column).has_distinct(ON_A_LINE));
    samples.justified(|| samples.has_distinct(VARIED), is_varied).then_some(claim)
}
