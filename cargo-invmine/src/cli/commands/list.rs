//! `cargo invmine list`.

use crate::cli::{changes, console::Console, options::ListOptions, workspace::Request};
use crate::model::{RuledOut, Status};
use crate::report::{assemble, document::Report, terminal::Terminal};
use anyhow::Result;

pub fn list(options: &ListOptions, console: &Console) -> Result<Status> {
    let (filter, project) = (options.mutants.filter()?, options.mutants.project(&options.cargo)?);
    let (whole, _) =
        changes::select(Request { project: &project, tests: &options.tests, console }, &filter, &options.choice)?;
    let part = options.choice.shard.map(|shard| whole.shard(shard)).unwrap_or(whole);
    let program = part.with_mutants(|mutant| !matches!(mutant.ruled_out, Some(RuledOut::Skipped(_))));
    let report =
        Report { mutants: Some(assemble::unjudged(&program)), warnings: assemble::warnings(&program), ..Report::new() };
    console.publish(&report, || Terminal(&program).list())
}
