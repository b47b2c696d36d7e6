//! `x >= c` and `x <= c`.

use super::{CHANCE, ENOUGH, VARIED};
use crate::invariant::{Claim, Kind, Relation, Scalar};
use crate::{invariant::samples::Samples, invariant::term::Step};

/// A natural bound must recur this often. Results pile up if one in `PILE` is at the extreme, among so many
/// different ones that it is no mere list of cases.
const RECURRENCES: usize = 3;
const PILE: usize = 5;
const SPREAD: usize = 25;
pub fn lower(samples: Samples<1>) -> Option<Claim> {
    guess(samples, Relation::AtLeast)
}

pub fn upper(samples: Samples<1>) -> Option<Claim> {
    guess(samples, Relation::AtMost)
}

fn guess(samples: Samples<1>, relation: Relation) -> Option<Claim> {
    let [first] = samples.values().next().filter(|[x]| x.number().is_some())?;
    let outer = |a: &Scalar, b: &Scalar| Some(relation.accepts(Some(b.compare(a)?)));
    let extreme = samples.values().try_fold(first, |it, [x]| Some(if outer(it, x)? { it } else { x }))?;
    let justified = !is_implied_by_type(samples, extreme)
        && samples.justified(|| by_daikon(samples, relation, extreme), || is_general(samples, extreme));
    let [x] = justified.then(|| samples.terms())?;
    Some(Claim::Bound(x, relation, extreme.clone()))
}

/// Every sample has an extreme. It is a bound if it is a natural one that recurs, or if results
/// pile up against it, as they do at a clamp.
fn is_general(samples: Samples<1>, extreme: &Scalar) -> bool {
    let hits = samples.recurrences(extreme);
    let natural = extreme.is_special() && hits >= RECURRENCES;
    let is_pile = || hits >= ENOUGH && hits * PILE >= samples.values().count() && samples.has_distinct(SPREAD);
    let piled = samples.columns[0].term.is_output && is_pile();
    (natural || piled) && samples.has_rows(ENOUGH) && samples.has_distinct(VARIED)
}

/// Daikon prints a small bound that values pile up against, or stop at while still common. The numbers are its own.
fn by_daikon(samples: Samples<1>, relation: Relation, extreme: &Scalar) -> bool {
    let Some(extreme) = extreme.number().filter(|extreme| (-1.0..=2.0).contains(extreme)) else { return false };
    let distances = || samples.values().filter_map(|[x]| Some((x.number()? - extreme).abs()));
    let counts = [0.0, 1.0, 2.0].map(|step| distances().filter(|&distance| distance == step).count() as f64);
    let mut average = (distances().count() as f64 / (distances().fold(0.0, f64::max) + 1.0)).min(100.0);
    if relation == Relation::AtLeast && extreme == 0.0 {
        average /= 5.0;
    }
    let short =
        |count: f64, goal: f64| if count >= goal { 0.0 } else { ((goal - count) / (goal - 1.0).max(0.0)).min(1.0) };
    let piled = short(counts[0], 5.0 * average);
    let even = match counts.contains(&0.0) {
        true => 1.0,
        false => 1.0 - counts.iter().map(|&count| 1.0 - short(count, average / 2.0)).product::<f64>(),
    };
    (1.0 - short(counts[0], 3.0)) * (1.0 - piled.min(even)) >= 1.0 - CHANCE
}

fn is_implied_by_type(samples: Samples<1>, extreme: &Scalar) -> bool {
    let [column] = samples.columns;
    let (Kind::Int(kind), Some(extreme)) = (&column.kind, extreme.int()) else { return false };
    let limits = column.declared.as_ref().map_or(kind.range(), |declared| declared.limits.clone());
    let non_zero = matches!(column.term.path.last(), Some(Step::Field(_, name)) if **name == *"get()");
    extreme == *limits.start() || extreme == *limits.end() || (non_zero && extreme == 1)
}
