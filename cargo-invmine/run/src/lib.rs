//! Runs the user's code. Every run goes through one [`Launcher`], and its one pool of workers.

mod cargo_test;
mod launcher;
mod listing;
mod normalise;
mod pool;
mod processes;
mod profile;
mod runner;
mod secrets;
mod worker;

pub use {cargo_test::*, launcher::*, listing::*, normalise::normalised, processes::*, profile::*, runner::*};
