//! Turns findings into a patch.
//!
//! The explorer's examples become tests in `placing`, and `proving` keeps those that hold. From traced calls,
//! `candidates` proposes unit tests and assertions, and `verification` keeps those that hold.

mod assertion;
pub(crate) mod candidates;
mod in_function;
mod literal;
mod new_test;
pub mod patch;
mod placing;
mod proving;
mod steps;
mod syntax;
pub(crate) mod verification;

pub use patch::{Patch, Suggested};
pub use steps::Suggester;

index_vec::define_index_type! { pub struct CandidateId = u32; }
