//! `y == a * x + b` over integers, as in `self.len == old(self.len) + 1`.

use crate::invariant::Claim;
use crate::invariant::table::Samples;

pub fn guess(samples: Samples<2>) -> Option<Claim> {
    let points = samples.distinct(4);
    let [[y0, x0], [y1, x1], ..] = points[..] else { return None };
    let (rise, run) = (y1.int()?.checked_sub(y0.int()?)?, x1.int()?.checked_sub(x0.int()?)?);
    let slope = rise.checked_div(run).filter(|&slope| slope != 0)?;
    let offset = y0.int()?.checked_sub(slope.checked_mul(x0.int()?)?)?;
    let [y, x] = samples.terms();
    // Any two points lie on a line, so two more must confirm it. A counter's step has only the
    // offset to fit.
    let needed = if slope == 1 && x.is_old_of(&y) { 3 } else { 4 };
    let claim = Claim::Linear { y, slope, x, offset };
    let justified = points.len() >= needed && (slope, offset) != (1, 0);
    (justified && samples.values().all(|values| claim.accepts(&values))).then_some(claim)
}
