//! Generated calls: what can be called (`api`), the program that calls it (`driver`), and the search (`explore`).

pub mod api;
mod corpus;
pub mod driver;
pub mod explore;
pub mod model;
mod seeds;

pub use {corpus::Corpus, seeds::read_seeds};
