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
use crate::mutate::Program;
use crate::report::{self, model::Report, progress, timings};
use crate::status::Status;
use anyhow::Result;

pub fn dispatch(cli: Cli) -> Result<Status> {
    progress::configure(cli.verbosity(), cli.color);
    let command = cli.command.unwrap_or(Command::Run(cli.run));
    if cli.format != Format::Text && !command.formats().contains(&cli.format) {
        let name = |format: &Format| format!("{format:?}").to_lowercase();
        let known: Vec<String> = [Format::Text].iter().chain(command.formats()).map(name).collect();
        anyhow::bail!("this command has no `--format {}`; choose from {}", name(&cli.format), known.join(", "));
    }
    if cli.timings {
        timings::start();
    }
    let status = match command {
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut crate::cli::command(), "cargo-invmine", &mut script);
            report::print(&String::from_utf8(script)?).map(|()| Status::Done)
        }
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

/// Prints a report's warnings on stderr, and the report itself on stdout. `text` gives it in any
/// format that only some commands have.
fn publish(report: &Report, format: Format, text: impl FnOnce() -> String) -> Result<()> {
    report.warnings.iter().for_each(|warning| progress::warn(warning));
    report::print(&match format {
        Format::Json => report.to_json()?,
        Format::Sarif => report::sarif::render(report),
        _ => text(),
    })
}

/// As [`publish`], for the report of a run.
fn publish_run(report: &Report, program: &Program, format: Format, text: impl FnOnce() -> String) -> Result<()> {
    let stryker = (format == Format::Stryker).then(|| report::stryker::render(report, program)).transpose()?;
    publish(report, format, || stryker.unwrap_or_else(text))
}
