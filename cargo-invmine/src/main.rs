//! `cargo invmine`. Each layer uses only those that are declared before it.

mod model;

mod system;

mod source;

mod store;

mod build;

mod run;

mod engine;

mod report;

mod cli;

use std::process::ExitCode;

fn main() -> ExitCode {
    let command = || system::side_by_side(cli::main, || ())?.0.map(ExitCode::from);
    let result = build::shim::dispatch().or_else(system::sandbox_helper).unwrap_or_else(command);
    result.unwrap_or_else(|error| {
        report::progress::error(&format!("{error:#}"));
        if error.is::<source::Broken>() { model::Status::Broken } else { model::Status::Error }.into()
    })
}
