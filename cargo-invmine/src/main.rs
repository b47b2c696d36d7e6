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

/// Parsing and walking recurse as deeply as the source nests.
const STACK_BYTES: usize = 512 << 20;

fn main() -> ExitCode {
    let result = build::shim::dispatch().unwrap_or_else(|| {
        let command = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(cli::main)?;
        command.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(ExitCode::from)
    });
    result.unwrap_or_else(|error| {
        report::progress::error(&format!("{error:#}"));
        if error.is::<source::Broken>() { model::Status::Broken } else { model::Status::Error }.into()
    })
}
