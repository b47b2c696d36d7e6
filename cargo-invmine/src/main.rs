//! `cargo invmine`: source → instrumented build → test runs → traces → model → verdicts → report.

mod build;
mod cache;
mod cli;
mod commands;
mod execute;
mod locate;
mod mutate;
mod process;
mod project;
mod report;
mod shard;
mod status;
mod store;
mod suggest;
mod system;

use clap::FromArgMatches;
use status::Status;
use std::process::ExitCode;

/// Parsing and walking recurse as deeply as the source nests.
const STACK_BYTES: usize = 512 << 20;

fn main() -> ExitCode {
    let result = build::shim::dispatch().unwrap_or_else(|| {
        let command = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run)?;
        command.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(ExitCode::from)
    });
    result.unwrap_or_else(|error| {
        report::progress::error(&format!("{error:#}"));
        if error.is::<project::Broken>() { Status::Broken } else { Status::Error }.into()
    })
}

fn run() -> anyhow::Result<Status> {
    // Cargo passes the subcommand's name as the first argument.
    let arguments = std::env::args_os().enumerate().filter(|(index, argument)| *index != 1 || argument != "invmine");
    let arguments: Vec<_> = arguments.map(|(_, argument)| argument).collect();
    match cli::command().try_get_matches_from(&arguments) {
        Ok(matches) => {
            cli::check_order(&matches)?;
            let with_settings = cli::settings::apply(arguments, &matches)?;
            commands::dispatch(with_settings.map_or_else(|| cli::Cli::from_arg_matches(&matches), Ok)?)
        }
        Err(error) => {
            let _ = error.print();
            // clap would exit with 2, which here means a failed gate.
            Ok(if error.use_stderr() { Status::Error } else { Status::Done })
        }
    }
}
