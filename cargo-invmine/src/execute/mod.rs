//! Runs the tests: first as they are, then against each mutant.

pub mod baseline;
mod bench;
pub mod campaign;
pub mod conformance;
mod diagnose;
pub mod experiment;
pub mod learn;
pub mod session;
pub mod suspects;
mod trial;
mod worker;

pub use worker::SLOTS_FOLDER;
