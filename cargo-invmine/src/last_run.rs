//! A finished run, of a project whose source is still as it was.

use super::groups::{SandboxOptions, TestOptions};
use anyhow::{Context, Result, bail};
use invmine_model::Program;
use invmine_report::document::Report;
use invmine_source::{OperatorChoice, Project, scan};
use std::path::PathBuf;

pub struct LastRun {
    /// With the packages, features and tests that the run chose.
    pub project: Project,
    pub program: Program,
    pub report: Report,
    pub tests: TestOptions,
}

impl LastRun {
    pub fn load(manifest_path: Option<PathBuf>, sandbox: &SandboxOptions) -> Result<Self> {
        let mut project = Project::whole_workspace(manifest_path)?;
        let (program, report) = (scan(&project, OperatorChoice::NONE), Report::load(&project)?);
        let report =
            report.filter(|it| it.summary.is_some()).context("there is no finished run; run `cargo invmine` first")?;
        if let Some(file) = report.changed_files(&program).first() {
            bail!("{file} changed since the last run; run `cargo invmine` again first");
        }
        let settings = report.settings.as_ref().context("the report has no settings; run `cargo invmine` again")?;
        if let Some(file) = settings.changed_test_file(&project) {
            bail!("{file} changed since the last run; run `cargo invmine` again first");
        }
        settings.restore(&mut project);
        let tests = TestOptions { no_doctests: !settings.doctests, sandbox: sandbox.clone(), ..TestOptions::default() };
        Ok(Self { tests, project, program, report })
    }
}

/// Whether a function goes by a name, with or without its type.
pub fn is_named(function: &str, name: &str) -> bool {
    function == name || function.ends_with(&format!("::{name}"))
}
