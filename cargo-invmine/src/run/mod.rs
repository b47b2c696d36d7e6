//! Runs the user's code. Every run goes through one [`Launcher`], and its one pool of workers.

mod cargo_test;
mod command_line;
mod launcher;
mod listing;
mod processes;
mod profile;
mod runner;
mod secrets;
mod session;
mod worker;

pub use {
    cargo_test::*, command_line::program_output, launcher::*, listing::*, processes::*, profile::*, runner::*,
    session::*,
};
