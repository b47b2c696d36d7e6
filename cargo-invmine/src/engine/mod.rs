//! The steps of each command. Each takes what it needs and returns a value; `cli` wires them together.

pub mod accept;
mod attempt;
pub mod attribution;
pub mod baseline;
pub mod causes;
pub mod compare;
pub mod conformance;
mod constants;
mod controls;
mod diagnose;
pub mod entries;
pub mod explore;
mod grouping;
pub mod judge;
pub mod learn;
pub mod locate;
pub mod lock_secrets;
pub mod mining;
pub mod objects;
mod optimising;
pub mod questioned;
mod rebuilds;
pub mod refute;
pub mod reuse;
mod shared_runs;
mod slow;
pub mod slurm;
pub mod study;
pub mod suggest;
pub mod survey;
#[cfg(test)]
mod tests;
pub mod verify;
