//! A change to the product's code, and what it does to generated calls.

use super::{BlockId, Example, Witness};
use std::{ops::Range, path::PathBuf};

/// Neighbouring lines that changed.
#[derive(Clone)]
pub struct Hunk {
    pub file: String,
    pub path: PathBuf,
    /// Its lines, from 1, as they were and as they are. Either may be empty.
    pub old: Range<usize>,
    pub new: Range<usize>,
    /// It lies in a function, so it is known which calls run it.
    pub is_in_function: bool,
}

/// A block that a hunk changes, with the hunk's position in its list.
pub type Mark = (BlockId, usize);

#[derive(Clone)]
pub struct Difference {
    pub example: Example,
    pub witness: Witness,
    /// A whole file for `tests/`, which passes before the change and fails after it.
    pub test: String,
    /// Those that the call runs; or if `is_cause_known`, those without which it gives what it did.
    pub hunks: Vec<usize>,
    pub is_cause_known: bool,
    /// A test of the project's that needs the change.
    pub pinned_by: Option<String>,
    /// The other functions that differ for the same cause.
    pub likewise: Vec<String>,
}

#[derive(Default)]
pub struct Compared {
    pub hunks: Vec<Hunk>,
    pub differences: Vec<Difference>,
    /// The file, the lines and the function of each changed block that no call ran.
    pub unreached: Vec<(String, [usize; 2], String)>,
    pub changed_blocks: usize,
    pub scripts: u64,
}
