//! One module for each command.

mod accept;
mod bugs;
mod check;
mod completions;
mod export;
mod list;
mod locate;
mod merge;
mod mine;
mod protocols;
mod recheck;
mod review;
mod run;
mod show;
mod study;
mod suggest;
mod temporal;
mod verify;

use super::{Command, console::Console};
use anyhow::Result;
use invmine_model::Status;

pub fn dispatch(command: Command, console: &Console) -> Result<Status> {
    match command {
        Command::Completions { shell } => completions::completions(shell),
        Command::Accept(options) => accept::accept(&options, console),
        Command::Bugs(options) => bugs::bugs(&options, console),
        Command::Check(options) => check::check(&options, console),
        Command::Export(options) => export::export(&options, console),
        Command::List(options) => list::list(&options, console),
        Command::Locate(options) => locate::locate(&options, console),
        Command::Merge(options) => merge::merge(&options, console),
        Command::Mine(options) => mine::mine(&options, console),
        Command::Protocols(options) => protocols::protocols(&options, console),
        Command::Review(options) => review::review(&options, console),
        Command::Run { ids, options } if ids.is_empty() => run::run(&options, console),
        Command::Run { ids, options } => recheck::recheck(&ids, &options, console),
        Command::Show(options) => show::show(&options, console),
        Command::Study(options) => study::study(&options, console),
        Command::Suggest(options) => suggest::suggest(&options, console),
        Command::Temporal(options) => temporal::temporal(&options, console),
        Command::Verify(options) => verify::verify(&options, console),
    }
}
