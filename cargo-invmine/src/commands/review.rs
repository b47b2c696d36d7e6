//! `cargo invmine review`.

use crate::pipeline::{Pipeline, all_pending};
use crate::{console::Console, options::ReviewOptions};
use anyhow::Result;
use invmine_engine::against::{self, Revisions, Search};
use invmine_engine::{baseline::Depth, changes, conformance::Conformance, mutation::Wanted, request::Request};
use invmine_model::{Compared, Program, Status};
use invmine_report::{bugs, check::Check, differences::Against, files, gates, notices::Notice};
use invmine_report::{document::Report, review, suspects, terminal::Terminal};
use invmine_source::{Diff, Project, default_branch};
use invmine_store::Lock;
use invmine_system::{check_interrupt, unless_stopped, within_time_limit};
use std::time::{Duration, Instant};

pub fn review(options: &ReviewOptions, console: &Console) -> Result<Status> {
    options.limit.start_clock();
    let (started, filter, project) =
        (Instant::now(), options.mutants.filter()?, options.mutants.project(&options.cargo)?);
    let revision = &options.revision.clone().map_or_else(|| default_branch(&project), Ok)?;
    let (diff, lock) = (Diff::since(revision, &project)?, Lock::load(&project)?);
    let project = against::widened(project, &diff, options.cargo.names_packages(), &console.progress);
    let project = &Project { is_compared: true, reads_macros: lock.as_ref().is_none_or(Lock::knows_macros), ..project };
    let request = options.tests.request(project, console);
    let revisions = Revisions::open(request, revision, diff, &filter.operators)?;
    let known = changes::excused(lock.clone(), project, !options.mutants.operators.is_empty());
    let program = &changes::for_review(&revisions, project, filter.apply(&revisions.new)?, &known)?;

    let search = Search { budget: options.budget.map(Duration::from_secs), is_quick: true };
    let Examined { mut report, mut compared, conformance } =
        match within_time_limit(examine(request, &revisions, program, lock.as_ref(), search, console))? {
            Some(Some(examined)) => examined,
            Some(None) => return Ok(Status::Broken),
            None => {
                Examined { report: all_pending(request, program), compared: revisions.stopped(), conformance: None }
            }
        };
    report.mark_known(&known);
    match unless_stopped(revisions.not_new(report.new_survivor_keys(), lock.as_ref(), &compared))? {
        // Only a whole comparison tells which rewritten survivors are old.
        Some(old) if !compared.is_stopped => report.add_known(&old),
        _ => report.put_off_new_survivors(program),
    }
    report.drop_rechecked(program);

    let new_bugs = unless_stopped(revisions.new_bugs(&compared, search))?;
    compared.is_stopped |= new_bugs.is_none();
    if let Some(found) = new_bugs.flatten() {
        bugs::add(&mut report, &found, program, &lock.unwrap_or_default().bugs);
        files::save_bugs(&report, project)?;
    }
    let check = conformance.as_ref().map(Check::new).unwrap_or_default();
    report.check = Some(Check { against: Some(Against::new(revision, &compared)), ..check });
    report.suspects = conformance.map(|found| suspects::records(program, found.suspects));
    report.name_findings(Report::load_or_empty(project).mutants());
    report.timings = console.progress.timings();
    let page = &files::save(&report, project, program)?;
    console.progress.notice(Notice::Finished { elapsed: started.elapsed(), page });
    console.open_if_asked(&options.page, project);
    console.publish(&report, || review::text(&Terminal(program), &report, options.all))?;
    check_interrupt()?;
    console.annotate(&report, project)?;
    gates::review(&report, options.allow_unjudged)
}

struct Examined {
    report: Report,
    compared: Compared,
    /// `None` if there is no lock that fits.
    conformance: Option<Conformance>,
}

/// `None` if the project's own tests fail, in which case it prints suspects.
fn examine(
    request: Request,
    revisions: &Revisions,
    program: &Program,
    lock: Option<&Lock>,
    search: Search,
    console: &Console,
) -> Result<Option<Examined>> {
    let mut conformance = None;
    let (report, witnessed) = {
        let workspace = &request.instrumented(program)?;
        let (prepared, pipeline) = Pipeline::build(workspace, false, Wanted::default(), console)?;
        let mut traced = workspace.trace(prepared, Depth::Postponing, &[])?;
        if traced.baseline.own_failure.is_some() {
            return pipeline.print_suspects(traced).map(|()| None);
        }
        if let Some(lock) = lock {
            let found;
            (traced, found) = traced.check(lock)?;
            conformance = found.inspect_err(|unfit| console.progress.notice(Notice::LockIsUnfit(unfit))).ok();
        }
        let witnessed = revisions.through_tests(&traced)?;
        witnessed.widen_affected(&mut traced.baseline);
        (pipeline.judge(traced)?.report, witnessed)
    };
    Ok(Some(Examined { report, compared: revisions.conclude(witnessed, search)?, conformance }))
}
