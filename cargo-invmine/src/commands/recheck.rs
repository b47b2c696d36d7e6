//! `cargo invmine run ID…`.

use crate::{console::Console, options::RunOptions, pipeline};
use anyhow::{Result, ensure};
use invmine_engine::{mutation::Wanted, request::Request};
use invmine_model::{Keys, Program, Status};
use invmine_report::{assemble, document::Report, earlier::named_by, files, mutant::MutantRecord, terminal::Terminal};
use invmine_source::{OperatorChoice, Project, scan};
use invmine_store::lock::Lock;

pub fn recheck(ids: &[String], options: &RunOptions, console: &Console) -> Result<Status> {
    options.limit.start_clock();
    let mut project = options.mutants.project(&options.cargo)?;
    let last = Report::load(&project)?.unwrap_or_default();
    if let Some(settings) = &last.settings {
        project = Project::whole_workspace(console.manifest_path.clone())?;
        settings.restore(&mut project);
    }
    let project = &project;
    let whole = &scan(project, &OperatorChoice::every());
    let named: Vec<_> = ids.iter().map(|id| Ok((id, mutants_named(id, &last, whole)?))).collect::<Result<_>>()?;
    let chosen = whole.with_mutants(|mutant| named.iter().any(|(_, keys)| keys.contains(&mutant.key)));
    ensure!(
        !chosen.mutants.is_empty(),
        "the code of those mutants has changed, so they are gone; run `cargo invmine` again"
    );

    let program = &Program {
        is_for_change: true,
        names_operators: last.settings.as_ref().is_some_and(|it| it.names_operators),
        ..chosen
    };
    let request = options.tests.request(project, console);
    let doctests = last.settings.as_ref().map_or(request.doctests, |settings| settings.doctests);
    let workspace = Request { doctests, ..request }.instrumented(program)?;
    let lock = Lock::load(project)?;
    let wanted = Wanted { known: lock.as_ref(), ..Wanted::default() };
    let Some(finished) = pipeline::run(&workspace, options.fresh, wanted, console)? else { return Ok(Status::Broken) };

    let mut report = finished.report;
    report.mark_known(&lock.map(|lock| lock.followed(whole)).unwrap_or_default());
    report.name_findings(last.mutants());
    files::save(&report.with_rest_of(&last, project, whole)?, project, whole)?;
    console.open_if_asked(&options.page, project);
    console.publish_run(&report, program, || Terminal(program).recheck(&named, &report))?;
    invmine_system::check_interrupt()?;
    Ok(if report.mutants().iter().all(|mutant| mutant.is_caught()) { Status::Done } else { Status::GateFailed })
}

fn mutants_named(id: &str, last: &Report, whole: &Program) -> Result<Keys> {
    let among =
        |mutants: &[MutantRecord]| anyhow::Ok(Keys::from_iter(named_by(mutants, id)?.iter().map(|it| it.id.clone())));
    let mut keys = among(last.mutants())?;
    if keys.is_empty() {
        keys = among(&assemble::unjudged(whole))?;
    }
    ensure!(
        !keys.is_empty(),
        "no finding or mutant has the id `{id}`; `cargo invmine show --all` and `list` print them"
    );
    Ok(keys)
}
