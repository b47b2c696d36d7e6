//! Groups a function's calls by how alike their values are.

mod distance;
mod medoids;
mod picture;

pub use distance::Distance;
pub use medoids::Search;
pub use picture::{Axis, Condition, Picture};

use crate::invariant::Scalar;
use crate::invariant::table::{Column, Table};

/// The captured values of one call.
pub type Point<'a> = Vec<Option<&'a Scalar>>;

pub(crate) fn points(table: &Table) -> Vec<Point<'_>> {
    let is_captured = |column: &&Column| !column.term.is_derived() && !column.term.is_quantified();
    let columns: Vec<&Column> = table.columns.iter().filter(is_captured).collect();
    let point = |row: usize| columns.iter().map(|column| column.values[row].as_ref()).collect();
    table.all_rows().into_iter().map(point).collect()
}

/// How one function's calls were split.
#[derive(Clone, Default)]
pub struct Clusters {
    /// The k that validation chose; 0 if the function was not mined.
    pub count: usize,
    /// `None` if too little varies.
    pub picture: Option<Picture>,
    /// The different calls that returned.
    pub rows: usize,
    /// Whether anything was captured of what they gave.
    pub has_outputs: bool,
}

impl Clusters {
    pub(crate) fn of(table: &Table, count: usize, labels: &[usize], conditions: Vec<Option<Condition>>) -> Self {
        let picture = Picture::of(table, labels).map(|picture| Picture { conditions, ..picture });
        let has_outputs = table.columns.iter().any(|column| column.term.is_output);
        Self { count, picture, rows: table.all_rows().len(), has_outputs }
    }
}
