//! `cargo invmine locate`.

use super::{Status, publish};
use crate::cli::{Format, LocateOptions};
use crate::execute::session::{Session, Workspace};
use crate::mutate::{self, filter::Filter};
use crate::project::Project;
use crate::report::assemble;
use crate::report::model::Report;
use crate::report::terminal::Terminal;
use anyhow::Result;

pub fn locate(options: &LocateOptions, format: Format) -> Result<Status> {
    let project = Project::open(&options.cargo)?;
    let program = mutate::scan(&project, &Filter::no_mutants());
    let workspace = Workspace::open(&project, &program, options.tests.jobs(), "instrumented")?;
    let session = Session::prepare(&project, &program, &workspace, &options.tests)?;
    let learned = session.learn(options.tests.seed)?;
    let suspects = session.suspects(&learned)?;
    let text = match &session.own_failure {
        None => "No test fails, so there is no fault to locate.\n".to_owned(),
        Some(_) if suspects.is_empty() => {
            "The failing tests run none of the project's code, so look in the tests themselves.\n".to_owned()
        }
        Some(_) => Terminal::new(&program).suspects(&suspects, options.top),
    };
    publish(&Report { suspects: Some(suspects), ..assemble::session(&session, &learned) }, format, || text)?;
    Ok(Status::Done)
}
