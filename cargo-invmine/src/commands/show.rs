//! `cargo invmine show`.

use crate::{console::Console, last_run::is_named, options::ShowOptions};
use anyhow::{Result, bail, ensure};
use invmine_model::Status;
use invmine_report::{assemble, document::Report, mutant::find_by_id, terminal::Terminal};
use invmine_source::{OperatorChoice, Project, scan};

pub fn show(options: &ShowOptions, console: &Console) -> Result<Status> {
    let project = Project::whole_workspace(options.manifest_path.clone())?;
    let program = scan(&project, &OperatorChoice::every());
    let (last, terminal) = (Report::load(&project)?.unwrap_or_default().still_true_of(&program), Terminal(&program));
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
        let unjudged = assemble::unjudged(&program);
        let find = |mutants| find_by_id(&Vec::from_iter(mutants), subject);
        let Some(mutant) = find(last.mutants())?.or(find(&unjudged)?) else {
            let exists = program.functions.iter().any(|function| is_named(&function.name, subject));
            ensure!(!exists, "no run covers `{subject}` as it now stands; run `cargo invmine` first");
            bail!("no mutant or function is called `{subject}`; `cargo invmine list` shows them");
        };
        mutants.push(mutant.clone());
        terminal.mutant(mutant)
    } else {
        terminal.functions(&functions, &mutants)
    };
    console.open_if_asked(&options.page, &project);
    let shown = Report { functions: Some(functions), mutants: Some(mutants), warnings: last.warnings, ..Report::new() };
    console.publish_run(&shown, &program, || text)
}
