//! `cargo invmine check`.

use crate::cli::{console::Console, options::CheckOptions, workspace::Request};
use crate::engine::conformance;
use crate::model::Status;
use crate::report::{check::Check, document::Report, suspects, terminal::Terminal};
use crate::source::{OperatorChoice, scan};
use crate::store::{Lock, LockPart};
use anyhow::Result;

pub fn check(options: &CheckOptions, console: &Console) -> Result<Status> {
    let project = options.cargo.project()?;
    let (lock, program) = (Lock::require(&project)?, scan(&project, OperatorChoice::NONE));
    let lock = LockPart::new(&program, &scan(&project.with_all_members(), OperatorChoice::NONE), |_| true).of(&lock);
    let request = Request { project: &project, tests: &options.tests, console };
    let found = request.with_traces(&program, &|workspace, _, baseline| {
        conformance::check(&lock, &program, &baseline.tests, &workspace.test_sources())
    })?;
    let (check, suspects) = (Check::new(&found), suspects::records(&program, found.suspects));
    let text = check.text(&Terminal(&program), &suspects, options.all);
    let report = Report { check: Some(check), suspects: Some(suspects), ..Report::new() };
    console.publish(&report, || text)?;
    console.annotate(&report, &project)?;
    Ok(if found.breaches.is_empty() { Status::Done } else { Status::GateFailed })
}
