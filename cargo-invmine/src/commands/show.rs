//! `cargo invmine show`.

use super::{Status, publish_run};
use crate::cli::{CargoOptions, Format, ShowOptions};
use crate::mutate::{self, Program, filter::Filter};
use crate::project::Project;
use crate::report::model::{Function, Mutant, Report};
use crate::report::terminal::Terminal;
use crate::report::{assemble, files, findings, invariants, progress};
use anyhow::{Context, Result, bail, ensure};
use std::path::PathBuf;

const SHORTEST_ID: usize = 4;

/// A finished run, of a project whose source is still as it was.
pub struct LastRun {
    /// With the packages and features that the run chose.
    pub project: Project,
    pub program: Program,
    pub report: Report,
    pub doctests: bool,
}

impl LastRun {
    pub fn load(manifest_path: Option<PathBuf>) -> Result<Self> {
        let mut project = Project::open(&CargoOptions::whole_workspace(manifest_path))?;
        let program = mutate::scan(&project, &Filter::no_mutants());
        let report = Report::load(&project.output_folder())?.filter(|report| report.summary.is_some());
        let report = report.context("there is no finished run; run `cargo invmine` first")?;
        if let Some(file) = assemble::changed_files(&report, &program).first() {
            bail!("{file} changed since the last run; run `cargo invmine` again first");
        }
        let settings = report.settings.as_ref().context("the report has no settings; run `cargo invmine` again")?;
        project.cargo_arguments.clone_from(&settings.cargo_arguments);
        Ok(Self { doctests: settings.doctests, project, program, report })
    }
}

/// The one mutant whose id starts with `start`, if there is any.
pub fn find_by_id<'a>(mutants: &'a [Mutant], start: &str) -> Result<Option<&'a Mutant>> {
    let found: Vec<&Mutant> =
        mutants.iter().filter(|mutant| start.len() >= SHORTEST_ID && mutant.id.starts_with(start)).collect();
    ensure!(found.len() <= 1, "{} mutants have an id that starts with `{start}`; give more of it", found.len());
    Ok(found.first().copied())
}

pub fn show(options: ShowOptions, format: Format) -> Result<Status> {
    let project = Project::open(&CargoOptions::whole_workspace(options.manifest_path))?;
    let program = mutate::scan(&project, &Filter::every_operator());
    let (mut last, terminal) = (Report::load(&project.output_folder())?.unwrap_or_default(), Terminal::new(&program));
    let changed = assemble::changed_files(&last, &program);
    last.mutants.iter_mut().for_each(|mutants| mutants.retain(|mutant| !changed.contains(&mutant.file)));
    last.functions.iter_mut().for_each(|functions| functions.retain(|function| !changed.contains(&function.file)));
    last.warnings =
        changed.iter().map(|file| format!("{file} changed since the last run, so its results are left out")).collect();

    let Some(subject) = options.subject else {
        ensure!(last.settings.is_some(), "there is no finished run to show; run `cargo invmine` first");
        if options.all {
            publish_run(&last, &program, format, || terminal.run(&last, true))?;
        }
        options.page.open.then(|| files::open(&project));
        return Ok(Status::Done);
    };
    let is_named = |name: &str| name == subject || name.ends_with(&format!("::{subject}"));
    let functions: Vec<Function> =
        last.functions.iter().flatten().filter(|function| is_named(&function.name)).cloned().collect();
    let mut mutants: Vec<Mutant> = last.mutants().iter().filter(|mutant| is_named(&mutant.function)).cloned().collect();
    let text = if functions.is_empty() && mutants.is_empty() {
        let unjudged = assemble::mutants(&program, std::iter::repeat(None));
        let Some(mutant) = find_by_id(last.mutants(), &subject)?.or(find_by_id(&unjudged, &subject)?) else {
            if program.functions.iter().any(|function| is_named(&function.name)) {
                bail!("no run covers `{subject}` as it now stands; run `cargo invmine` first");
            }
            bail!("no mutant or function is called `{subject}`; `cargo invmine list` shows them");
        };
        mutants.push(mutant.clone());
        terminal.mutant(mutant)
    } else {
        let caught = mutants.iter().filter(|mutant| mutant.is_caught()).count();
        let missed = findings::group(&mutants).into_iter().flat_map(|finding| match finding.verdict.region {
            Some(_) => vec![terminal.finding(&finding)],
            None => [finding.lead].iter().chain(&finding.others).map(|mutant| terminal.mutant(mutant)).collect(),
        });
        let headers = functions.iter().map(|function| invariants::function(function, true));
        headers.chain(missed).collect::<String>()
            + &format!("Tests catch {caught} of its {}.\n", progress::count(mutants.len(), "mutant"))
    };
    options.page.open.then(|| files::open(&project));
    publish_run(
        &Report { functions: Some(functions), mutants: Some(mutants), warnings: last.warnings, ..Report::new() },
        &program,
        format,
        || text,
    )?;
    Ok(Status::Done)
}
