//! `cargo invmine review`.

use super::check;
use crate::cli::against::{self, Revisions, Search};
use crate::cli::pipeline::{self, Extra};
use crate::cli::{changes, console::Console, options::ReviewOptions, workspace::Request};
use crate::engine::conformance::Unfit;
use crate::model::{Compared, Keys, Status};
use crate::report::{check::Check, differences::Against, document::Report, files, gates, mutant, notices::Notice};
use crate::report::{review, suspects, terminal::Terminal};
use crate::source::{Diff, Project, default_branch};
use crate::store::Lock;
use anyhow::Result;
use std::time::{Duration, Instant};

pub fn review(options: &ReviewOptions, console: &Console) -> Result<Status> {
    let (started, filter, project) =
        (Instant::now(), options.mutants.filter()?, options.mutants.project(&options.cargo)?);
    let revision = &options.revision.clone().map_or_else(|| default_branch(&project), Ok)?;
    let (diff, lock) = (Diff::since(revision, &project)?, Lock::load(&project)?);
    let project = against::widened(project, &diff, options.cargo.names_packages(), console);
    let project = &Project { is_compared: true, reads_macros: lock.as_ref().is_none_or(Lock::knows_macros), ..project };
    let request = Request { project, tests: &options.tests, console };
    let revisions = Revisions::open(request, revision, diff, &filter.operators)?;
    let known = changes::excused(lock.clone(), project, !options.mutants.operators.is_empty());
    let program = &changes::for_review(&revisions, project, filter.apply(&revisions.new, mutant::WORDINGS)?, &known)?;

    let (mut report, witnessed, conformance) = {
        let workspace = &request.instrumented(program)?;
        let mut measured = pipeline::build(workspace, false, false)?.measure(true)?;
        if measured.baseline.own_failure.is_some() {
            return measured.conclude(Extra::Nothing, &[]).map(|_| Status::Broken);
        }
        let mut conformance = None;
        if let Some(lock) = &lock {
            let found;
            (measured.runner, found) = check::conform(workspace, measured.runner, &mut measured.baseline, lock)?;
            conformance = found.inspect_err(|unfit: &Unfit| console.progress.notice(Notice::LockIsUnfit(unfit))).ok();
        }
        let witnessed = revisions.through_tests(workspace, &measured.runner, &measured.baseline)?;
        let affected = measured.baseline.affected.take().zip(witnessed.less_tested.clone());
        measured.baseline.affected = affected.map(|(by_edits, by_tests)| &by_edits | &by_tests);
        let Some(judged) = measured.conclude(Extra::Nothing, &[])? else { return Ok(Status::Broken) };
        (judged.report, witnessed, conformance)
    };
    let compared =
        &revisions.conclude(witnessed, Search { budget: options.budget.map(Duration::from_secs), is_quick: true })?;
    report.mark_known(&known);
    excuse_earlier_survivors(&mut report, &revisions, project, lock.as_ref(), compared)?;
    changes::drop_rechecked(&mut report, program);

    let check = conformance.as_ref().map(Check::new).unwrap_or_default();
    report.check = Some(Check { against: Some(Against::new(revision, compared)), ..check });
    report.suspects = conformance.map(|found| suspects::records(program, found.suspects));
    report.timings = console.progress.timings();
    let page = &files::save(&report, project, program)?;
    console.progress.notice(Notice::Finished { elapsed: started.elapsed(), page });
    console.open_if_asked(&options.page, project);
    console.publish(&report, || review::text(&Terminal(program), &report, options.all))?;
    console.annotate(&report, project)?;
    gates::review(&report, options.allow_unjudged)
}

/// A survivor is not new if the lock or the earlier revision had it, in this form or another; unless the change takes it out of the lock.
fn excuse_earlier_survivors(
    report: &mut Report,
    revisions: &Revisions,
    project: &Project,
    lock: Option<&Lock>,
    compared: &Compared,
) -> Result<()> {
    let unaccepted = changes::unaccepted(project, &revisions.old.project)?;
    let open = |report: &Report| {
        Keys::from_iter(report.new_survivors().map(|it| it.id.clone()).filter(|id| !unaccepted.contains(id)))
    };
    if let Some(lock) = lock {
        report.add_known(&revisions.heirs(lock, compared, &open(report)));
    }
    let missed = &open(report);
    if !missed.is_empty() {
        report.add_known(&revisions.heirs(&revisions.earlier_survivors(compared, missed)?, compared, missed));
    }
    Ok(())
}
