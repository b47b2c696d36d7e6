//! `cargo invmine mine`.

use super::{Status, publish};
use crate::cli::{Format, MineOptions};
use crate::execute::learn;
use crate::execute::session::{Session, Workspace};
use crate::mutate::{self, filter::Filter};
use crate::project::{Broken, Project};
use crate::report::model::Report;
use crate::report::{assemble, invariants};
use crate::store::traces::Traces;
use anyhow::{Result, ensure};

pub fn mine(options: &MineOptions, format: Format) -> Result<Status> {
    let report = if options.paths.is_empty() { from_tests(options)? } else { from_files(options)? };
    publish(&report, format, || invariants::all(&report, options.all))?;
    Ok(Status::Done)
}

fn from_tests(options: &MineOptions) -> Result<Report> {
    let project = Project::open(&options.cargo)?;
    let program = mutate::scan(&project, &Filter::no_mutants());
    let workspace = Workspace::open(&project, &program, options.tests.jobs(), "instrumented")?;
    let session = Session::prepare(&project, &program, &workspace, &options.tests)?;
    if let Some(failure) = &session.own_failure {
        return Err(Broken(format!(
            "the project's own tests fail; `cargo invmine locate` ranks the likely causes\n\n{failure}"
        ))
        .into());
    }
    Ok(assemble::session(&session, &session.learn(options.tests.seed)?))
}

fn from_files(options: &MineOptions) -> Result<Report> {
    let mut files = Vec::new();
    for path in &options.paths {
        ensure!(path.exists(), "there is no {}; `mine` takes trace files, or folders of them", path.display());
        let found = if path.is_dir() { Traces::in_folder(path)?.0 } else { vec![path.clone()] };
        let advice =
            "run `INVMINE_TRACE=DIR cargo test` with an absolute DIR and invmine-runtime's `record` feature on";
        ensure!(!found.is_empty(), "{} holds no trace; {advice}", path.display());
        files.extend(found.into_iter().map(|file| [Traces(vec![file])]));
    }
    let runs: Vec<(usize, &[Traces])> = files.iter().map(|run| &run[..]).enumerate().collect();
    Ok(assemble::learned(&learn::learn(&runs, options.tests.seed)?))
}
