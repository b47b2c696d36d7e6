//! `cargo invmine list`.

use super::{Status, publish};
use crate::cli::{Format, ListOptions};
use crate::mutate::{self, RuledOut, filter::Filter};
use crate::project::Project;
use crate::report::model::Report;
use crate::report::terminal::SHORT_ID;
use crate::report::{assemble, text::printable};
use anyhow::Result;

pub fn list(options: &ListOptions, format: Format) -> Result<Status> {
    let filter = Filter::new(&options.mutants)?;
    let project = Project::open(&options.cargo)?;
    let mut program = super::run::select(&project, &filter, &options.choice, &options.tests)?;
    if let Some(shard) = options.choice.shard {
        program = mutate::scan(&project, &filter.only(shard.of(&program)));
    }
    program.mutants.retain(|mutant| !matches!(mutant.ruled_out, Some(RuledOut::Skipped(_))));
    program.mutants.sort_by_key(|mutant| (mutant.file, mutant.range.start));
    let mutants = Some(assemble::mutants(&program, std::iter::repeat(None)));
    let line =
        |mutant: &mutate::Mutant| format!("{}  {}\n", &mutant.id[..SHORT_ID], printable(&program.describe(mutant)));
    publish(&Report { mutants, warnings: program.warnings.clone(), ..Report::new() }, format, || {
        program.mutants.iter().map(line).collect()
    })?;
    Ok(Status::Done)
}
