//! `cargo invmine run`.

use crate::cli::options::{RunOptions, SuggestOptions};
use crate::cli::pipeline::{self, Extra, Judged};
use crate::cli::{changes, console::Console, exploring, groups::ClusterOptions, last_run::LastRun, workspace::Request};
use crate::engine::slurm::{self, SlurmSettings, SlurmTask};
use crate::engine::suggest::Patch;
use crate::model::{Program, Shard, Status};
use crate::report::shards::{self, ShardLabel};
use crate::report::{cargo_mutants, document::Report, explored, files, notices::Notice, terminal::Terminal};
use crate::{source::scan, system::side_by_side};
use anyhow::Result;
use cargo_metadata::Package;
use std::{path::Path, time::Instant};

pub fn run(options: &RunOptions, console: &Console) -> Result<Status> {
    let (started, filter, mut project) =
        (Instant::now(), options.mutants.filter()?, options.mutants.project(&options.cargo)?);
    let (lock, task) = (options.gates.lock(&project)?, SlurmTask::current()?);
    if let Some(folder) = task.as_ref().map(|task| &task.folder).or(options.work_dir.as_ref()) {
        project.work_in(folder)?;
    }
    let request = Request { project: &project, tests: &options.tests, console };
    let (whole, questioned) = match &task {
        Some(task) => {
            (scan(&project, &filter.operators).with_mutants(|it| task.mutants.contains(&it.key)), Default::default())
        }
        None => changes::select(request, &filter, &options.choice)?,
    };
    let shard = task.as_ref().map(|task| task.shard).or(options.choice.shard);
    let part = shard.map(|shard| whole.shard(shard));
    let program = part.as_ref().unwrap_or(&whole);

    let wants_calls = (options.explore || console.prints_messages) && !options.exploring.no_explore && task.is_none();
    let may_explore = wants_calls && exploring::is_possible(request)?;
    let (explores, suggests) = (options.explore && may_explore, console.prints_messages && may_explore);
    let packages = &Vec::from_iter(&project.packages);

    let judge = || {
        if whole.is_for_change && whole.chosen().next().is_none() && shard.is_none() && !options.train {
            Ok(Some(pipeline::nothing_to_judge(request, program)))
        } else if options.cluster.on.is_some() && task.is_none() {
            on_slurm(request, program, &options.cluster).map(Some)
        } else {
            judge_here(request, program, shard.zip(Some(&whole)), if explores { packages } else { &[] }, options)
        }
    };
    let known = || changes::excused(lock, &project, !options.mutants.operators.is_empty());
    let (known, report) = side_by_side(known, judge)?;
    let mut report = report?;
    if let Some(report) = &mut report {
        report.mark_known(&known);
        for mutant in report.mutants.iter_mut().flatten().filter(|mutant| mutant.is_missed()) {
            mutant.former_killer = questioned.get(&mutant.id).and_then(|test| Some(test.as_ref()?.to_string()));
            mutant
                .notes
                .extend(mutant.former_killer.iter().map(|test| format!("test `{test}` killed it before this change")));
        }
        if explores && !suggests {
            let missed = report
                .mutants()
                .iter()
                .filter(|mutant| mutant.is_missed())
                .map(|mutant| (mutant.id.clone(), mutant.evidence.test_function.clone()));
            let found = exploring::explore(request, packages, &missed.collect(), &options.exploring)?;
            explored::add(report, &found);
        }
        report.timings = console.progress.timings();
        let page = &files::save(report, &project, program)?;
        console.progress.notice(Notice::Finished { elapsed: started.elapsed(), page });
    }
    if task.is_some() {
        return Ok(report.map_or(Status::Broken, |_| Status::Done));
    }
    console.open_if_asked(&options.page, &project);
    let Some(report) = report else { return Ok(Status::Broken) };
    let (report, patch) =
        if suggests { with_tests(request, program, report, options)? } else { (report, Patch::default()) };
    match console.prints_messages {
        true => console.publish_with(&report, &patch, String::new)?,
        false => console.publish_run(&report, program, || Terminal(program).run(&report, options.all))?,
    };
    console.annotate(&report, &project)?;
    if let Some(folder) = &options.borrowed.output {
        cargo_mutants::write_lists(folder, &report, program)?;
    }
    if options.borrowed.are_given() && !options.gates.has_gate() && report.mutants().iter().any(|it| it.is_missed()) {
        console.progress.notice(Notice::HasNoGate);
    }
    options.gates.apply(&report, shard.is_none() && options.choice.since.is_none() && options.choice.in_diff.is_none())
}

/// `shard` comes with the whole program. `None` if the project's own tests fail.
fn judge_here(
    request: Request,
    program: &Program,
    shard: Option<(Shard, &Program)>,
    explored: &[&Package],
    options: &RunOptions,
) -> Result<Option<Report>> {
    let generators = exploring::generators(request, explored, &options.exploring)?;
    let workspace = request.instrumented(program)?;
    let extra = if options.train { Extra::Model } else { Extra::Nothing };
    Ok(pipeline::judge(&workspace, options.fresh, extra, &generators)?.map(|Judged { report, model, .. }| {
        let source = || shards::source_hash(request.project, workspace.copy.files());
        let label = |(shard, whole)| ShardLabel::new(shard, whole, source(), &workspace.toolchain.version, model);
        Report { shard: shard.map(label), ..report }
    }))
}

/// Does what `suggest` would, for the findings that are shown.
fn with_tests(request: Request, program: &Program, report: Report, options: &RunOptions) -> Result<(Report, Patch)> {
    let shown = report.mutants().iter().filter(|it| it.is_missed() && !it.known && it.harmless.is_none());
    let (ids, explore) = (Vec::from_iter(shown.map(|it| it.id.0.clone())), options.exploring.clone());
    if ids.is_empty() {
        return Ok((report, Patch::default()));
    }
    let (project, tests) = (request.project.clone(), request.tests.clone());
    let options = SuggestOptions { ids, explore, jobs: tests.jobs, ..SuggestOptions::default() };
    let last = LastRun { project, program: program.with_mutants(|_| false), report, tests };
    super::suggest::propose(&last, &options, request.console).map(|(_, patch)| (last.report, patch))
}

fn on_slurm(request: Request, program: &Program, cluster: &ClusterOptions) -> Result<Report> {
    let (Request { project, tests, console }, ClusterOptions { shards, sbatch, .. }) = (request, cluster);
    let settings = SlurmSettings { shards: usize::from(*shards), cpus: tests.jobs, sbatch_flags: sbatch };
    let read = |path: &Path| Ok((project.relative(path), Report::read(path)?));
    super::merge::join(slurm::run(project, program, settings, &console.progress, read)?, Some(project), console)
}
