//! `cargo invmine check`.

use crate::{console::Console, options::CheckOptions};
use anyhow::Result;
use invmine_engine::against::{self, Revisions, Search};
use invmine_engine::{baseline::Depth, request::Request};
use invmine_model::Status;
use invmine_report::{check::Check, differences::Against, document::Report, files, gates, review};
use invmine_report::{suspects, terminal::Terminal};
use invmine_source::{Diff, OperatorChoice, Project, scan};
use invmine_store::Lock;
use invmine_system::side_by_side;
use std::time::Duration;

pub fn check(options: &CheckOptions, console: &Console) -> Result<Status> {
    let project = &options.cargo.project()?;
    let request = options.tests.request(project, console);
    let report = match &options.against {
        Some(revision) => against_revision(request, revision, options, console)?,
        None => against_lock(request, options, console)?,
    };
    console.annotate(&report, request.project)?;
    gates::review(&report, options.allow_unjudged)
}

fn against_revision(request: Request, revision: &str, options: &CheckOptions, console: &Console) -> Result<Report> {
    let diff = Diff::against(revision, request.project)?;
    let project = against::widened(request.project.clone(), &diff, options.cargo.names_packages(), request.events);
    let project = &Project { is_compared: true, ..project };
    let revisions = Revisions::open(Request { project, ..request }, revision, diff, &OperatorChoice::named(&[])?)?;
    let compared = revisions.compare(Search { budget: options.budget.map(Duration::from_secs), is_quick: false })?;
    let check = || Some(Check { against: Some(Against::new(revision, &compared)), ..Check::default() });
    files::amend(project, |report| report.check = check())?;
    console.open_if_asked(&options.page, project);
    let report = Report { check: check(), ..Report::new() };
    console.publish(&report, || review::text(&Terminal(&revisions.new), &report, options.all))?;
    Ok(report)
}

fn against_lock(request: Request, options: &CheckOptions, console: &Console) -> Result<Report> {
    let lock = Lock::require(request.project)?;
    let project = &Project { reads_macros: lock.knows_macros(), ..request.project.clone() };
    let request = Request { project, ..request };
    let (program, bench) = side_by_side(|| scan(project, OperatorChoice::NONE), || request.bench())?;
    let workspace = &request.open(bench?, &program)?;
    let found = workspace.trace_passing(Depth::Postponing)?.check(&lock)?.1?;
    let (check, suspects) = (Check::new(&found), suspects::records(&program, found.suspects));
    let text = check.text(&Terminal(&program), &suspects, options.all);
    let report = Report { check: Some(check), suspects: Some(suspects), ..Report::new() };
    console.publish(&report, || text)?;
    Ok(report)
}
