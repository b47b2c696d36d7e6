//! `cargo invmine run`.

use crate::options::{RunOptions, SuggestOptions};
use crate::pipeline::{self, Finished};
use crate::{console::Console, groups::ClusterOptions, last_run::LastRun};
use anyhow::Result;
use cargo_metadata::Package;
use invmine_engine::generators::{Aim, generators};
use invmine_engine::slurm::{self, SlurmSettings, SlurmTask};
use invmine_engine::{against, changes, exploring, mutation::Wanted, request::Request, suggest::Patch};
use invmine_model::{Mutant, Program, Shard, Status};
use invmine_report::shards::{self, ShardLabel};
use invmine_report::{cargo_mutants, document::Report, explored, files, notices::Notice, terminal::Terminal};
use invmine_source::{OperatorChoice, Project, scan};
use invmine_store::lock::Lock;
use invmine_system::{check_interrupt, unless_stopped, within_time_limit};
use std::{path::Path, time::Instant};

pub fn run(options: &RunOptions, console: &Console) -> Result<Status> {
    options.limit.start_clock();
    let (started, filter, mut project) =
        (Instant::now(), options.mutants.filter()?, options.mutants.project(&options.cargo)?);
    let (lock, task) = (options.gates.lock(&project)?, SlurmTask::current()?);
    if let Some(folder) = task.as_ref().map(|task| &task.folder).or(options.work_dir.as_ref()) {
        project.work_in(folder)?;
    }
    // A task on a cluster has the flags of its run, and so gets the same packages.
    let (diff, chosen) =
        (options.choice.diff(&project).or_else(|it| task.as_ref().map(|_| None).ok_or(it))?, project.clone());
    let project = diff
        .iter()
        .fold(project, |it, diff| against::widened(it, diff, options.cargo.names_packages(), &console.progress));
    let known = changes::excused(lock.clone(), &project, !options.mutants.operators.is_empty());
    let is_one_gate =
        options.gates.deny_new_survivors && options.choice.shard.is_none() && options.cluster.on.is_none();
    let rechecks = |program: &Program, mutant: &Mutant| {
        let is_chosen =
            chosen.package_of(&program.source(mutant.file).path).is_none_or(|it| chosen.packages.contains(it));
        is_one_gate && is_chosen && !known.contains_key(&mutant.key)
    };
    let request = options.tests.request(&project, console);
    let (whole, questioned) = match &task {
        Some(task) => {
            (scan(&project, &filter.operators).with_mutants(|it| task.mutants.contains(&it.key)), Default::default())
        }
        None => changes::select(request, &filter, diff.as_ref(), rechecks)?,
    };
    let shard = task.as_ref().map(|task| task.shard).or(options.choice.shard);
    let part = shard.map(|shard| whole.shard(shard));
    let program = part.as_ref().unwrap_or(&whole);

    let wants_calls = (options.explore || console.prints_messages) && !options.exploring.no_explore && task.is_none();
    let may_explore = wants_calls && exploring::is_possible(request)?;
    let (explores, suggests) = (options.explore && may_explore, console.prints_messages && may_explore);
    let packages = &Vec::from_iter(&project.packages);

    let mut report = if options.cluster.on.is_some() && task.is_none() {
        Some(on_slurm(request, program, &options.cluster, console)?)
    } else {
        let explored = if explores { &packages[..] } else { &[] };
        let judged = judge_here(request, program, shard.zip(Some(&whole)), explored, options, console);
        within_time_limit(judged)?.unwrap_or_else(|| Some(pipeline::all_pending(request, program)))
    };
    if let Some(report) = &mut report {
        report.mark_known(&known);
        if let Some(lock) = lock.as_ref().filter(|_| options.gates.deny_new_survivors && task.is_none()) {
            let missed = report.new_survivor_keys();
            match unless_stopped(against::accepted_before_rewrite(request, lock, &filter.operators, &missed))? {
                Some(accepted) => report.add_known(&accepted),
                None => report.put_off_new_survivors(program),
            }
        }
        report.drop_rechecked(program);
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
            let found = exploring::explore(request, packages, &missed.collect(), options.exploring.settings());
            explored::add(report, &unless_stopped(found)?.unwrap_or_default());
        }
        report.timings = console.progress.timings();
        let is_narrowed = options.mutants.is_partial() || diff.is_some() || !options.mutants.operators.is_empty();
        if !is_narrowed && shard.is_none() {
            report.note_unmutated();
        }
        let last = if shard.is_none() { Report::load_or_empty(&project) } else { Report::default() };
        report.name_findings(last.mutants());
        let page = &if is_narrowed && last.summary.is_some() {
            let whole = &scan(&project, &OperatorChoice::every());
            files::save(&report.with_rest_of(&last, &project, whole)?, &project, whole)?
        } else {
            files::save(report, &project, program)?
        };
        console.progress.notice(Notice::Finished { elapsed: started.elapsed(), page });
    }
    if task.is_some() {
        check_interrupt()?;
        return Ok(report.map_or(Status::Broken, |_| Status::Done));
    }
    console.open_if_asked(&options.page, &project);
    let Some(report) = report else { return Ok(Status::Broken) };
    let (report, patch) =
        if suggests { with_tests(&project, program, report, options, console)? } else { (report, Patch::default()) };
    match console.prints_messages {
        true => console.publish_with(&report, &patch, String::new)?,
        false => console.publish_run(&report, program, || Terminal(program).run(&report, options.all))?,
    };
    check_interrupt()?;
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
    console: &Console,
) -> Result<Option<Report>> {
    let generators = generators(request, explored, options.exploring.settings(), Aim::Invariants(program))?;
    let workspace = request.instrumented(program)?;
    let lock = Lock::load(request.project)?.filter(|_| generators.is_empty());
    let statistical_kills = options.gates.min_detection_rate.is_some();
    let wanted =
        Wanted { model: options.train, statistical_kills, lock: None, known: lock.as_ref(), generators: &generators };
    Ok(pipeline::run(&workspace, options.fresh, wanted, console)?.map(|Finished { report, model, .. }| {
        let source = || shards::source_hash(request.project, workspace.copy.files());
        let label = |(shard, whole)| ShardLabel::new(shard, whole, source(), &workspace.toolchain.version, model);
        Report { shard: shard.map(label), ..report }
    }))
}

