//! `x >= c` and `x <= c`.

use super::ENOUGH;
use crate::invariant::table::Samples;
use crate::invariant::term::{Kind, Step};
use crate::invariant::{Claim, Relation, Scalar};

pub fn lower(samples: Samples<1>) -> Option<Claim> {
    guess(samples, Relation::AtLeast)
}

pub fn upper(samples: Samples<1>) -> Option<Claim> {
    guess(samples, Relation::AtMost)
}

fn guess(samples: Samples<1>, relation: Relation) -> Option<Claim> {
    let [first] = samples.values().next().filter(|[x]| x.number().is_some())?;
    let extreme = samples
        .values()
        .try_fold(first, |extreme, [x]| Some(if relation.accepts(Some(x.compare(extreme)?)) { extreme } else { x }))?;
    let hits = samples.recurrences(extreme);
    // Every sample has an extreme. It is a bound if it is a natural one that recurs, or if
    // results pile up against it, as they do at a clamp.
    let natural = extreme.is_special() && hits >= 3;
    let piled = samples.columns[0].term.is_output
        && samples.table.folds_are_tests
        && hits >= ENOUGH
        && hits * 5 >= samples.rows.len()
        && samples.distinct(25).len() == 25;
    let justified = (natural || piled) && samples.distinct(5).len() == 5;
    let [x] = (justified && !is_implied_by_type(samples, extreme)).then(|| samples.terms())?;
    Some(Claim::Bound(x, relation, extreme.clone()))
}

fn is_implied_by_type(samples: Samples<1>, extreme: &Scalar) -> bool {
    let [column] = samples.columns;
    let (Kind::Int(kind), Some(extreme)) = (&column.kind, extreme.int()) else { return false };
    let non_zero = matches!(column.term.path.last(), Some(Step::Field(_, name)) if **name == *"get()");
    extreme == *kind.range().start() || extreme == *kind.range().end() || (non_zero && extreme == 1)
}
