//! `cargo invmine merge`.

use super::{Status, run};
use crate::cli::{CargoOptions, Format, MergeOptions};
use crate::locate::trained::Model;
use crate::mutate::{self, Program, filter::Filter};
use crate::project::Project;
use crate::report::model::Report;
use crate::report::{assemble, files, progress};
use crate::shard;
use crate::store::lock::Lock;
use anyhow::Result;

pub fn merge(options: &MergeOptions, format: Format) -> Result<Status> {
    let shards = options.reports.iter().map(|path| Ok((path.display().to_string(), Report::read(path)?)));
    let shards: Vec<(String, Report)> = shards.collect::<Result<_>>()?;
    // The rates need no project, so a job that only merges needs no checkout.
    let project = match Project::open(&CargoOptions::whole_workspace(options.manifest_path.clone())) {
        Err(_) if options.manifest_path.is_none() && !options.gates.deny_new_survivors => None,
        opened => Some(opened?),
    };
    let program = project.as_ref().map(|project| mutate::scan(project, &Filter::no_mutants())).unwrap_or_default();
    let mut report = join(shards, project.as_ref())?;

    let differing = assemble::changed_files(&report, &program).into_iter().next();
    let program = if differing.is_none() { program } else { Program::default() };
    if let Some(project) = &project {
        differing
            .iter()
            .for_each(|file| progress::warn(&format!("the shards had another {file}, so no source is shown")));
        let lock = if options.gates.deny_new_survivors { Some(Lock::require(project)?) } else { Lock::load(project)? };
        lock.unwrap_or_default().mark_known(&mut report);
        let page = files::save(&report, project, &program)?;
        progress::status(
            "Merged",
            &format!("{}; the whole report is in {page}\n", progress::count(options.reports.len(), "shard")),
        );
        options.page.open.then(|| files::open(project));
    }
    run::conclude(&report, project.as_ref(), &program, (&options.gates, options.all), format)
}

/// Joins named shards into one report, and saves their trained models as one.
pub fn join(shards: Vec<(String, Report)>, project: Option<&Project>) -> Result<Report> {
    let (report, models) = shard::join(shards)?;
    match (project, (!models.is_empty()).then(|| Model::join(models))) {
        (Some(project), Some(model)) => model.save(project)?,
        (None, Some(_)) => progress::warn("the trained model is not saved; merge in the project to keep it"),
        (_, None) => {}
    }
    Ok(report)
}
