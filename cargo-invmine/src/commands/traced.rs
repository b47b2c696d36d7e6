//! What the commands that need only traces have in common.

use crate::cli::{CargoOptions, TestOptions};
use crate::execute::learn::{Runs, TestRuns};
use crate::execute::session::{Session, Workspace};
use crate::mutate::{self, filter::Filter};
use crate::project::{Broken, Project};
use crate::store::traces::Traces;
use anyhow::Result;

/// Builds the project and traces its tests, which must pass.
pub fn with_session<T>(
    project: &Project,
    tests: &TestOptions,
    filter: &Filter,
    job: impl FnOnce(&mut Session) -> Result<T>,
) -> Result<T> {
    let program = mutate::scan(project, filter);
    let workspace = Workspace::open(project, &program, tests.jobs(), "instrumented")?;
    let mut session = Session::prepare(project, &program, &workspace, tests)?;
    if let Some(failure) = &session.own_failure {
        let message =
            format!("the project's own tests fail; `cargo invmine locate` ranks the likely causes\n\n{failure}");
        return Err(Broken(message).into());
    }
    job(&mut session)
}

/// Each file as the one run of a test.
pub fn as_runs(files: &[Traces]) -> Vec<TestRuns<'_>> {
    files.iter().map(std::slice::from_ref).enumerate().collect()
}

/// As [`with_session`], for a job that needs nothing but the traces.
pub fn with_runs<T>(cargo: &CargoOptions, tests: &TestOptions, job: impl FnOnce(&Runs) -> Result<T>) -> Result<T> {
    with_session(&Project::open(cargo)?, tests, &Filter::no_mutants(), |session| job(&session.trusted_runs()))
}
