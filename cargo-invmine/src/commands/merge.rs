//! `cargo invmine merge`.

use crate::{console::Console, options::MergeOptions, pipeline};
use anyhow::Result;
use invmine_engine::changes;
use invmine_model::{Program, Status};
use invmine_report::{document::Report, files, notices::Notice, shards, terminal::Terminal};
use invmine_source::{OperatorChoice, Project, scan};
use invmine_store::TrainedModel;

pub fn merge(options: &MergeOptions, console: &Console) -> Result<Status> {
    let shards = options.reports.iter().map(|path| Ok((path.display().to_string(), Report::read(path)?)));
    let shards = shards.collect::<Result<_>>()?;
    // The rates need no project, so a job that only merges needs no checkout.
    let mut project = match Project::whole_workspace(options.manifest_path.clone()) {
        Err(_) if options.manifest_path.is_none() && !options.gates.deny_new_survivors => None,
        opened => Some(opened?),
    };
    let (mut report, mut program) = (join(shards, project.as_ref(), console)?, Program::default());
    if let Some(project) = &mut project {
        report.settings.iter().for_each(|settings| settings.restore(project));
        let scanned = scan(project, OperatorChoice::NONE);
        match report.changed_files(&scanned).first() {
            Some(file) => console.progress.notice(Notice::ShardsHadOther(file)),
            None => program = scanned,
        }
        let names_operators = report.settings.as_ref().is_some_and(|it| it.names_operators);
        report.mark_known(&changes::excused(options.gates.lock(project)?, project, names_operators));
        report.name_findings(&[]);
        let page = &files::save(&report, project, &program)?;
        console.progress.notice(Notice::Merged { shards: options.reports.len(), page });
        console.open_if_asked(&options.page, project);
    }
    console.publish_run(&report, &program, || Terminal(&program).run(&report, options.all))?;
    project.map_or(Ok(()), |project| console.annotate(&report, &project))?;
    options.gates.apply(&report, false)
}

/// Joins named shards into one report, and saves their trained models as one.
pub fn join(shards: Vec<(String, Report)>, project: Option<&Project>, console: &Console) -> Result<Report> {
    let (report, models) = shards::join(shards)?;
    match project {
        _ if models.is_empty() => {}
        Some(project) => pipeline::save_model(&TrainedModel::join(models), project, console)?,
        None => console.progress.notice(Notice::ModelNotSaved),
    }
    Ok(report)
}
