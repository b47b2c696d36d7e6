//! The steps of each command. Each takes what it needs and returns a value; `cli` wires them together.

pub mod accept;
pub mod against;
pub mod attribution;
pub mod baseline;
pub mod bugs;
pub mod causes;
pub mod changes;
pub mod compare;
pub mod conformance;
mod earlier;
pub mod entries;
pub mod exploring;
pub mod generators;
pub mod judge;
pub mod learn;
pub mod locate;
pub mod lock_secrets;
mod mining;
pub mod mutation;
pub mod objects;
pub mod questioned;
pub mod refute;
pub mod request;
pub mod slurm;
pub mod study;
mod subjects;
pub mod suggest;
#[cfg(test)]
mod tests;
pub mod verify;
pub mod workspace;