/// Does what `suggest` would, for the findings that are shown.
fn with_tests(
    project: &Project,
    program: &Program,
    report: Report,
    options: &RunOptions,
    console: &Console,
) -> Result<(Report, Patch)> {
    let shown = report.mutants().iter().filter(|it| it.is_missed() && !it.known && it.harmless.is_none());
    let (ids, explore) = (Vec::from_iter(shown.map(|it| it.id.0.clone())), options.exploring.clone());
    if ids.is_empty() {
        return Ok((report, Patch::default()));
    }
    let (project, tests) = (project.clone(), options.tests.clone());
    let options = SuggestOptions { ids, explore, jobs: tests.jobs, ..SuggestOptions::default() };
    let last = LastRun { project, program: program.with_mutants(|_| false), report, tests };
    let proposed = unless_stopped(super::suggest::propose(&last, &options, console))?;
    Ok((last.report, proposed.map(|(_, patch)| patch).unwrap_or_default()))
}

fn on_slurm(request: Request, program: &Program, cluster: &ClusterOptions, console: &Console) -> Result<Report> {
    let (Request { project, jobs, .. }, ClusterOptions { shards, sbatch, .. }) = (request, cluster);
    let settings = SlurmSettings { shards: usize::from(*shards), cpus: jobs, sbatch_flags: sbatch };
    let read = |path: &Path| Ok((project.relative(path), Report::read(path)?));
    super::merge::join(slurm::run(project, program, settings, &console.progress, read)?, Some(project), console)
}
