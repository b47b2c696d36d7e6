//! One module for each command.

mod accept;
mod changes;
mod check;
mod export;
mod gates;
mod list;
mod locate;
mod merge;
mod mine;
mod objects;
mod pipeline;
mod protocols;
mod run;
mod show;
mod study;
mod suggest;
mod temporal;
mod traced;
mod verify;

use crate::cli::{Cli, Command, Format};
use crate::report::{self, model::Report, progress, timings};
use anyhow::Result;
use std::process::ExitCode;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    Error = 1,
    GateFailed = 2,
    /// The unmutated project does not build or pass.
    Broken = 4,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

pub fn dispatch(cli: Cli) -> Result<Status> {
    progress::VERBOSE.store(cli.verbose, std::sync::atomic::Ordering::Relaxed);
    let command = cli.command.unwrap_or(Command::Run(cli.run));
    if cli.format != Format::Text && !command.formats().contains(&cli.format) {
        let name = |format: &Format| format!("{format:?}").to_lowercase();
        let known: Vec<String> = command.formats().iter().map(name).collect();
        anyhow::bail!("this command has no `--format {}`; choose from text, {}", name(&cli.format), known.join(", "));
    }
    if cli.timings {
        timings::start();
    }
    let status = match command {
        Command::Merge(options) => merge::merge(&options, cli.format),
        Command::Suggest(options) => suggest::suggest(&options, cli.format),
        Command::Accept(options) => accept::accept(&options, cli.format),
        Command::Check(options) => check::check(&options, cli.format),
        Command::Protocols(options) => protocols::protocols(&options, cli.format),
        Command::Temporal(options) => temporal::temporal(&options, cli.format),
        Command::Study(options) => study::study(&options, cli.format),
        Command::Export(options) => export::export(&options, cli.format),
        Command::Run(options) => run::run(&options, cli.format),
        Command::Mine(options) => mine::mine(&options, cli.format),
        Command::List(options) => list::list(&options, cli.format),
        Command::Show(options) => show::show(options, cli.format),
        Command::Locate(options) => locate::locate(&options, cli.format),
        Command::Verify(options) => verify::verify(options, cli.format),
    };
    timings::print();
    status
}

/// Prints a report's warnings on stderr, and the report itself on stdout.
fn publish(report: &Report, format: Format, text: impl FnOnce() -> String) -> Result<()> {
    report.warnings.iter().for_each(|warning| progress::warn(warning));
    report::print(&if format == Format::Json { report.to_json()? } else { text() })
}
