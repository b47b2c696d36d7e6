//! The traces that a command works from: those in files, or else those of the project's tests.

use super::{console::Console, groups::TraceOptions};
use anyhow::{Result, bail};
use invmine_analysis::is_type_named;
use invmine_engine::{baseline::Baseline, learn, objects::Objects, workspace::Job};
use invmine_report::notices::Notice;
use invmine_source::{OperatorChoice, scan};
use invmine_store::Inputs;
use std::{collections::BTreeMap, path::PathBuf};

impl TraceOptions {
    pub fn with_tests<T>(&self, console: &Console, job: Job<T>) -> Result<T> {
        let project = &self.cargo.project()?;
        self.tests.request(project, console).with_traces(&scan(project, OperatorChoice::NONE), job)
    }

    /// `types` are the ones to keep, if any. `is_mined` asks for predicates over values, beside the order of the calls.
    pub fn objects(&self, paths: &[PathBuf], types: &[String], is_mined: bool, console: &Console) -> Result<Objects> {
        let (progress, seed) = (&console.progress, self.tests.seed);
        let mut objects = if paths.is_empty() {
            self.with_tests(console, &|workspace, runner, Baseline { tests, .. }| {
                let learned = is_mined.then(|| learn::from_tests(workspace.program, tests, seed, progress));
                Objects::of_tests(tests, runner, learned.transpose()?.map(|learned| learned.model))
            })?
        } else if let Inputs::Own(files) = Inputs::read(paths)? {
            let learned = is_mined.then(|| learn::learn(&learn::file_runs(&files), Default::default(), seed, progress));
            Objects::of_files(&files, learned.transpose()?.map(|learned| learned.model))?
        } else {
            bail!("{} is a file of Daikon's; this takes invmine's traces", paths[0].display())
        };
        keep_types(&mut objects.histories, types)?;
        progress.notice(Notice::LinkedObjects(objects.histories.values().map(Vec::len).sum()));
        Ok(objects)
    }
}

/// With no name, all are kept.
pub fn keep_types<T>(by_type: &mut BTreeMap<String, T>, names: &[String]) -> Result<()> {
    if let Some(name) = names.iter().find(|name| !by_type.keys().any(|key| is_type_named(key, name))) {
        let known = Vec::from_iter(by_type.keys().cloned()).join(", ");
        bail!("no object of type `{name}` was traced; there are: {known}");
    }
    by_type.retain(|key, _| names.is_empty() || names.iter().any(|name| is_type_named(key, name)));
    Ok(())
}
