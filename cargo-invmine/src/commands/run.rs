//! `cargo invmine run`.

use super::pipeline::Pipeline;
use super::{Status, changes, gates, merge, publish_run};
use crate::cli::{ChoiceOptions, Format, GateOptions, RunOptions, TestOptions};
use crate::execute::session::Workspace;
use crate::mutate::{self, Program, filter::Filter};
use crate::project::Project;
use crate::report::model::Report;
use crate::report::terminal::Terminal;
use crate::report::{files, github, progress, timings};
use crate::shard::{self, Shard, slurm};
use crate::store::lock::Lock;
use anyhow::Result;
use std::time::Instant;

pub fn run(options: &RunOptions, format: Format) -> Result<Status> {
    let (started, filter) = (Instant::now(), Filter::new(&options.mutants)?);
    let mut project = Project::open(&options.cargo)?;
    let lock = if options.gates.deny_new_survivors {
        Lock::require(&project)?
    } else {
        Lock::load(&project)?.unwrap_or_default()
    };
    let task = slurm::Task::current()?;
    if let Some(folder) = task.as_ref().map(|task| &task.folder).or(options.work_dir.as_ref()) {
        project.work_in(folder)?;
    }
    let (whole, shard) = match &task {
        Some(task) => (mutate::scan(&project, &filter.only(task.mutants.clone())), Some(task.shard)),
        None => (select(&project, &filter, &options.choice, &options.tests)?, options.choice.shard),
    };
    let part = shard.map(|shard| mutate::scan(&project, &filter.only(shard.of(&whole))));
    let program = part.as_ref().unwrap_or(&whole);

    let report = if options.cluster.on.is_some() && task.is_none() {
        slurm::run(&project, program, options)?.map(|shards| merge::join(shards, Some(&project))).transpose()?
    } else {
        locally(&project, program, shard.map(|shard| (shard, &whole)), options, format)?
    };
    let open = || (options.page.open && task.is_none()).then(|| files::open(&project));
    let Some(mut report) = report else {
        open();
        return Ok(Status::Broken);
    };
    lock.mark_known(&mut report);
    report.timings = timings::totals();
    let page = files::save(&report, &project, program)?;
    let seconds = started.elapsed().as_secs_f64();
    progress::status("Finished", &format!("in {seconds:.1} s; the whole report is in {page}\n"));
    open();
    if task.is_some() {
        return Ok(Status::Done);
    }
    conclude(&report, Some(&project), program, (&options.gates, options.all), format)
}

/// `None` if the project's own tests fail.
fn locally(
    project: &Project,
    program: &Program,
    shard: Option<(Shard, &Program)>,
    options: &RunOptions,
    format: Format,
) -> Result<Option<Report>> {
    let workspace = Workspace::open(project, program, options.tests.jobs(), "instrumented")?;
    let pipeline = Pipeline::start(project, program, &workspace, &options.tests, options.fresh)?;
    let (report, model) = match (!options.train).then(|| pipeline.unchanged()).flatten() {
        Some(report) => (report, None),
        None => match pipeline.run(options.train, format)? {
            Some(finished) => (finished.report, finished.model),
            None => return Ok(None),
        },
    };
    let shard = shard.map(|(shard, whole)| shard::Label::new(shard, project, whole, &workspace, model));
    Ok(Some(Report { shard, ..report }))
}

/// Prints a finished run, and applies the gates. `all` prints every finding.
pub fn conclude(
    report: &Report,
    project: Option<&Project>,
    program: &Program,
    (gates, all): (&GateOptions, bool),
    format: Format,
) -> Result<Status> {
    publish_run(report, program, format, || Terminal::new(program).run(report, all))?;
    project.into_iter().try_for_each(|project| github::publish(report, project, format))?;
    let failed = gates::failed(gates, report);
    failed.iter().for_each(|gate| progress::error(gate));
    Ok(if failed.is_empty() { Status::Done } else { Status::GateFailed })
}

/// The program with the mutants that pass the filter, and that the diff affects.
pub fn select(project: &Project, filter: &Filter, choice: &ChoiceOptions, tests: &TestOptions) -> Result<Program> {
    let (diff, program) = (choice.diff(project)?, mutate::scan(project, filter));
    filter.check_matched(program.mutants.len())?;
    let Some(diff) = diff else { return Ok(program) };
    let affected = changes::affected(project, &program, &diff, filter, tests)?;
    progress::status("Selecting", &format!("the mutants that the diff affects, of {}", program.mutants.len()));
    Ok(mutate::scan(project, &filter.only(affected)))
}
