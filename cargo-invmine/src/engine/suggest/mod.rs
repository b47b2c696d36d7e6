//! Turns findings into a patch: assertions in functions, and small new tests.
//!
//! `candidates` proposes, `verification` keeps what is verified, and `patch` writes it into the source.

mod assertion;
pub mod candidates;
mod in_function;
mod literal;
mod new_test;
pub mod patch;
mod syntax;
pub mod verification;

index_vec::define_index_type! { pub struct CandidateId = u32; }
