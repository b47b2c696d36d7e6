//! Compares the working tree with another revision, through the project's own tests.
//!
//! `log` reads what a run described, `value` compares two values, `pairs` two runs, and `chance` several.
//! `witnesses` makes those runs.
//! `intent` finds the edits that the tests need, and `conclusion` says what became of each changed function.

mod chance;
mod conclusion;
pub mod intent;
mod log;
mod pairs;
pub mod survivors;
mod value;
mod witnesses;

pub use conclusion::Evidence;
pub use witnesses::{Side, Witnesses, counterparts};
