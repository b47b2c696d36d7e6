//! Turns findings into a patch.
//!
//! Generated calls give examples, and `candidates` adds assertions and examples from traced calls. `placing` writes
//! examples as tests, and `verification` keeps what plain builds bear out.

mod assertion;
pub(crate) mod candidates;
mod in_function;
mod literal;
pub mod patch;
mod placing;
mod portability;
mod steps;
mod syntax;
mod traced_call;
pub(crate) mod trial;
pub(crate) mod verification;

pub use patch::{Patch, Suggested};
pub use steps::Suggester;
