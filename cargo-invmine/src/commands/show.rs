//! `cargo invmine show`.

use crate::{console::Console, last_run::is_named, options::ShowOptions};
use anyhow::{Result, bail, ensure};
use invmine_model::{Keys, Status};
use invmine_report::earlier::named_by;
use invmine_report::{assemble, document::Report, terminal::Terminal};
use invmine_source::{OperatorChoice, Project, scan};

pub fn show(options: &ShowOptions, console: &Console) -> Result<Status> {
    let project = Project::whole_workspace(options.manifest_path.clone())?;
    let program = scan(&project, &OperatorChoice::every());
    let terminal = Terminal(&program);
    let mut last = Report::load(&project)?.unwrap_or_default();
    let current = last.current_mutants(&project, &program);
    let is_out_of_date = Keys::from_iter(current.iter().filter(|it| it.is_out_of_date).map(|it| it.id.clone()));
    last.mutants.iter_mut().flatten().for_each(|mutant| mutant.is_out_of_date |= is_out_of_date.contains(&mutant.id));
    let mut last = last.still_true_of(&program);
    let Some(subject) = &options.subject else {
        ensure!(last.settings.is_some(), "there is no finished run to show; run `cargo invmine` first");
        if options.all {
            console.publish_run(&last, &program, || terminal.run(&last, true))?;
        }
        console.open_if_asked(&options.page, &project);
        return Ok(Status::Done);
    };
    let functions = Vec::from_iter(last.functions.iter().flatten().filter(|it| is_named(&it.name, subject)).cloned());
    let mut mutants = Vec::from_iter(last.mutants().iter().filter(|it| is_named(&it.function, subject)).cloned());
    let text = if functions.is_empty() && mutants.is_empty() {
        mutants.extend(named_by(&current, subject)?.into_iter().cloned());
        if mutants.is_empty() {
            mutants.extend(named_by(&assemble::unjudged(&program), subject)?.into_iter().cloned());
        }
        if mutants.is_empty() {
            let exists = program.functions.iter().any(|function| is_named(&function.name, subject));
            ensure!(!exists, "no run covers `{subject}` as it now stands; run `cargo invmine` first");
            bail!("no mutant or function is called `{subject}`; `cargo invmine list` shows them");
        }
        last.warnings.retain(|_| mutants[0].outcome.is_none());
        mutants.sort_by_key(|mutant| !mutant.id.0.starts_with(subject));
        mutants.iter().map(|mutant| terminal.mutant(mutant)).collect()
    } else {
        terminal.functions(&functions, &mutants)
    };
    console.open_if_asked(&options.page, &project);
    let shown = Report { functions: Some(functions), mutants: Some(mutants), warnings: last.warnings, ..Report::new() };
    console.publish_run(&shown, &program, || text)
}
