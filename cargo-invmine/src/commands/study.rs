//! `cargo invmine study`.

use crate::{console::Console, options::StudyOptions};
use anyhow::Result;
use invmine_engine::generators::{Aim, generators};
use invmine_engine::study::Study;
use invmine_model::Status;
use invmine_report::{document::Report, files, study::StudyTable};

pub fn study(options: &StudyOptions, console: &Console) -> Result<Status> {
    let (project, events) = (options.mutants.project(&options.cargo)?, &console.progress);
    let (program, runs, seed) = (&options.mutants.scan(&project)?, options.runs.into(), options.tests.seed);
    let request = options.tests.request(&project, console);
    let generators = &generators(
        request,
        &Vec::from_iter(&project.packages),
        options.exploring.settings(),
        Aim::Invariants(program),
    )?;
    let table = request.with_traces(program, &|workspace, runner, baseline| {
        let learned = &workspace.learn(baseline, generators)?;
        let study = Study { program, baseline, runner, learned, events };
        let outcomes = study.compare(&options.clusters, runs, options.sample.get(), seed)?;
        Ok(StudyTable::new(&outcomes, runs, options.controls, study.false_kills(options.controls)?))
    })?;
    files::amend(&project, |report| report.study = Some(table.clone()))?;
    console.open_if_asked(&options.page, &project);
    console.publish(&Report { study: Some(table.clone()), ..Report::new() }, || table.text())
}
