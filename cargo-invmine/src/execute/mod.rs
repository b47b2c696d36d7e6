//! Runs the tests: first as they are, then against each mutant.

pub mod baseline;
pub mod bench;
pub mod campaign;
pub mod conformance;
pub mod diagnose;
pub mod experiment;
pub mod learn;
mod rebuilds;
pub mod session;
pub mod trial;
pub mod worker;

pub use worker::SLOTS_FOLDER;
