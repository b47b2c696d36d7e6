//! What has been read: program points, and their samples in eight bytes a value.

use super::value::{Cell, Pool};
use crate::invariant::{Kind, Scalar};
use std::collections::HashMap;
use std::ops::RangeInclusive;

/// The declarations and samples that were read so far.
#[derive(Default)]
pub struct Trace {
    pub(super) points: Vec<Point>,
    /// By their name as the file spells it.
    pub(super) point_ids: HashMap<Box<[u8]>, usize>,
    pub(super) pool: Pool,
    pub(super) ignores_comparability: bool,
    /// Entries that wait for their exit, by point and nonce. The latest is last.
    pub(super) open: HashMap<(usize, Option<u64>), Vec<Vec<Cell>>>,
}

impl Trace {
    /// Calls that were entered and never left. Like Daikon, the miner ignores them.
    pub fn unfinished_calls(&self) -> usize {
        self.open.values().map(Vec::len).sum()
    }

    /// Whether there is nothing to mine.
    pub fn is_empty(&self) -> bool {
        self.points.iter().all(|point| point.samples == 0)
    }
}

#[derive(Default)]
pub struct Point {
    pub name: String,
    pub variables: Vec<Variable>,
    /// The name of its `OBJECT` or `CLASS` point, if one is declared.
    pub parent: Option<String>,
    /// For an exit, its entry.
    pub entry: Option<usize>,
    /// The values of each sample in turn. An exit's start with those of its entry.
    pub cells: Vec<Cell>,
    pub samples: usize,
}

impl Point {
    /// The name of its function or class, and what follows the `:::`.
    pub fn split_name(&self) -> (&str, &str) {
        self.name.rsplit_once(":::").unwrap_or((&self.name, ""))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// With `[]` for the contents of an array.
    pub name: String,
    /// The line that names it in a sample.
    pub label: Box<[u8]>,
    /// Its name at the parent point, if that differs.
    pub alias: Option<String>,
    pub kind: Kind,
    pub declared_type: String,
    /// Of its value or items, and of its index.
    pub comparability: [i64; 2],
    pub enclosing: Option<String>,
    pub is_parameter: bool,
    pub non_null: bool,
    /// A constant is absent from samples.
    pub constant: Option<Scalar>,
    pub limits: RangeInclusive<i128>,
}

impl Variable {
    pub fn is_class_name(&self) -> bool {
        is_class_name(&self.name)
    }
}

pub fn is_class_name(name: &str) -> bool {
    name.ends_with(".getClass().getName()") || name.ends_with(".class")
}
