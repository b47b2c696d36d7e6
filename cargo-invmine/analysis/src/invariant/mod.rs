//! Mines invariants: guess from a sample, keep what is justified and general, confirm on the rest.

pub(crate) mod claim;
mod cluster_names;
mod conditional;
pub(crate) mod discover;
mod guarantee;
mod implied;
pub(crate) mod infer;
pub(crate) mod mine;
mod model;
mod panics;
mod parse;
mod predicates;
mod rust;
pub(crate) mod sampler;
mod samples;
mod scalar;
mod simplify;
pub(crate) mod table;
mod templates;
pub(crate) mod term;
#[cfg(test)]
mod tests;

pub use claim::{Claim, Relation};
pub use model::{Invariant, InvariantId, Model, Point, Tally};
pub use parse::Scope;
pub use sampler::{Places, Sampler};
pub use scalar::{Kind, Scalar};
pub use templates::ENOUGH;
pub use term::{Frame, Step, Term, Values};
