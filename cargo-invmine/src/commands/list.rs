//! `cargo invmine list`.

use crate::{console::Console, options::ListOptions};
use anyhow::Result;
use invmine_engine::{against, changes};
use invmine_model::{RuledOut, Status};
use invmine_report::{assemble, document::Report, terminal::Terminal};

pub fn list(options: &ListOptions, console: &Console) -> Result<Status> {
    let (filter, project) = (options.mutants.filter()?, options.mutants.project(&options.cargo)?);
    let diff = options.choice.diff(&project)?;
    let project = &diff
        .iter()
        .fold(project, |it, diff| against::widened(it, diff, options.cargo.names_packages(), &console.progress));
    let (whole, _) = changes::select(options.tests.request(project, console), &filter, diff.as_ref(), |_, _| false)?;
    let part = options.choice.shard.map(|shard| whole.shard(shard)).unwrap_or(whole);
    let program = part.with_mutants(|mutant| !matches!(mutant.ruled_out, Some(RuledOut::Skipped(_))));
    let report =
        Report { mutants: Some(assemble::unjudged(&program)), warnings: assemble::warnings(&program), ..Report::new() };
    console.publish(&report, || Terminal(&program).list())
}
