//! Temporal rules (Lemieux's Quarry): LTL templates over events that hold several propositions.

pub mod builtin;
mod check;
mod formula;
pub mod general;
mod log;
mod mine;
pub mod objects;
mod parse;
#[cfg(test)]
mod tests;

pub use formula::{Atom, Formula};
pub use log::{Log, Proposition};
pub use mine::{Rule, Thresholds};
pub use parse::SyntaxError;
