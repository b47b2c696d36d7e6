//! Names each cluster of calls by the condition that matches it best.

use super::conditional::correlation;
use super::predicates;
use super::table::Table;
use crate::cluster::Condition;

/// A second term must add so much correlation, since it makes the name harder to read.
const LEAST_GAIN: f64 = 0.05;

pub fn of(table: &Table, count: usize, labels: &[usize]) -> Vec<Option<Condition>> {
    let common = predicates::all(table);
    let name = |cluster: usize| {
        let members = Vec::from_iter(labels.iter().map(|&label| label == cluster));
        let own = predicates::thresholds(table, |row| Some(members[row]));
        let (mut terms, mut truth, mut best) = (Vec::new(), vec![true; members.len()], 0.0);
        for _ in 0..2 {
            let narrowed = common.iter().chain(&own).rev().map(|predicate| {
                let both = Vec::from_iter(truth.iter().zip(&predicate.truth).map(|(a, b)| *a && *b));
                (correlation(&members, &both), both, predicate)
            });
            let Some((score, both, predicate)) = narrowed.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            if score > best + LEAST_GAIN {
                terms.push(predicate.claim.text(true));
                (truth, best) = (both, score);
            }
        }
        (!terms.is_empty()).then(|| Condition { text: terms.join(" && "), is_exact: truth == members })
    };
    (0..count).filter(|_| !labels.is_empty()).map(name).collect()
}

#[test]
fn a_name_is_exact_only_if_it_picks_out_just_its_calls() {
    use super::{Frame, mine::tabulate, table::Standard};
    use crate::testing::{call, int};
    let calls = Vec::from_iter((0..9).map(|x| call("f", &[("x", int(x))], &[("result", int(1))])));
    let (function, frames) = (&calls[0].function, calls.iter().map(|call| (0, Frame::of(call))));
    let table = tabulate([&function.inputs, &function.outputs], frames, Standard::General);
    let values = Vec::from_iter(table.columns[0].values.iter().map(|it| it.as_ref().unwrap().int().unwrap()));
    let names = |label: fn(i128) -> bool| {
        let labels = Vec::from_iter(values.iter().map(|&x| usize::from(label(x))));
        Vec::from_iter(of(&table, 2, &labels).into_iter().flatten().map(|it| (it.text, it.is_exact)))
    };

    assert_eq!(names(|x| x >= 4), [("x < 4".into(), true), ("x >= 4".into(), true)]);
    assert_eq!(names(|x| x != 0 && x != 5), [("x == 0".into(), false), ("x > 0".into(), false)]);
}
