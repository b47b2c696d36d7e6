//! `cargo invmine check`.

use crate::cli::against::{self, Revisions, Search};
use crate::cli::{console::Console, options::CheckOptions, workspace::Request, workspace::Workspace};
use crate::engine::conformance::{self, Conformance, Unfit};
use crate::engine::{baseline::Baseline, survey::Depth};
use crate::model::Status;
use crate::report::{
    check::Check, differences::Against, document::Report, files, gates, review, suspects, terminal::Terminal,
};
use crate::run::Runner;
use crate::source::{Diff, OperatorChoice, Project, scan};
use crate::store::{Lock, LockPart};
use crate::system::side_by_side;
use anyhow::Result;
use std::time::Duration;

pub fn check(options: &CheckOptions, console: &Console) -> Result<Status> {
    let request = Request { project: &options.cargo.project()?, tests: &options.tests, console };
    let report = match &options.against {
        Some(revision) => against_revision(request, revision, options)?,
        None => against_lock(request, options)?,
    };
    console.annotate(&report, request.project)?;
    gates::review(&report, options.allow_unjudged)
}

fn against_revision(request: Request, revision: &str, options: &CheckOptions) -> Result<Report> {
    let diff = Diff::against(revision, request.project)?;
    let project = against::widened(request.project.clone(), &diff, options.cargo.names_packages(), request.console);
    let project = &Project { is_compared: true, ..project };
    let revisions = Revisions::open(Request { project, ..request }, revision, diff, &OperatorChoice::named(&[])?)?;
    let compared = revisions.compare(Search { budget: options.budget.map(Duration::from_secs), is_quick: false })?;
    let check = || Some(Check { against: Some(Against::new(revision, &compared)), ..Check::default() });
    files::amend(project, |report| report.check = check())?;
    request.console.open_if_asked(&options.page, project);
    let report = Report { check: check(), ..Report::new() };
    request.console.publish(&report, || review::text(&Terminal(&revisions.new), &report, options.all))?;
    Ok(report)
}

fn against_lock(request: Request, options: &CheckOptions) -> Result<Report> {
    let lock = Lock::require(request.project)?;
    let project = &Project { reads_macros: lock.knows_macros(), ..request.project.clone() };
    let request = Request { project, ..request };
    let (program, bench) = side_by_side(|| scan(project, OperatorChoice::NONE), || request.bench())?;
    let workspace = &request.open(bench?, &program)?;
    let (runner, mut baseline) = workspace.traced(Depth::Postponing)?;
    let found = conform(workspace, runner, &mut baseline, &lock)?.1?;
    let (check, suspects) = (Check::new(&found), suspects::records(&program, found.suspects));
    let text = check.text(&Terminal(&program), &suspects, options.all);
    let report = Report { check: Some(check), suspects: Some(suspects), ..Report::new() };
    request.console.publish(&report, || text)?;
    Ok(report)
}

/// A heavy test's one trace holds a large sample of its calls. It is run again only to tell a breach from chance.
pub(super) fn conform<'w>(
    workspace: &'w Workspace,
    mut runner: Runner<'w>,
    baseline: &mut Baseline,
    lock: &Lock,
) -> Result<(Runner<'w>, Result<Conformance, Unfit>)> {
    let (program, project, sources) = (workspace.program, workspace.request.project, workspace.test_sources());
    let whole = (project.packages.len() < project.members.len())
        .then(|| scan(&project.with_all_members(), OperatorChoice::NONE));
    let lock = &LockPart::new(program, whole.as_ref().unwrap_or(program), |_| true).of(lock);
    let mut found = conformance::check(lock, program, &baseline.tests, &sources);
    if found.as_ref().is_ok_and(|it| !it.breaches.is_empty()) && baseline.tests.all.iter().any(|test| test.is_postponed)
    {
        runner = workspace.deepen(runner, baseline)?;
        found = conformance::check(lock, program, &baseline.tests, &sources);
    }
    Ok((runner, found.map(Ok).or_else(|error| error.downcast().map(Err))?))
}
