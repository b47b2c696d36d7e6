//! A small summary of a function's clusters, from which a report can draw them.

use crate::invariant::Scalar;
use crate::invariant::table::{Column, Table};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// More lines than these cannot be told apart in one small drawing.
const CALLS: usize = 80;
const AXES: usize = 6;
const RADIX: u32 = 36;
const LABEL_CHARS: usize = 40;

/// Each string has a character for each of some calls, so that a report stays small.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    /// The number of each call's cluster.
    pub clusters: String,
    /// Inputs first, then results.
    pub axes: Vec<Axis>,
    /// For each cluster, if there are several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Option<Condition>>,
}

/// What tells a cluster's calls from the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    /// As Rust.
    pub text: String,
    /// Whether it holds for all of them, and for no other.
    pub is_exact: bool,
}

/// One value of the calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    /// As Rust.
    pub term: String,
    /// The least value that was seen.
    pub low: String,
    /// The greatest.
    pub high: String,
    /// The rank of each call's value, from `0` to `z`; `-` where it has none.
    pub places: String,
}

impl Picture {
    /// `labels` holds each row's cluster, or nothing if there is one. `None` if too little varies.
    pub(crate) fn of(table: &Table, labels: &[usize]) -> Option<Self> {
        let rows = table.all_rows();
        let rows: Vec<usize> = rows.iter().copied().step_by(rows.len().div_ceil(CALLS).max(1)).collect();
        let is_plain = |column: &&Column| {
            !column.term.is_quantified() && !column.term.is_derived() && !column.kind.is_collection()
        };
        let mut axes: Vec<Axis> = Vec::new();
        for axis in table.columns.iter().filter(is_plain).filter_map(|column| Axis::of(column, &rows)) {
            if axes.iter().all(|known| known.places != axis.places) {
                axes.push(axis);
            }
        }
        // The first are inputs and the last are results, which tell the most together.
        if axes.len() > AXES {
            axes.drain(AXES / 2..axes.len() - AXES / 2);
        }
        let clusters = rows.iter().map(|&row| digit(labels.get(row).copied().unwrap_or(0))).collect();
        (!axes.is_empty() && rows.len() > 2).then_some(Self { clusters, axes, conditions: Vec::new() })
    }
}

fn digit(number: usize) -> char {
    char::from_digit(number as u32, RADIX).unwrap_or('-')
}

impl Axis {
    fn of(column: &Column, rows: &[usize]) -> Option<Self> {
        let values = || rows.iter().map(|&row| column.values[row].as_ref());
        let mut distinct: Vec<&Scalar> = values().flatten().collect::<BTreeSet<_>>().into_iter().collect();
        // A float's bits are not in its order.
        distinct.sort_by(|a, b| a.number().unwrap_or(0.0).total_cmp(&b.number().unwrap_or(0.0)));
        let [low, .., high] = distinct[..] else { return None };
        let place = |value| {
            distinct.iter().position(|&known| known == value).unwrap_or(0) * (RADIX as usize - 1) / (distinct.len() - 1)
        };
        let label = |value: &Scalar| value.to_string().chars().take(LABEL_CHARS).collect();
        let places = values().map(|value| value.map_or('-', |value| digit(place(value)))).collect();
        Some(Self { term: column.term.text(true), low: label(low), high: label(high), places })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::invariant::{Frame, mine::tabulate, table::Standard};
    use crate::testing::{call, int, list};
    use invmine_runtime::trace::{Invocation, Value};

    fn picture(calls: impl IntoIterator<Item = Invocation>, labels: &[usize]) -> Option<Picture> {
        let calls = Vec::from_iter(calls);
        let (function, frames) = (&calls[0].function, calls.iter().map(|call| (0, Frame::of(call))));
        Picture::of(&tabulate([&function.inputs, &function.outputs], frames, Standard::General), labels)
    }

    #[test]
    fn values_are_placed_by_rank_and_a_repeated_or_constant_one_has_no_axis() {
        let f = |x: f64| {
            let inputs = [("x", Value::F64(x.to_bits())), ("same", int(1)), ("&v", list([x as i64]))];
            call("f", &inputs, &[("result", Value::F64((2.0 * x).to_bits()))])
        };
        let Picture { clusters, axes, .. } = picture([-9.0, -1.0, 500.0].map(f), &[0, 11, 1]).unwrap();
        let [Axis { term, low, high, places }] = &axes[..] else { panic!("{axes:?}") };
        assert_eq!([&clusters, term, low, high], ["0b1", "x", "-9.0", "500.0"]);
        assert_eq!(String::from_iter(BTreeSet::from_iter(places.chars())), "0hz");
        assert_eq!(picture([1.0, 2.0].map(f), &[]), None);
    }

    #[test]
    fn many_calls_and_values_are_cut_down() {
        let mut rng = fastrand::Rng::with_seed(1);
        let values = |rng: &mut fastrand::Rng| ["a", "b", "c", "d", "e", "f", "g"].map(|name| (name, int(rng.i64(..))));
        let calls = (0..160).map(|n| call("f", &values(&mut rng), &[("result", int(n))]));
        let Picture { clusters, axes, .. } = picture(calls, &[]).unwrap();
        assert_eq!(clusters, "0".repeat(80));
        assert_eq!(Vec::from_iter(axes.iter().map(|axis| &axis.term)), ["a", "b", "c", "f", "g", "result"]);
    }
}
