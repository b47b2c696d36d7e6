//! `cargo invmine bugs`.

use crate::{console::Console, options::BugsOptions};
use anyhow::{Result, ensure};
use invmine_engine::bugs::Hunt;
use invmine_model::Status;
use invmine_report::{bugs, document::Report, explored, files, terminal::Terminal};
use invmine_source::{OperatorChoice, scan};
use invmine_store::lock::Lock;
use std::time::Duration;

pub fn bugs(options: &BugsOptions, console: &Console) -> Result<Status> {
    let project = &options.cargo.project()?;
    let dismissals = Lock::load_or_new(project)?.bugs;
    let request = options.tests.request(project, console);
    let found = &Hunt { request, budget: options.budget.map(Duration::from_secs), changed: None }.run()?;
    let program = &scan(project, OperatorChoice::NONE);

    let mut report = Report { uncalled: Some(explored::uncalled_records(found)), ..Report::new() };
    bugs::add(&mut report, &found.bugs, program, &dismissals);
    files::save_bugs(&report, project)?;
    files::amend(project, |last| last.bugs.clone_from(&report.bugs))?;
    console.open_if_asked(&options.page, project);
    console.publish(&report, || bugs::text(&Terminal(program), &report, found, options.all))?;
    console.annotate(&report, project)?;
    if report.bugs.is_some_and(|bugs| !bugs.is_empty()) {
        return Ok(Status::GateFailed);
    }
    ensure!(
        !found.called.is_empty(),
        "no function could be called, so nothing was looked at; `-p` chooses another package"
    );
    Ok(Status::Done)
}
