//! `cargo invmine check`.

use super::{Status, publish, traced};
use crate::cli::{CheckOptions, Format};
use crate::mutate::filter::Filter;
use crate::project::Project;
use crate::report::github;
use crate::report::model::Report;
use crate::report::terminal::Terminal;
use crate::store::lock::Lock;
use anyhow::Result;

pub fn check(options: &CheckOptions, format: Format) -> Result<Status> {
    let project = Project::open(&options.cargo)?;
    let lock = Lock::require(&project)?;
    traced::with_session(&project, &options.tests, &Filter::no_mutants(), |session| {
        let (check, suspects) = session.check(&lock, &session.test_sources())?;
        let text = check.text(&Terminal::new(session.program), &suspects, options.all);
        let status = if check.violations.is_empty() { Status::Done } else { Status::GateFailed };
        let report = Report { check: Some(check), suspects: Some(suspects), ..Report::new() };
        publish(&report, format, || text)?;
        github::publish(&report, &project, format)?;
        Ok(status)
    })
}
