//! Mines invariants: guess from a sample, keep what is justified and general, confirm on the rest.

mod claim;
mod conditional;
mod infer;
mod model;
mod sampler;
mod table;
mod templates;
mod term;
#[cfg(test)]
mod tests;

pub use claim::{Claim, Relation};
pub use model::{Invariant, InvariantId, Model, Point, Tally};
pub use sampler::Sampler;
pub use term::{Frame, Scalar, Term};
