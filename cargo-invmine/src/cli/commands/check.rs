//! `cargo invmine check`.

use crate::cli::{against, changes, console::Console, options::CheckOptions, workspace::Request, workspace::Workspace};
use crate::engine::conformance::{self, Conformance};
use crate::engine::{handover::Handover, survey::Depth};
use crate::model::{Program, Status};
use crate::report::{check::Check, differences::Against, document::Report, files, suspects, terminal::Terminal};
use crate::source::{OperatorChoice, Project, scan};
use crate::store::{Lock, LockPart};
use crate::system::side_by_side;
use anyhow::Result;
use std::time::Duration;

pub fn check(options: &CheckOptions, console: &Console) -> Result<Status> {
    let request = Request { project: &options.cargo.project()?, tests: &options.tests, console };
    let (report, has_failed) = match &options.against {
        Some(revision) => against_revision(request, revision, options)?,
        None => against_lock(request, options)?,
    };
    console.annotate(&report, request.project)?;
    Ok(if has_failed { Status::GateFailed } else { Status::Done })
}

fn against_revision(request: Request, revision: &str, options: &CheckOptions) -> Result<(Report, bool)> {
    let (compared, program) = against::compare(request, revision, options.budget.map(Duration::from_secs))?;
    let found = Against::new(revision, &compared);
    let check = || Some(Check { against: Some(found.clone()), ..Check::default() });
    files::amend(request.project, |report| report.check = check())?;
    request.console.open_if_asked(&options.page, request.project);
    let report = Report { check: check(), ..Report::new() };
    request.console.publish(&report, || found.text(&Terminal(&program), options.all))?;
    Ok((report, !found.differences.is_empty()))
}

fn against_lock(request: Request, options: &CheckOptions) -> Result<(Report, bool)> {
    let lock = Lock::require(request.project)?;
    let project = &Project { reads_macros: lock.knows_macros(), ..request.project.clone() };
    let request = Request { project, ..request };
    // It runs no mutant. With those that a gate on the change will want, that gate can take over its build and baseline.
    let operators = OperatorChoice::named(&[])?;
    let with_spares = |program: Program| program.with_spares(|_| false, changes::edited_since(&lock, &program));
    let (program, bench) = side_by_side(|| with_spares(scan(project, &operators)), || request.bench())?;
    let whole = (project.packages.len() < project.members.len())
        .then(|| scan(&project.with_all_members(), OperatorChoice::NONE));
    let lock = LockPart::new(&program, whole.as_ref().unwrap_or(&program), |_| true).of(&lock);
    let found = conform(&request.open(bench?, &program)?, &lock)?;
    let (check, suspects) = (Check::new(&found), suspects::records(&program, found.suspects));
    let text = check.text(&Terminal(&program), &suspects, options.all);
    let report = Report { check: Some(check), suspects: Some(suspects), ..Report::new() };
    request.console.publish(&report, || text)?;
    Ok((report, !found.breaches.is_empty()))
}

/// A heavy test's one trace holds a large sample of its calls. It is run again only to tell a breach from chance.
fn conform(workspace: &Workspace, lock: &Lock) -> Result<Conformance> {
    let traced = || workspace.traced(Handover::Gives, Depth::Postponing);
    let (sources, traced) = side_by_side(|| workspace.test_sources(), traced)?;
    let (program, (runner, mut baseline)) = (workspace.program, traced?);
    let found = conformance::check(lock, program, &baseline.tests, &sources)?;
    if found.breaches.is_empty() || !baseline.tests.all.iter().any(|test| test.is_postponed) {
        return Ok(found);
    }
    workspace.deepen(runner, &mut baseline)?;
    conformance::check(lock, program, &baseline.tests, &sources)
}
