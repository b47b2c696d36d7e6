//! A small summary of a function's clusters, from which a report can draw them.

use crate::invariant::Scalar;
use crate::invariant::table::{Column, Table};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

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
        (!axes.is_empty() && rows.len() > 2).then_some(Self { clusters, axes })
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
        Some(Self {
            term: column.term.text(true),
            low: label(low),
            high: label(high),
            places: values().map(|value| value.map_or('-', |value| digit(place(value)))).collect(),
        })
    }
}
